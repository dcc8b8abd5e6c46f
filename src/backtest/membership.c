/* The universe by year, from a table with a row for each year and member. */
#include <math.h>

#include "backtest/load.h"
#include "io/table/table.h"

/* What the file says of the history's years. */
typedef struct {
    const History *history;
    size_t first_year, years;
    bool *members, *listed; /* years x assets, and years */
    size_t unknown_count;   /* rows that name no asset of the history */
    const char *first_unknown;
} Membership;

static size_t year_of(const History *history, size_t row) {
    return (size_t)history->dates[row] / 10000;
}

static Status add_member(const TextTable *table, size_t row, size_t year_column, const char *name,
                         size_t asset, Membership *membership) {
    double year = 0;
    TRY(table_text_number(table, row, year_column, &year));
    if (year != floor(year) || year < 1000 || year > 9999 || !*name)
        return FAIL_AT(table->path, table->lines[row], "expected a year such as 2019, and a name");
    size_t index = (size_t)year - membership->first_year, n = membership->history->assets;
    if (index >= membership->years) return OK;
    if (asset != TABLE_ABSENT)
        membership->listed[index] = membership->members[index * n + asset] = true;
    else if (!membership->unknown_count++)
        membership->first_unknown = name;
    return OK;
}

static Status read_membership(Arena *arena, const char *file, Membership *membership) {
    static const char *const headings[] = {"asset", "ticker", "symbol", "name"};
    TextTable table;
    TRY(table_read_text(arena, file, &table));
    size_t year = table_text_column(&table, "year"), name = TABLE_ABSENT;
    for (size_t h = 0; h < LENGTH(headings) && name == TABLE_ABSENT; h++)
        name = table_text_column(&table, headings[h]);
    if (year == TABLE_ABSENT || name == TABLE_ABSENT)
        return FAIL(BAD_INPUT,
                    "%s: expected the header year,asset and a row for each year and member", file);
    char **names = NULL;
    size_t *assets = NULL;
    TRY(NEW(arena, names, table.rows));
    TRY(NEW(arena, assets, table.rows));
    for (size_t row = 0; row < table.rows; row++)
        names[row] = table.cells[row * table.columns + name];
    TRY(table_match_labels(membership->history->names, membership->history->assets, names,
                           table.rows, "asset", TABLE_ALLOW_MISSING | TABLE_ALLOW_EXTRA, assets));
    for (size_t row = 1; row < table.rows; row++)
        TRY(add_member(&table, row, year, names[row], assets[row], membership));
    if (membership->unknown_count)
        notice("%s: %zu row(s) name members without prices, such as \"%.80s\"; leaving them out "
               "may bias the backtest",
               file, membership->unknown_count, membership->first_unknown);
    return OK;
}

Status panel_read_members(Arena *arena, const char *file, Backtest *backtest, bool *listed) {
    SCRATCH(scratch);
    const History *history = &backtest->source->history;
    size_t n = history->assets, first = year_of(history, 0);
    Membership membership = {history, .first_year = first,
                             .years = year_of(history, history->periods - 1) - first + 1};
    if (history->calendar == CALENDAR_COUNTER)
        return FAIL(BAD_INPUT, "membership by year needs dates, but %s counts its rows",
                    history->path);
    TRY(NEW(&scratch, membership.listed, membership.years));
    TRY(NEW(&scratch, membership.members, membership.years * n));
    TRY(read_membership(&scratch, file, &membership));
    TRY(NEW(arena, backtest->panel.members, history->periods * n));
    for (size_t row = 0; row < history->periods; row++) {
        size_t year = year_of(history, row) - membership.first_year;
        listed[row] = membership.listed[year];
        for (size_t i = 0; i < n; i++)
            backtest->panel.members[row * n + i] = !listed[row] || membership.members[year * n + i];
    }
    return OK;
}
