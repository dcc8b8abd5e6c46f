/* What the actor and its adjoints say on each day of the harvested route. */
#pragma once

#include "backtest/backtest.h"
#include "runtime/run/run.h"

typedef enum { NO_FALLBACK, FALLBACK_CURVATURE, FALLBACK_HARVEST, FALLBACK_STATIONARITY } Fallback;

/* A day's record: these, and then a vector of assets for each part. */
enum { ADVICE_FALLBACK, ADVICE_TOLERANCE, ADVICE_VECTORS };
enum { ADVICE_HEDGE, ADVICE_HEDGE_SE, ADVICE_ACTION, ADVICE_PARTS };

static inline size_t advice_part(size_t assets, size_t part) {
    return ADVICE_VECTORS + part * assets;
}

static inline size_t advice_size(size_t assets) {
    return advice_part(assets, ADVICE_PARTS);
}

/* Defines the group /backtest/adjoints. */
Status advice_lay_out(const Backtest *backtest, Store *store);

/* Collective: trains, harvests and stores. Gives a record for each risk aversion and day. */
Status advice_gather(Arena *arena, Run *run, const Backtest *backtest, double **records);
