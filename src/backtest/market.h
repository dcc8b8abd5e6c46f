/* What is believed about the market on a day. Its arrays cover all assets. */
#pragma once

#include "backtest/ridge.h"

/* The years of past forecasts that show how fast they change. */
#define FORECAST_MEMORY 0.25

typedef struct {
    const Backtest *backtest;
    Window window;          /* its columns are the universe */
    double *forecast;       /* yearly, over the rate; 0 outside the universe */
    double *covariance;     /* yearly */
    double *drift_variance; /* of the forecast's changes, a year, as of its last refit */
    size_t *names;
    RollingCovariance *estimator;
    Ridge ridge;
    double *means, *compact, *rows[2];
} MarketEstimate;

Status market_estimate_create(Arena *arena, const Backtest *backtest, MarketEstimate *estimate);

/* Sets the window alone. */
void market_estimate_locate(MarketEstimate *estimate, size_t day);

/* After market_estimate_locate, sets the rest. Days come in order, from 0. */
void market_estimate_update(MarketEstimate *estimate, size_t day);

static inline bool market_estimate_refits(const MarketEstimate *estimate, size_t day) {
    return day % estimate->backtest->rules.forecast_refit == 0;
}
