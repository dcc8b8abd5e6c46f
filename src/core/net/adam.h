/* One update of Adam, after Kingma and Ba. */
#pragma once

#include <stddef.h>

#include "core/simd/simd.h"

typedef struct {
    double shrink; /* of the gradient */
    double weight; /* of the new square in its running mean: 1 - beta2 */
    /* These two undo the bias of running means that start from zero. */
    double rate, unbias;
} AdamStep;

/* m += 0.1 (g - m),  v += weight (g^2 - v),  move = rate m / (sqrt(unbias v) + 1e-8) */
SIMD_DECLARE(void, adam_find_move,
             (AdamStep step, size_t size, const double *gradient, double *mean, double *square,
              float *move));
