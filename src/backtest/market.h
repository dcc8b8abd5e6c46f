/* What is believed about the market on a day. Its arrays cover all assets. */
#pragma once

#include "backtest/decay.h"
#include "backtest/ridge.h"
#include "portfolio/decode/look_ahead.h"

typedef struct {
    const Backtest *backtest;
    Window window;      /* its columns are the universe */
    double *forecast;   /* yearly, over the rate; 0 outside the universe */
    double *covariance; /* yearly */
    Signals signals;    /* the forecast's parts that fade, as of its last refit, by the row */
    double *parts;      /* assets x signals: what each adds to today's forecast */
    bool is_refitted;   /* today */
    size_t refit_day;   /* the last */
    size_t *names;
    RollingCovariance *estimator;
    Ridge ridge;
    Decay decays[MAX_FORECAST_FILES];
    double *means, *compact;
} MarketEstimate;

Status market_estimate_create(Arena *arena, const Backtest *backtest, MarketEstimate *estimate);

/* Sets the window alone. */
void market_estimate_locate(MarketEstimate *estimate, size_t day);

/* After market_estimate_locate, sets the covariance. */
void market_estimate_risk(MarketEstimate *estimate);

/* After both, sets the rest. Days come in order, from 0. */
void market_estimate_forecast(MarketEstimate *estimate, size_t day);

/* Draws the universe's expected returns towards their mean, as mean_shrinkage asks. */
void market_estimate_shrink(const MarketEstimate *estimate, double *expected);
