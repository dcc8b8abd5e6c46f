/* An array that grows, for input of unknown length. Its arena frees it. */
#pragma once

#include "core/arena.h"

typedef struct {
    void *items;
    size_t count, capacity, item_size;
} List;

Status list_create(Arena *arena, size_t item_size, List **list);

/* Adds `count` unset items and returns the first; null, with the message set, if refused. */
void *list_extend(List *list, size_t count);

Status list_append(List *list, const void *items, size_t count);
