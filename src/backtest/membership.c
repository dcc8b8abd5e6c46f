/* The universe by year, from a table with a row for each year and member. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backtest/load.h"
#include "io/table/table.h"

typedef struct {
    const char *name;
    size_t asset;
} Named;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Named *)a)->name, ((const Named *)b)->name);
}

/* What the file says of the history's years. */
typedef struct {
    const History *history;
    Named *sorted;
    size_t first_year, years;
    bool *members, *listed; /* years x assets, and years */
    size_t strangers;       /* rows that name no asset of the history */
    const char *stranger;
} Roll;

static size_t year_of(const History *history, size_t row) {
    return (size_t)history->dates[row] / 10000;
}

static Status open_roll(Arena *arena, const History *history, Roll *roll) {
    size_t first = year_of(history, 0);
    *roll = (Roll){history, .first_year = first,
                   .years = year_of(history, history->periods - 1) - first + 1};
    TRY(NEW(arena, roll->sorted, history->assets));
    for (size_t i = 0; i < history->assets; i++) roll->sorted[i] = (Named){history->names[i], i};
    qsort(roll->sorted, history->assets, sizeof(Named), compare_names);
    TRY(NEW(arena, roll->listed, roll->years));
    return NEW(arena, roll->members, roll->years * history->assets);
}

static Status enrol(const TextTable *table, size_t row, size_t year_column, size_t name_column,
                    Roll *roll) {
    double year = 0;
    Named key = {.name = table->cells[row * table->columns + name_column]};
    TRY(table_text_number(table, row, year_column, &year));
    if (year != floor(year) || year < 1000 || year > 9999 || !*key.name)
        return FAIL(BAD_INPUT, "%s, line %zu: expected a year such as 2019, and a name",
                    table->path, table->lines[row]);
    size_t index = (size_t)year - roll->first_year, n = roll->history->assets;
    if (index >= roll->years) return OK;
    const Named *found = bsearch(&key, roll->sorted, n, sizeof(Named), compare_names);
    if (found)
        roll->listed[index] = roll->members[index * n + found->asset] = true;
    else if (!roll->strangers++)
        roll->stranger = key.name;
    return OK;
}

static Status read_roll(Arena *arena, const char *file, Roll *roll) {
    static const char *const headings[] = {"asset", "ticker", "symbol", "name"};
    TextTable table;
    TRY(table_read_text(arena, file, &table));
    size_t year = table_text_column(&table, "year"), name = TABLE_ABSENT;
    for (size_t h = 0; h < LENGTH(headings) && name == TABLE_ABSENT; h++)
        name = table_text_column(&table, headings[h]);
    if (year == TABLE_ABSENT || name == TABLE_ABSENT)
        return FAIL(BAD_INPUT,
                    "%s: expected the header year,asset and a row for each year and member", file);
    for (size_t row = 1; row < table.rows; row++) TRY(enrol(&table, row, year, name, roll));
    if (roll->strangers)
        notice("%s: %zu row(s) name members without prices, such as \"%.80s\"; leaving them out "
               "may bias the backtest",
               file, roll->strangers, roll->stranger);
    return OK;
}

Status panel_read_members(Arena *arena, const char *file, Backtest *backtest, bool *listed) {
    SCRATCH(scratch);
    const History *history = &backtest->source->history;
    size_t n = history->assets;
    Roll roll;
    if (history->calendar == CALENDAR_COUNTER)
        return FAIL(BAD_INPUT, "membership by year needs dates, but %s counts its rows",
                    history->path);
    TRY(open_roll(&scratch, history, &roll));
    TRY(read_roll(&scratch, file, &roll));
    TRY(NEW(arena, backtest->panel.members, history->periods * n));
    for (size_t row = 0; row < history->periods; row++) {
        size_t year = year_of(history, row) - roll.first_year;
        listed[row] = roll.listed[year];
        for (size_t i = 0; i < n; i++)
            backtest->panel.members[row * n + i] = !listed[row] || roll.members[year * n + i];
    }
    return OK;
}
