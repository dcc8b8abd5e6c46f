/* The exact posterior, worked in the eigenvectors of Q. The prior is that of the last node, with
 * means a mu_i and variance v, so that stopping early needs no formulas of its own. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "diffusion/prior/model.h"

typedef struct {
    double *curvature, *slope, *centre; /* Q, l and one a mu_i, in the eigenvectors */
} Rotated;

static Status allocate(Arena *arena, size_t d, size_t components, Posterior *posterior) {
    double **vectors[] = {&posterior->spread, &posterior->mean, &posterior->variance,
                          &posterior->biased_mean, &posterior->biased_variance};
    for (size_t i = 0; i < LENGTH(vectors); i++) TRY(NEW(arena, *vectors[i], d));
    TRY(NEW(arena, posterior->weights, components));
    TRY(NEW(arena, posterior->log_weights, components));
    TRY(NEW(arena, posterior->means, components * d));
    TRY(NEW(arena, posterior->rotated_means, components * d));
    TRY(NEW(arena, posterior->covariance, d * d));
    return NEW(arena, posterior->basis, d * d);
}

static void rotate(const Diffusion *model, CBLAS_TRANSPOSE way, double scale, const double *in,
                   double *out) {
    int d = (int)model->dimension;
    cblas_dgemv(CblasRowMajor, way, d, d, scale, model->posterior.basis, d, in, 1, 0, out, 1);
}

/* C = (I / v + Q)^-1 */
static Status diagonalise(Diffusion *model, double variance, Rotated rotated) {
    Posterior *posterior = &model->posterior;
    size_t d = model->dimension;
    memcpy(posterior->basis, model->quadratic, d * d * sizeof(double));
    if (LAPACKE_dsyevd(LAPACK_ROW_MAJOR, 'V', 'U', (int)d, posterior->basis, (int)d,
                       rotated.curvature))
        return FAIL(BAD_INPUT, "the reward is beyond double precision; rescale it");
    if (!(1 + variance * rotated.curvature[0] > 1e-12))
        return FAIL(BAD_INPUT,
                    "the posterior is improper: the reward's quadratic has the eigenvalue %g, "
                    "and all must be above -1 / variance = %g",
                    rotated.curvature[0], -1 / variance);
    rotate(model, CblasTrans, 1, model->linear, rotated.slope);
    for (size_t j = 0; j < d; j++)
        posterior->spread[j] = variance / (1 + variance * rotated.curvature[j]);
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < d; b++)
            for (size_t j = 0; j < d; j++)
                posterior->covariance[a * d + b] += posterior->basis[a * d + j] *
                                                    posterior->basis[b * d + j] *
                                                    posterior->spread[j];
    return OK;
}

/* With g = l - Q mu:  nu = mu + C g,  log Z = log w + r(mu) + (g.C g + log det(C / v)) / 2 */
static void tilt_component(Diffusion *model, TimeNode last, Rotated rotated, size_t i) {
    Posterior *posterior = &model->posterior;
    size_t d = model->dimension;
    double *tilted = posterior->rotated_means + i * d;
    double log_mass = model->log_weights[i] + model->constant;
    rotate(model, CblasTrans, last.alpha, model->means + i * d, rotated.centre);
    for (size_t j = 0; j < d; j++) {
        double mu = rotated.centre[j], q = rotated.curvature[j], g = rotated.slope[j] - q * mu;
        tilted[j] = mu + posterior->spread[j] * g;
        log_mass += (rotated.slope[j] - q * mu / 2) * mu +
                    (g * g * posterior->spread[j] - log1p(last.variance * q)) / 2;
    }
    rotate(model, CblasNoTrans, 1, tilted, posterior->means + i * d);
    posterior->log_weights[i] = log_mass;
}

static void normalise(Posterior *posterior, size_t components) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < components; i++) largest = fmax(largest, posterior->log_weights[i]);
    for (size_t i = 0; i < components; i++) sum += exp(posterior->log_weights[i] - largest);
    posterior->log_evidence = largest + log(sum);
    for (size_t i = 0; i < components; i++) {
        posterior->log_weights[i] -= posterior->log_evidence;
        posterior->weights[i] = exp(posterior->log_weights[i]);
    }
}

static void find_moments(Diffusion *model, Rotated rotated) {
    Posterior *posterior = &model->posterior;
    size_t d = model->dimension;
    posterior->mean_reward = model->constant;
    for (size_t j = 0; j < d; j++) {
        for (size_t i = 0; i < model->components; i++)
            posterior->mean[j] += posterior->weights[i] * posterior->means[i * d + j];
        posterior->variance[j] = posterior->covariance[j * d + j];
        for (size_t i = 0; i < model->components; i++) {
            double gap = posterior->means[i * d + j] - posterior->mean[j];
            double nu = posterior->rotated_means[i * d + j],
                   square = nu * nu + posterior->spread[j];
            posterior->variance[j] += posterior->weights[i] * gap * gap;
            posterior->mean_reward +=
                posterior->weights[i] * (rotated.slope[j] * nu - rotated.curvature[j] * square / 2);
        }
    }
}

/* A control cannot move the part of X_N that X_0 fixes. With s = v (1 - R^2), j = 1 / (1 + q s),
 * the best one for a single Gaussian gives  mean = j (mu + s l),  variance = j^2 R^2 v + j s. */
static void find_bias(Diffusion *model, double variance, Rotated rotated) {
    Posterior *posterior = &model->posterior;
    size_t d = model->dimension;
    double fixed = model->memory * model->memory * variance, free = variance - fixed;
    if (model->components > 1 || model->initial_mean) {
        for (size_t a = 0; a < d; a++)
            posterior->biased_mean[a] = posterior->biased_variance[a] = NAN;
        return;
    }
    for (size_t j = 0; j < d; j++) {
        double shrink = 1 / (1 + rotated.curvature[j] * free);
        for (size_t a = 0; a < d; a++) {
            double u = posterior->basis[a * d + j];
            posterior->biased_mean[a] += u * shrink * (rotated.centre[j] + free * rotated.slope[j]);
            posterior->biased_variance[a] += u * u * shrink * (shrink * fixed + free);
        }
    }
}

Status diffusion_solve_posterior(Arena *arena, Diffusion *model) {
    SCRATCH(scratch);
    size_t d = model->dimension;
    TimeNode last = model->nodes[model->steps];
    double *work = NULL;
    TRY(NEW(&scratch, work, 3 * d));
    Rotated rotated = {work, work + d, work + 2 * d};
    TRY(allocate(arena, d, model->components, &model->posterior));
    TRY(diagonalise(model, last.variance, rotated));
    for (size_t i = 0; i < model->components; i++) tilt_component(model, last, rotated, i);
    normalise(&model->posterior, model->components);
    find_moments(model, rotated);
    find_bias(model, last.variance, rotated);
    if (isfinite(model->posterior.log_evidence + model->posterior.mean_reward)) return OK;
    return FAIL(BAD_INPUT, "the posterior is beyond double precision; rescale the problem");
}
