#include "backtest/universe.h"

#include <math.h>
#include <string.h>

bool universe_is_estimable(const Backtest *backtest, size_t traded, size_t asset) {
    const Panel *panel = &backtest->panel;
    const Rules *rules = &backtest->rules;
    size_t now = traded * panel->assets + asset, known = now - rules->delay * panel->assets;
    size_t signals = rules->method == FORECAST_RIDGE ? rules_periods(rules, 1) : 0;
    return panel->quotes[now] != UNLISTED && (!panel->members || panel->members[now]) &&
           panel->streaks[known] >= size_max(rules->window, signals);
}

static bool has_forecast(const Backtest *backtest, size_t traded, size_t asset) {
    const Rules *rules = &backtest->rules;
    size_t known = (traded - rules->delay) * backtest->panel.assets + asset;
    for (size_t f = 0; f < rules->file_count; f++)
        if (isnan(backtest->panel.files[f][known])) return false;
    if (!backtest->fits || rules->method != FORECAST_MODEL) return true;
    size_t day = size_min(traded - backtest->first, backtest->days - 1);
    return !isnan(backtest->fits[day / rules->actor.refit].excess_return[asset]);
}

size_t universe_list(const Backtest *backtest, size_t traded, size_t *names) {
    size_t count = 0;
    for (size_t i = 0; i < backtest->panel.assets; i++)
        if (universe_is_estimable(backtest, traded, i) && has_forecast(backtest, traded, i))
            names[count++] = i;
    return count;
}

Status universe_mandate(Arena *arena, const Backtest *backtest, Mandate *mandate) {
    *mandate = backtest->mandate;
    if (mandate->benchmark) TRY(NEW(arena, mandate->benchmark, mandate->assets));
    TRY(NEW(arena, mandate->lower, mandate->assets));
    return NEW(arena, mandate->upper, mandate->assets);
}

/* The universe's names share the weight of the others, in proportion. */
static void restrict_benchmark(const Mandate *whole, const Window *window, double *benchmark) {
    double all = 0, inside = 0;
    for (size_t i = 0; i < whole->assets; i++) all += fabs(whole->benchmark[i]);
    for (size_t c = 0; c < window->count; c++) inside += fabs(whole->benchmark[window->columns[c]]);
    memset(benchmark, 0, whole->assets * sizeof(double));
    for (size_t c = 0; inside > 0 && c < window->count; c++)
        benchmark[window->columns[c]] = whole->benchmark[window->columns[c]] * (all / inside);
}

void universe_restrict(const Backtest *backtest, const Window *window, Mandate *mandate) {
    memset(mandate->lower, 0, mandate->assets * sizeof(double));
    memset(mandate->upper, 0, mandate->assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++) {
        size_t i = window->columns[c];
        mandate->lower[i] = backtest->mandate.lower[i];
        mandate->upper[i] = backtest->mandate.upper[i];
    }
    if (mandate->benchmark) restrict_benchmark(&backtest->mandate, window, mandate->benchmark);
}

void universe_spread(const Window *window, const double *compact, size_t n, double *covariance) {
    memset(covariance, 0, n * n * sizeof(double));
    for (size_t i = 0; i < n; i++) covariance[i * (n + 1)] = 1;
    for (size_t r = 0; r < window->count; r++) {
        double *row = covariance + window->columns[r] * n;
        for (size_t c = 0; c < window->count; c++)
            row[window->columns[c]] = compact[r * window->count + c];
    }
}
