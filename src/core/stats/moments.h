/* Centred moments that can be merged. Tilted paths agree to seven digits, and raw sums of squares
 * would cancel. All zeros is the empty sample. */
#pragma once

#include <stddef.h>

typedef struct {
    double count, mean, squares, least, most; /* squares: of the deviations from the mean */
} Moments;

Moments moments_of(const double *values, size_t count);
void moments_merge(Moments *into, Moments other);

/* The standard error of the mean. */
double moments_error(Moments moments);

/* The share of the squared deviations that the most extreme value holds. */
double moments_largest_share(Moments moments);
