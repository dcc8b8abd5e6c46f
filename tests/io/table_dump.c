/* table_dump matrix|vector|text|stream FILE [ROWS [COLUMNS]]: prints a table as it was read, with
 * tabs between cells. A stream's columns are wealth, horizon and factor_1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/table/table.h"

static void print_table(const Table *table) {
    for (size_t j = 0; table->column_labels && j < table->columns; j++)
        printf("\t%s%s", table->column_labels[j], j + 1 == table->columns ? "\n" : "");
    for (size_t i = 0; i < table->rows; i++) {
        printf("%s", table->row_labels ? table->row_labels[i] : "-");
        for (size_t j = 0; j < table->columns; j++)
            printf("\t%.17g", table->values[i * table->columns + j]);
        printf("\n");
    }
}

static Status dump_text(Arena *arena, const char *path) {
    TextTable table;
    TRY(table_read_text(arena, path, &table));
    for (size_t i = 0; i < table.rows * table.columns; i++)
        printf("%s%c", table.cells[i], (i + 1) % table.columns ? '\t' : '\n');
    return OK;
}

static Status dump_stream(Arena *arena, const char *path) {
    static const char *const HEADINGS[] = {"wealth", "horizon", "factor_1"};
    TableStream *stream = NULL;
    TRY(table_stream_open(arena, path, HEADINGS, LENGTH(HEADINGS), &stream));
    for (;;) {
        double values[LENGTH(HEADINGS)] = {0};
        size_t line = 0;
        TRY(table_stream_next(stream, values, &line));
        if (!line) return OK;
        printf("%.17g\t%.17g\t%.17g\n", values[0], values[1], values[2]);
    }
}

static Status dump(const char *form, const char *path, size_t rows, size_t columns) {
    SCRATCH(arena);
    Table table;
    if (strcmp(form, "text") == 0) return dump_text(&arena, path);
    if (strcmp(form, "stream") == 0) return dump_stream(&arena, path);
    TRY(strcmp(form, "vector") == 0 ? table_read_vector(&arena, path, rows, &table)
                                    : table_read_matrix(&arena, path, rows, columns, &table));
    print_table(&table);
    return OK;
}

int main(int count, char **words) {
    if (count < 3) return FAILED;
    Status status = dump(words[1], words[2], count > 3 ? strtoul(words[3], NULL, 10) : 0,
                         count > 4 ? strtoul(words[4], NULL, 10) : 0);
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
