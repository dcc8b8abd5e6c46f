/* Drawing weighted samples into a result, in memory that does not grow with their number. */
#pragma once

#include "diffusion/estimate/tally.h"
#include "runtime/run/run.h"

enum { SAMPLE_BATCH = 8 * SDE_LANES }; /* paths that one rank draws at a time */

/* Collective. Fills samples/x and samples/log_weight; every rank gets the tally. */
Status sampling_run(Arena *arena, Run *run, const Sde *sde, uint64_t seed, size_t paths,
                    const SampleTally **tally);
