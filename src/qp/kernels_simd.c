#include "qp/kernels.h"

#include <math.h>
#include <string.h>

/* Rows are short, and wider vectors would leave longer tails. LANES divides BLOCK. */
enum { LANES = SIMD_BYTES > 16 ? 4 : 2, BLOCK = 4 };
typedef double Vector __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

static inline Vector load(const double *values) {
    return *(const Vector *)values;
}

static inline double total(Vector lanes) {
    double sum = lanes[0] + lanes[1];
    for (size_t i = 2; i < LANES; i += 2) sum += lanes[i] + lanes[i + 1];
    return sum;
}

/* The bits of a magnitude sort as it does, NaN last, and integer reductions vectorise. */
static inline int64_t magnitude_bits(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits & INT64_MAX;
}

static inline double dot(const double *a, const double *b, size_t count) {
    Vector sums[BLOCK] = {0};
    size_t i = 0, run = (size_t)BLOCK * LANES;
    for (; i + run <= count; i += run)
        for (size_t k = 0; k < BLOCK; k++)
            sums[k] += load(a + i + k * LANES) * load(b + i + k * LANES);
    for (; i + LANES <= count; i += LANES) sums[0] += load(a + i) * load(b + i);
    double sum = total((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static double sum_magnitudes(const double *values, size_t count) {
    double sums[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t k = 0; k < LANES; k++) sums[k] += fabs(values[i + k]);
    for (; i < count; i++) sum += fabs(values[i]);
    return sum + total(load(sums));
}

static double largest_magnitude(const double *values, size_t count) {
    int64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits = magnitude_bits(values[i]) > bits ? magnitude_bits(values[i]) : bits;
    double largest;
    memcpy(&largest, &bits, sizeof largest);
    return largest;
}

static inline void add_block(double *restrict sum, const double *const rows[BLOCK],
                             const double weights[BLOCK], size_t from, size_t to) {
    const double *r0 = rows[0], *r1 = rows[1], *r2 = rows[2], *r3 = rows[3];
    double w0 = weights[0], w1 = weights[1], w2 = weights[2], w3 = weights[3];
    size_t j = from;
    for (; j + LANES <= to; j += LANES)
        *(Vector *)(sum + j) = load(sum + j) + w0 * load(r0 + j) + w1 * load(r1 + j) +
                               w2 * load(r2 + j) + w3 * load(r3 + j);
    for (; j < to; j++) sum[j] += w0 * r0[j] + w1 * r1[j] + w2 * r2[j] + w3 * r3[j];
}

static double gathered_dot(const double *entries, size_t stride, const size_t *chosen,
                           const double *weights, size_t count) {
    double sums[2] = {0};
    for (size_t k = 0; k + 1 < count; k += 2)
        for (size_t b = 0; b < 2; b++) sums[b] += weights[k + b] * entries[chosen[k + b] * stride];
    if (count % 2) sums[0] += weights[count - 1] * entries[chosen[count - 1] * stride];
    return sums[0] + sums[1];
}

static void combine(double *restrict sum, Rows rows, const size_t *chosen, const double *weights,
                    size_t count) {
    size_t k = 0, whole = rows.length / LANES * LANES;
    for (; whole && k + BLOCK <= count; k += BLOCK) {
        const double *block[BLOCK];
        for (size_t b = 0; b < BLOCK; b++) block[b] = rows.entries + chosen[k + b] * rows.stride;
        add_block(sum, block, weights + k, 0, whole);
    }
    for (; whole && k < count; k++) {
        const double *row = rows.entries + chosen[k] * rows.stride;
#pragma GCC unroll 4
        for (size_t j = 0; j < whole; j += LANES)
            *(Vector *)(sum + j) = load(sum + j) + weights[k] * load(row + j);
    }
    for (size_t j = whole; j < rows.length; j++)
        sum[j] += gathered_dot(rows.entries + j, rows.stride, chosen, weights, count);
}

static void rotate(double *restrict a, double *restrict b, size_t count, Rotation by) {
    for (size_t i = 0; i < count; i++) {
        double first = a[i], second = b[i];
        a[i] = by.cosine * first + by.sine * second;
        b[i] = by.cosine * second - by.sine * first;
    }
}

static void forward(const Triangle *triangle, double *restrict x) {
    size_t size = triangle->size, stride = triangle->stride, i = 0;
    const double *inverse = triangle->inverse_diagonal;
    for (; i + BLOCK <= size; i += BLOCK) {
        const double *rows[BLOCK];
        double minus[BLOCK];
        for (size_t b = 0; b < BLOCK; b++) {
            rows[b] = triangle->entries + (i + b) * stride;
            double rest = x[i + b];
            for (size_t a = 0; a < b; a++) rest += minus[a] * rows[a][i + b];
            x[i + b] = rest * inverse[i + b];
            minus[b] = -x[i + b];
        }
        add_block(x, rows, minus, i + BLOCK, size);
    }
    for (; i < size; i++) {
        x[i] *= inverse[i];
        for (size_t j = i + 1; j < size; j++) x[j] -= x[i] * triangle->entries[i * stride + j];
    }
}

/* Solves for x[first] to x[first + BLOCK - 1], given those after them. */
static inline void backward_block(const Triangle *triangle, double *restrict x, size_t first) {
    size_t stride = triangle->stride, j = triangle->size;
    const double *rows = triangle->entries + first * stride;
    Vector sums[BLOCK] = {0};
    for (; j >= first + BLOCK + LANES; j -= LANES)
        for (size_t b = 0; b < BLOCK; b++)
            sums[b] += load(rows + b * stride + j - LANES) * load(x + j - LANES);
    double rest[BLOCK];
    for (size_t b = 0; b < BLOCK; b++) rest[b] = x[first + b] - total(sums[b]);
    for (size_t b = BLOCK; b-- > 0;) {
        x[first + b] = rest[b] * triangle->inverse_diagonal[first + b];
        for (size_t a = 0; a < b; a++) rest[a] -= rows[a * stride + first + b] * x[first + b];
    }
}

static void backward(const Triangle *triangle, double *restrict x) {
    size_t size = triangle->size, i = size;
    for (; i >= BLOCK; i -= BLOCK) backward_block(triangle, x, i - BLOCK);
    while (i-- > 0) {
        const double *row = triangle->entries + i * triangle->stride;
        x[i] = (x[i] - dot(row + i + 1, x + i + 1, size - i - 1)) * triangle->inverse_diagonal[i];
    }
}

static bool all_in_range(const Items *items, Margins tolerance) {
    int64_t outside = 0;
    for (size_t k = 0; k < items->count; k++) {
        double x = items_moving(items, k), edge = clamped(x, items->floor[k], items->ceiling[k]);
        outside += !(fabs(x - edge) <= (items->pinned[k] ? tolerance.price : tolerance.value));
    }
    return !outside;
}

static void snap(const Items *items, size_t count, double tolerance, double *restrict values) {
    for (size_t k = 0; k < count; k++) {
        double x = items->value[k], floor = items->floor[k], ceiling = items->ceiling[k];
        double nearer = x - floor <= ceiling - x ? floor : ceiling;
        bool near = lesser(x - floor, ceiling - x) <= tolerance;
        values[k] = (near & !items->pinned[k]) ? nearer : x;
    }
}

/* Each item's index rides in the lowest bits of the fraction at which it leaves. */
static size_t first_exit(const Items *items, const double *trail, Margins tolerance) {
    const int64_t index_bits = 0xffff;
    int64_t first = INT64_MAX;
    for (size_t k = 0; k < items->count; k++) {
        double x = items_moving(items, k), edge = clamped(x, items->floor[k], items->ceiling[k]);
        double allowed = items->pinned[k] ? tolerance.price : tolerance.value;
        int64_t key = magnitude_bits((edge - trail[k]) / (x - trail[k])) & ~index_bits;
        key |= fabs(x - edge) > allowed ? (int64_t)k : INT64_MAX;
        first = key < first ? key : first;
    }
    return first == INT64_MAX ? items->count : (size_t)(first & index_bits);
}

static void advance(const Items *items, double *restrict trail, double fraction) {
    for (size_t k = 0; k < items->count; k++)
        trail[k] = clamped(trail[k] + fraction * (items_moving(items, k) - trail[k]),
                           items->floor[k], items->ceiling[k]);
}

static void seed(const Items *items, double *restrict trail, Margins margin) {
    for (size_t k = 0; k < items->count; k++) {
        double x = items_moving(items, k), floor = items->floor[k], ceiling = items->ceiling[k];
        double depth =
            lesser(items->pinned[k] ? margin.price : margin.value, (ceiling - floor) / 2);
        trail[k] = x < floor ? floor + depth : x > ceiling ? ceiling - depth : x;
    }
}

KernelTable SIMD(qp_kernels)(void) {
    static const Kernels kernels = {dot,    sum_magnitudes, largest_magnitude, combine,
                                    rotate, forward,        backward,          all_in_range,
                                    snap,   first_exit,     advance,           seed};
    return &kernels;
}
