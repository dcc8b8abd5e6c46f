#include <math.h>
#include <stdio.h>

#include "cli/cli.h"
#include "runtime/shard/shard.h"

/* The estimates are comments, so that the whole output is a job. */
static Status check(const Family *family, Job *job) {
    CostEstimate forecast;
    char *resolved = NULL;
    TRY(family->check(job, &forecast));
    TRY(job_resolved(job, &resolved));
    printf("%s# The job is valid. Rough estimates (%s on one core):\n", resolved,
           words_duration(forecast.core_seconds).text);
    printf("# time: %.2f core-seconds\n", forecast.core_seconds);
    printf("# memory: %.0f MB a rank\n", ceil(forecast.rank_bytes / 1e6));
    printf("# file size: %.1f MB\n", forecast.file_bytes / 1e6);
    return OK;
}

Status command_check(const Arguments *arguments) {
    SCRATCH(arena);
    Job *job = NULL;
    const Family *family = NULL;
    TRY(family_read_job(&arena, arguments, &job, &family));
    return ON_ROOT(check(family, job));
}
