#include "portfolio/paths/grid.h"

#include <math.h>

static const double MOST_STEPS = 256;

static double position(TimeScales scales, double horizon, double left) {
    double elapsed = horizon - left;
    return left / scales.middle +
           log((1 + left / scales.end) * (horizon + scales.start) / (elapsed + scales.start));
}

size_t grid_steps(TimeScales scales, double horizon) {
    return 4 * (size_t)ceil(fmin(position(scales, horizon, horizon), MOST_STEPS) / 4);
}

/* Newton's method, from the node before, and never more than halfway to either end. */
void grid_fill(TimeScales scales, double horizon, size_t steps, double *nodes) {
    double spacing = position(scales, horizon, horizon) / (double)steps, left = 0;
    nodes[0] = horizon;
    nodes[steps] = 0;
    for (size_t j = 1; j < steps; j++) {
        double miss = spacing, low = left;
        for (int turn = 0; turn < 100 && fabs(miss) > 1e-6 * spacing; turn++) {
            double slope =
                1 / scales.middle + 1 / (left + scales.end) + 1 / (horizon - left + scales.start);
            left = fmin(fmax(left + miss / slope, (low + left) / 2), (left + horizon) / 2);
            miss = spacing * (double)j - position(scales, horizon, left);
        }
        nodes[steps - j] = left;
    }
}
