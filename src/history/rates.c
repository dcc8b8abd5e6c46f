/* The cash rate as a series, and predictors that are interest rates. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "history/internal.h"
#include "history/sheet.h"

/* As fractions, yearly rates seldom average more than the first or ever reach the second. */
static const double USUAL_RATE = 0.25, HIGHEST_RATE = 1;

/* Closes up the rows that have a rate. */
static Status keep_rates(const RateSettings *settings, Sheet *sheet) {
    size_t kept = 0;
    double total = 0, largest = 0;
    if (sheet->columns != 1)
        return FAIL(BAD_INPUT, "%s has %zu series; name the rate's, such as \"%s\", in `column`",
                    settings->file, sheet->columns, sheet->names[0]);
    for (size_t row = 0; row < sheet->rows; row++) {
        if (isnan(sheet->values[row])) continue;
        total += fabs(sheet->values[row]);
        largest = fmax(largest, fabs(sheet->values[row]));
        sheet->dates[kept] = sheet->dates[row];
        sheet->values[kept++] = sheet->values[row];
    }
    sheet->rows = kept;
    if (kept < 2) return FAIL(BAD_INPUT, "%s has fewer than two rates", settings->file);
    if (settings->unit || (total < USUAL_RATE * (double)kept && largest < HIGHEST_RATE)) return OK;
    return FAIL(BAD_INPUT,
                "%s: read as fractions, the rate reaches %.0f%% a year; set `rate.unit` to "
                "percent, or to fraction if that is so",
                settings->file, 100 * largest);
}

/* A rate holds until the next row, and after the last for as long as any has held. */
static double rate_on(const Sheet *sheet, int longest, Date date, size_t *known) {
    while (*known < sheet->rows && sheet->dates[*known] <= date) ++*known;
    if (!*known) return NAN;
    int age =
        date_serial(sheet->calendar, date) - date_serial(sheet->calendar, sheet->dates[*known - 1]);
    return age <= longest ? sheet->values[*known - 1] : NAN;
}

Status cash_load(Arena *arena, const HistorySettings *settings, const History *history,
                 CashRates *cash) {
    const RateSettings *asked = &settings->rate;
    *cash = (CashRates){0};
    if (!asked->file) return OK;
    SCRATCH(scratch);
    SheetRequest request = {.path = asked->file,
                            .kind = SERIES_PREDICTORS,
                            .percent = asked->unit == UNIT_PERCENT,
                            .date_order = settings->date_order,
                            .names = asked->column ? &asked->column : NULL,
                            .name_count = asked->column != NULL};
    Sheet sheet;
    int step = 0, longest = 0;
    TRY(sheet_read(&scratch, &request, &sheet));
    TRY(keep_rates(asked, &sheet));
    TRY(series_prepare(asked->file, &sheet, history, &step));
    for (size_t row = 1; row < sheet.rows; row++)
        longest = (int)fmax(longest, date_serial(sheet.calendar, sheet.dates[row]) -
                                         date_serial(sheet.calendar, sheet.dates[row - 1]));
    TRY(NEW(arena, cash->paid, history->periods + 1));
    cash->known = cash->paid + 1;
    for (size_t t = 0, known = 0; t < history->periods; t++)
        cash->known[t] = rate_on(&sheet, longest + (step > 1 ? 0 : 4),
                                 series_knowledge_date(history, t, sheet.calendar), &known);
    /* The first period starts before the first date. */
    size_t earlier = 0;
    Date start = series_knowledge_date(history, 0, sheet.calendar);
    int opening = date_serial(sheet.calendar, start) - history->step + (history->step > 27 ? 3 : 0);
    while (earlier < sheet.rows && date_serial(sheet.calendar, sheet.dates[earlier]) <= opening)
        earlier++;
    cash->paid[0] = earlier && !isnan(cash->known[0]) ? sheet.values[earlier - 1] : cash->known[0];
    return OK;
}

/* Whether a word of the heading starts with one of `stems`. */
static bool mentions(const char *heading, const char *const *stems) {
    for (const char *at = heading; *at; at++) {
        if (at > heading && isalpha((unsigned char)at[-1])) continue;
        for (const char *const *stem = stems; *stem; stem++)
            if (strncasecmp(at, *stem, strlen(*stem)) == 0) return true;
    }
    return false;
}

/* An interest rate is slow, and stays between about 0 and 25%. So does a dividend yield, so the
 * heading decides where it can; otherwise the series must also swing as widely as rates do. */
static bool is_rate_like(const Predictors *predictors, const Window *window, size_t factor,
                         double per_year) {
    static const char *const RATES[] = {
        "tbl", "tb3", "tbill", "bill",  "rate",    "rf",    "yield", "libor", "sofr",  "euribor",
        "dgs", "dtb", "dff",   "gs1",   "fedfund", "sonia", "eonia", "estr",  "lty",   "aaa",
        "baa", "irx", "tnx",   "selic", "cash",    "zins",  "taux",  "tasa",  "treas", NULL};
    static const char *const OTHERS[] = {"div",  "dp",   "dy",     "d/p", "ep",  "e/p",  "earn",
                                         "spre", "term", "tms",    "dfy", "def", "infl", "unemp",
                                         "unr",  "exch", "growth", "cpi", "vol", "var",  "vix",
                                         "cred", "b/m",  "cape",   "p/",  NULL};
    const char *name = predictors->names[factor];
    double count = 0, sum = 0, squares = 0, changes = 0, low = INFINITY, high = -INFINITY;
    double before = NAN;
    if (predictors->combined[factor] || mentions(name, OTHERS)) return false;
    bool logged = strncmp(name, "log(", 4) == 0;
    for (size_t t = window->first - 1; t < window->end; t++) {
        double value = predictors->dated[t * predictors->count + factor];
        if (isnan(value)) continue;
        if (logged) value = exp(value);
        if (count++ > 0) changes += (value - before) * (value - before);
        before = value;
        sum += value;
        squares += value * value;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    double mean = sum / count, variance = squares / count - mean * mean;
    double reversion = per_year * changes / count / (2 * variance);
    if (mentions(name, RATES)) return low > -2 && high < 100 && reversion < 6;
    double unit = mean > 1.5 ? 100 : 1; /* percent */
    return low > -0.01 * unit && high < (unit > 1 ? 25 : 0.5) && mean > 0.005 &&
           mean < 0.2 * unit && variance > mean * mean / 9 && reversion < 1;
}

Status predictors_check_rates(const Calibrator *calibrator, const Window *window) {
    const HistorySettings *settings = calibrator->settings;
    const Predictors *predictors = &calibrator->predictors;
    if (settings->excess || settings->rate.file || settings->predictors.no_rates) return OK;
    for (size_t f = 0; f < predictors->count; f++)
        if (is_rate_like(predictors, window, f, calibrator->history.periods_per_year))
            return FAIL(BAD_INPUT,
                        "%s: \"%s\" looks like an interest rate. Total returns rise with it, so "
                        "against a constant `market.rate` it would pass for a premium. Give the "
                        "cash rate as a series, `rate: {file, column}`, or excess returns with "
                        "`excess: true`; if it is no rate, set `predictors.no_rates: true`",
                        predictors->path, predictors->names[f]);
    return OK;
}
