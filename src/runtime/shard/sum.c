/* A sum whose bits do not depend on its order. */
#include <math.h>

#include "runtime/shard/internal.h"

/* With |value| < 2^e and parts < 2^b, values are rounded to multiples of g = 2^(e + b - 52).
 * Every partial sum is then a multiple of g below 2^52 g, which a double holds exactly. */
Status shard_sum(const float *vectors, size_t parts, size_t length, double *sum) {
    size_t first = 0, end = 0;
    shard_range(parts, &first, &end);
    double largest = SIMD(sum_largest_magnitude)(vectors, (end - first) * length);
    TRY(shard_largest(&largest, 1));
    if (isinf(largest)) {
        for (size_t i = 0; i < length; i++) sum[i] = NAN;
        return OK;
    }
    int e = 0, b = 0;
    frexp(largest, &e);
    frexp((double)parts, &b);
    SIMD(sum_on_grid)(vectors, end - first, length, ldexp(1.5, e + b), sum);
    return shard_total(sum, length);
}
