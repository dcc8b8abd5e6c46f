#include "core/stats/replicates.h"

#include <math.h>

double replicates_mean(const double *means, size_t count, size_t left_out) {
    double sum = 0;
    for (size_t g = 0; g < count; g++) sum += g == left_out ? 0 : means[g];
    return sum / (double)(count - (left_out < count));
}

double replicates_error(const double *estimates, size_t count) {
    return (double)(count - 1) * moments_error(moments_of(estimates, count));
}

bool sum_is_dominated(Moments values) {
    return !(values.most <= 1.6 * sqrt(values.count) * values.mean) || !isfinite(values.mean);
}
