/* The days on which a backtest rebalances: every so many periods, or the first of each calendar
 * week, month, quarter or year, which is known when it comes. */
#include <stdlib.h>
#include <string.h>

#include "backtest/load.h"
#include "history/date.h"

typedef struct {
    const char *word;
    int days, months; /* its length, in one or the other */
    double per_year;
} Interval;

static const Interval INTERVALS[] = {{"daily", 1, 0, 252},
                                     {"weekly", 7, 0, 52},
                                     {"monthly", 0, 1, 12},
                                     {"quarterly", 0, 3, 4},
                                     {"yearly", 0, 12, 1}};

static int interval_number(const History *history, const Interval *interval, size_t row) {
    Date date = history->dates[row];
    if (interval->days) return date_serial(history->calendar, date) / interval->days;
    return (12 * (date / 10000) + date / 100 % 100 - 1) / interval->months;
}

Status schedule_make(Arena *arena, const char *text, Backtest *backtest) {
    const History *history = &backtest->source->history;
    const Interval *interval = NULL;
    Rules *rules = &backtest->rules;
    for (size_t i = 0; i < LENGTH(INTERVALS); i++)
        if (strcasecmp(text, INTERVALS[i].word) == 0) interval = &INTERVALS[i];
    bool counts = strlen(text) < 7 && !text[strspn(text, "0123456789")];
    size_t every = interval ? rules_periods(rules, 1 / interval->per_year)
                   : counts ? strtoul(text, NULL, 10)
                            : 0;
    if (!every)
        return FAIL(BAD_INPUT, "expected daily, weekly, monthly, quarterly, yearly or a number of "
                               "periods");
    bool by_calendar = interval && every > 1 && history->calendar != CALENDAR_COUNTER;
    rules->step = by_calendar ? rules->per_year / interval->per_year : (double)every;
    TRY(NEW(arena, backtest->rebalances, backtest->days));
    backtest->rebalances[0] = true;
    for (size_t day = 1, row = backtest->first + 1; day < backtest->days; day++, row++)
        backtest->rebalances[day] = by_calendar ? interval_number(history, interval, row) !=
                                                      interval_number(history, interval, row - 1)
                                                : day % every == 0;
    return OK;
}
