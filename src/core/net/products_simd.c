#include "core/net/dense.h"

#include <string.h>

#include "core/simd/vector.h"

/* A tile of TILE_ROWS x QUAD sums, and the operands of one step, fill the registers. */
enum { QUAD = 4, TILE_ROWS = SIMD_BYTES == 64 ? 6 : 3 };

typedef float Quad __attribute__((vector_size(QUAD * sizeof(float))));

INLINE Quad fold_to_quad(Floats value) {
    Quad parts[FLOAT_LANES / QUAD];
    memcpy(parts, &value, sizeof(value));
    for (size_t i = 1; i < FLOAT_LANES / QUAD; i++) parts[0] += parts[i];
    return parts[0];
}

INLINE Quad add_pairs(Quad a, Quad b) {
    return (Quad){a[0], a[2], b[0], b[2]} + (Quad){a[1], a[3], b[1], b[3]};
}

/* Entry i is the sum of the lanes of vectors[i]. */
INLINE Quad sum_each(const Floats *vectors) {
    return add_pairs(add_pairs(fold_to_quad(vectors[0]), fold_to_quad(vectors[1])),
                     add_pairs(fold_to_quad(vectors[2]), fold_to_quad(vectors[3])));
}

INLINE void add_tile(FloatField *left, FloatField *right, size_t lanes, float *sums, size_t stride,
                     const size_t rows, const size_t columns) {
    Floats sum[TILE_ROWS][QUAD] = {0};
    EACH_FLOATS (l, lanes)
#pragma GCC unroll 4
        for (size_t c = 0; c < columns; c++)
#pragma GCC unroll 6
            for (size_t r = 0; r < rows; r++) sum[r][c] += FLOATS(left[r], l) * FLOATS(right[c], l);
#pragma GCC unroll 6
    for (size_t r = 0; r < rows; r++) {
        Quad total = {0};
        memcpy(&total, sums + r * stride, columns * sizeof(float));
        total += sum_each(sum[r]);
        memcpy(sums + r * stride, &total, columns * sizeof(float));
    }
}

INLINE void add_panel(FloatField *left, FloatField *right, size_t columns, size_t lanes,
                      float *sums, const size_t rows) {
    size_t c = 0;
    for (; c + QUAD <= columns; c += QUAD)
        add_tile(left, right + c, lanes, sums + c, columns, rows, QUAD);
    for (; c + 2 <= columns; c += 2) add_tile(left, right + c, lanes, sums + c, columns, rows, 2);
    if (c < columns) add_tile(left, right + c, lanes, sums + c, columns, rows, 1);
}

void SIMD(dense_add_products)(FloatField *left, size_t rows, FloatField *right, size_t columns,
                              size_t lanes, float *sums) {
    size_t r = 0;
    for (; r + TILE_ROWS <= rows && rows - r != 4; r += TILE_ROWS)
        add_panel(left + r, right, columns, lanes, sums + r * columns, TILE_ROWS);
    for (; r + 2 <= rows; r += 2) add_panel(left + r, right, columns, lanes, sums + r * columns, 2);
    if (r < rows) add_panel(left + r, right, columns, lanes, sums + r * columns, 1);
    for (r = 0; r < rows; r++) {
        Floats sum = {0};
        EACH_FLOATS (l, lanes) sum += FLOATS(left[r], l);
        Quad quad = fold_to_quad(sum);
        sums[rows * columns + r] += (quad[0] + quad[1]) + (quad[2] + quad[3]);
    }
}
