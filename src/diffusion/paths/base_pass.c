#include "diffusion/paths/base_pass.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

Status base_pass_create(Arena *arena, const GaussianBase *base, BasePass *pass) {
    size_t d = base->dimension, rows = base->room * (d + 1);
    *pass = (BasePass){.dimension = d};
    TRY(NEW(arena, pass->matrix, rows * d));
    TRY(NEW(arena, pass->centres, rows));
    TRY(NEW(arena, pass->spread, rows));
    TRY(NEW(arena, pass->log_weights, base->room));
    TRY(NEW(arena, pass->rows, rows));
    TRY(NEW(arena, pass->shares, base->room));
    TRY(NEW(arena, pass->log_density, 1));
    TRY(NEW(arena, pass->alpha, 1));
    TRY(NEW(arena, pass->beta, 1));
    TRY(NEW(arena, pass->out, d));
    TRY(NEW(arena, pass->axes, d * d));
    TRY(NEW(arena, pass->variances, d));
    return base_pass_refresh(base, pass);
}

/* LAPACK's columns are our rows. */
Status base_pass_find_axes(const GaussianBase *base, size_t i, const BasePass *pass) {
    size_t d = base->dimension;
    memcpy(pass->axes, base->covariances + i * d * d, d * d * sizeof(double));
    if (LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', (int)d, pass->axes, (int)d, pass->variances) ||
        !(pass->variances[0] > 0))
        return FAIL(BAD_INPUT,
                    "the covariance of the prior's Gaussian %zu is not positive definite", i + 1);
    return OK;
}

Status base_pass_refresh(const GaussianBase *base, BasePass *pass) {
    size_t d = base->dimension;
    pass->components = base_components(base);
    for (size_t i = 0; i < pass->components; i++) {
        const double *mean = base->means + i * d;
        size_t first = i * (d + 1);
        TRY(base_pass_find_axes(base, i, pass));
        for (size_t j = 0; j < d * d; j++) pass->matrix[first * d + j] = (float)pass->axes[j];
        for (size_t j = 0; j < d; j++) {
            pass->matrix[(first + d) * d + j] = (float)mean[j];
            pass->centres[first + j] = (float)cblas_ddot((int)d, pass->axes + j * d, 1, mean, 1);
            pass->spread[first + j] = (float)pass->variances[j];
        }
        pass->spread[first + d] = 1;
        pass->log_weights[i] = (float)log(base->weights[i]);
    }
    return OK;
}
