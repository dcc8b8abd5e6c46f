/* Tables of text, such as ticker,sector,name. */
#include <string.h>

#include "io/table/reader.h"

static Status read_rows(Arena *arena, TableReader *reader, List *rows) {
    while (reader->row.count) {
        TRY(reader_check_size(reader, rows->count + 1, 0));
        TableRow *row = list_extend(rows, 1);
        if (!row) return FAILED;
        TRY(reader_keep(arena, reader, reader->row.count, row));
        TRY(reader_next(reader));
    }
    return OK;
}

/* Names may hold spaces too, so a note must also be set apart, or unlike its neighbour. */
static bool is_note(const TableRow *row, const TableRow *neighbour, bool apart) {
    const char *text = row->cells[0];
    if (!note_is_prose(text) || !note_is_wordy(row)) return false;
    if (apart || *text == '#' || strstr(text, ": ")) return true;
    return row->count < neighbour->count && !strchr(neighbour->cells[0], ' ');
}

/* Names the labels and something that goes with them. */
static bool is_plain_header(const TableRow *row) {
    static const char *const OTHERS[] = {"year", "min", "max", "group", "sector", NULL};
    bool labels = false, others = false;
    for (size_t i = 0; i < row->count; i++) {
        labels |= heading_names_labels(row->cells[i]);
        others |= heading_rank(row->cells[i], OTHERS) != TABLE_ABSENT;
    }
    return labels && others;
}

static size_t count_titles(const TableRow *rows, size_t count) {
    size_t reach = size_min(count - 1, TABLE_MAX_NOTES), titles = 0;
    for (size_t i = 0; i <= reach && note_is_wordy(&rows[i]); i++)
        if (is_plain_header(&rows[i])) return i;
    for (size_t i = 0; i <= reach; i++) {
        if (heading_names_labels(rows[i].cells[0])) return i;
        if (rows[i].count > 1 && !note_is_prose(rows[i].cells[0])) break;
    }
    while (titles < reach && is_note(&rows[titles], &rows[count / 2], rows[titles + 1].after_blank))
        titles++;
    return titles;
}

static size_t count_footers(const TableRow *rows, size_t count) {
    size_t footers = 0;
    for (size_t n = 1; n < count && n <= TABLE_MAX_NOTES; n++) {
        const TableRow *row = &rows[count - n];
        if (!note_is_prose(row->cells[0])) break;
        if (is_note(row, &rows[(count - n) / 2], row->after_blank && !rows[1].after_blank))
            footers = n;
    }
    return footers;
}

static Status fill_table(Arena *arena, TableReader *reader, const TableRow *rows,
                         TextTable *table) {
    table->columns = rows[0].count;
    for (size_t i = 0; i < table->rows; i++) {
        reader->row = rows[i];
        if (rows[0].padded) table->columns = size_max(table->columns, rows[i].count);
        TRY(reader_check_width(reader, &rows[0], table->columns));
    }
    TRY(reader_check_size(reader, table->rows, table->rows * table->columns));
    TRY(NEW(arena, table->cells, table->rows * table->columns));
    TRY(NEW(arena, table->lines, table->rows));
    for (size_t i = 0; i < table->rows; i++) {
        table->lines[i] = rows[i].line;
        for (size_t j = 0; j < table->columns; j++)
            table->cells[i * table->columns + j] = j < rows[i].count ? rows[i].cells[j] : "";
    }
    return OK;
}

Status table_read_text(Arena *arena, const char *path, TextTable *table) {
    SCRATCH(scratch);
    TableReader *reader = NULL;
    List *list = NULL;
    TRY(NEW(arena, reader, 1));
    TRY(list_create(&scratch, sizeof(TableRow), &list));
    TRY(reader_open(&scratch, path, reader));
    TRY(read_rows(arena, reader, list));
    size_t titles = count_titles(list->items, list->count), count = list->count - titles;
    TableRow *rows = (TableRow *)list->items + titles;
    if (count > 1 && note_skips_units(path, &rows[1])) {
        rows[1] = rows[0];
        rows++;
        count--;
    }
    *table =
        (TextTable){.path = path, .rows = count - count_footers(rows, count), .reader = reader};
    return fill_table(arena, reader, rows, table);
}

size_t table_text_column(const TextTable *table, const char *heading) {
    return heading_find(heading, (const char *const *)table->cells, table->columns);
}

Status table_text_number(const TextTable *table, size_t row, size_t column, double *value) {
    TableRow cells = {.cells = table->cells + row * table->columns,
                      .count = table->columns,
                      .line = table->lines[row]};
    return reader_number(table->reader, &cells, column, value);
}

bool table_text_is_remarks(const TextTable *table, size_t column) {
    size_t words = 0;
    for (size_t row = 1; row < table->rows; row++) {
        const char *cell = table->cells[row * table->columns + column];
        if (*cell && !cell_is_words(cell)) return heading_names_remarks(table->cells[column]);
        words += *cell != '\0';
    }
    return words || heading_names_remarks(table->cells[column]);
}
