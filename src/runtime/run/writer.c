#include "runtime/run/writer.h"

#include <stdlib.h>
#include <string.h>

/* In doubles. More ranks finish items further out of order, and so get a larger buffer. */
enum { SMALLEST_BUFFER = 1 << 18, LARGEST_BUFFER = 1 << 22, BUFFER_A_RANK = 1 << 13 };
enum { MOST_HELD = 1 << 14, MOST_UNMARKED = 1 << 17 };

Status writer_open(Arena *arena, Run *run, const Stream *stream, size_t record_size,
                   StreamWriter *writer) {
    size_t room = size_min(SMALLEST_BUFFER + BUFFER_A_RANK * shard_ranks(), LARGEST_BUFFER);
    size_t held = size_max(1, size_min(room / record_size, MOST_HELD));
    *writer = (StreamWriter){run, stream, record_size, .held.capacity = held,
                             .unmarked.capacity = MOST_UNMARKED};
    TRY(NEW(arena, writer->records, held * record_size));
    TRY(NEW(arena, writer->column, size_max(held * record_size, MOST_UNMARKED)));
    TRY(NEW(arena, writer->held.rows, held));
    return NEW(arena, writer->unmarked.rows, MOST_UNMARKED);
}

static int compare_rows(const void *a, const void *b) {
    size_t first = ((const PendingRow *)a)->index, second = ((const PendingRow *)b)->index;
    return (first > second) - (first < second);
}

/* Writes writer->column, which holds `size` values for each of the sorted rows. */
static Status write_runs(const StreamWriter *writer, const PendingRows *rows, const char *dataset,
                         size_t size) {
    for (size_t first = 0, end = 1; end <= rows->count; end++) {
        if (end < rows->count && rows->rows[end].index == rows->rows[end - 1].index + 1) continue;
        TRY(store_write_rows(writer->run->store, dataset, rows->rows[first].index, end - first,
                             writer->column + first * size));
        first = end;
    }
    return OK;
}

static Status write_held(StreamWriter *writer) {
    const Stream *stream = writer->stream;
    PendingRows *held = &writer->held, *unmarked = &writer->unmarked;
    qsort(held->rows, held->count, sizeof(PendingRow), compare_rows);
    for (size_t c = 0; c < stream->output_count; c++) {
        Column column = stream->outputs[c];
        for (size_t i = 0; i < held->count; i++)
            memcpy(writer->column + i * column.size, held->rows[i].record + column.offset,
                   column.size * sizeof(double));
        TRY(write_runs(writer, held, column.dataset, column.size));
    }
    for (size_t i = 0; i < held->count; i++)
        unmarked->rows[unmarked->count++] = (PendingRow){
            held->rows[i].index, .status = held->rows[i].record[stream->status.offset]};
    held->count = 0;
    return OK;
}

static Status write_statuses(StreamWriter *writer) {
    PendingRows *unmarked = &writer->unmarked;
    if (unmarked->count == 0) return OK;
    TRY(store_sync(writer->run->store));
    qsort(unmarked->rows, unmarked->count, sizeof(PendingRow), compare_rows);
    for (size_t i = 0; i < unmarked->count; i++) writer->column[i] = unmarked->rows[i].status;
    TRY(write_runs(writer, unmarked, writer->stream->status.dataset, 1));
    unmarked->count = 0;
    return OK;
}

static Status write_out(StreamWriter *writer, bool mark) {
    Status status = write_held(writer);
    mark = mark || writer->unmarked.count + writer->held.capacity > writer->unmarked.capacity;
    if (status == OK)
        status = mark ? write_statuses(writer) : store_write_behind(writer->run->store);
    /* After a failed sync the system may drop the data and let the next sync succeed. */
    if (status != OK) writer->held.count = writer->unmarked.count = 0;
    return status;
}

Status writer_commit(StreamWriter *writer) {
    TRY_WRITING(writer->run, write_out(writer, true));
    return OK;
}

Status writer_add(StreamWriter *writer, size_t index, const double *record) {
    double status = record[writer->stream->status.offset];
    if (!(status >= 0)) return FAIL(FAILED, "item %zu ended with the status %g", index, status);
    PendingRows *held = &writer->held;
    double *copy = writer->records + held->count * writer->record_size;
    memcpy(copy, record, writer->record_size * sizeof(double));
    held->rows[held->count++] = (PendingRow){index, .record = copy};
    if (held->count == held->capacity) TRY_WRITING(writer->run, write_out(writer, false));
    return OK;
}
