/* The harvested route: a critic is trained at each refit, and its adjoints found for each day. */
#pragma once

#include "backtest/backtest.h"
#include "portfolio/estimate/harvester.h"
#include "portfolio/model/states.h"

typedef enum {
    NO_FALLBACK,
    FALLBACK_CURVATURE,
    FALLBACK_HARVEST,
    FALLBACK_STATIONARITY,
    FALLBACK_LIMITS,   /* the day's limits could not be met */
    FALLBACK_TURNOVER, /* they could, but for the cap on turnover */
} Fallback;

/* A day's record: these, and then a vector of assets for each part. */
enum { DAILY_FALLBACK, DAILY_TOLERANCE, DAILY_VECTORS };
enum { DAILY_HEDGE, DAILY_HEDGE_SE, DAILY_ACTION, DAILY_PARTS };

static inline size_t daily_part(size_t assets, size_t part) {
    return DAILY_VECTORS + part * assets;
}

static inline size_t daily_size(size_t assets) {
    return daily_part(assets, DAILY_PARTS);
}

/* refit.c, on rank 0 only: the factor market that the critic is trained on. */

/* Checks that every refit can be made, and fills the backtest's fits. */
Status refits_prepare(Arena *arena, Backtest *backtest);

/* The problem of a refit. It has all the assets, and those
 * outside the universe are fixed at 0. `window` is what it was calibrated on. */
Status refit_problem(Arena *arena, const Backtest *backtest, size_t refit, double risk_aversion,
                     Window *window, Problem *problem);

/* harvest.c. Collective: a day's record for each state. */
Status adjoints_harvest(Run *run, const char *stage, const Policy *policy,
                        const HarvestSettings *settings, size_t count, const double *states,
                        double *records);
