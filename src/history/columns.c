/* Chooses a dated file's value columns. Where there are several fields for a name (open, close,
 * volume), the adjusted close wins. */
#include <string.h>

#include "history/sheet.h"

/* In order of precedence. */
static const char *const PRICE_FIELDS[] = {
    "adj close", "adjusted close", "adjusted", "close adj",   "adj close price",
    "adj price", "adjusted price", "close",    "close price", "close/last",
    "px last",   "last",           "price",    "prc",         NULL};
static const char *const RETURN_FIELDS[] = {"ret", "return", "returns", NULL};
static const char *const OTHER_FIELDS[] = {
    "open",         "high",          "low",      "volume",   "vol",     "dividends",  "change %",
    "stock splits", "capital gains", "adj open", "adj high", "adj low", "adj volume", NULL};

typedef struct {
    char *name;
    const char *field;
} Heading;

static bool is_field(const char *text) {
    return heading_rank(text, PRICE_FIELDS) != TABLE_ABSENT ||
           heading_rank(text, RETURN_FIELDS) != TABLE_ABSENT ||
           heading_rank(text, OTHER_FIELDS) != TABLE_ABSENT;
}

/* LOW and OPEN are tickers too, so a row of fields must have a price or a return. */
static bool is_field_row(const TableRow *row) {
    size_t fields = 0, others = 0, filled = 0;
    for (size_t column = 1; column < row->count; column++) {
        filled += *row->cells[column] != '\0';
        fields += is_field(row->cells[column]);
        others += heading_rank(row->cells[column], OTHER_FIELDS) != TABLE_ABSENT;
    }
    return fields > others && 2 * fields > filled;
}

/* A merged cell leaves the rest of its span empty. */
static char *spanning_cell(const TableRow *row, size_t column) {
    column = size_min(column, row->count - 1);
    while (column > 1 && !*row->cells[column]) column--;
    return row->cells[column];
}

/* AAPL.Adjusted or Adj Close_AAPL; the longest field wins. */
static Status split_heading(Arena *arena, const char *text, Heading *heading) {
    for (const char *at = strpbrk(text, "._ "); at; at = strpbrk(at + 1, "._ ")) {
        if (at - text > TABLE_MAX_LABEL_BYTES) break;
        char *left = NULL, *right = NULL;
        TRY(arena_format(arena, &left, "%.*s", (int)(at - text), text));
        TRY(arena_format(arena, &right, "%.*s", TABLE_MAX_LABEL_BYTES, at + 1));
        if (is_field(left)) *heading = (Heading){right, left};
        if (!is_field(right)) continue;
        *heading = (Heading){left, right};
        break;
    }
    return OK;
}

/* Headings are split only if all can be, and some field is a price or a return. */
static Status split_headings(Arena *arena, const SheetLayout *layout, Heading *headings) {
    const TableRow *header = &layout->header;
    Heading *split = NULL;
    bool valued = false;
    TRY(NEW(arena, split, header->count));
    for (size_t column = 0; column < header->count; column++) {
        if (column == layout->date_column || !*header->cells[column]) continue;
        TRY(split_heading(arena, header->cells[column], &split[column]));
        if (!split[column].field) return OK;
        valued |= heading_rank(split[column].field, OTHER_FIELDS) == TABLE_ABSENT;
    }
    if (valued) memcpy(headings, split, header->count * sizeof(Heading));
    return OK;
}

static size_t find_name_column(const TableReader *reader, const SheetLayout *layout) {
    const TableRow *header = &layout->header;
    size_t named = TABLE_ABSENT, fields = 0;
    for (size_t column = 0; column < header->count; column++) {
        const char *heading = header->cells[column], *cell = row_cell(&reader->row, column);
        fields += is_field(heading) || table_same_heading(heading, "value");
        if (column == layout->date_column) continue;
        bool worded = !number_is_valid(cell) && !number_is_missing(cell);
        if (table_same_heading(heading, "ticker") || table_same_heading(heading, "symbol"))
            return column;
        if (named == TABLE_ABSENT && heading_names_labels(heading)) named = column;
        if (header->count == 3 && named == column && worded) return column;
    }
    return fields ? named : TABLE_ABSENT;
}

/* A file with one name's fields gives that name by its own. */
static Status describe_fields(Arena *arena, const char *path, const TableRow *header,
                              Heading *headings) {
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    const char *ending = strcasestr(base, ".csv");
    char *stem = NULL;
    TRY(arena_format(arena, &stem, "%.*s", (int)(ending ? (size_t)(ending - base) : strlen(base)),
                     base));
    for (size_t column = 0; column < header->count; column++)
        headings[column] = (Heading){stem, header->cells[column]};
    return OK;
}

static Status describe(Arena *arena, const TableReader *reader, const TableRow *above,
                       SheetLayout *layout, Heading *headings) {
    const TableRow *header = &layout->header;
    bool fields_above = above && is_field_row(above), fields_here = is_field_row(header);
    layout->name_column = find_name_column(reader, layout);
    bool is_long = layout->name_column != TABLE_ABSENT;
    if (above && !fields_above && !fields_here &&
        table_same_heading(row_cell(above, layout->date_column), "date"))
        return reader_refuse(reader, header, 1, "is in a second header row; keep only the names");
    if (above && !is_long && fields_above != fields_here) {
        const TableRow *fields = fields_above ? above : header,
                       *names = fields_above ? header : above;
        for (size_t column = 1; column < header->count; column++)
            headings[column] =
                (Heading){spanning_cell(names, column), spanning_cell(fields, column)};
        return OK;
    }
    if (is_long || fields_here) return describe_fields(arena, reader->path, header, headings);
    return split_headings(arena, layout, headings);
}

/* Lower is better. A long table's only other column, or its "value", needs no known field. */
static size_t rank_column(const SheetLayout *layout, SeriesKind kind, const Heading *heading) {
    if (!heading->field) return 0;
    size_t rank =
        heading_rank(heading->field, kind == SERIES_PRICES ? PRICE_FIELDS : RETURN_FIELDS);
    bool only = layout->header.count == 3 && !is_field(heading->field);
    if (rank != TABLE_ABSENT || layout->name_column == TABLE_ABSENT) return rank;
    return only || table_same_heading(heading->field, "value") ? LENGTH(PRICE_FIELDS) : rank;
}

Status layout_choose_columns(Arena *arena, const TableReader *reader, SeriesKind kind,
                             const TableRow *above, SheetLayout *layout) {
    size_t width = layout->header.count, best = TABLE_ABSENT;
    Heading *headings = NULL;
    TRY(NEW(arena, headings, width));
    TRY(NEW(arena, layout->columns, width));
    TRY(NEW(arena, layout->names, width));
    for (size_t column = 0; column < width; column++)
        headings[column].name = layout->header.cells[column];
    if (kind != SERIES_PREDICTORS) TRY(describe(arena, reader, above, layout, headings));
    for (size_t column = 0; column < width; column++) {
        bool unnamed = !headings[column].name || !*headings[column].name;
        bool skipped = unnamed && (column == 0 || !*row_cell(&reader->row, column));
        if (column == layout->date_column || column == layout->name_column || skipped) continue;
        if (unnamed) return reader_refuse(reader, &reader->row, column, "is under no heading");
        size_t rank = rank_column(layout, kind, &headings[column]);
        if (rank < best) best = rank, layout->count = 0;
        if (rank != best || rank == TABLE_ABSENT) continue;
        layout->columns[layout->count] = column;
        layout->names[layout->count++] = headings[column].name;
    }
    if (!layout->count)
        return FAIL_AT(reader->path, layout->header.line, "no column holds %s",
                       kind == SERIES_PRICES ? "prices, under a heading such as \"Adj Close\""
                                             : "returns; give a file of prices as `prices`");
    return labels_check(reader->path, layout->names, layout->count, NULL, layout->header.line);
}
