/* Drawing weighted samples into a result, in memory that does not grow with their number. */
#pragma once

#include "diffusion/estimate/tally.h"
#include "runtime/run/run.h"

/* Collective. Fills samples/x and samples/log_weight; every rank gets the tally. */
Status sampling_run(Arena *arena, Run *run, const Sde *sde, uint64_t seed, size_t paths,
                    const SampleTally **tally);
