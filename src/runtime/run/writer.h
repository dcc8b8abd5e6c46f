/* A stream's outputs on their way to the file. They come in any order and go out in sorted runs;
 * an item's status goes out only once the rest of it is on the disk. */
#pragma once

#include "runtime/run/internal.h"

typedef struct {
    size_t index;
    union {
        const double *record;
        double status;
    };
} PendingRow;

typedef struct {
    PendingRow *rows;
    size_t count, capacity;
} PendingRows;

typedef struct {
    Run *run;
    const Stream *stream;
    size_t record_size;
    double *records, *column;
    PendingRows held, unmarked; /* not yet written; written, but for their statuses */
} StreamWriter;

Status writer_open(Arena *arena, Run *run, const Stream *stream, size_t record_size,
                   StreamWriter *writer);
Status writer_add(StreamWriter *writer, size_t index, const double *record);
Status writer_commit(StreamWriter *writer);
