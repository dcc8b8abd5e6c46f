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
    void *name_tree; /* of NamedColumn, in the long format */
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

static Status add_name(SheetScan *scan, const char *text) {
    NamedColumn *name = NULL;
    char *copy = NULL;
    TRY(NEW(scan->arena, name, 1));
    TRY(arena_format(scan->arena, &copy, "%s", text));
    *name = (NamedColumn){copy, (uint32_t)scan->names->count};
    if (!tsearch(name, &scan->name_tree, compare_names)) return FAIL(FAILED, "out of memory");
    return list_append(scan->names, (const void *)&copy, 1);
}

/* The column of a long row's name, or UINT32_MAX if that was not asked for. */
static Status find_column(SheetScan *scan, uint32_t *column) {
    const TableRow *row = &scan->reader.row;
    size_t place = scan->layout.name_column;
    NamedColumn key = {row_cell(row, place), 0};
    NamedColumn **found = (NamedColumn **)tfind(&key, &scan->name_tree, compare_names);
    if (!*key.text) return reader_refuse(&scan->reader, row, place, "is not a name");
    *column = found ? (*found)->column : UINT32_MAX;
    if (found || scan->request->names) return OK;
    if (scan->names->count == TABLE_MAX_COLUMNS)
        return reader_refuse(&scan->reader, row, place, "passes the limit on names");
    TRY(labels_check(scan->reader.path, &row->cells[place], 1, NULL, row->line));
    *column = (uint32_t)scan->names->count;
    return add_name(scan, key.text);
}

/* French's data library marks gaps with -99.99 and -999. */
static Status read_value(const SheetScan *scan, size_t column, double *value) {
    const TableReader *reader = &scan->reader;
    SeriesKind kind = scan->request->kind;
    const char *text = row_cell(&reader->row, column);
    *value = NAN;
    if ((*text < '0' || *text > '9') && number_is_missing(text)) return OK;
    TRY(reader_number(reader, &reader->row, column, value));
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

static Status read_row(SheetScan *scan, WrittenDate written) {
    const SheetLayout *layout = &scan->layout;
    const TableRow *row = &scan->reader.row;
    bool is_long = layout->name_column != TABLE_ABSENT;
    size_t count = scan->entries->count + 1;
    TRY(reader_check_width(&scan->reader, &layout->header, layout->header.count));
    if (row->count < layout->header.count && !row->padded)
        return FAIL_AT(scan->reader.path, row->line,
                       "%zu cells, but the header has %zu; is the row cut short?", row->count,
                       layout->header.count);
    TRY(reader_check_size(&scan->reader, is_long ? 0 : count,
                          count * (is_long ? LONG_ROW_CELLS : layout->count)));
    DatedRow entry = {
        .written = written, .line = (uint32_t)row->line, .index = (uint32_t)count - 1};
    if (is_long) TRY(find_column(scan, &entry.column));
    if (entry.column == UINT32_MAX) return OK;
    double *values = list_extend(scan->values, layout->count);
    if (!values) return FAILED;
    for (size_t i = 0; i < layout->count; i++)
        TRY(read_value(scan, layout->columns[i], &values[i]));
    return list_append(scan->entries, &entry, 1);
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

static Status read_rows(SheetScan *scan) {
    const TableRow *row = &scan->reader.row;
    size_t column = scan->layout.date_column;
    Calendar calendar = date_calendar(date_scan(row_cell(row, column)));
    while (row->count) {
        WrittenDate written = date_scan(row_cell(row, column));
        if (written.form == FORM_NONE || date_calendar(written) != calendar) return read_tail(scan);
        if (written.form != FORM_UNORDERED && date_resolve(written, DATES_UNSTATED) < 0)
            return reader_refuse(&scan->reader, row, column, "is not a date");
        TRY(read_row(scan, written));
        TRY(reader_next(&scan->reader));
    }
    return OK;
}

static Status select_names(Arena *scratch, SheetScan *scan) {
    SheetLayout *layout = &scan->layout;
    bool is_long = layout->name_column != TABLE_ABSENT;
    char *const *names = scan->request->names ? scan->request->names : layout->names;
    size_t count = scan->request->names ? scan->request->name_count : is_long ? 0 : layout->count;
    for (size_t i = 0; i < count; i++) TRY(add_name(scan, names[i]));
    if (is_long || !scan->request->names) return OK;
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

Status sheet_read(Arena *arena, const SheetRequest *request, Sheet *sheet) {
    SheetScan scan = {.request = request, .arena = arena};
    SCRATCH(scratch);
    TRY(arena_defer(&scratch, release_tree, &scan));
    TRY(list_create(&scratch, sizeof(DatedRow), &scan.entries));
    TRY(list_create(&scratch, sizeof(double), &scan.values));
    TRY(list_create(arena, sizeof(char *), &scan.names));
    TRY(reader_open(&scratch, request->path, &scan.reader));
    TRY(layout_read(arena, &scan.reader, request->kind, &scan.layout));
    TRY(select_names(&scratch, &scan));
    TRY(read_rows(&scan));
    if (!scan.entries->count)
        return FAIL(BAD_INPUT, "%s has no rows for the names in `assets`", request->path);
    *sheet = (Sheet){.columns = scan.names->count,
                     .names = (char **)scan.names->items,
                     .date_heading = scan.layout.date_heading};
    return sheet_arrange(arena, request, scan.entries->items, scan.entries->count,
                         scan.values->items, scan.layout.count, sheet);
}
