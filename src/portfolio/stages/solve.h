/* The portfolio family's commands. */
#pragma once

#include "io/job/job.h"
#include "runtime/run/cost_estimate.h"
#include "runtime/run/run.h"

/* Collective. `command` is "run", "train" or "harvest"; `job` is read on rank 0. */
Status solve_job(const char *command, Job *job, const RunOptions *options);

/* Collective. Decodes the adjoints of the result at `input` again, with these keys changed. */
Status solve_again(const char *input, char *const *sets, size_t set_count,
                   const RunOptions *options);

/* Validates the job, and estimates its cost. */
Status solve_estimate_cost(Job *job, CostEstimate *forecast);
