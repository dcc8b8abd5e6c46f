/* What readers do with a row: keep it, read its numbers, refuse it. */
#include <string.h>

#include "io/table/reader.h"

Status reader_keep(Arena *arena, TableReader *reader, size_t count, TableRow *copy) {
    const TableRow *row = &reader->row;
    size_t bytes = count * sizeof(char *);
    for (size_t i = 0; i < count; i++) bytes += strlen(row_cell(row, i)) + 1;
    if ((reader->kept_bytes += bytes) > TABLE_MAX_TEXT_BYTES)
        return FAIL_AT(reader->path, row->line, "more text than the limit of %d MiB",
                       TABLE_MAX_TEXT_BYTES >> 20);
    char **cells = arena_allocate(arena, bytes, 1);
    if (!cells) return FAILED;
    char *text = (char *)(cells + count);
    for (size_t i = 0; i < count; i++) {
        cells[i] = text;
        text = stpcpy(text, row_cell(row, i)) + 1;
        TRY(label_compose(arena, &cells[i]));
    }
    *copy = *row;
    copy->cells = cells;
    copy->count = count;
    return OK;
}

Status row_widen(Arena *arena, TableRow *row, size_t count) {
    char **cells = NULL;
    TRY(NEW(arena, cells, count));
    for (size_t i = 0; i < count; i++) cells[i] = i < row->count ? row->cells[i] : "";
    row->cells = cells;
    row->count = count;
    return OK;
}

/* Where no number shows the mark, 1.234 is a fraction unless semicolons suggest otherwise. */
Status reader_number(const TableReader *reader, const TableRow *row, size_t column, double *value) {
    const char *text = row_cell(row, column);
    char decimal = reader->decimal;
    if (!decimal && reader->delimiter != ';' && !strchr(text, ',')) decimal = '.';
    const char *fault = number_read(text, decimal, value);
    if (!fault) return OK;
    if (*text) return reader_refuse(reader, row, column, fault);
    return FAIL(BAD_INPUT, "%s, line %zu, column %zu: the cell is empty, but needs a number",
                reader->path, row->line, reader->margin + column + 1);
}

Status reader_refuse(const TableReader *reader, const TableRow *row, size_t column,
                     const char *fault) {
    return FAIL(BAD_INPUT, "%s, line %zu, column %zu: \"%.60s\" %s", reader->path, row->line,
                reader->margin + column + 1, row_cell(row, column), fault);
}

Status reader_check_width(const TableReader *reader, const TableRow *model, size_t width) {
    const TableRow *row = &reader->row;
    if (row->count <= width) return OK;
    return FAIL_AT(reader->path, row->line,
                   "%zu cells, ending in \"%.60s\", but line %zu has %zu; look for a missing cell "
                   "there, or an unquoted separator here",
                   row->count, row->cells[row->count - 1], model->line, width);
}

Status reader_check_size(const TableReader *reader, size_t rows, size_t cells) {
    if (rows <= TABLE_MAX_ROWS && cells <= TABLE_MAX_CELLS) return OK;
    return FAIL_AT(reader->path, reader->row.line,
                   "the table passes the limit of %d rows or %d numbers", TABLE_MAX_ROWS,
                   TABLE_MAX_CELLS);
}
