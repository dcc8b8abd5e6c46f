/* Drops the columns that hold no series, and refuses faults in the others. */
#include <math.h>

#include "history/sheet.h"

/* A part of the date, a second time stamp, or a count of the rows. */
static bool is_bookkeeping(const Sheet *sheet, size_t column) {
    static const char *const WORDS[] = {"year",    "quarter",     "month", "week",
                                        "weekday", "day of week", "hour",  NULL};
    size_t years = 0, months = 0, days = 0, ups = 0, downs = 0, rising = 0, gaps = 0;
    size_t rows = sheet->rows;
    double before = NAN;
    for (size_t t = 0; t < rows; t++) {
        double value = sheet->values[t * sheet->columns + column];
        gaps += isnan(value) != 0; /* as the 0 that starts a count is among prices */
        if (gaps > 1 || value - floor(value) > 0) return false;
        Date date = sheet->dates[t], year = date / 10000, month = date / 100 % 100;
        years += value == year;
        months += value == month;
        days += value == date % 100;
        ups += value == before + 1;
        downs += value == before - 1;
        rising += value > before && value > 1e7;
        before = value;
    }
    if (heading_rank(sheet->names[column], WORDS) != TABLE_ABSENT) return true;
    return rows >= 10 && (years == rows || months == rows || days == rows || rising + 1 == rows ||
                          10 * (size_max(ups, downs) + 2) >= 9 * rows);
}

static void keep_columns(Sheet *sheet, ColumnTally *tallies, const bool *dropped) {
    size_t width = sheet->columns, kept = 0;
    for (size_t c = 0; c < width; c++) {
        if (dropped[c]) continue;
        sheet->names[kept] = sheet->names[c];
        tallies[kept++] = tallies[c];
    }
    sheet->columns = kept;
    for (size_t i = 0, to = 0; kept < width && i < sheet->rows * width; i++)
        if (!dropped[i % width]) sheet->values[to++] = sheet->values[i];
}

static Status drop_idle_columns(const SheetRequest *request, Sheet *sheet, ColumnTally *tallies) {
    SCRATCH(scratch);
    bool *dropped = NULL, series = request->kind == SERIES_PREDICTORS;
    size_t count = 0;
    TRY(NEW(&scratch, dropped, sheet->columns));
    for (size_t c = 0; c < sheet->columns; c++) {
        bool empty = !tallies[c].numbers && tallies[c].words == tallies[c].faults;
        dropped[c] = empty ? !series || tallies[c].words : !series && is_bookkeeping(sheet, c);
        count += dropped[c];
    }
    if (count == sheet->columns) return OK;
    for (size_t c = 0; c < sheet->columns && !series; c++)
        if (dropped[c])
            notice("%s: the column \"%s\" %s, and is not read", request->path, sheet->names[c],
                   tallies[c].numbers ? "counts rows or dates"
                   : tallies[c].words ? "is text"
                                      : "is empty");
    keep_columns(sheet, tallies, dropped);
    return OK;
}

static Status keep_close(const char *path, char *name, Sheet *sheet, ColumnTally *tallies) {
    SCRATCH(scratch);
    size_t close = 0;
    bool *dropped = NULL;
    TRY(fields_find_close(path, sheet, tallies, &close));
    if (close == TABLE_ABSENT) return OK;
    notice("%s: the columns are fields of one security, and \"%s\" is its close; `assets` chooses "
           "another",
           path, sheet->names[close]);
    TRY(NEW(&scratch, dropped, sheet->columns));
    for (size_t c = 0; c < sheet->columns; c++) dropped[c] = c != close;
    keep_columns(sheet, tallies, dropped);
    sheet->names[0] = name;
    return OK;
}

Status tallies_check(const ColumnTally *tallies, size_t count) {
    const ColumnTally *first = NULL;
    for (size_t c = 0; c < count; c++)
        if (tallies[c].faults && (!first || tallies[c].line < first->line)) first = &tallies[c];
    if (!first) return OK;
    return FAIL(BAD_INPUT, "%s%s", first->message,
                count > 1 && 4 * first->faults > first->numbers
                    ? "; if the column is no asset, choose others with `assets` or `ignore`"
                    : "");
}

Status sheet_screen(const SheetRequest *request, const SheetLayout *layout, ColumnTally *tallies,
                    Sheet *sheet) {
    if (!request->names) TRY(drop_idle_columns(request, sheet, tallies));
    if (!request->names && request->kind == SERIES_PRICES && !layout->by_field)
        TRY(keep_close(request->path, layout->stem, sheet, tallies));
    return tallies_check(tallies, sheet->columns);
}
