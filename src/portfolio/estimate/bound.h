/* How far the critic's policy is from the optimum at most, by the ledgers of paths/ledger.h. */
#pragma once

#include "core/stats/moments.h"
#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

typedef struct {
    size_t paths, steps, max_steps; /* the first two rise as they need to */
    double tolerance;               /* for the part of the gap that more steps would remove */
} BoundSettings;

typedef enum { BOUND_HOLDS, BOUND_HEAVY_TAILS, BOUND_FAILED_PATHS } BoundVerdict;

/* In certain yearly returns, for the discrete model of `steps` steps. */
typedef struct {
    BoundVerdict verdict;
    size_t paths, steps;
    double upper, upper_se, gap, gap_se;
    double step_part;  /* of the gap: what endless refinement would take off, or add if negative */
    double tail_share; /* the largest path's part in the gap */
    double path_steps;
} DualBound;

/* Sets the verdict and the tail's share, from the paths' gaps, once the other figures are set. */
void bound_judge(Moments gaps, bool heavy, DualBound *bound);

/* From a pilot's figures, if the steps' part of its gap is of first order. */
size_t bound_steps_needed(const BoundSettings *settings, const DualBound *pilot);

/* Collective. Its passes are stages of the run, whose names begin with `stage`. */
Status bound_find(Run *run, const char *stage, const Policy *policy, const double *state,
                  const BoundSettings *settings, DualBound *bound);
