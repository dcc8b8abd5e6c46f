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
    LayoutSettings layout;
} SheetRequest;

typedef struct {
    size_t rows, columns;
    Calendar calendar;
    const char *date_heading;
    Date *dates;
    size_t *lines;
    char **names;
    double *values; /* rows x columns, NaN in gaps */
    bool clashed;   /* reading failed on two values for one date */
} Sheet;

Status sheet_read(Arena *arena, const SheetRequest *request, Sheet *sheet);

/* Refuses expected returns that are plainly too large, once `scale` has made them yearly. */
Status forecasts_check_unit(const char *path, const Sheet *sheet, double scale);

/* Dates a series by when it is known, and finds its usual step. */
Status series_prepare(const char *path, Sheet *sheet, const History *history, int *step);

/* The date of a history's row, for comparing with a series on that calendar. */
Date series_knowledge_date(const History *history, size_t t, Calendar series);

/* For each date of the history, the sheet's last row that is known by then and not out of date, or
 * TABLE_ABSENT. A row is known `lag` rows after its date. */
Status predictors_align(const char *path, Sheet *sheet, const History *history, size_t lag,
                        size_t *rows);

/* Where the file keeps its dates, names and values. */
typedef struct {
    TableRow header; /* its row of fields, or else of names */
    const char *date_heading;
    size_t date_column;
    size_t month_column, day_column; /* if the date's column holds only years; else TABLE_ABSENT */
    size_t *own_dates;  /* for each column of the file, that of its dates; null if there is one */
    size_t name_column; /* in the long format, which has one value a row; else TABLE_ABSENT */
    size_t count;       /* value columns */
    size_t *columns;
    char **names;
    bool by_field; /* headings have told which field the columns hold */
    char *stem;    /* the file's own name */
} SheetLayout;

typedef struct {
    TableRow *rows;
    size_t count;
} HeaderRows;

/* layout.c. Reads titles and headers, and leaves the reader at the first dated row. */
Status layout_read(Arena *arena, TableReader *reader, const SheetRequest *request,
                   SheetLayout *layout);
WrittenDate layout_date(const SheetLayout *layout, const TableRow *row);
bool heading_names_dates(const char *heading);
bool cell_is_date(const char *cell); /* and no number */
size_t row_find(const TableRow *row, const char *heading);

/* Whether the current row has a time of day for its date. If so, a notice says that it
 * is skipped. */
bool row_is_live_quote(const TableReader *reader, size_t date_column);

/* columns.c. Fills all but the date's fields. The reader is at the first dated row. */
Status layout_choose_columns(Arena *arena, const TableReader *reader, const SheetRequest *request,
                             const HeaderRows *block, SheetLayout *layout);

/* What a value column held. Its faults matter only if it proves to be a series. */
typedef struct {
    size_t numbers, faults;
    size_t words;  /* among the faults */
    size_t line;   /* of the first fault */
    char *message; /* and what is wrong there */
} ColumnTally;

/* screen.c */
Status sheet_screen(const SheetRequest *request, const SheetLayout *layout, ColumnTally *tallies,
                    Sheet *sheet);
Status tallies_check(const ColumnTally *tallies, size_t count);

/* fields.c. The column of closes, if the sheet is plainly one security's fields; else TABLE_ABSENT.
 * A sheet that has such fields among other prices is refused. */
Status fields_find_close(const char *path, const Sheet *sheet, const ColumnTally *tallies,
                         size_t *close);

/* One row of the file. */
typedef struct {
    WrittenDate written;
    Date date;
    uint32_t line;
    uint32_t index;  /* among the rows read */
    uint32_t column; /* in the long format */
} DatedRow;

/* Dates the entries, sorts them, and merges those of one date that agree. Each has `width` of the
 * `values`: one in the long format, else all of a row. Fills the sheet, whose columns and names are
 * set already. */
Status sheet_arrange(Arena *arena, const SheetRequest *request, DatedRow *entries, size_t count,
                     const double *values, size_t width, Sheet *sheet);
