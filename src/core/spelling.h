/* For suggesting what a misspelt name was meant to be. */
#pragma once

#include <stddef.h>

enum { LONGEST_NAME = 40 }; /* no more of a name is compared */

/* Levenshtein's distance from `name` to the first `length` bytes of `part`, ignoring case. */
size_t spelling_distance(const char *name, const char *part, size_t length);
