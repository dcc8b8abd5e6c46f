/* A walk-forward test, as validated numbers. A "row" counts the history's dates, and a "day" the
 * backtest's: day d trades at the close of row first + d, on the rows up to `delay` before that. */
#pragma once

#include <math.h>

#include "core/name.h"
#include "history/calibrate.h"

enum { MAX_VARIANTS = 256 };

/* In the order of a result's strategy axis. */
typedef enum { DECODER, COST_BLIND, MYOPIC, ACTOR, EQUAL_WEIGHT, STRATEGIES } Strategy;

typedef enum { FORECAST_RIDGE, FORECAST_MODEL, FORECAST_FILE } ForecastMethod;

#define FORECAST_NAMES "ridge", "model", "file"

/* The keys that may be swept. */
typedef struct {
    double risk_aversion, capital, cost, per_share, slippage;
    double holding_period; /* NaN if it is derived */
} Variant;

enum { VARIANT_SIZE = sizeof(Variant) / sizeof(double) };

typedef struct {
    size_t refit, epochs, warm_epochs, batch, paths;
    size_t steps; /* 0 to follow the factors' speed */
    size_t hidden_layers, hidden_width[MAX_LAYERS];
} ActorRules;

/* Holds no pointers. */
typedef struct {
    uint64_t seed;
    double rate, per_year, horizon, stationarity, mean_shrinkage, max_total;
    size_t window, delay, resamples;
    size_t delisting_after;
    double delisting_return;
    ForecastMethod method;
    CovarianceMethod estimator;
    double penalty;
    size_t forecast_refit;
    ActorRules actor;
} Rules;

/* A name has a price, has lacked one briefly, or is not listed. */
typedef enum { UNLISTED, HALTED, QUOTED } Quote;

/* Each array but `cash` is rows x assets. */
typedef struct {
    size_t rows, assets;
    double *returns;   /* for estimates: as if cash had earned rules.rate; NaN in long gaps */
    double *prices;    /* the last one known */
    uint8_t *quotes;   /* a Quote */
    uint32_t *streaks; /* returns without a long gap up to the row */
    bool *members;     /* null if all names are */
    double *forecasts; /* yearly, over the rate, as known at the row; null if the walk makes them */
    double *cash;      /* the yearly rate that cash earned up to each row */
} Panel;

typedef struct {
    Rules rules;
    Panel panel;
    Mandate mandate;
    size_t first, days; /* the row of day 0, and the days that trade; one more is valued */
    size_t factors;     /* 0 on the closed-form route */
    size_t variant_count, aversion_count;
    Variant *variants;  /* risk aversion changes slowest */
    double *adjoints;   /* a record for each risk aversion and day; null on the closed-form route */
    Calibrator *source; /* the files, with their names and dates; on rank 0 only */
} Backtest;

/* The last row that a day's estimates may read. */
static inline size_t backtest_known_row(const Backtest *backtest, size_t day) {
    return backtest->first + day - backtest->rules.delay;
}

static inline size_t backtest_refits(const Backtest *backtest) {
    return divide_up(backtest->days, backtest->rules.actor.refit);
}

/* The whole periods nearest to a span of years; at least 1. */
static inline size_t rules_periods(const Rules *rules, double years) {
    return (size_t)fmax(round(rules->per_year * years), 1);
}
