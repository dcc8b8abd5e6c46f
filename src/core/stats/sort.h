/* Sorting many short samples at once. */
#pragma once

#include "core/simd/lanes.h"

/* Sorts each column of MAX_LANES rows of `width` values, a multiple of LANE_MULTIPLE. A column that
 * holds NaN ends in no order. */
SIMD_DECLARE(void, sort_columns, (double *rows, size_t width));
