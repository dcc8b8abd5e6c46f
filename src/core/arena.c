#include "core/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

enum { ALIGNMENT = 64 };

struct ArenaBlock {
    struct ArenaBlock *previous;
    void (*release)(void *);
    void *object;
};

/* Unlike aligned_alloc and memset, calloc leaves large blocks untouched until they are used. */
void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0, header = sizeof(struct ArenaBlock) + ALIGNMENT;
    struct ArenaBlock *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX - header)
        block = calloc(1, header + bytes);
    if (!block || memory_check_margin(header + bytes) != OK) {
        free(block);
        memory_refuse((double)count * (double)size + (double)header, "the job");
        return NULL;
    }
    block->previous = arena->last;
    arena->last = block;
    char *start = (char *)(block + 1);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT) % ALIGNMENT;
}

Status arena_defer(Arena *arena, void (*release)(void *), void *object) {
    if (!arena_allocate(arena, 0, 0)) {
        release(object);
        return FAILED;
    }
    arena->last->release = release;
    arena->last->object = object;
    return OK;
}

Status arena_format(Arena *arena, char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    if (length < 0) return FAIL(FAILED, "out of memory");
    return arena_defer(arena, free, *text);
}

void arena_free(Arena *arena) {
    while (arena->last) {
        struct ArenaBlock *block = arena->last;
        arena->last = block->previous;
        if (block->release) block->release(block->object);
        free(block);
    }
}
