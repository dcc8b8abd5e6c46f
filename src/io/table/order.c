/* Puts a table's rows or columns in the order of a list of names. */
#include <string.h>

#include "io/table/table.h"

/* Item i becomes the old item position[i], in each of `runs` runs of `count` items. */
static Status permute(void *items, size_t runs, size_t count, size_t size, const size_t *position) {
    SCRATCH(scratch);
    char *old = arena_allocate(&scratch, count, size), *run = items;
    if (!old) return FAILED;
    for (size_t r = 0; r < runs; r++, run += count * size) {
        memcpy(old, run, count * size);
        for (size_t i = 0; i < count; i++) memcpy(run + i * size, old + position[i] * size, size);
    }
    return OK;
}

static Status order(Table *table, bool by_row, char *const *names, size_t count, const char *noun) {
    char **labels = by_row ? table->row_labels : table->column_labels;
    size_t size = by_row ? table->rows : table->columns, *position = NULL;
    SCRATCH(scratch);
    TRY(NEW(&scratch, position, count));
    if (labels)
        TRY_IN(table_match_labels(labels, size, names, count, noun, 0, position), "%s",
               table->path);
    if (size != count)
        return FAIL(BAD_INPUT, "%s has %zu %s of numbers, but needs %zu: one for each %s",
                    table->path, size, by_row ? "rows" : "columns", count, noun);
    size_t settled = 0;
    while (settled < count && position[settled] == settled) settled++;
    if (!labels || settled == count) return OK;
    TRY(permute((void *)labels, 1, count, sizeof(char *), position));
    if (!by_row) return permute(table->values, table->rows, count, sizeof(double), position);
    TRY(permute(table->lines, 1, count, sizeof(size_t), position));
    return permute(table->values, 1, count, table->columns * sizeof(double), position);
}

Status table_order_rows(Table *table, char *const *names, size_t count, const char *noun) {
    return order(table, true, names, count, noun);
}

Status table_order_columns(Table *table, char *const *names, size_t count, const char *noun) {
    return order(table, false, names, count, noun);
}
