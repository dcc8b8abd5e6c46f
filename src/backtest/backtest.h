/* A walk-forward test, as validated numbers. A "row" counts the history's dates, and a "day" the
 * backtest's: day d trades at the close of row first + d, on the rows up to `delay` before that. */
#pragma once

#include <math.h>

#include "core/name.h"
#include "history/calibrate.h"

enum { MAX_VARIANTS = 256, MAX_FORECAST_FILES = MAX_FACTORS };

/* In the order of a result's strategy axis. */
typedef enum { DECODER, COST_BLIND, MYOPIC, ACTOR, EQUAL_WEIGHT, STRATEGIES } Strategy;

typedef enum { FORECAST_RIDGE, FORECAST_MODEL, FORECAST_FILE } ForecastMethod;

#define FORECAST_NAMES "ridge", "model", "file"

/* The keys whose sweep changes no estimate, universe or limit. */
typedef struct {
    double risk_aversion, capital, cost, per_share, slippage;
    double holding_period; /* NaN if it is derived */
} Variant;

enum { VARIANT_SIZE = sizeof(Variant) / sizeof(double) };

typedef struct {
    size_t refit, epochs, warm_epochs, batch, paths;
    size_t steps;   /* 0 to follow the factors' speed */
    double spacing; /* of the harvested states, in the factors' spreads */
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
    size_t forecast_refit, file_count;
    double half_lives[MAX_FORECAST_FILES]; /* in periods; NaN if estimated */
    double step;                           /* the usual periods between rebalances */
    ActorRules actor;
} Rules;

/* A name has a price, lacks one for a while, or is not listed. */
typedef enum { UNLISTED, HALTED, QUOTED } Quote;

/* Arrays are rows x assets, but for the last three. */
typedef struct {
    size_t rows, assets;
    size_t lead;       /* 1 if row 0 has returns: the prices before it are then all 1 */
    double *returns;   /* for estimates: as if cash had earned rules.rate; NaN in long gaps */
    double *prices;    /* the last one known */
    uint8_t *quotes;   /* a Quote */
    uint32_t *streaks; /* returns without a long gap up to the row */
    bool *members;     /* null if all names are */
    double *files[MAX_FORECAST_FILES]; /* yearly forecasts, as known at the row */
    double *predictors;                /* rows x factors */
    double *cash, *known_cash;         /* the yearly rate: earned up to each row, and known at it */
} Panel;

/* What a forecast needs of one refit's factor market. */
typedef struct {
    bool has_predictors;   /* else the loadings are 0: the predictors could not be fitted */
    double *excess_return; /* NaN for a name that was not calibrated */
    double *loading;
    double mean_reversion[MAX_FACTORS], long_run_mean[MAX_FACTORS];
    double covariance[MAX_FACTORS * MAX_FACTORS];
} FactorFit;

/* Variants that differ in nothing but a Variant's keys. */
typedef struct {
    Rules rules;
    Panel panel;
    Mandate mandate;
    double *proportional, *impact; /* by name; null if absent */
    size_t first, days;            /* the row of day 0, and the days walked; one more is valued */
    size_t first_date, dates; /* the place of day 0 among the result's dates, and their count */
    bool *rebalances;         /* days */
    size_t factors;           /* 0 on the closed-form route */
    FactorFit *fits;          /* for each refit; null on the closed-form route */
    size_t variant_count, aversion_count;
    Variant *variants;  /* risk aversion changes slowest */
    double *adjoints;   /* a record for each risk aversion and day; null on the closed-form route */
    Calibrator *source; /* the files, with their names and dates; on rank 0 only */
} Backtest;

/* All of a job's variants, on one history. Each backtest has as many as the others. */
typedef struct {
    size_t count, variants;
    Backtest *backtests;
    size_t first, dates;    /* the row of the result's first date, and their count */
    struct JobSweep *sweep; /* on rank 0 only */
} Study;

static inline const Backtest *study_backtest(const Study *study, size_t variant) {
    return &study->backtests[variant / study->backtests->variant_count];
}

static inline const Variant *study_variant(const Study *study, size_t variant) {
    return &study_backtest(study, variant)->variants[variant % study->backtests->variant_count];
}

static inline size_t backtest_rebalances(const Backtest *backtest) {
    size_t count = 0;
    for (size_t day = 0; day < backtest->days; day++) count += backtest->rebalances[day];
    return count;
}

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
