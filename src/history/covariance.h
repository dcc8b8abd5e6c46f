/* A covariance, shrunk or not, over a window that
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

/* Correlations shrunk toward 0, with each variance kept; Ledoit and Wolf's (2004) estimate, shrunk
 * toward a multiple of the identity; and no shrinkage. All divide by the number of rows. */
typedef enum { SHRUNK_CORRELATION, LEDOIT_WOLF, SAMPLE_COVARIANCE } CovarianceMethod;

#define COVARIANCE_METHOD_NAMES "shrunk_correlation", "ledoit_wolf", "sample"

typedef struct RollingCovariance RollingCovariance;

/* `panel` has rows of `width` values, NaN in gaps, and must outlast the estimator. */
Status covariance_create(Arena *arena, const double *panel, size_t width, CovarianceMethod method,
                         RollingCovariance **estimator);

/* Writes the means (count) and `scale` times the covariance (count x count). Returns the
 * shrinkage intensity. */
double covariance_estimate(RollingCovariance *self, const Window *window, double scale,
                           double *mean, double *covariance);
