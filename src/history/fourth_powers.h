#pragma once

#include <stddef.h>

#include "core/simd/simd.h"

typedef struct {
    double whole;    /* the sum over rows of |z|^4 */
    double diagonal; /* the sum of every z_i^4 */
} FourthPowers;

/* With z = (row - centres) scales, where a gap counts as 0. */
SIMD_DECLARE(FourthPowers, sum_fourth_powers,
             (const double *rows, size_t count, size_t width, const double *centres,
              const double *scales));
