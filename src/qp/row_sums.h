/* Weighted sums of a tableau's rows, in vector code. */
#pragma once

#include "core/simd/vector.h"

enum { WIDE_SPAN = 7 };

/* sum = start + the rows times their amounts. The rows are `stride` apart, or else listed. */
typedef struct {
    const double *start, *amounts, *first;
    const double *const *listed;
    size_t stride, count;
} RowSum;

INLINE void add_span(RowSum rows, double *sum, size_t i, const size_t span) {
    Doubles part[WIDE_SPAN];
#pragma GCC unroll 7
    for (size_t s = 0; s < span; s++) part[s] = DOUBLES(rows.start, i + s * DOUBLE_LANES);
    for (size_t r = 0; r < rows.count; r++) {
        const double *row = rows.listed ? rows.listed[r] : rows.first + r * rows.stride;
#pragma GCC unroll 7
        for (size_t s = 0; s < span; s++)
            part[s] += rows.amounts[r] * DOUBLES(row, i + s * DOUBLE_LANES);
    }
#pragma GCC unroll 7
    for (size_t s = 0; s < span; s++) DOUBLES(sum, i + s * DOUBLE_LANES) = part[s];
}

INLINE void add_rows(RowSum rows, double *sum, size_t length) {
    size_t i = 0, left = divide_up(length, DOUBLE_LANES);
    for (; left >= WIDE_SPAN; left -= WIDE_SPAN, i += (size_t)WIDE_SPAN * DOUBLE_LANES)
        add_span(rows, sum, i, WIDE_SPAN);
    if (left & 4) add_span(rows, sum, i, 4);
    if (left & 2) add_span(rows, sum, i + (left & 4) * DOUBLE_LANES, 2);
    if (left & 1) add_span(rows, sum, i + (left & 6) * DOUBLE_LANES, 1);
}
