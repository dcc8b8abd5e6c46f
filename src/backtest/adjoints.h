/* What the actor and its adjoints say on each day of the harvested route. */
#pragma once

#include "backtest/backtest.h"
#include "runtime/run/run.h"

typedef enum { NO_FALLBACK, FALLBACK_CURVATURE, FALLBACK_HARVEST, FALLBACK_STATIONARITY } Fallback;

/* A day's record: these, and then a vector of assets for each part. */
enum { DAILY_FALLBACK, DAILY_TOLERANCE, DAILY_VECTORS };
enum { DAILY_HEDGE, DAILY_HEDGE_SE, DAILY_ACTION, DAILY_PARTS };

static inline size_t daily_part(size_t assets, size_t part) {
    return DAILY_VECTORS + part * assets;
}

static inline size_t daily_size(size_t assets) {
    return daily_part(assets, DAILY_PARTS);
}
