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

/* Fills the nodes between `first` and `last`, whose horizons are given, evenly in s. By Newton's
 * method, from the node before, and never more than halfway to either end. */
static void fill_between(TimeScales scales, double horizon, size_t first, size_t last,
                         double *nodes) {
    double left = nodes[last], base = left > 0 ? position(scales, horizon, left) : 0;
    double spacing = (position(scales, horizon, nodes[first]) - base) / (double)(last - first);
    for (size_t j = 1; j < last - first; j++) {
        double miss = spacing, low = left;
        for (int turn = 0; turn < 100 && fabs(miss) > 1e-6 * spacing; turn++) {
            double slope =
                1 / scales.middle + 1 / (left + scales.end) + 1 / (horizon - left + scales.start);
            left = fmin(fmax(left + miss / slope, (low + left) / 2), (left + nodes[first]) / 2);
            miss = base + spacing * (double)j - position(scales, horizon, left);
        }
        nodes[last - j] = left;
    }
}

void grid_fill(TimeScales scales, double horizon, size_t steps, double *nodes) {
    grid_fill_broken(scales, horizon, NULL, 0, steps, nodes);
}

/* The stretches between breaks share out the steps of the coarsest grid that halving reaches. */
void grid_fill_broken(TimeScales scales, double horizon, const double *breaks, size_t count,
                      size_t steps, double *nodes) {
    size_t coarse = steps, last = steps;
    while (coarse % 2 == 0 && coarse / 2 >= grid_least_steps(count)) coarse /= 2;
    while (count && breaks[count - 1] >= horizon * (1 - 1e-9)) count--;
    size_t fine = steps / coarse;
    nodes[0] = horizon;
    nodes[steps] = 0;
    for (size_t i = 0; i < count; i++) {
        double share =
            1 - position(scales, horizon, breaks[i]) / position(scales, horizon, horizon);
        size_t nearest = (size_t)lround(share * (double)coarse);
        size_t node = size_min(size_max(nearest, count - i) * fine, last - fine);
        nodes[node] = breaks[i];
        fill_between(scales, horizon, node, last, nodes);
        last = node;
    }
    fill_between(scales, horizon, 0, last, nodes);
}
