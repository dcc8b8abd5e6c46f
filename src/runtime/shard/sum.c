/* A sum whose bits do not depend on its order. */
#include "runtime/shard/sum.h"

#include <math.h>

#include "runtime/shard/internal.h"

/* With |value| < 2^e and parts < 2^b, values are rounded to multiples of g = 2^(e + b - 52).
 * Every partial sum is then a multiple of g below 2^52 g, which a double holds exactly. */
static void add_parts(const float *vectors, size_t parts, size_t length, double largest,
                      double all_parts, double *sum) {
    if (isinf(largest)) {
        for (size_t i = 0; i < length; i++) sum[i] = NAN;
        return;
    }
    int e = 0, b = 0;
    frexp(largest, &e);
    frexp(all_parts, &b);
    SIMD(sum_on_grid)(vectors, parts, length, ldexp(1.5, e + b), sum);
}

Status shard_sum(const float *vectors, size_t parts, size_t length, double *sum) {
    double largest = SIMD(sum_largest_magnitude)(vectors, parts * length);
    double all_parts = (double)parts;
    TRY(shard_largest(&largest, 1));
    TRY(shard_total_now(&all_parts, 1));
    add_parts(vectors, parts, length, largest, all_parts, sum);
    return isinf(largest) ? OK : shard_total_now(sum, length);
}
