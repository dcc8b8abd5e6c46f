#include "core/net/adam.h"

#include <math.h>

void SIMD(adam_find_move)(AdamStep step, size_t size, const double *gradient, double *mean,
                          double *square, float *move) {
    for (size_t i = 0; i < size; i++) {
        double g = step.shrink * gradient[i], m = mean[i] + 0.1 * (g - mean[i]);
        double v = square[i] + step.weight * (g * g - square[i]);
        mean[i] = m;
        square[i] = v;
        move[i] = (float)(step.rate * m) / (sqrtf((float)(step.unbias * v)) + 1e-8F);
    }
}
