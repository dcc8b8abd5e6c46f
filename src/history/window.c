/* Chooses the returns that a calibration uses, and tells what gaps have cost. */
#include <math.h>

#include "history/date.h"
#include "history/internal.h"

static size_t first_gap(const double *values, size_t count) {
    size_t index = 0;
    while (index < count && !isnan(values[index])) index++;
    return index;
}

/* Whether the return of row t has its cash rate, and `values` the predictors at `row`. If not,
 * the message says what lacks. */
static bool is_covered(const Calibrator *calibrator, size_t t, const double *values, size_t row) {
    const Predictors *predictors = &calibrator->predictors;
    size_t k = predictors->count, index = k ? first_gap(values + row * k, k) : 0;
    if (calibrator->cash.paid && isnan(calibrator->cash.paid[t])) {
        error_set("%s has no rate for the period to %s", calibrator->settings->rate.file,
                  history_date_at(&calibrator->history, t).text);
        return false;
    }
    if (index == k) return true;
    error_set("%s: \"%s\" has no finite value for %s", predictors->path, predictors->names[index],
              history_date_at(&calibrator->history, row).text);
    return false;
}

static Status refuse_short(const History *history, size_t count, const char *cause) {
    return FAIL(BAD_INPUT, "%s: the history is too short: %zu returns, where %d are needed%s%s",
                history->path, count, HISTORY_MIN_WINDOW, *cause ? "; " : "", cause);
}

/* Leaves out the ends of the history that the predictors or the cash rate do not reach. */
static Status trim(const Calibrator *calibrator, size_t length, Window *window) {
    const Predictors *predictors = &calibrator->predictors;
    Window all = *window;
    while (window->end > window->first &&
           !is_covered(calibrator, window->end - 1, predictors->values, window->end - 1))
        window->end--;
    if (length && length < window->end - window->first)
        all.first = window->first = window->end - length;
    while (window->first < window->end &&
           !is_covered(calibrator, window->first, predictors->dated, window->first - 1))
        window->first++;
    if (window->first == all.first && window->end == all.end) return OK;
    if (window->end - window->first < HISTORY_MIN_WINDOW)
        return refuse_short(&calibrator->history, window->end - window->first, error_message());
    notice("%s; using %s to %s", error_message(),
           history_date_at(&calibrator->history, window->first).text,
           history_date_at(&calibrator->history, window->end - 1).text);
    return OK;
}

Status window_choose(const Calibrator *calibrator, Window *window) {
    const History *history = &calibrator->history;
    const HistorySettings *settings = calibrator->settings;
    size_t skipped = history->prices || calibrator->predictors.count, stated = 0;
    if (settings->first_date)
        TRY_IN(history_rows_before(history, settings->first_date, &stated), "`first_date`");
    *window = (Window){.first = size_min(size_max(skipped, stated), history->periods),
                       .end = history->periods,
                       .count = history->assets};
    TRY(trim(calibrator, settings->window, window));
    size_t count = window->end - window->first;
    if (settings->window > count)
        return FAIL(BAD_INPUT,
                    "%s: the history is too short: `window` is %zu, but there are only %zu "
                    "returns%s",
                    history->path, settings->window, count,
                    settings->first_date ? " from `first_date`" : "");
    return count < HISTORY_MIN_WINDOW ? refuse_short(history, count, "") : OK;
}

/* Sets the message to the name with the most gaps in these rows, and its first or last one. */
static size_t describe_gaps(const History *history, size_t first, size_t end, bool last) {
    size_t n = history->assets, most = 0, total = 0;
    for (size_t i = 0; i < n; i++) {
        size_t gaps = 0, row = 0;
        for (size_t t = first; t < end; t++)
            if (!history->quoted[t * n + i] && (!gaps++ || last)) row = t;
        total += gaps;
        if (gaps <= most) continue;
        most = gaps;
        error_set("%s, line %zu: \"%s\" has no value on %s", history->path, history->lines[row],
                  history->names[i], history_date_at(history, row).text);
    }
    return total;
}

Status window_check_overlap(const History *history, const History *common) {
    if (common->periods > HISTORY_MIN_WINDOW || common->periods == history->periods) return OK;
    describe_gaps(history, 0, history->periods, false);
    return FAIL(BAD_INPUT,
                "%s, and gaps leave too short a history: all names have a value on only %zu "
                "date(s); leave some out with `ignore`",
                error_message(), common->periods);
}

static void report_longest(const History *common, const Window *window) {
    if (!common->prices || common->calendar == CALENDAR_COUNTER) return;
    size_t longest = window->first;
    for (size_t t = window->first; t < window->end; t++)
        if (common->spans[t] > common->spans[longest]) longest = t;
    if (common->spans[longest] <= fmax(LONGEST_CLOSURE, 1.6 * common->step)) return;
    notice("%s, line %zu: the return to %s spans %d days", common->path, common->lines[longest],
           history_date_at(common, longest).text, common->spans[longest]);
}

void window_report(const History *history, const History *common, const Window *window) {
    size_t first = history_row_of(history, common->dates[window->first]);
    size_t end = history_row_of(history, common->dates[window->end - 1]) + 1;
    size_t start = history_row_of(history, common->dates[0]), gaps = 0;
    report_longest(common, window);
    if (common->returns == history->returns) return;
    if (window->first <= 1 && describe_gaps(history, 0, start, true))
        notice("%s, so the returns start at %s; `ignore` leaves a name out", error_message(),
               history_date_at(history, first).text);
    if (window->end == common->periods && describe_gaps(history, end, history->periods, false))
        notice("%s, so the returns end at %s; `ignore` leaves a name out", error_message(),
               history_date_at(history, end - 1).text);
    if ((gaps = describe_gaps(history, first, end, false)))
        notice("%s (%zu gap(s) in all); the whole span is used, less %zu date(s)", error_message(),
               gaps, end - first - (window->end - window->first));
}
