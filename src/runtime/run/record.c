#include "runtime/run/record.h"

#include <assert.h>
#include <stdio.h>

size_t record_add(Record *record, const char *group, const char *name, const char *axes,
                  size_t size) {
    assert(record->count < MAX_FIELDS);
    Field *field = &record->fields[record->count++];
    *field = (Field){"", axes, STORE_FLOAT64, record->part, record->size, size};
    snprintf(field->name, sizeof(field->name), "%s/%s", group, name);
    record->size += size;
    return field->offset;
}

size_t record_add_integer(Record *record, const char *group, const char *name, const char *axis,
                          StoreType type) {
    size_t offset = record_add(record, group, name, axis, 1);
    record->fields[record->count - 1].type = type;
    return offset;
}

Status record_columns(Arena *arena, const Record *record, unsigned parts, const char *prefix,
                      const Column **columns, size_t *count) {
    Column *made = NULL;
    TRY(NEW(arena, made, record->count));
    *columns = made;
    *count = 0;
    for (const Field *field = record->fields; field < record->fields + record->count; field++) {
        char *name = NULL;
        if (!(field->part & parts) || field->size == 0) continue;
        TRY(arena_format(arena, &name, "%s%s", prefix, field->name));
        made[(*count)++] = (Column){name, field->offset, field->size};
    }
    return OK;
}

Status record_define(const Record *record, unsigned parts, const char *prefix, Store *store) {
    SCRATCH(scratch);
    for (const Field *field = record->fields; field < record->fields + record->count; field++) {
        char *name = NULL;
        if (!(field->part & parts)) continue;
        TRY(arena_format(&scratch, &name, "%s%s", prefix, field->name));
        TRY(store_define(store, name, field->type, field->axes));
    }
    return OK;
}
