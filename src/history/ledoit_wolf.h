/* Ledoit and Wolf's (2004) covariance, shrunk toward a multiple of the identity, over a window that
 * may roll. A step forward costs O(columns^2). A window's result is the same to the bit whatever
 * was asked before it, and no row at or after its end is read. */
#pragma once

#include "core/arena.h"

/* Rows first <= t < end of some columns, which have no gaps there. */
typedef struct {
    size_t first, end;
    const size_t *columns; /* rising; null for all */
    size_t count;
} Window;

static inline size_t window_column(const Window *window, size_t index) {
    return window->columns ? window->columns[index] : index;
}

typedef struct LedoitWolf LedoitWolf;

/* `panel` has rows of `width` values, NaN in gaps, and must outlast the estimator. */
Status ledoit_wolf_create(Arena *arena, const double *panel, size_t width, LedoitWolf **estimator);

/* Writes the means (count) and `scale` times the covariance (count x count). Returns the
 * shrinkage intensity. */
double ledoit_wolf_estimate(LedoitWolf *self, const Window *window, double scale, double *mean,
                            double *covariance);
