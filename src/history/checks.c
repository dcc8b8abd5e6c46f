#include "history/internal.h"

#include <math.h>

#include "history/date.h"
#include "io/table/table.h"

/* 250, 252 and 261 agree; 252 and 365 do not. */
static const double FREQUENCY_SLACK = 1.3;

/* 0 if the step is no usual one. */
static double frequency_of_step(const History *history, int days) {
    static const double USUAL[] = {52, 26, 12, 6, 4, 2, 1};
    size_t weekend = 0;
    for (size_t t = 0; days == 1 && t < history->periods; t++)
        weekend += date_serial(history->calendar, history->dates[t]) % 7 >= 5;
    if (days == 1) return 4 * weekend > history->periods ? 365 : 252;
    for (size_t i = 0; i < LENGTH(USUAL); i++)
        if (fabs(days * USUAL[i] / 365 - 1) < 0.15) return USUAL[i];
    return 0;
}

static double frequency_of_heading(const char *heading) {
    if (table_same_heading(heading, "day")) return 252;
    if (table_same_heading(heading, "week")) return 52;
    return table_same_heading(heading, "month") ? 12 : 0;
}

Status history_settle_frequency(History *history, const char *date_heading, double stated) {
    int step = 0;
    TRY(date_median_step(history->calendar, history->dates, history->periods, &step));
    bool counted = history->calendar == CALENDAR_COUNTER;
    double usual =
        counted ? frequency_of_heading(date_heading) / step : frequency_of_step(history, step);
    history->periods_per_year = stated > 0 ? stated : usual;
    if (history->periods_per_year == 0)
        return FAIL(BAD_INPUT,
                    "%s: the dates do not show how many periods make a year; set "
                    "`periods_per_year`",
                    history->path);
    if (counted && stated == 0)
        notice("%s: taking %g periods a year from the heading \"%s\"", history->path, usual,
               date_heading);
    double shown = usual > 0 ? usual : 365.0 / step;
    if (counted || fabs(log(history->periods_per_year / shown)) < log(FREQUENCY_SLACK)) return OK;
    return FAIL(BAD_INPUT,
                "%s: `periods_per_year` is %g, but the dates are %d day(s) apart, which "
                "makes about %.3g a year; correct the key or remove it",
                history->path, stated, step, shown);
}

typedef struct {
    size_t count, gains;
    double total, largest; /* of absolute returns */
} ReturnSizes;

static void add_sizes(const History *history, size_t asset, ReturnSizes *sizes) {
    for (size_t t = 0; t < history->periods; t++) {
        double value = history->returns[t * history->assets + asset];
        if (isnan(value)) continue;
        sizes->count++;
        sizes->gains += value > 0;
        sizes->total += fabs(value);
        sizes->largest = fmax(sizes->largest, fabs(value));
    }
}

/* The spread, a mean absolute return times sqrt(periods a year), is about 0.25 for stocks, and so
 * 25 or 0.0025 in the wrong unit. No asset earns MAX_RISKLESS a year without ever losing. */
static const double MAX_SPREAD = 1.5, MIN_SPREAD = 0.006, MAX_RISKLESS = 0.5;

static Status check_column(const History *history, size_t asset, HistoryUnit unit) {
    ReturnSizes sizes = {0};
    add_sizes(history, asset, &sizes);
    if (sizes.count < 8) return OK;
    double mean = sizes.total / (double)sizes.count, periods = history->periods_per_year;
    if (sizes.gains == sizes.count && mean * periods > MAX_RISKLESS)
        return FAIL(
            BAD_INPUT,
            "%s: every return of \"%s\" is positive, %.3g%% a period on average; "
            "give prices as `prices`, take 1 from gross returns, or check `unit` (percent?)",
            history->path, history->names[asset], 100 * mean);
    if (unit != UNIT_UNSTATED || mean * sqrt(periods) < MAX_SPREAD) return OK;
    return FAIL(BAD_INPUT,
                "%s: read as fractions, the returns of \"%s\" move %.0f%% a period; if "
                "they are in percent, set `unit: percent`, and otherwise `unit: fraction`",
                history->path, history->names[asset], 100 * mean);
}

Status history_check_unit(const History *history, HistoryUnit unit) {
    ReturnSizes sizes = {0};
    for (size_t asset = 0; asset < history->assets; asset++) {
        TRY(check_column(history, asset, unit));
        add_sizes(history, asset, &sizes);
    }
    double mean = sizes.total / (double)sizes.count,
           spread = mean * sqrt(history->periods_per_year);
    if (unit == UNIT_FRACTION && spread > 2 * MAX_SPREAD)
        return FAIL(BAD_INPUT,
                    "%s: read as fractions, the returns move %.0f%% a period; set "
                    "`unit: percent`",
                    history->path, 100 * mean);
    if (unit == UNIT_PERCENT && spread < MIN_SPREAD && sizes.largest < 0.02 &&
        sizes.gains < sizes.count * 9 / 10)
        return FAIL(BAD_INPUT,
                    "%s: read as percent, the returns move only %.2g%% a period; they look "
                    "like fractions, so remove `unit: percent`",
                    history->path, 100 * mean);
    return OK;
}
