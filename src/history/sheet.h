/* A dated file's numbers, by rising date and by name: prices, returns or predictors. */
#pragma once

#include "history/date.h"
#include "io/table/reader.h"

typedef enum { SERIES_PRICES, SERIES_RETURNS, SERIES_PREDICTORS } SeriesKind;

typedef struct {
    const char *path;
    SeriesKind kind;
    bool percent; /* cells without a percent sign are in percent too */
    DateOrder date_order;
    char *const *names; /* those to read, in this order; null for all */
    size_t name_count;
} SheetRequest;

typedef struct {
    size_t rows, columns;
    Calendar calendar;
    const char *date_heading;
    Date *dates;
    size_t *lines;
    char **names;
    double *values; /* rows x columns, NaN in gaps */
} Sheet;

Status sheet_read(Arena *arena, const SheetRequest *request, Sheet *sheet);

/* For each date of the history, the sheet's last row that is known by then and not out of date, or
 * TABLE_ABSENT. */
Status predictors_align(const char *path, Sheet *sheet, const History *history, size_t lag,
                        size_t *rows);

/* Where the file keeps its dates, names and values. */
typedef struct {
    TableRow header; /* its widest row */
    const char *date_heading;
    size_t date_column;
    size_t name_column; /* in the long format, which has one value a row; else TABLE_ABSENT */
    size_t count;       /* value columns */
    size_t *columns;
    char **names;
} SheetLayout;

/* Reads titles and headers, and leaves the reader at the first dated row. */
Status layout_read(Arena *arena, TableReader *reader, SeriesKind kind, SheetLayout *layout);

/* Fills `count`, `columns`, `names` and `name_column` from the header, and from the row above it
 * if that belongs to it (else null). The reader is at the first dated row. */
Status layout_choose_columns(Arena *arena, const TableReader *reader, SeriesKind kind,
                             const TableRow *above, SheetLayout *layout);

/* One row of the file. */
typedef struct {
    WrittenDate written;
    Date date;
    uint32_t line;
    uint32_t index;  /* among the rows read */
    uint32_t column; /* in the long format */
} DatedRow;

/* Dates the entries and sorts them. Each has `width` of the `values`: one in the long format,
 * else all of a row. Fills the sheet, whose columns and names are set already. */
Status sheet_arrange(Arena *arena, const SheetRequest *request, DatedRow *entries, size_t count,
                     const double *values, size_t width, Sheet *sheet);
