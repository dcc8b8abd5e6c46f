/* The solvers' inner loops. Most are tens of values long, where a BLAS call costs more than its
 * arithmetic, or walk a chosen subset of a matrix's rows, which BLAS cannot. */
#pragma once

#include "core/arena.h"
#include "core/simd/simd.h"

/* Upper triangular and row-major; what lies below the diagonal is never read. */
typedef struct {
    size_t size, stride;
    double *entries, *inverse_diagonal;
} Triangle;

typedef struct {
    const double *entries;
    size_t stride, length;
} Rows;

typedef struct {
    double cosine, sine;
} Rotation;

/* An item is an asset or a row, and has a value (weight or activity) and a price. One of the two
 * is held at `rest`, and the other moves between a floor and a ceiling. A pinned (active) item has
 * its value held and its price moving; a free one has the reverse. */
typedef struct {
    size_t count;
    double *value, *price, *rest, *floor, *ceiling;
    int64_t *pinned; /* as wide as a double, so that loops over both vectorise */
} Items;

/* One number for values and one for prices. */
typedef struct {
    double value, price;
} Margins;

typedef struct {
    double (*dot)(const double *a, const double *b, size_t count);
    double (*sum_magnitudes)(const double *values, size_t count);
    double (*largest_magnitude)(const double *values, size_t count); /* NaN if any is */

    /* sum += weights[k] rows[chosen[k]], for k < count */
    void (*combine)(double *sum, Rows rows, const size_t *chosen, const double *weights,
                    size_t count);

    /* (a, b) = (cosine a + sine b, cosine b - sine a) */
    void (*rotate)(double *a, double *b, size_t count, Rotation rotation);

    /* x = T^-T x, and x = T^-1 x */
    void (*forward)(const Triangle *triangle, double *x);
    void (*backward)(const Triangle *triangle, double *x);

    bool (*all_in_range)(const Items *items, Margins tolerance);

    /* The first `count` values, with free ones put on an end of their range if near or past it. */
    void (*snap)(const Items *items, size_t count, double tolerance, double *values);

    /* Of the items out of range by more than the tolerance, the one that leaves its range first on
     * the line from the trail; items->count if there is none. */
    size_t (*first_exit)(const Items *items, const double *trail, Margins tolerance);

    /* Moves the trail that fraction of the way to the items, keeping it in range. */
    void (*advance)(const Items *items, double *trail, double fraction);

    /* Puts the trail on the items that are in range, and the margin inside for the others. */
    void (*seed)(const Items *items, double *trail, Margins margin);
} Kernels;

typedef const Kernels *KernelTable;
SIMD_DECLARE(KernelTable, qp_kernels, (void));

/* Unlike fmin and fmax, these are single instructions. */
static inline double lesser(double a, double b) {
    return a < b ? a : b;
}

static inline double greater(double a, double b) {
    return a > b ? a : b;
}

static inline double clamped(double x, double low, double high) {
    return lesser(greater(x, low), high);
}

static inline double items_moving(const Items *items, size_t k) {
    double value = items->value[k], price = items->price[k];
    return items->pinned[k] ? price : value;
}
