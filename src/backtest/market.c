#include "backtest/market.h"

#include <math.h>
#include <string.h>

#include "backtest/universe.h"

/* The method's signals come first, and then one for each file. */
static size_t method_signals(const Backtest *backtest) {
    ForecastMethod method = backtest->rules.method;
    return method == FORECAST_RIDGE ? SIGNALS : method == FORECAST_MODEL ? backtest->factors : 0;
}

Status market_estimate_create(Arena *arena, const Backtest *backtest, MarketEstimate *estimate) {
    size_t n = backtest->panel.assets, files = backtest->rules.file_count;
    *estimate = (MarketEstimate){.backtest = backtest};
    estimate->signals.count = method_signals(backtest) + files;
    TRY(NEW(arena, estimate->forecast, n));
    TRY(NEW(arena, estimate->means, n));
    TRY(NEW(arena, estimate->names, n));
    TRY(NEW(arena, estimate->signals.loading, n * estimate->signals.count));
    TRY(NEW(arena, estimate->parts, n * estimate->signals.count));
    TRY(NEW(arena, estimate->covariance, n * n));
    TRY(NEW(arena, estimate->compact, n * n));
    for (size_t f = 0; f < files; f++) TRY(decay_create(arena, n, &estimate->decays[f]));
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

void market_estimate_risk(MarketEstimate *estimate) {
    const Window *window = &estimate->window;
    size_t n = estimate->backtest->panel.assets;
    double *into = window->count == n ? estimate->covariance : estimate->compact;
    if (window->count)
        covariance_estimate(estimate->estimator, window, estimate->backtest->rules.per_year,
                            estimate->means, into);
    if (window->count < n) universe_spread(window, into, n, estimate->covariance);
}

static bool has_factor_forecast(const Backtest *backtest) {
    return backtest->factors && backtest->rules.method == FORECAST_MODEL;
}

/* The calibration has shrunk the means of a factor model already. */
void market_estimate_shrink(const MarketEstimate *estimate, double *expected) {
    const Window *window = &estimate->window;
    if (has_factor_forecast(estimate->backtest)) return;
    double mean = 0, pull = estimate->backtest->rules.mean_shrinkage;
    for (size_t c = 0; c < window->count; c++)
        mean += expected[window->columns[c]] / (double)window->count;
    for (size_t c = 0; c < window->count; c++)
        expected[window->columns[c]] += pull * (mean - expected[window->columns[c]]);
}

static void fit_ridge(MarketEstimate *estimate) {
    const Backtest *backtest = estimate->backtest;
    Signals *signals = &estimate->signals;
    ridge_fit(&estimate->ridge, estimate->window.end - 1);
    for (size_t s = 0; s < SIGNALS; s++) {
        signals->persistence[s] = ridge_persistence(&backtest->rules, s);
        for (size_t i = 0; i < backtest->panel.assets; i++)
            signals->loading[i * signals->count + s] =
                backtest->rules.per_year * estimate->ridge.coefficients[1 + s];
    }
}

static void take_factors(MarketEstimate *estimate, size_t day) {
    const Backtest *backtest = estimate->backtest;
    const FactorFit *fit = &backtest->fits[day / backtest->rules.actor.refit];
    Signals *signals = &estimate->signals;
    size_t k = backtest->factors;
    for (size_t f = 0; f < k; f++) {
        signals->persistence[f] = exp(-fit->mean_reversion[f] / backtest->rules.per_year);
        for (size_t g = 0; g < k; g++)
            signals->covariance[f * signals->count + g] =
                fit->covariance[f * k + g] / (fit->mean_reversion[f] + fit->mean_reversion[g]);
        for (size_t i = 0; i < backtest->panel.assets; i++)
            signals->loading[i * signals->count + f] = fit->loading[i * k + f];
    }
}

/* The ridge's signals and the files are taken to be independent. */
static void refit(MarketEstimate *estimate, size_t day) {
    const Backtest *backtest = estimate->backtest;
    Signals *signals = &estimate->signals;
    size_t n = backtest->panel.assets;
    for (size_t s = 0; s < signals->count; s++) signals->covariance[s * (signals->count + 1)] = 1;
    if (backtest->rules.method == FORECAST_RIDGE) fit_ridge(estimate);
    if (has_factor_forecast(backtest)) take_factors(estimate, day);
    for (size_t f = 0, s = method_signals(backtest); s < signals->count; f++, s++) {
        Decay *decay = &estimate->decays[f];
        decay_fit(decay, backtest->panel.files[f], n, estimate->window,
                  backtest->rules.half_lives[f]);
        signals->persistence[s] = decay->persistence;
        for (size_t i = 0; i < n; i++) signals->loading[i * signals->count + s] = decay->spread[i];
    }
    estimate->refit_day = day;
}

/* A young file is fitted again at each rebalance, since every row still tells much. */
static bool refit_is_due(const MarketEstimate *estimate, size_t day) {
    const Backtest *backtest = estimate->backtest;
    size_t every = backtest->rules.forecast_refit, last = estimate->refit_day;
    bool due = !day || day / every > last / every;
    if (has_factor_forecast(backtest))
        due |= day / backtest->rules.actor.refit > last / backtest->rules.actor.refit;
    for (size_t f = 0; f < backtest->rules.file_count; f++) due |= estimate->decays[f].rows < every;
    return due;
}

/* The forecast of the universe's cth name by the method alone, with its parts. */
static double method_forecast(const MarketEstimate *estimate, size_t day, size_t c, double *parts) {
    const Backtest *backtest = estimate->backtest;
    const Rules *rules = &backtest->rules;
    size_t i = estimate->window.columns[c], known = estimate->window.end - 1, k = backtest->factors;
    if (rules->method == FORECAST_FILE) return -backtest->panel.known_cash[known];
    if (rules->method == FORECAST_RIDGE) return ridge_predict(&estimate->ridge, i, parts);
    if (!k) return rules->per_year * estimate->means[c] - rules->rate;
    const FactorFit *fit = &backtest->fits[day / rules->actor.refit];
    double expected = fit->excess_return[i];
    for (size_t f = 0; f < k; f++) {
        double factor = backtest->panel.predictors[known * k + f];
        expected += fit->loading[i * k + f] * factor;
        parts[f] = fit->loading[i * k + f] * (factor - fit->long_run_mean[f]);
    }
    return expected;
}

void market_estimate_forecast(MarketEstimate *estimate, size_t day) {
    const Backtest *backtest = estimate->backtest;
    size_t n = backtest->panel.assets, known = estimate->window.end - 1;
    size_t count = estimate->signals.count;
    estimate->is_refitted = refit_is_due(estimate, day);
    if (estimate->is_refitted) refit(estimate, day);
    if (backtest->rules.method == FORECAST_RIDGE) ridge_observe(&estimate->ridge, known);
    memset(estimate->forecast, 0, n * sizeof(double));
    for (size_t c = 0; c < estimate->window.count; c++) {
        size_t i = estimate->window.columns[c];
        double *parts = estimate->parts + i * count;
        estimate->forecast[i] = method_forecast(estimate, day, c, parts);
        for (size_t f = 0, s = method_signals(backtest); s < count; f++, s++) {
            estimate->forecast[i] += backtest->panel.files[f][known * n + i];
            parts[s] = backtest->panel.files[f][known * n + i] - estimate->decays[f].mean[i];
        }
    }
}
