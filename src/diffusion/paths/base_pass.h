/* A Gaussian base's denoiser on a block of lanes, each at its own time. With C = U diag(c) U^T a
 * component's covariance, S = beta^2 + alpha^2 c and g = U^T (x - alpha mu),
 *
 *     m = sum_i r_i f_i,   f = mu + U alpha (c - 1) g / S,   r = softmax(log w + log N(g; 0, S)),
 *
 * and the residual is beta m. */
#pragma once

#include "core/net/dense.h"
#include "diffusion/prior/base.h"

/* A component has dimension + 1 rows: one for each axis of U, and then one for mu. */
typedef struct {
    size_t dimension, components;
    float *matrix;            /* the axes and mu: a row x a coordinate */
    float *centres, *spread;  /* for each row, U^T mu and c; 1 in the row of mu */
    float *log_weights;       /* a value a component */
    FloatField *rows;         /* work space */
    FloatField *shares;       /* r: a field a component */
    FloatField *log_density;  /* one field, up to a constant */
    FloatField *alpha, *beta; /* one field each, which the caller fills */
    FloatField *out;          /* a field a coordinate */
    double *axes, *variances; /* U^T and c of one component, for base_pass_refresh */
} BasePass;

static inline size_t base_pass_rows(const BasePass *pass) {
    return pass->components * (pass->dimension + 1);
}

/* Call base_pass_refresh after any change to the base. BAD_INPUT unless its covariances are
 * positive definite. */
Status base_pass_create(Arena *arena, const GaussianBase *base, BasePass *pass);
Status base_pass_refresh(const GaussianBase *base, BasePass *pass);

/* Leaves component i's axes and its rising variances in the pass. */
Status base_pass_find_axes(const GaussianBase *base, size_t i, const BasePass *pass);

/* Gives the first lanes one time. */
static inline void base_pass_set_time(const BasePass *pass, double alpha, double beta,
                                      size_t lanes) {
    for (size_t l = 0; l < lanes; l++) pass->alpha[0][l] = (float)alpha;
    for (size_t l = 0; l < lanes; l++) pass->beta[0][l] = (float)beta;
}

/* Finds the shares and the log-density of x. */
SIMD_DECLARE(void, base_weigh, (const BasePass *pass, FloatField *x, size_t lanes));

/* out = m. `terms` gets base_pass_rows fields, which are all that base_pull_back needs of x; it may
 * be the pass's own rows if that is not to be called. */
SIMD_DECLARE(void, base_denoise,
             (const BasePass *pass, FloatField *x, size_t lanes, FloatField *terms));

/* out = (dm/dx)^T z */
SIMD_DECLARE(void, base_pull_back,
             (const BasePass *pass, FloatField *terms, FloatField *z, size_t lanes));
