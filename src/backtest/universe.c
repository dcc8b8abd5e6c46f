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

size_t universe_list(const Backtest *backtest, size_t traded, size_t *names) {
    const Panel *panel = &backtest->panel;
    size_t count = 0, known = (traded - backtest->rules.delay) * panel->assets;
    for (size_t i = 0; i < panel->assets; i++)
        if (universe_is_estimable(backtest, traded, i) &&
            !(panel->forecasts && isnan(panel->forecasts[known + i])))
            names[count++] = i;
    return count;
}

Status universe_mandate(Arena *arena, const Backtest *backtest, Mandate *mandate) {
    *mandate = backtest->mandate;
    TRY(NEW(arena, mandate->lower, mandate->assets));
    return NEW(arena, mandate->upper, mandate->assets);
}

void universe_restrict(const Backtest *backtest, const Window *window, Mandate *mandate) {
    memset(mandate->lower, 0, mandate->assets * sizeof(double));
    memset(mandate->upper, 0, mandate->assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++) {
        size_t i = window->columns[c];
        mandate->lower[i] = backtest->mandate.lower[i];
        mandate->upper[i] = backtest->mandate.upper[i];
    }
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
