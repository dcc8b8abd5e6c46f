/* A farm from file to file. The statuses in the output say which items are done. */
#include <string.h>

#include "runtime/run/writer.h"

enum { CACHE_DOUBLES = 1 << 16 };

/* Rows [first, first + count) of some columns, each column's together. */
typedef struct {
    Store *store;
    const Column *columns;
    size_t column_count, first, count, capacity;
    double *values;
} RowCache;

typedef struct {
    const Farm *farm;
    const Stream *stream;
    RowCache inputs, statuses;
    StreamWriter writer;
} Streaming;

static Status check_columns(Store *store, const Column *columns, size_t count, size_t items,
                            size_t record_size) {
    for (const Column *column = columns; column < columns + count; column++) {
        if (column->offset + column->size > record_size)
            return FAIL(FAILED, "the column of /%s lies outside its record", column->dataset);
        TRY(store_check_rows(store, column->dataset, items, column->size));
    }
    return OK;
}

static Status open_cache(Arena *arena, RowCache *cache, size_t items, size_t record_size) {
    size_t width = 0;
    if (cache->column_count)
        TRY(check_columns(cache->store, cache->columns, cache->column_count, items, record_size));
    for (size_t c = 0; c < cache->column_count; c++) width += cache->columns[c].size;
    cache->capacity = divide_up(CACHE_DOUBLES, size_max(width, 1));
    return NEW(arena, cache->values, cache->capacity * width);
}

static Status load_cache(RowCache *cache, size_t index, size_t items) {
    if (index >= cache->first && index < cache->first + cache->count) return OK;
    cache->first = index;
    cache->count = size_min(cache->capacity, items - index);
    double *values = cache->values;
    for (size_t c = 0; c < cache->column_count; c++) {
        TRY(store_read_rows(cache->store, cache->columns[c].dataset, index, cache->count, values));
        values += cache->count * cache->columns[c].size;
    }
    return OK;
}

static Status is_done(void *context, size_t index, bool *done) {
    Streaming *streaming = context;
    RowCache *cache = &streaming->statuses;
    TRY(load_cache(cache, index, streaming->stream->items));
    *done = cache->values[index - cache->first] >= 0;
    return OK;
}

static Status read_input(void *context, size_t index, double *input) {
    Streaming *streaming = context;
    RowCache *cache = &streaming->inputs;
    TRY(load_cache(cache, index, streaming->stream->items));
    memset(input, 0, streaming->farm->input_size * sizeof(double));
    const double *values = cache->values;
    for (size_t c = 0; c < cache->column_count; c++) {
        Column column = cache->columns[c];
        memcpy(input + column.offset, values + (index - cache->first) * column.size,
               column.size * sizeof(double));
        values += cache->count * column.size;
    }
    return OK;
}

static Status write_output(void *context, size_t index, const double *output) {
    return writer_add(&((Streaming *)context)->writer, index, output);
}

static Status commit(void *context) {
    return writer_commit(&((Streaming *)context)->writer);
}

static Status prepare(Arena *arena, Run *run, const char *name, Streaming *streaming) {
    const Stream *stream = streaming->stream;
    Store *store = run->store;
    size_t output_size = streaming->farm->output_size;
    if (!store) return FAIL(FAILED, "stage %s needs an output file", name);
    streaming->inputs = (RowCache){stream->source ? stream->source : store, stream->inputs,
                                   .column_count = stream->input_count};
    streaming->statuses = (RowCache){store, &stream->status, .column_count = 1};
    TRY(open_cache(arena, &streaming->inputs, stream->items, streaming->farm->input_size));
    TRY(open_cache(arena, &streaming->statuses, stream->items, output_size));
    TRY(check_columns(store, stream->outputs, stream->output_count, stream->items, output_size));
    return writer_open(arena, run, stream, output_size, &streaming->writer);
}

Status run_stream(Run *run, const char *name, const Farm *farm, const Stream *stream) {
    SCRATCH(scratch);
    Streaming streaming = {.farm = farm, .stream = stream};
    ItemSource source = {stream->items, &streaming, is_done, read_input, write_output, commit};
    StageState *stage = NULL;
    bool finished = false;
    TRY(stage_enter(run, name, 0, &stage, &finished));
    if (finished) return OK;
    Status status = ON_ROOT(prepare(&scratch, run, name, &streaming));
    if (status == OK) status = farming_run(run, stage, farm, &source);
    return stage_leave(run, stage, status);
}
