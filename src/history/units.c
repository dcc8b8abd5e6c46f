/* Returns in the wrong unit. */
#include <math.h>

#include "history/internal.h"
#include "history/sheet.h"

typedef struct {
    size_t count, gains;
    size_t fine;           /* those with more than two decimals */
    double total, largest; /* of absolute returns */
} ReturnSizes;

static void add_sizes(const History *history, size_t asset, ReturnSizes *sizes) {
    for (size_t t = 0; t < history->periods; t++) {
        double value = history->returns[t * history->assets + asset];
        if (isnan(value)) continue;
        sizes->count++;
        sizes->gains += value > 0;
        sizes->fine += fabs(100 * value - round(100 * value)) > 1e-9;
        sizes->total += fabs(value);
        sizes->largest = fmax(sizes->largest, fabs(value));
    }
}

/* The spread, a mean absolute return times sqrt(periods a year), is about 0.25 for stocks, and so
 * 25 or 0.0025 in the wrong unit. No asset earns MAX_RISKLESS a year without ever losing. */
static const double MAX_SPREAD = 1.5, MIN_SPREAD = 0.006, MAX_RISKLESS = 0.5;

/* A whole file is doubted at a lower spread than one column. So is a column with two decimals,
 * since fractions rounded so far would lose most of a period's move. */
static const double MAX_MEAN_SPREAD = 0.8, MAX_COARSE_SPREAD = 0.4;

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
    double most = sizes.fine ? MAX_SPREAD : periods > 100 ? 0 : MAX_COARSE_SPREAD;
    if (unit != UNIT_UNSTATED || mean * sqrt(periods) <= most) return OK;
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
    if (unit == UNIT_UNSTATED && spread > MAX_MEAN_SPREAD)
        return FAIL(BAD_INPUT,
                    "%s: read as fractions, the returns move %.0f%% a period; if they are in "
                    "percent, set `unit: percent`, and otherwise `unit: fraction`",
                    history->path, 100 * mean);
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

/* Forecasts of one period may be as wild as returns, so it is their mean that tells. */
Status forecasts_check_unit(const char *path, const Sheet *sheet, double scale) {
    double total = 0, count = 0;
    for (size_t i = 0; i < sheet->rows * sheet->columns; i++) {
        if (isnan(sheet->values[i])) continue;
        total += scale * sheet->values[i];
        count++;
    }
    if (!(total > 1.5 * count)) return OK;
    return FAIL(BAD_INPUT,
                "%s: the forecasts average %.0f%% a year; write them as fractions or with percent "
                "signs, and check `forecast.per`",
                path, 100 * total / count);
}
