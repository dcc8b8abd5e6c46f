/* The vector loops of shard_sum. */
#pragma once

#include <stddef.h>

#include "core/simd/simd.h"

/* Infinite if any value is not finite. */
SIMD_DECLARE(float, sum_largest_magnitude, (const float *values, size_t count));

/* sum = the total over parts of (value + shift) - shift, which rounds to the last bit of shift. */
SIMD_DECLARE(void, sum_on_grid,
             (const float *vectors, size_t parts, size_t length, double shift, double *sum));
