/* Finds the header and the dates. */
#include <string.h>

#include "core/name.h"
#include "history/sheet.h"

/* In order of precedence. */
static const char *const DATE_HEADINGS[] = {
    "date",  "dates",      "datetime", "timestamp", "trade date", "observation date",
    "caldt", "dtyyyymmdd", "fecha",    "datum",     "yyyymmdd",   "yyyymm",
    "data",  "time",       "period",   "day",       "week",       "month",
    "year",  NULL};

static const char *const YEARS[] = {"year", "yr",  "yyyy", "jahr", "année",
                                    "año",  "ano", "anno", "年",   NULL};
static const char *const MONTHS[] = {"month", "mo",  "mon",  "mm", "monat", "mois",
                                     "mes",   "mês", "mese", "月", NULL};
static const char *const DAYS[] = {"day", "dd", "tag", "jour", "día", "dia", "giorno", "日", NULL};

bool heading_names_dates(const char *heading) {
    return heading_rank(heading, DATE_HEADINGS) != TABLE_ABSENT;
}

static size_t find_heading(const TableRow *row, const char *const *choices) {
    size_t best = TABLE_ABSENT, best_rank = TABLE_ABSENT;
    for (size_t column = 0; column < row->count; column++) {
        size_t rank = heading_rank(row->cells[column], choices);
        if (rank < best_rank) best = column, best_rank = rank;
    }
    return best;
}

size_t row_find(const TableRow *row, const char *heading) {
    return heading_find(heading, (const char *const *)row->cells, row->count);
}

static DateForm form_at(const TableRow *row, size_t column) {
    return date_scan(row_cell(row, column)).form;
}

WrittenDate layout_date(const SheetLayout *layout, const TableRow *row) {
    const char *first = row_cell(row, layout->date_column);
    if (layout->month_column == TABLE_ABSENT) return date_scan(first);
    const char *month = row_cell(row, layout->month_column);
    return date_scan(layout->day_column == TABLE_ABSENT
                         ? NAME("%s-%s", first, month)
                         : NAME("%s-%s-%s", first, month, row_cell(row, layout->day_column)));
}

bool cell_is_date(const char *cell) {
    return !number_is_valid(cell) && date_scan(cell).form != FORM_NONE;
}

/* The column of the row's calendar date, or TABLE_ABSENT. A number such as 201901 counts only in
 * the first column, under a date's heading, or as a whole date after a name. */
static size_t find_calendar_date(const TableRow *row, size_t headed) {
    DateForm form = form_at(row, headed);
    if (form != FORM_NONE && form != FORM_COUNTER) return headed;
    for (size_t column = 0; column < row->count; column++)
        if (cell_is_date(row->cells[column]) && (column == 0 || row->count > 2)) return column;
    for (size_t column = 1; column < row->count && cell_is_words(row->cells[0]); column++)
        if (strlen(row->cells[column]) == strlen("YYYYMMDD") &&
            number_is_digits(row->cells[column]) &&
            date_resolve(date_scan(row->cells[column]), DATES_YMD) > 19000000)
            return column;
    form = form_at(row, 0);
    return form == FORM_NONE || form == FORM_COUNTER ? TABLE_ABSENT : 0;
}

/* Sets the layout's date columns, and says whether this row has a date in them. A heading such as
 * DAY may be a ticker, so a calendar date elsewhere outranks a bare number under it. */
static bool find_dates(const TableRow *row, const TableRow *header, const LayoutSettings *stated,
                       SheetLayout *layout) {
    size_t *parts[] = {&layout->date_column, &layout->month_column, &layout->day_column};
    size_t headed = find_heading(header, DATE_HEADINGS);
    for (size_t p = 0; p < LENGTH(parts); p++)
        *parts[p] = p < stated->date_column_count ? row_find(header, stated->date_columns[p])
                                                  : TABLE_ABSENT;
    for (size_t p = 0; p < LENGTH(parts) && p < stated->date_column_count; p++)
        if (*parts[p] == TABLE_ABSENT) return false;
    if (stated->date_column_count) return layout_date(layout, row).form != FORM_NONE;
    if ((layout->date_column = find_calendar_date(row, headed)) != TABLE_ABSENT) return true;
    layout->date_column = find_heading(header, YEARS);
    layout->month_column = find_heading(header, MONTHS);
    layout->day_column = find_heading(header, DAYS);
    if (layout->month_column != TABLE_ABSENT && layout_date(layout, row).form != FORM_NONE)
        return true;
    layout->month_column = layout->day_column = TABLE_ABSENT;
    layout->date_column = headed == TABLE_ABSENT ? 0 : headed;
    return form_at(row, layout->date_column) != FORM_NONE &&
           (headed != TABLE_ABSENT || find_heading(row, DATE_HEADINGS) == TABLE_ABSENT);
}

/* An undated row of values is no title, nor a second header. */
static Status check_not_damaged(const TableReader *reader, const TableRow *header) {
    const TableRow *row = &reader->row;
    size_t headed = find_heading(header, DATE_HEADINGS), numbers = 0, fractions = 0;
    for (size_t column = 0; column < row->count; column++) {
        if (!number_is_valid(row->cells[column])) continue;
        numbers++;
        fractions += !number_is_digits(row->cells[column]);
    }
    if (fractions && row->count > 1 && header->count < 2 && form_at(row, 0) != FORM_NONE)
        return FAIL_AT(reader->path, row->line,
                       "values start here, with no header to name the columns");
    if (header->count < 2 || find_heading(row, DATE_HEADINGS) != TABLE_ABSENT) return OK;
    if (fractions && header->count > 2 && cell_is_date(header->cells[header->count - 1]))
        return FAIL_AT(
            reader->path, header->line,
            "the dates run across this row; transpose the table, so that they run down a column");
    const char *lead = row_cell(row, headed == TABLE_ABSENT ? 0 : headed);
    bool labelled = !strpbrk(lead, "0123456789") && !number_is_missing(lead);
    if (labelled && (!fractions || strchr(lead, ':'))) return OK;
    if (!fractions && !(numbers && headed != TABLE_ABSENT)) return OK;
    return reader_refuse(reader, row, headed == TABLE_ABSENT ? 0 : headed,
                         "is not a date; write dates as YYYY-MM-DD, or name their `date_column`");
}

bool row_is_live_quote(const TableReader *reader, size_t date_column) {
    if (!date_is_clock_time(row_cell(&reader->row, date_column))) return false;
    notice("%s, line %zu has a time but no date, as a live quote does, and is skipped",
           reader->path, reader->row.line);
    return true;
}

/* pandas puts the dates' heading alone on a last row of the header. */
static bool is_index_row(const TableRow *row, const HeaderRows *block) {
    return row->count == 1 && block->count && find_heading(row, DATE_HEADINGS) == 0;
}

/* The header's row that names the dates, or else its last. */
static const TableRow *dating_row(const HeaderRows *block, const LayoutSettings *stated) {
    static const TableRow NONE = {0};
    for (size_t i = block->count; i-- > 0;) {
        const TableRow *row = &block->rows[i];
        size_t column = stated->date_column_count ? row_find(row, stated->date_columns[0])
                                                  : find_heading(row, DATE_HEADINGS);
        if (column != TABLE_ABSENT) return row;
    }
    return block->count ? &block->rows[block->count - 1] : &NONE;
}

/* The header is the run of rows just above the dates. An empty row or a lone cell starts it anew,
 * unless the stated line is in it. */
static Status add_to_header(Arena *arena, TableReader *reader, size_t stated_line,
                            HeaderRows *block) {
    const TableRow *row = &reader->row;
    if (is_index_row(row, block)) return OK;
    bool settled = stated_line && row->line > stated_line;
    if (!settled && (row->after_blank || row->count < 2 || row->line == stated_line))
        block->count = 0;
    return row->count < 2 ? OK
                          : reader_keep(arena, reader, row->count, &block->rows[block->count++]);
}

static Status refuse_undated(const TableReader *reader, const LayoutSettings *stated, size_t line) {
    if (stated->date_column_count)
        return FAIL(BAD_INPUT, "%s: no heading \"%s\" of `date_column` has dates under it",
                    reader->path, stated->date_columns[0]);
    return FAIL(BAD_INPUT,
                "%s: no header is followed by dated rows, up to line %zu; the file needs a column "
                "of dates and a column for each name, between commas, semicolons or tabs",
                reader->path, line);
}

Status layout_read(Arena *arena, TableReader *reader, const SheetRequest *request,
                   SheetLayout *layout) {
    const LayoutSettings *stated = &request->layout;
    const TableRow *row = &reader->row;
    HeaderRows block = {0};
    *layout = (SheetLayout){.name_column = TABLE_ABSENT};
    TRY(NEW(arena, block.rows, TABLE_MAX_NOTES + 1));
    for (size_t notes = 0, line = 0;; notes++) {
        if (!row->count || notes > TABLE_MAX_NOTES) return refuse_undated(reader, stated, line);
        const TableRow *header = dating_row(&block, stated);
        bool open = (line = row->line) > stated->header_line;
        if (open && block.count && find_dates(row, header, stated, layout)) break;
        if (!open || !block.count || !row_is_live_quote(reader, layout->date_column)) {
            if (open && !stated->date_column_count && !stated->header_line)
                TRY(check_not_damaged(reader, header));
            TRY(add_to_header(arena, reader, stated->header_line, &block));
        }
        TRY(reader_next(reader));
    }
    if (stated->header_line && block.rows[0].line != stated->header_line)
        return FAIL_AT(reader->path, stated->header_line, "`header_line` is no row of headings");
    layout->date_heading = row_cell(dating_row(&block, stated), layout->date_column);
    return layout_choose_columns(arena, reader, request, &block, layout);
}
