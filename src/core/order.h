/* Comparisons for qsort and bsearch, in rising order. */
#pragma once

#include <string.h>

static inline int compare_doubles(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Of pointers to text. */
static inline int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}
