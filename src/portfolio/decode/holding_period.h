/* The holding period that gives the QP the no-trade band of the small-cost optimum; docs/costs.md
 * derives it. */
#pragma once

#include "portfolio/model/problem.h"

typedef struct {
    size_t assets;
    const double *covariance;
    const double *weights;        /* the optimum without costs */
    const double *drift_variance; /* a year, of the changes in each asset's expected return */
    double risk_aversion, cost, horizon;
} BandTerms;

/* At most the horizon. `work` holds a value for each asset. */
double holding_period_of_band(const BandTerms *terms, double *work);

/* At the myopic optimum, with the factors at their long-run means. */
Status holding_period_of_problem(const Problem *problem, double *years);
