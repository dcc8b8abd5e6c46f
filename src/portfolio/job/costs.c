/* The job's trading costs. */
#include "portfolio/job/load.h"

/* The keys' own ranges cover only numbers in the job, and not those in a file. */
Status charges_load(Arena *arena, Job *job, const char *path, Labels assets, double most,
                    double **values) {
    bool any = false;
    *values = NULL;
    if (!job_has(job, path)) return OK;
    TRY(NEW(arena, *values, assets.count));
    TRY(job_vector(job, path, assets, JOB_ONE_FOR_ALL, *values));
    for (size_t i = 0; i < assets.count; i++) {
        if (!((*values)[i] >= 0 && (*values)[i] <= most))
            return JOB_FAIL(job, path, "%s has %g, but a cost is a fraction from 0 to %g",
                            assets.names[i], (*values)[i], most);
        any |= (*values)[i] > 0;
    }
    if (!any) *values = NULL;
    return OK;
}
