/* From a job, or from a result, to a validated problem. Rank 0 only; see problem_share. */
#pragma once

#include "io/job/keys.h"
#include "portfolio/job/states.h"

/* Every key of a portfolio job, for job_help. */
extern const KeyGroup *const PORTFOLIO_KEYS[];

/* Reads and checks every input. Afterwards job_resolved and job_inputs are complete. */
Status problem_load(Arena *arena, Job *job, Problem *problem, StateSource *states);

/* The problem of a result file, from its `job` attribute and what problem_write wrote, with the
 * actor under "actor" if there is one. `sets` may change keys under decode and costs.
 */
Status problem_restore(Arena *arena, Store *store, char *const *sets, size_t set_count,
                       Problem *problem, Job **restored);
