/* A fixed matrix times a block of lanes: the kernel that most of a run's time is spent in.
 *
 * It is ours rather than the BLAS's because the matrices are small and used millions of times: it
 * packs nothing, and adds the bias and rectifies while the sums are still in registers. */
#pragma once

#include "core/simd/lanes.h"

#define LEAKY_SLOPE 0.01F

typedef struct {
    const float *values; /* entry (r, d) is at [r * row_stride + d * depth_stride] */
    size_t rows, depth, row_stride, depth_stride;
    const float *bias;                                   /* may be null */
    bool rectify;                                        /* apply the leaky ReLU */
    enum { DENSE_FULL, DENSE_UPPER, DENSE_LOWER } shape; /* a triangle's zeros are mostly skipped */
} Dense;

static inline Dense dense_of(const float *values, size_t rows, size_t depth) {
    return (Dense){
        .values = values, .rows = rows, .depth = depth, .row_stride = depth, .depth_stride = 1};
}

static inline Dense dense_transposed(Dense matrix) {
    return (Dense){.values = matrix.values,
                   .rows = matrix.depth,
                   .depth = matrix.rows,
                   .row_stride = matrix.depth_stride,
                   .depth_stride = matrix.row_stride,
                   .shape = matrix.shape == DENSE_UPPER ? DENSE_LOWER : DENSE_FULL};
}

/* out = matrix in, for `depth` fields in and `rows` fields out. */
SIMD_DECLARE(void, dense_apply, (Dense matrix, FloatField *in, FloatField *out, size_t lanes));

/* Sums over the lanes: adds left right^T, of `rows` x `columns`, to `sums`, and each field of
 * `left` to the `rows` floats after those. That is a layer's gradient. `lanes` is a multiple of
 * LANE_MULTIPLE. */
SIMD_DECLARE(void, dense_add_products,
             (FloatField * left, size_t rows, FloatField *right, size_t columns, size_t lanes,
              float *sums));
