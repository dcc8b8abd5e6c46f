/* The value of several policies from given states, on common random numbers. */
#pragma once

#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

enum { MAX_COMPARED = 4, EVALUATION_REPLICATES = 16 };

typedef struct {
    const Policy *policies[MAX_COMPARED];
    size_t count, paths, steps;
    uint8_t variant; /* of the random stream */
} PolicyComparison;

static inline size_t comparison_replicates(const PolicyComparison *comparison) {
    return size_min(EVALUATION_REPLICATES, comparison->paths / 2);
}

/* Each independent replicate's mean value, as in value.h. */
typedef struct {
    double value[MAX_COMPARED][EVALUATION_REPLICATES];
} PolicyValues;

/* Collective. `states` are read on rank 0, and every rank gets the scores of each. */
Status evaluate_policies(Run *run, const char *stage, const PolicyComparison *comparison,
                         size_t state_count, const double *states, PolicyValues *scores);
