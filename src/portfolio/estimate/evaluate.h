/* What several policies are worth from one state, on common Sobol' points and tilted paths.
 *
 * Every path walks the whole number of steps. An eighth of them also walk a half and a quarter as
 * many, which cancels the leading time-step error and bounds what is left. */
#pragma once

#include "portfolio/model/states.h"
#include "portfolio/model/worth.h"
#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

enum { MAX_COMPARED = 4, EVALUATION_REPLICATES = 16 };

typedef struct {
    const Policy *policies[MAX_COMPARED];
    const Critic *tilts[MAX_COMPARED]; /* with the same time scales */
    size_t count, paths, steps;        /* the steps are a multiple of 4 */
    uint8_t variant;                   /* of the random stream */
    double state[MAX_STATE_SIZE];
} PolicyComparison;

static inline size_t comparison_replicates(size_t paths) {
    return size_min(EVALUATION_REPLICATES, paths / 2);
}

/* A policy's certain yearly return, as in worth.h. */
typedef struct {
    double rate, on_coarser_grids, without[EVALUATION_REPLICATES];
    double spread; /* of the log of a path's value; 0 under the policy's own exact tilt */
    bool heavy;    /* its tails are, so that nothing above can be believed */
} PolicyScore;

typedef struct {
    Worth worth;
    size_t replicates;
    double path_steps; /* that each policy walked */
    PolicyScore of[MAX_COMPARED];
} PolicyScores;

/* Collective. */
Status evaluate_policies(Run *run, const char *stage, const PolicyComparison *comparison,
                         PolicyScores *scores);

/* `error` is of the other two together, and infinite where tails are heavy. */
typedef struct {
    double value, sampling, time_step, error;
} Figure;

typedef enum { AS_UTILITY, AS_RETURN } Measure;

/* That of a policy, less that of policy `other` unless that is MAX_COMPARED. */
Figure scores_figure(const PolicyScores *scores, Measure measure, size_t policy, size_t other);
