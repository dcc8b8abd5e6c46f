#include <math.h>
#include <string.h>

#include "runtime/shard/internal.h"

enum { BLOCK = 1024 }; /* of sums, which stay in the first cache */

/* Without their signs, floats are ordered as their bits are, with NaN above infinity. */
float SIMD(sum_largest_magnitude)(const float *values, size_t count) {
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, &values[i], sizeof(bits));
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof(magnitude));
    return isnan(magnitude) ? INFINITY : magnitude;
}

void SIMD(sum_on_grid)(const float *vectors, size_t parts, size_t length, double shift,
                       double *sum) {
    for (size_t first = 0; first < length; first += BLOCK) {
        size_t end = size_min(first + BLOCK, length);
        for (size_t i = first; i < end; i++) sum[i] = 0;
        for (size_t part = 0; part < parts; part++)
            for (size_t i = first; i < end; i++)
                sum[i] += (vectors[part * length + i] + shift) - shift;
    }
}
