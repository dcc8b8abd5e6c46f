/* Reads a dated file's rows. */
#include "history/sheet.h"

#include <math.h>
#include <search.h>
#include <string.h>

/* A row of the long format costs as much memory as this many numbers. */
enum { LONG_ROW_CELLS = 2 };

typedef struct {
    const char *text;
    uint32_t column;
} NamedColumn;

typedef struct {
    const SheetRequest *request;
    Arena *arena;
    TableReader reader;
    SheetLayout layout;
    List *entries, *values, *names;
    ColumnTally *tallies; /* for each value column */
    void *name_tree;      /* of NamedColumn, in the long format */
} SheetScan;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const NamedColumn *)a)->text, ((const NamedColumn *)b)->text);
}

static void keep_name(void *name) {
    (void)name;
}

static void release_tree(void *scan) {
    tdestroy(((SheetScan *)scan)->name_tree, keep_name);
}

/* Rows of a name that is not `wanted` are passed over. */
static Status add_name(SheetScan *scan, const char *text, bool wanted) {
    NamedColumn *name = NULL;
    char *copy = NULL;
    TRY(NEW(scan->arena, name, 1));
    TRY(arena_format(scan->arena, &copy, "%s", text));
    TRY(label_compose(scan->arena, &copy));
    *name = (NamedColumn){copy, wanted ? (uint32_t)scan->names->count : UINT32_MAX};
    if (!tsearch(name, &scan->name_tree, compare_names)) return FAIL(FAILED, "out of memory");
    return wanted ? list_append(scan->names, (const void *)&copy, 1) : OK;
}

/* The column of a long row's name, or UINT32_MAX if that was not asked for. */
static Status find_column(SheetScan *scan, uint32_t *column) {
    const TableRow *row = &scan->reader.row;
    size_t place = scan->layout.name_column;
    SCRATCH(scratch);
    char *text = place < row->count ? row->cells[place] : "";
    TRY(label_compose(&scratch, &text));
    NamedColumn key = {text, 0};
    NamedColumn **found = (NamedColumn **)tfind(&key, &scan->name_tree, compare_names);
    if (!*key.text) return reader_refuse(&scan->reader, row, place, "is not a name");
    *column = found ? (*found)->column : UINT32_MAX;
    if (found || scan->request->names) return OK;
    if (scan->names->count == TABLE_MAX_COLUMNS)
        return reader_refuse(&scan->reader, row, place, "passes the limit on names");
    TRY(labels_check(scan->reader.path, &row->cells[place], 1, NULL, row->line));
    *column = (uint32_t)scan->names->count;
    return add_name(scan, key.text, true);
}

/* French's data library marks gaps with -99.99 and -999, and CRSP with B, C and -66 to -99. */
static Status read_value(const SheetScan *scan, size_t column, double *value) {
    const TableReader *reader = &scan->reader;
    SeriesKind kind = scan->request->kind;
    const char *text = row_cell(&reader->row, column);
    *value = NAN;
    if ((*text < '0' || *text > '9') && number_is_missing(text)) return OK;
    if (kind == SERIES_RETURNS && (*text == 'B' || *text == 'C') && !text[1]) return OK;
    TRY(reader_number(reader, &reader->row, column, value));
    if (kind == SERIES_RETURNS && !scan->request->percent &&
        (*value == -66 || *value == -77 || *value == -88 || *value == -99))
        *value = NAN;
    if (kind != SERIES_PRICES && (*value == -99.99 || *value == -999)) *value = NAN;
    if (scan->request->percent && !strchr(text, '%')) *value /= 100;
    if (kind == SERIES_PRICES && *value <= 0)
        return reader_refuse(
            reader, &reader->row, column,
            "is not a positive price; leave a gap empty, or give a file of returns as `returns`");
    if (kind != SERIES_RETURNS || !(*value < -1)) return OK;
    return reader_refuse(
        reader, &reader->row, column,
        scan->request->percent
            ? "is a loss of more than 100%; leave a gap empty"
            : "is a loss of more than 100%; if the returns are in percent, set `unit: percent`");
}

/* A fault leaves a gap, and is kept for later. */
static Status tally_value(SheetScan *scan, size_t index, double *value) {
    ColumnTally *tally = &scan->tallies[index];
    size_t column = scan->layout.columns[index];
    if (read_value(scan, column, value) == OK) {
        tally->numbers += !isnan(*value);
        return OK;
    }
    const char *text = row_cell(&scan->reader.row, column);
    *value = NAN;
    tally->words += cell_is_words(text) || date_is_clock_time(text) || cell_is_date(text);
    if (tally->faults++) return OK;
    tally->line = scan->reader.row.line;
    return arena_format(scan->arena, &tally->message, "%s", error_message());
}

/* One entry, of `width` value columns from `first` on. */
static Status add_entry(SheetScan *scan, WrittenDate written, uint32_t column, size_t first,
                        size_t width) {
    size_t count = scan->entries->count + 1;
    bool narrow = scan->layout.name_column != TABLE_ABSENT || scan->layout.own_dates;
    TRY(reader_check_size(&scan->reader, narrow ? 0 : count,
                          count * (narrow ? LONG_ROW_CELLS : width)));
    DatedRow entry = {.written = written,
                      .line = (uint32_t)scan->reader.row.line,
                      .index = (uint32_t)count - 1,
                      .column = column};
    double *values = list_extend(scan->values, width);
    if (!values) return FAILED;
    for (size_t i = 0; i < width; i++) TRY(tally_value(scan, first + i, &values[i]));
    return list_append(scan->entries, &entry, 1);
}

static bool is_possible(WrittenDate written) {
    return written.form == FORM_UNORDERED || date_resolve(written, DATES_UNSTATED) >= 0;
}

static Status read_own_dates(SheetScan *scan, Calendar calendar) {
    const SheetLayout *layout = &scan->layout;
    const TableRow *row = &scan->reader.row;
    for (size_t i = 0; i < layout->count; i++) {
        size_t column = layout->columns[i], dates = layout->own_dates[column];
        if (number_is_missing(row_cell(row, dates)) && number_is_missing(row_cell(row, column)))
            continue;
        WrittenDate written = date_scan(row_cell(row, dates));
        if (!is_possible(written) || date_calendar(written) != calendar)
            return reader_refuse(&scan->reader, row, dates, "is not a date");
        TRY(add_entry(scan, written, (uint32_t)i, i, 1));
    }
    return OK;
}

static Status read_row(SheetScan *scan, WrittenDate written) {
    const SheetLayout *layout = &scan->layout;
    const TableRow *row = &scan->reader.row, *header = &layout->header;
    uint32_t column = 0;
    if (!is_possible(written))
        return reader_refuse(&scan->reader, row, layout->date_column, "is not a date");
    size_t needed = header->count - heading_names_remarks(header->cells[header->count - 1]);
    if (row->count < needed && !row->padded)
        return FAIL_AT(scan->reader.path, row->line,
                       "%zu cells, but the header has %zu; is the row cut short?", row->count,
                       header->count);
    if (layout->name_column != TABLE_ABSENT) TRY(find_column(scan, &column));
    return column == UINT32_MAX ? OK : add_entry(scan, written, column, 0, layout->count);
}

/* Below the rows come notes, or after an empty line another table, which has a header. */
static Status read_tail(SheetScan *scan) {
    TableReader *reader = &scan->reader;
    size_t line = reader->row.line;
    bool apart = reader->row.after_blank && note_is_wordy(&reader->row);
    if (!apart && !note_starts_footer(reader, scan->layout.header.count))
        return reader_refuse(reader, &reader->row, scan->layout.date_column,
                             "is not a date like those above it");
    for (size_t notes = 0; reader->row.count && notes < TABLE_MAX_NOTES; notes++) {
        if (!note_is_wordy(&reader->row)) return note_refuse_interruption(reader, line);
        if (apart && reader->row.count > 1 && !note_is_prose(reader->row.cells[0])) {
            notice("%s: only the first table is read; another starts at line %zu", reader->path,
                   line);
            break;
        }
        TRY(reader_next(reader));
    }
    return reader_finish(reader);
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const TableRow *row, const TableRow *header) {
    for (size_t column = 0; column < header->count; column++)
        if (!labels_equal(row_cell(row, column), header->cells[column])) return false;
    return true;
}

static Status read_rows(SheetScan *scan) {
    const SheetLayout *layout = &scan->layout;
    const TableRow *row = &scan->reader.row;
    Calendar calendar = date_calendar(layout_date(layout, row));
    while (row->count) {
        WrittenDate written = layout_date(layout, row);
        bool dated = written.form != FORM_NONE && date_calendar(written) == calendar;
        if (dated || (layout->own_dates && number_is_missing(row_cell(row, layout->date_column)))) {
            TRY(reader_check_width(&scan->reader, &layout->header, layout->header.count));
            TRY(layout->own_dates ? read_own_dates(scan, calendar) : read_row(scan, written));
        } else if (row->after_blank || !repeats_header(row, &layout->header)) {
            if (!row_is_live_quote(&scan->reader, layout->date_column)) return read_tail(scan);
        }
        TRY(reader_next(&scan->reader));
    }
    return OK;
}

static Status select_names(Arena *scratch, SheetScan *scan) {
    SheetLayout *layout = &scan->layout;
    const SheetRequest *request = scan->request;
    bool is_long = layout->name_column != TABLE_ABSENT;
    char *const *names = request->names ? request->names : layout->names;
    size_t count = request->names ? request->name_count : is_long ? 0 : layout->count;
    for (size_t i = 0; i < count; i++) TRY(add_name(scan, names[i], true));
    for (size_t i = 0; i < request->layout.ignored_count && is_long; i++)
        TRY(add_name(scan, request->layout.ignored[i], false));
    if (is_long || !request->names) return OK;
    size_t *columns = NULL;
    TRY(NEW(scratch, columns, count));
    TRY_IN(table_match_labels(layout->names, layout->count, names, count, "column",
                              TABLE_ALLOW_EXTRA, columns),
           "%s", scan->reader.path);
    for (size_t i = 0; i < count; i++) columns[i] = layout->columns[columns[i]];
    layout->columns = columns;
    layout->count = count;
    return OK;
}

/* `labels` gets the heading of the first column of text, where the rows are read as one a date. */
static Status read_once(Arena *arena, const SheetRequest *request, Sheet *sheet,
                        const char **labels) {
    SheetScan scan = {.request = request, .arena = arena};
    const SheetLayout *layout = &scan.layout;
    SCRATCH(scratch);
    *sheet = (Sheet){0};
    TRY(arena_defer(&scratch, release_tree, &scan));
    TRY(list_create(&scratch, sizeof(DatedRow), &scan.entries));
    TRY(list_create(&scratch, sizeof(double), &scan.values));
    TRY(list_create(arena, sizeof(char *), &scan.names));
    TRY(reader_open(&scratch, request->path, &scan.reader));
    TRY(layout_read(arena, &scan.reader, request, &scan.layout));
    bool is_long = layout->name_column != TABLE_ABSENT;
    for (size_t c = layout->header.count; c-- > 0 && !is_long;)
        if (cell_is_words(row_cell(&scan.reader.row, c)) &&
            !cell_is_date(row_cell(&scan.reader.row, c)))
            *labels = layout->header.cells[c];
    TRY(select_names(&scratch, &scan));
    TRY(NEW(&scratch, scan.tallies, layout->count));
    TRY(read_rows(&scan));
    if (!scan.entries->count)
        return FAIL(BAD_INPUT, "%s has no rows for the names in `assets`", request->path);
    *sheet = (Sheet){.columns = scan.names->count,
                     .names = (char **)scan.names->items,
                     .date_heading = layout->date_heading};
    TRY(sheet_arrange(arena, request, scan.entries->items, scan.entries->count, scan.values->items,
                      layout->own_dates ? 1 : layout->count, sheet));
    return is_long ? tallies_check(scan.tallies, 1)
                   : sheet_screen(request, layout, scan.tallies, sheet);
}

/* Dates that repeat beside a column of text show the long format, whatever the headings are. */
Status sheet_read(Arena *arena, const SheetRequest *request, Sheet *sheet) {
    SheetRequest again = *request;
    const char *labels = NULL;
    Status status = read_once(arena, request, sheet, &labels);
    if (!sheet->clashed || !labels || !*labels) return status;
    again.layout.name_column = labels;
    return read_once(arena, &again, sheet, &labels);
}
