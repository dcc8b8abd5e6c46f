/* Numbers in words, for summaries and progress lines. */
#pragma once

#include <stddef.h>

typedef struct {
    char text[32];
} DurationText;

/* As "4.2 s", "3 min 10 s" or "2 h 05 min". */
DurationText duration_text(double seconds);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}
