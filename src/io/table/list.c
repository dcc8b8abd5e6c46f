#include "io/table/list.h"

#include <stdlib.h>
#include <string.h>

static void release(void *list) {
    free(((List *)list)->items);
}

Status list_create(Arena *arena, size_t item_size, List **list) {
    TRY(NEW(arena, *list, 1));
    (*list)->item_size = item_size;
    return arena_defer(arena, release, *list);
}

void *list_extend(List *list, size_t count) {
    size_t needed = list->count + count;
    if (needed >= list->capacity) {
        size_t capacity = needed + needed / 4 + 64;
        void *items = reallocarray(list->items, capacity, list->item_size);
        if (!items) {
            error_set("out of memory while reading a table");
            return NULL;
        }
        list->items = items;
        list->capacity = capacity;
    }
    void *first = (char *)list->items + list->count * list->item_size;
    list->count = needed;
    return first;
}

Status list_append(List *list, const void *items, size_t count) {
    void *room = list_extend(list, count);
    if (!room) return FAILED;
    memcpy(room, items, count * list->item_size);
    return OK;
}
