/* Definitions by a table in time: from the user's file, and in a result. */
#include <string.h>

#include "formula/formula.h"
#include "portfolio/job/parts.h"

static Status read_file(Arena *arena, const char *file, const char *column, TimeTable *table) {
    SCRATCH(scratch);
    const char *headings[] = {"t", column};
    TableStream *stream = NULL;
    double *rows = NULL;
    TRY(table_stream_open(&scratch, file, headings, LENGTH(headings), &stream));
    for (size_t i = 0; i < LENGTH(headings); i++)
        if (!table_stream_has(stream, i))
            return FAIL(BAD_INPUT, "%s: the header has no column '%s'", file, headings[i]);
    TRY(NEW(&scratch, rows, (size_t)2 * (FORMULA_MAX_POINTS + 1)));
    for (size_t line = 0;; table->rows++) {
        TRY(table_stream_next(stream, rows + 2 * table->rows, &line));
        if (!line) break;
        if (table->rows == FORMULA_MAX_POINTS)
            return FAIL_AT(file, line, "more than %d rows, the limit", FORMULA_MAX_POINTS);
    }
    TRY(NEW(arena, table->time, table->rows));
    TRY(NEW(arena, table->value, table->rows));
    for (size_t i = 0; i < table->rows; i++) {
        table->time[i] = rows[2 * i];
        table->value[i] = rows[2 * i + 1];
    }
    return OK;
}

static Status read_stored(Arena *arena, Store *source, TimeTable *table) {
    Shape shape;
    const char *time = NAME("define/%s/t", table->name);
    TRY(store_shape(source, time, &shape));
    table->rows = size_min(shape.count, FORMULA_MAX_POINTS);
    TRY(NEW(arena, table->time, table->rows));
    TRY(NEW(arena, table->value, table->rows));
    TRY(store_read(source, time, table->rows, table->time));
    return store_read(source, NAME("define/%s/value", table->name), table->rows, table->value);
}

Status time_table_load(Arena *arena, Job *job, Store *source, TimeTable *table) {
    const char *path = NAME("define.%s", table->name), *file = NULL;
    const char *column = job_text(job, NAME("%s.column", path));
    if (strchr(table->name, '/')) return JOB_FAIL(job, path, "a table's name may not hold a slash");
    if (source) return read_stored(arena, source, table);
    TRY(job_file(job, NAME("%s.file", path), &file));
    JOB_TRY(job, path, read_file(arena, file, column ? column : table->name, table));
    return OK;
}

Status time_tables_write(Store *store, const Problem *problem) {
    for (size_t i = 0; i < problem->table_count; i++) {
        const TimeTable *table = &problem->tables[i];
        TRY(store_axis(store, "row", table->rows, NULL));
        TRY(store_put(store, NAME("define/%s/t", table->name), "row", table->time));
        TRY(store_put(store, NAME("define/%s/value", table->name), "row", table->value));
    }
    return OK;
}
