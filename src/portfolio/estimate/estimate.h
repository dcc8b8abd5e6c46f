/* From a bank's pieces to its sum, and from that to adjoints with their errors. */
#pragma once

#include "portfolio/estimate/sampler.h"

/* In units of X_0 = 1. */
typedef struct {
    double *lambda, *hessian, *z, *zeta; /* m, m x m, m x q, m x q */
} Adjoints;

typedef struct {
    Adjoints value, error;
    /* Each replicate's deviation from the value. Those of Z are not kept, and under the published
     * estimators those of zeta hold for its wealth row alone. */
    Adjoints deviation[MAX_REPLICATES];
} Estimate;

Status estimate_create(Arena *arena, const Plan *plan, Estimate *estimate);

/* The sampler has selected the piece's state and bank. */
Status estimate_merge(Sampler *sampler, Piece piece, const double *values, double *sum);

/* The answer; that of the finest grid alone; and the answer moved by its error from the time step,
 * and from the policy. The nested estimators have one of the middle two, and not the last. */
typedef enum { LEVEL_ANSWER, LEVEL_FINE, LEVEL_OTHER_GRID, LEVEL_OTHER_POLICY } EstimateLevel;

/* The sampler has located the state. */
void estimate_adjoints(const Sampler *sampler, const double *sum, EstimateLevel which,
                       Estimate *estimate);

/* Fills lambda and P, and their deviations. */
void tilted_estimate(const Sampler *sampler, const double *cells, EstimateLevel level,
                     Estimate *estimate);

/* The coupled regression's m x m slopes on the first normals, and its replicates' deviations. */
typedef double Slopes[MAX_COSTATES][MAX_COSTATES];
void coupled_regress(const Plan *plan, const double *cells, size_t level, Slopes slopes,
                     Slopes *deviations);
