/* The trading rule that looks ahead: a holding period for each name, and the share of each signal
 * that is left over it. docs/costs.md has the formulas. */
#pragma once

#include "core/arena.h"
#include "core/limits.h"

enum { MAX_SIGNALS = 2 * MAX_FACTORS };

/* The terms of the yearly expected returns that fade. Each signal is an AR(1) of mean 0. */
typedef struct {
    size_t count;
    double persistence[MAX_SIGNALS];              /* autocorrelation over a period */
    double covariance[MAX_SIGNALS * MAX_SIGNALS]; /* stationary, count x count */
    double *loading;                              /* assets x count */
} Signals;

typedef struct {
    size_t assets;
    double risk_aversion, period; /* the years between trades */
    const double *covariance;
    const double *weights;       /* the optimum without costs or signals */
    const double *lower, *upper; /* the weights' bounds */
    const double *cost,
        *impact; /* a trade x costs  cost |x| + impact x^2 / 2;  impact may be null */
    const Signals *signals;
} TradingTerms;

/* For each name, how many periods a marginal unit is expected to stay. `work` holds assets x
 * (assets + 1) values. False unless the covariance is positive definite. */
bool look_ahead_stays(const TradingTerms *terms, double *work, double *stays);

/* A stay cut short by the horizon. */
typedef struct {
    double kept;     /* the chance that a unit stays for one more period */
    double survival; /* and for all that are left */
    double periods;  /* expected before the horizon */
} Holding;

Holding look_ahead_holding(double stay, double periods_left);

/* The mean share of a signal that is left during a holding. `lasting` is the share at
 * the horizon. */
static inline double look_ahead_share(Holding holding, double persistence, double lasting) {
    return (1 - holding.survival * lasting) / ((1 - holding.kept * persistence) * holding.periods);
}
