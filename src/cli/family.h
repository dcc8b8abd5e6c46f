/* What the commands need of a problem family. */
#pragma once

#include "io/job/keys.h"
#include "runtime/run/cost_estimate.h"
#include "runtime/run/run.h"

typedef struct {
    const char *section; /* the key that marks its jobs, and the group that marks its results */
    const KeyGroup *const *keys;
    /* Collective. `command` is "run", "train" or "harvest"; `job` is null but on rank 0. Returns
     * the exit status, which is the first run's if the output is already finished. */
    Status (*execute)(const char *command, Job *job, const RunOptions *options);
    /* On rank 0: loads and validates the job, after which job_resolved is complete. */
    Status (*check)(Job *job, CostEstimate *forecast);
    /* Prints the summary of a finished output. */
    Status (*summarise)(Store *store);
} Family;

/* Ends in null. The last is the default. */
extern const Family *const FAMILIES[];
