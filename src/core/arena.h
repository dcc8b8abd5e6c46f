/* An arena owns allocations that end together, so that an early return leaks nothing.
 * Start one as `Arena arena = {0};`, or as `SCRATCH(arena);` to free it at the end of the scope. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

typedef struct {
    struct ArenaBlock *last;
} Arena;

/* Zeroed and aligned for any vector. Null, with the message set, if too large or refused. */
void *arena_allocate(Arena *arena, size_t count, size_t size);

/* Calls release(object) when the arena is freed, latest first; at once if that cannot be noted. */
Status arena_defer(Arena *arena, void (*release)(void *), void *object);

Status arena_format(Arena *arena, char **text, const char *format, ...) PRINTF_LIKE(3);
void arena_free(Arena *arena);

#define SCRATCH(name) Arena name __attribute__((cleanup(arena_free))) = {0}

/* TRY(NEW(arena, pointer, count)); */
#define NEW(arena, pointer, count)                                                                 \
    (((pointer) = arena_allocate(arena, count, sizeof(__typeof__(*(pointer))))) ? OK : FAILED)

#define LENGTH(array) (sizeof(array) / sizeof(__typeof__((array)[0])))

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}
