/* A farm's record as named fields, each of which is a row of one dataset. */
#pragma once

#include "runtime/run/run.h"

enum { MAX_FIELDS = 96 };

typedef struct {
    char name[64];
    const char *axes;
    StoreType type;
    unsigned part; /* one bit, which the caller defines, to select fields by */
    size_t offset, size;
} Field;

typedef struct {
    size_t count, size;
    unsigned part; /* of the fields that are added next */
    Field fields[MAX_FIELDS];
} Record;

/* Appends the float64 field group/name, and returns its offset. */
size_t record_add(Record *record, const char *group, const char *name, const char *axes,
                  size_t size);

/* Appends one integer for each item along `axis`. */
size_t record_add_integer(Record *record, const char *group, const char *name, const char *axis,
                          StoreType type);

/* The columns of the fields in `parts`, with `prefix` before their names. */
Status record_columns(Arena *arena, const Record *record, unsigned parts, const char *prefix,
                      const Column **columns, size_t *count);

Status record_define(const Record *record, unsigned parts, const char *prefix, Store *store);
