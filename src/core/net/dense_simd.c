#include "core/net/dense.h"

#include "core/simd/vector.h"

/* A tile of PANEL rows by SPAN vectors fills the registers. */
enum { PANEL = 6, WIDE_SPAN = 4, SPAN = SIMD_BYTES == 64 ? WIDE_SPAN : 2 };

INLINE void apply_tile(const Dense *matrix, size_t row, FloatField *in, FloatField *out,
                       size_t lane, const size_t rows, const size_t span) {
    size_t first = matrix->shape == DENSE_UPPER ? row : 0;
    size_t end = matrix->shape == DENSE_LOWER ? row + rows : matrix->depth;
    size_t row_stride = matrix->row_stride, depth_stride = matrix->depth_stride;
    const float *column = matrix->values + row * row_stride + first * depth_stride;
    Floats sum[PANEL][WIDE_SPAN];
#pragma GCC unroll 6
    for (size_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (size_t s = 0; s < span; s++)
            sum[r][s] = floats_of(matrix->bias ? matrix->bias[row + r] : 0);
#pragma GCC unroll 2
    for (size_t d = first; d < end; d++, column += depth_stride)
#pragma GCC unroll 6
        for (size_t r = 0; r < rows; r++)
#pragma GCC unroll 4
            for (size_t s = 0; s < span; s++)
                sum[r][s] += column[r * row_stride] * FLOATS(in[d], lane + s * FLOAT_LANES);
    bool rectify = matrix->rectify;
#pragma GCC unroll 6
    for (size_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (size_t s = 0; s < span; s++)
            FLOATS(out[row + r], lane + s * FLOAT_LANES) =
                rectify ? floats_at_least(sum[r][s], LEAKY_SLOPE * sum[r][s]) : sum[r][s];
}

/* Fewer than four rows leave the multipliers idle, so a ragged end is cut into panels of four. */
INLINE void apply_strip(const Dense *matrix, FloatField *in, FloatField *out, size_t lane,
                        const size_t span) {
    size_t row = 0, rows = matrix->rows;
    for (; row + PANEL <= rows && rows - row != 8; row += PANEL)
        apply_tile(matrix, row, in, out, lane, PANEL, span);
    for (; row + 4 <= rows; row += 4) apply_tile(matrix, row, in, out, lane, 4, span);
    for (; row + 2 <= rows; row += 2) apply_tile(matrix, row, in, out, lane, 2, span);
    if (row < rows) apply_tile(matrix, row, in, out, lane, 1, span);
}

/* A matrix of under four rows keeps them busy with more lanes instead. */
void SIMD(dense_apply)(Dense matrix, FloatField *in, FloatField *out, size_t lanes) {
    size_t lane = 0, strip = (size_t)SPAN * FLOAT_LANES, wide = (size_t)WIDE_SPAN * FLOAT_LANES;
    for (; matrix.rows < 4 && lane + wide <= lanes; lane += wide)
        apply_strip(&matrix, in, out, lane, WIDE_SPAN);
    for (; lane + strip <= lanes; lane += strip) apply_strip(&matrix, in, out, lane, SPAN);
    for (; lane + FLOAT_LANES < lanes; lane += (size_t)2 * FLOAT_LANES)
        apply_strip(&matrix, in, out, lane, 2);
    if (lane < lanes) apply_strip(&matrix, in, out, lane, 1);
}
