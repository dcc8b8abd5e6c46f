/* Finds the header and the dates. */
#include "history/sheet.h"

/* In order of precedence. */
static const char *const DATE_HEADINGS[] = {
    "date",  "dates",  "datetime", "timestamp", "trade date", "observation date",
    "caldt", "fecha",  "datum",    "yyyymmdd",  "yyyymm",     "data",
    "time",  "period", "day",      "week",      "month",      "year",
    NULL};

static size_t find_date_heading(const TableRow *row) {
    size_t best = TABLE_ABSENT, best_rank = TABLE_ABSENT;
    for (size_t column = 0; column < row->count; column++) {
        size_t rank = heading_rank(row->cells[column], DATE_HEADINGS);
        if (rank < best_rank) best = column, best_rank = rank;
    }
    return best;
}

static DateForm form_at(const TableRow *row, size_t column) {
    return date_scan(row_cell(row, column)).form;
}

/* The column of the row's date, or TABLE_ABSENT. A heading such as DAY may be a ticker, so a
 * calendar date elsewhere outranks a bare number under it. */
static size_t find_date(const TableRow *row, const TableRow *header) {
    size_t headed = find_date_heading(header);
    DateForm form = headed == TABLE_ABSENT ? FORM_NONE : form_at(row, headed);
    if (form != FORM_NONE && form != FORM_COUNTER) return headed;
    for (size_t column = 0; column < row->count && header->count > 1; column++) {
        bool bare = column > 0 && number_is_digits(row->cells[column]);
        if (form_at(row, column) == FORM_NONE || form_at(row, column) == FORM_COUNTER) continue;
        if (!bare && (column == 0 || row->count > 2)) return column;
    }
    if (form != FORM_NONE) return headed;
    bool counted = header->count > 1 && headed == TABLE_ABSENT && form_at(row, 0) != FORM_NONE;
    return counted && find_date_heading(row) == TABLE_ABSENT ? 0 : TABLE_ABSENT;
}

/* An undated row of values is no title, nor a second header. */
static Status check_not_damaged(const TableReader *reader, const TableRow *header) {
    const TableRow *row = &reader->row;
    size_t headed = find_date_heading(header), numbers = 0, fractions = 0;
    for (size_t column = 0; column < row->count; column++) {
        if (!number_is_valid(row->cells[column])) continue;
        numbers++;
        fractions += !number_is_digits(row->cells[column]);
    }
    if (fractions && row->count > 1 && header->count < 2 && form_at(row, 0) != FORM_NONE)
        return FAIL_AT(reader->path, row->line,
                       "values start here, with no header to name the columns");
    if (header->count < 2 || find_date_heading(row) != TABLE_ABSENT) return OK;
    if (!fractions && !(numbers && headed != TABLE_ABSENT)) return OK;
    return reader_refuse(reader, row, headed == TABLE_ABSENT ? 0 : headed,
                         "is not a date; write dates as YYYY-MM-DD");
}

/* pandas puts the dates' heading alone on a last row of the header. */
static bool is_index_row(const TableRow *row, const TableRow *header) {
    return row->count == 1 && header->count > 1 && find_date_heading(row) == 0;
}

Status layout_read(Arena *arena, TableReader *reader, SeriesKind kind, SheetLayout *layout) {
    *layout = (SheetLayout){.name_column = TABLE_ABSENT};
    TableRow above = {0}, *header = &layout->header;
    for (size_t notes = 0;; notes++) {
        if (!reader->row.count || notes > TABLE_MAX_NOTES)
            return FAIL(BAD_INPUT,
                        "%s: no header is followed by dated rows, up to line %zu; the "
                        "file needs a column of dates and a column for each name",
                        reader->path, header->line);
        layout->date_column = find_date(&reader->row, header);
        if (layout->date_column != TABLE_ABSENT && header->count > 1) break;
        TRY(check_not_damaged(reader, header));
        if (!is_index_row(&reader->row, header)) {
            above = *header;
            TRY(reader_keep(arena, reader, reader->row.count, header));
        }
        TRY(reader_next(reader));
    }
    layout->date_heading = row_cell(header, layout->date_column);
    bool joined = above.count > 1 && !header->after_blank && !note_is_prose(above.cells[0]);
    return layout_choose_columns(arena, reader, kind, joined ? &above : NULL, layout);
}
