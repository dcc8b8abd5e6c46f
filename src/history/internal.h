/* The steps of loading and calibrating that other folders do not call. */
#pragma once

#include "history/calibrate.h"

/* Markets close for up to so many days. */
enum { LONGEST_CLOSURE = 15 };

/* calendar.c. Sets `step` and `spans`. */
Status history_measure_spans(Arena *arena, History *history);

/* Periods a year in rows first <= t < end; 0 if a row counter does not show it. */
double history_frequency(const History *history, size_t first, size_t end);

/* Sets periods_per_year to `stated`, which those rows must allow, or if 0 from them. */
Status history_settle_frequency(History *history, size_t first, size_t end, double stated);

/* units.c. Refuses returns that look like prices, or like another unit. */
Status history_check_unit(const History *history, HistoryUnit unit);

/* gaps.c. Gives a short gap the move that the other names imply, and takes that from the name's
 * next return if it spans the gap. */
Status history_fill_gaps(History *history);

/* The history on the dates that (nearly) all names have. Of `common`'s `prices`, only whether it
 * is null has a meaning, and `stated`, `quoted` and `verified` have none. */
Status history_common_dates(Arena *arena, const History *history, History *common);

/* jumps.c. Applies `splits` and `real_moves`, before returns are derived from prices. */
Status history_mark_moves(const HistorySettings *settings, History *history);

/* rates.c */
Status cash_load(Arena *arena, const HistorySettings *settings, const History *history,
                 CashRates *cash);

/* Refuses total returns on an interest rate, unless the cash rate is a series. */
Status predictors_check_rates(const Calibrator *calibrator, const Window *window);

/* window.c. The returns that `first_date` and `window` ask for, on a history without gaps. */
Status window_choose(const Calibrator *calibrator, Window *window);
Status window_check_overlap(const History *history, const History *common);
void window_report(const History *history, const History *common, const Window *window);

/* factors.c. Fills the allocated market from a window that starts after row 0. Its excess_return is
 * left as the mean of the calibrator's returns, which holds at the calibration's mean_factors. */
Status factors_fit(const Calibrator *calibrator, const Window *window, Market *market,
                   Calibration *calibration);
