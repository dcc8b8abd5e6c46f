/* How many periods make a year: the density of the dates. */
#include <math.h>

#include "history/date.h"
#include "history/internal.h"
#include "io/table/table.h"

static const double DAYS_A_YEAR = 365.25;

/* 250, 252 and 261 agree; 252 and 365 do not. */
static const double FREQUENCY_SLACK = 1.3;

Status history_measure_spans(Arena *arena, History *history) {
    TRY(date_median_step(history->calendar, history->dates, history->periods, &history->step));
    TRY(NEW(arena, history->spans, history->periods));
    for (size_t t = 1; t < history->periods; t++) {
        int days = history_days(history, t - 1, t);
        bool hole = days > fmax(LONGEST_CLOSURE, 1.6 * history->step);
        history->spans[t] = hole && !history->prices ? 0 : days;
    }
    return OK;
}

/* The days of the week that have at least a tenth of the busiest one's rows. */
static size_t count_weekdays(const History *history, size_t first, size_t end) {
    size_t rows[7] = {0}, most = 0, weekdays = 0;
    for (size_t t = first; t < end; t++)
        most = size_max(most, ++rows[date_serial(history->calendar, history->dates[t]) % 7]);
    for (size_t day = 0; day < LENGTH(rows); day++) weekdays += 10 * rows[day] > most;
    return weekdays;
}

/* The customary figure, where `count` returns in `years` are within a few rows of it. Five days a
 * week are 252 a year by custom, whether or not the file has rows for holidays. */
static double customary(const History *history, size_t first, size_t end, double count,
                        double years) {
    static const double SLOWER[] = {52, 26, 24, 12, 6, 4, 2, 1};
    if (count / years > 200) {
        size_t weekdays = count_weekdays(history, first, end);
        double usual = weekdays == 7 ? 365 : weekdays == 6 ? 313 : 252;
        double slack = fmax(4, 0.015 * count), most = usual == 252 ? 261 : usual;
        return count >= usual * years - slack && count <= most * years + slack ? usual : 0;
    }
    for (size_t i = 0; i < LENGTH(SLOWER); i++)
        if (fabs(count - SLOWER[i] * years) <= fmin(fmax(1.5, 0.015 * count), 0.07 * count))
            return SLOWER[i];
    return 0;
}

static double frequency_of_heading(const char *heading) {
    if (table_same_heading(heading, "day")) return 252;
    if (table_same_heading(heading, "week")) return 52;
    return table_same_heading(heading, "month") ? 12 : 0;
}

double history_frequency(const History *history, size_t first, size_t end) {
    if (history->calendar == CALENDAR_COUNTER)
        return frequency_of_heading(history->date_heading) / history->step;
    double count = 0, years = 0;
    for (size_t t = first; t < end; t++) {
        count += history->spans[t] > 0;
        years += history->spans[t] / DAYS_A_YEAR;
    }
    if (count == 0) return DAYS_A_YEAR / history->step;
    double usual = customary(history, first, end, count, years);
    return usual > 0 ? usual : round(100 * count / years) / 100;
}

Status history_settle_frequency(History *history, size_t first, size_t end, double stated) {
    double shown = history_frequency(history, first, end);
    history->periods_per_year = stated > 0 ? stated : shown;
    if (history->calendar == CALENDAR_COUNTER && stated == 0)
        notice("%s: taking %g periods a year from the heading \"%s\"", history->path, shown,
               history->date_heading);
    if (history->calendar == CALENDAR_COUNTER ||
        fabs(log(history->periods_per_year / shown)) < log(FREQUENCY_SLACK))
        return OK;
    return FAIL(BAD_INPUT,
                "%s: `periods_per_year` is %g, but the dates in use make about %.3g a year; "
                "correct the key or remove it",
                history->path, stated, shown);
}
