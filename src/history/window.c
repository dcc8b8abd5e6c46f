#include "history/internal.h"

#include <math.h>

#include "history/date.h"

static size_t first_gap(const double *values, size_t count) {
    size_t index = 0;
    while (index < count && !isnan(values[index])) index++;
    return index;
}

/* Whether the return of row t is whole, with the predictors before and after it. If not, the
 * message names the gap. */
static bool is_whole(const History *history, const Predictors *predictors, size_t t) {
    size_t n = history->assets, k = predictors->count,
           asset = first_gap(history->returns + t * n, n);
    if (asset < n) {
        size_t row = history->prices && !isnan(history->prices[t * n + asset]) ? t - 1 : t;
        error_set("%s, line %zu: \"%s\" has no value on %s", history->path, history->lines[row],
                  history->names[asset], history_date_at(history, row).text);
        return false;
    }
    size_t index = k ? first_gap(predictors->values + (t - 1) * k, 2 * k) : 0;
    if (index == 2 * k) return true;
    error_set("%s: \"%s\" has no finite value for %s", predictors->path,
              predictors->names[index % k], history_date_at(history, t - 1 + index / k).text);
    return false;
}

static Status choose_last(const History *history, const Predictors *predictors, size_t length,
                          Window *window) {
    if (length > window->end - window->first)
        return FAIL(BAD_INPUT,
                    "%s: the history is too short: `window` is %zu, but there are only %zu "
                    "returns",
                    history->path, length, window->end - window->first);
    window->first = window->end - length;
    for (size_t t = window->end; t-- > window->first;)
        if (!is_whole(history, predictors, t))
            return FAIL(BAD_INPUT,
                        "%s, a gap inside the window of %zu returns (%zu follow it); change "
                        "`window`, `last_date` or `assets`",
                        error_message(), length, window->end - 1 - t);
    return OK;
}

/* Of equal spans, the latest. */
static Status choose_longest(const History *history, const Predictors *predictors, Window *window) {
    Window all = *window;
    window->end = window->first;
    for (size_t t = all.first, start = t; t < all.end; t++) {
        if (!is_whole(history, predictors, t))
            start = t + 1;
        else if (t + 1 - start >= window->end - window->first)
            window->first = start, window->end = t + 1;
    }
    size_t length = window->end - window->first;
    if (length == all.end - all.first) return OK;
    is_whole(history, predictors, window->end < all.end ? window->end : window->first - 1);
    if (length < HISTORY_MIN_WINDOW)
        return FAIL(BAD_INPUT,
                    "%s, and gaps leave too short a history: %zu returns in a row, where %d "
                    "are needed; choose other `assets`",
                    error_message(), length, HISTORY_MIN_WINDOW);
    notice("%s; using the longest span without a gap, %s to %s (%zu of %zu returns)",
           error_message(), history_date_at(history, window->first).text,
           history_date_at(history, window->end - 1).text, length, all.end - all.first);
    return OK;
}

/* Prices on either side of missing rows make one return of many periods. Markets close for up to
 * 15 days. */
static void report_missing_rows(const History *history, const Window *window) {
    if (!history->prices || history->calendar == CALENDAR_COUNTER) return;
    double longest = fmax(15, 1.6 * 365 / history->periods_per_year);
    for (size_t t = window->first; t < window->end; t++) {
        int days = date_serial(history->calendar, history->dates[t]) -
                   date_serial(history->calendar, history->dates[t - 1]);
        if (days <= longest) continue;
        notice("%s, line %zu: the return to %s spans %d days, but counts as one period",
               history->path, history->lines[t], history_date_at(history, t).text, days);
        return;
    }
}

Status window_choose(const History *history, const Predictors *predictors, size_t length,
                     Window *window) {
    *window = (Window){.first = history->prices || predictors->count ? 1 : 0,
                       .end = history->periods,
                       .count = history->assets};
    TRY(length ? choose_last(history, predictors, length, window)
               : choose_longest(history, predictors, window));
    if (window->end - window->first < HISTORY_MIN_WINDOW)
        return FAIL(BAD_INPUT, "%s: the history is too short: %zu returns, where %d are needed",
                    history->path, window->end - window->first, HISTORY_MIN_WINDOW);
    report_missing_rows(history, window);
    return OK;
}
