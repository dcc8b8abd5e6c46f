/* Sweeps. In a section that has a KEY_SWEEP key, a key of one value may hold a list of them, and
 * that key maps any key's path to such a list. Each combination is a variant: a job of its own.
 * A KEY_SWEEP key at the top may also map a whole section to a list of mappings, and its keys vary
 * in the order given, as those of `slurm/submit sweep` do. */
#pragma once

#include "io/job/keys.h"

enum { JOB_MAX_AXES = 32 };

typedef struct {
    char *path;
    const Key *key;
    size_t count, stride; /* variant v has value v / stride % count */
    char **labels;        /* a short text for each value */
    const struct Node *list;
} JobAxis;

/* Axes come in the order of the tables of keys, and the last changes fastest. */
typedef struct JobSweep {
    const char *path; /* of the KEY_SWEEP key */
    size_t variants, axis_count;
    JobAxis axes[JOB_MAX_AXES];
} JobSweep;

/* Of a job that has passed job_check. Refuses more than `most` variants. */
Status job_sweep(Job *job, const char *path, size_t most, JobSweep *sweep);

static inline const char *job_axis_label(const JobAxis *axis, size_t variant) {
    return axis->labels[variant / axis->stride % axis->count];
}

/* A copy of the job as it is now, with the variant's values. A null value removes its key. */
Status job_variant(const Job *job, const JobSweep *sweep, size_t index, Job **variant);

/* The same as a job of its own, yet to be checked, which lives in `arena`. */
Status job_member(Arena *arena, const Job *job, const JobSweep *sweep, size_t index, Job **member);

/* Before job_check: puts at `path` a list of these YAML values, which are for the key `name`. */
Status job_vary(Job *job, const char *path, const char *name, char *const *values, size_t count);

/* Gives the job the input files of every `stride`th variant, and the defaults that all
 * those have. */
Status job_adopt(Job *job, const JobSweep *sweep, Job *const *variants, size_t stride);
