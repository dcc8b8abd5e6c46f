/* What weighted samples add up to. */
#pragma once

#include "core/stats/moments.h"
#include "diffusion/paths/sde.h"

/* All doubles, so that it can travel in a farm's record. All zeros is the empty sample. */
typedef struct {
    double paths, failed;
    Moments log_weight, reward; /* of the survivors, as is all below */
    double weight, square;      /* sums of omega and omega^2, in units of the largest omega */
    Moments probes[];           /* and after them, see TallySums */
} SampleTally;

/* A probe is a column of the data or, where there is an exact posterior, the state along one of the
 * surrogate's directions: a narrow direction need not show in any column. */
size_t sample_tally_probes(const Diffusion *model);

/* Weights are in the tally's units, and a weighted count is their sum. */
typedef struct {
    Moments *weighted;                /* a probe */
    double *shares, *weighted_shares; /* a component */
} TallySums;

TallySums sample_tally_sums(const Diffusion *model, const SampleTally *tally);

/* In doubles. */
size_t sample_tally_size(const Diffusion *model);

/* Overwrites `tally` with that of the first `lanes` finished paths. A failed path's data becomes
 * NaN, and its log-weight -inf. */
void sample_tally_block(const Sde *sde, size_t lanes, SampleTally *tally);
void sample_tally_merge(const Diffusion *model, SampleTally *into, const SampleTally *other);
