/* Where a dated file keeps its dates, names and values. */
#pragma once

#include "io/table/reader.h"

typedef enum { SERIES_PRICES, SERIES_RETURNS, SERIES_PREDICTORS } SeriesKind;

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
