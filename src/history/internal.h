/* The steps of loading and calibrating that other folders do not call. */
#pragma once

#include "history/calibrate.h"

/* checks.c. Sets periods_per_year to `stated`, which the dates must allow, or if 0 from them. */
Status history_settle_frequency(History *history, const char *date_heading, double stated);

/* Refuses returns that look like prices, or like another unit. */
Status history_check_unit(const History *history, HistoryUnit unit);

/* window.c. The last `length` returns of all names or, for 0, the longest span without a gap. */
Status window_choose(const History *history, const Predictors *predictors, size_t length,
                     Window *window);

/* factors.c. Fills the allocated market from a window that starts after row 0. Its excess_return is
 * left as the whole expected return at the sample's mean factors, which `mean_factors` gets. */
Status factors_fit(const History *history, const Predictors *predictors, const Window *window,
                   Market *market, double *mean_factors, double *shrinkage);
