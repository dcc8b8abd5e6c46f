/* The standard errors of a calibrated market, and how far they move today's weights. */
#pragma once

#include "history/calibrate.h"

/* Yearly figures. A premium is alpha + A Y at today's factors. */
typedef struct {
    double *premium, *premium_se, *excess_return_se, *volatility, *volatility_se; /* assets */
    double *loading_se; /* assets x factors */
    double mean_reversion_se[MAX_FACTORS], long_run_mean_se[MAX_FACTORS];
} MarketErrors;

Status market_errors(Arena *arena, const Market *market, const Calibration *calibration,
                     MarketErrors *errors);

/* Today's weights over markets that are drawn from the estimates' errors. Trading costs and
 * consumption are left out. */
typedef struct {
    size_t draws;
    bool hedged;                      /* the weights include the hedging demand */
    double *centre, *se, *low, *high; /* assets: at the estimates; the RMS move; the middle 95% */
    double largest;                   /* 95% of the draws move no weight further */
} WeightSpread;

/* A pure function of its arguments, in a fraction of a second for hundreds of assets. */
Status weight_spread(Arena *arena, const Problem *problem, const Calibration *calibration,
                     WeightSpread *spread);

/* The doubt that a bias correction leaves, as a share of the correction. With it, 95% intervals
 * cover in simulations near a unit root, where least squares' own fall short. */
static const double CORRECTION_DOUBT = 0.6;

/* What the bias correction added to a loading. */
static inline double loading_correction(const Market *market, const Calibration *calibration,
                                        size_t asset, size_t factor) {
    size_t k = market->factors;
    double total = 0;
    for (size_t g = 0; g < k; g++)
        total += market->cross_covariance[asset * k + g] * calibration->correction[g * k + factor];
    return total;
}
