/* Which names can be held on a day, and the limits that follow. */
#pragma once

#include "backtest/backtest.h"

/* Whether the name is a member that has a price at row `traded`, and a whole window before it. */
bool universe_is_estimable(const Backtest *backtest, size_t traded, size_t asset);

/* Lists the names that are estimable and have a forecast, and returns their count. */
size_t universe_list(const Backtest *backtest, size_t traded, size_t *names);

/* The backtest's mandate, with bounds and a benchmark of its own. */
Status universe_mandate(Arena *arena, const Backtest *backtest, Mandate *mandate);

/* Gives the window's names their bounds, and fixes all others at 0. */
void universe_restrict(const Backtest *backtest, const Window *window, Mandate *mandate);

/* Spreads the window's covariance over all n assets; the others are independent, of variance 1. */
void universe_spread(const Window *window, const double *compact, size_t n, double *covariance);
