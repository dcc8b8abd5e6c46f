#include "diffusion/prior/base.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "diffusion/prior/network.h"

Status base_create(Arena *arena, size_t room, size_t dimension, GaussianBase *base) {
    *base = (GaussianBase){.room = room, .dimension = dimension};
    TRY(NEW(arena, base->weights, base_size(base)));
    *base = base_in_block(room, dimension, base->weights);
    return OK;
}

void base_copy(const GaussianBase *from, const GaussianBase *to) {
    memcpy(to->weights, from->weights, base_size(from) * sizeof(double));
}

/* With v = C u, s = u.v, y = u.mu and g = slope - curvature y, a Gaussian's mean moves by v g / n,
 * where n = 1 + curvature s. Its covariance loses v v^T curvature / n, and its log-weight gains
 * (slope + g) y / 2 + s g^2 / (2 n) - log(n) / 2. */
void base_tilt(const GaussianBase *base, const double *direction, double slope, double curvature) {
    int d = (int)base->dimension;
    size_t count = base_components(base);
    double v[MAX_COLUMNS + 1], logs[MAX_BASE_COMPONENTS], largest = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++) {
        double *mean = base->means + i * base->dimension;
        double *covariance = base->covariances + i * base->dimension * base->dimension;
        cblas_dsymv(CblasRowMajor, CblasLower, d, 1, covariance, d, direction, 1, 0, v, 1);
        double s = cblas_ddot(d, direction, 1, v, 1), y = cblas_ddot(d, direction, 1, mean, 1);
        double g = slope - curvature * y, n = 1 + curvature * s;
        cblas_daxpy(d, g / n, v, 1, mean, 1);
        cblas_dger(CblasRowMajor, d, d, -curvature / n, v, 1, v, 1, covariance, d);
        logs[i] = log(base->weights[i]) + ((slope + g) * y + s * g * g / n - log(n)) / 2;
        largest = fmax(largest, logs[i]);
    }
    for (size_t i = 0; i < count; i++) total += exp(logs[i] - largest);
    for (size_t i = 0; i < count; i++)
        base->weights[i] = fmax(DBL_MIN, exp(logs[i] - largest) / total);
}
