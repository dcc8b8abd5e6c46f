#include "backtest/market.h"

#include <math.h>
#include <string.h>

#include "backtest/universe.h"

Status market_estimate_create(Arena *arena, const Backtest *backtest, MarketEstimate *estimate) {
    size_t n = backtest->panel.assets;
    *estimate = (MarketEstimate){.backtest = backtest};
    double **vectors[] = {&estimate->forecast, &estimate->drift_variance, &estimate->means,
                          &estimate->rows[0], &estimate->rows[1]};
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], n));
    TRY(NEW(arena, estimate->names, n));
    TRY(NEW(arena, estimate->covariance, n * n));
    TRY(NEW(arena, estimate->compact, n * n));
    TRY(covariance_create(arena, backtest->panel.returns, n, backtest->rules.estimator,
                          &estimate->estimator));
    return ridge_create(arena, backtest, &estimate->ridge);
}

void market_estimate_locate(MarketEstimate *estimate, size_t day) {
    const Backtest *backtest = estimate->backtest;
    size_t end = backtest_known_row(backtest, day) + 1;
    size_t count = universe_list(backtest, backtest->first + day, estimate->names);
    estimate->window = (Window){end - backtest->rules.window, end, estimate->names, count};
}

static void estimate_moments(MarketEstimate *estimate) {
    const Window *window = &estimate->window;
    size_t n = estimate->backtest->panel.assets;
    double *into = window->count == n ? estimate->covariance : estimate->compact;
    if (window->count)
        covariance_estimate(estimate->estimator, window, estimate->backtest->rules.per_year,
                            estimate->means, into);
    if (window->count < n) universe_spread(window, into, n, estimate->covariance);
}

/* The forecasts at a row by today's fit, or null for the window's means. */
static const double *forecasts_at(MarketEstimate *estimate, size_t row) {
    const Backtest *backtest = estimate->backtest;
    if (backtest->panel.forecasts) return backtest->panel.forecasts + row * backtest->panel.assets;
    if (backtest->rules.method != FORECAST_RIDGE) return NULL;
    ridge_predict(&estimate->ridge, row, estimate->rows[row % 2]);
    return estimate->rows[row % 2];
}

static void measure_changes(MarketEstimate *estimate, size_t known) {
    const Rules *rules = &estimate->backtest->rules;
    size_t n = estimate->backtest->panel.assets;
    size_t span = size_min(rules_periods(rules, FORECAST_MEMORY), known);
    const double *before = forecasts_at(estimate, known - span);
    memset(estimate->drift_variance, 0, n * sizeof(double));
    for (size_t row = known - span + 1; before && row <= known; row++) {
        const double *after = forecasts_at(estimate, row);
        for (size_t i = 0; i < n; i++) {
            double change = after[i] - before[i];
            if (!isnan(change))
                estimate->drift_variance[i] += change * change * rules->per_year / (double)span;
        }
        before = after;
    }
}

/* The calibration has shrunk the means of a factor model already. */
static void set_forecast(MarketEstimate *estimate, size_t known) {
    const Backtest *backtest = estimate->backtest;
    const Rules *rules = &backtest->rules;
    const Window *window = &estimate->window;
    const double *given = forecasts_at(estimate, known);
    double *forecast = estimate->forecast, mean = 0;
    double pull = backtest->factors && rules->method == FORECAST_MODEL ? 0 : rules->mean_shrinkage;
    memset(forecast, 0, backtest->panel.assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++) {
        size_t i = window->columns[c];
        forecast[i] = given ? given[i] : rules->per_year * estimate->means[c] - rules->rate;
        mean += forecast[i] / (double)window->count;
    }
    for (size_t c = 0; c < window->count; c++)
        forecast[window->columns[c]] += pull * (mean - forecast[window->columns[c]]);
}

void market_estimate_update(MarketEstimate *estimate, size_t day) {
    size_t known = estimate->window.end - 1;
    estimate_moments(estimate);
    if (market_estimate_refits(estimate, day)) {
        if (estimate->backtest->rules.method == FORECAST_RIDGE) ridge_fit(&estimate->ridge, known);
        measure_changes(estimate, known);
    }
    set_forecast(estimate, known);
}
