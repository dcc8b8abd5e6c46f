/* The quadratic that stands in for the reward. A formula's is found by iteration: take the prior to
 * be a Gaussian, draw from its posterior under the quadratic so far, and regress the reward's
 * gradient on the draws, as l - Q x. */
#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "diffusion/prior/reward.h"

enum { ROUNDS = 48, LEAST_POINTS = 2048, POINTS_A_COORDINATE = 8 };

/* The share of a round's fit that is taken. */
static const double DAMPING = 0.4;

/* Of the centre in a round, in the prior's deviations. */
static const double LONGEST_MOVE = 2;

/* A direction is left out if it changes the variance by less: of an exact quadratic, of a fit. */
static const double LEAST_EXACT_EFFECT = 1e-3, LEAST_FITTED_EFFECT = 0.02;

typedef struct {
    size_t dimension, points;
    double *mean, variance;              /* of the Gaussian */
    double *linear, *quadratic;          /* so far */
    double *basis, *curvature;           /* Q's eigenvectors, as rows, and its rising eigenvalues */
    double *centre, *spread;             /* of the posterior; the deviations are along the basis */
    double *normals, *draws, *gradients; /* points x dimension */
    double *product, *slope;
    double misfit, *open; /* as in a Surrogate, along the basis */
    RewardWork reward;
    SdeLanes *block;
} SurrogateFit;

/* LAPACK's columns are our rows. */
static Status diagonalise(SurrogateFit *fit) {
    int d = (int)fit->dimension;
    memcpy(fit->basis, fit->quadratic, fit->dimension * fit->dimension * sizeof(double));
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', d, fit->basis, d, fit->curvature) == 0 &&
        isfinite(fit->curvature[0] + fit->curvature[d - 1]))
        return OK;
    return FAIL(BAD_INPUT, "the reward is beyond double precision; rescale it");
}

static void match_prior(const Diffusion *model, SurrogateFit *fit) {
    size_t d = model->dimension;
    TimeNode last = diffusion_node_at(model, model->process.stop);
    double square = 0;
    for (size_t i = 0; i < model->components; i++) {
        cblas_daxpy((int)d, last.alpha * model->weights[i], model->means + i * d, 1, fit->mean, 1);
        square += last.alpha * last.alpha * model->weights[i] * model->mean_squares[i];
    }
    square -= cblas_ddot((int)d, fit->mean, 1, fit->mean, 1);
    fit->variance = last.variance + fmax(0, square) / (double)d;
}

/* Mirrored, and whitened exactly, so that a regression on them is one product. */
static Status draw_normals(SurrogateFit *fit) {
    int d = (int)fit->dimension, n = (int)fit->points;
    size_t half = fit->points * fit->dimension / 2;
    for (size_t i = 0; i < half; i++) {
        fit->normals[i] = random_normal((RandomStream){.purpose = PURPOSE_STATES, .variant = 1}, i);
        fit->normals[half + i] = -fit->normals[i];
    }
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, d, n, 1.0 / n, fit->normals, d, 0,
                fit->product, d);
    if (LAPACKE_dpotrf(LAPACK_ROW_MAJOR, 'L', d, fit->product, d))
        return FAIL(FAILED, "LAPACK could not factor the covariance of normal draws");
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, d, 1,
                fit->product, d, fit->normals, d);
    return OK;
}

/* Drops negative curvature, so that the Gaussian is proper, keeping the gradient at the centre.
 * A centre that would move too far is held back, by a change to l. */
static Status find_posterior(SurrogateFit *fit) {
    int d = (int)fit->dimension;
    TRY(diagonalise(fit));
    for (size_t j = 0; j < fit->dimension && fit->curvature[j] < 0; j++) {
        const double *u = fit->basis + j * fit->dimension;
        double q = fit->curvature[j];
        cblas_dger(CblasRowMajor, d, d, -q, u, 1, u, 1, fit->quadratic, d);
        cblas_daxpy(d, -q * cblas_ddot(d, u, 1, fit->centre, 1), u, 1, fit->linear, 1);
        fit->curvature[j] = 0;
    }
    double *move = fit->slope;
    for (size_t j = 0; j < fit->dimension; j++) move[j] = -fit->centre[j];
    for (size_t j = 0; j < fit->dimension; j++) {
        const double *u = fit->basis + j * fit->dimension;
        double variance = 1 / (1 / fit->variance + fit->curvature[j]);
        double pull =
            cblas_ddot(d, u, 1, fit->mean, 1) / fit->variance + cblas_ddot(d, u, 1, fit->linear, 1);
        cblas_daxpy(d, variance * pull, u, 1, move, 1);
        fit->spread[j] = sqrt(variance);
    }
    double taken = fmin(1, LONGEST_MOVE * sqrt(fit->variance) / cblas_dnrm2(d, move, 1));
    cblas_daxpy(d, taken, move, 1, fit->centre, 1);
    cblas_dsymv(CblasRowMajor, CblasUpper, d, taken - 1, fit->quadratic, d, move, 1, 1, fit->linear,
                1);
    cblas_daxpy(d, (taken - 1) / fit->variance, move, 1, fit->linear, 1);
    return OK;
}

static Status find_gradients(SurrogateFit *fit) {
    size_t d = fit->dimension;
    SdeLanes *x = fit->block, *gradient = x + d, *value = gradient + d;
    for (size_t i = 0; i < d * d; i++) fit->product[i] = fit->spread[i / d] * fit->basis[i];
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)fit->points, (int)d, (int)d, 1,
                fit->normals, (int)d, fit->product, (int)d, 0, fit->draws, (int)d);
    for (size_t first = 0; first < fit->points; first += SDE_LANES) {
        for (size_t l = 0; l < SDE_LANES; l++)
            for (size_t j = 0; j < d; j++)
                x[j][l] = fit->centre[j] + fit->draws[(first + l) * d + j];
        SIMD(reward_evaluate)(&fit->reward, x, *value, gradient);
        for (size_t l = 0; l < SDE_LANES; l++) {
            double all = value[0][l];
            for (size_t j = 0; j < d; j++) {
                fit->gradients[(first + l) * d + j] = gradient[j][l];
                all += gradient[j][l];
            }
            if (!isfinite(all))
                return FAIL(BAD_INPUT,
                            "the reward or its slope is not finite at some values that the prior "
                            "can take; guard log, sqrt and powers, as in log(max(x, 1e-6)), and "
                            "keep the reward from growing without bound");
        }
    }
    return OK;
}

/* With E the normals and G the gradients:  Q = -U^T diag(1 / spread) E^T G / n, made symmetric,
 * and  l = mean G + Q centre. */
static void regress(SurrogateFit *fit, double share) {
    size_t d = fit->dimension;
    int n = (int)fit->points, size = (int)d;
    double *fitted = fit->draws;
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, size, n, 1.0 / n, fit->normals, size,
                fit->gradients, size, 0, fit->product, size);
    double explained = cblas_ddot(size * size, fit->product, 1, fit->product, 1);
    for (size_t i = 0; i < d * d; i++) fit->product[i] /= -fit->spread[i / d];
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, size, size, 1, fit->basis, size,
                fit->product, size, 0, fitted, size);
    memset(fit->slope, 0, d * sizeof(double));
    for (size_t i = 0; i < fit->points; i++)
        cblas_daxpy(size, 1.0 / n, fit->gradients + i * d, 1, fit->slope, 1);
    double square = pow(cblas_dnrm2(n * size, fit->gradients, 1), 2) / n;
    double variance = square - cblas_ddot(size, fit->slope, 1, fit->slope, 1);
    fit->misfit = fmax(0, variance - explained) / (variance + 1e-9 * square + DBL_MIN);
    for (size_t a = 0; a < d; a++) {
        for (size_t b = 0; b < d; b++) {
            double q = (fitted[a * d + b] + fitted[b * d + a]) / 2;
            fit->slope[a] += q * fit->centre[b];
            fit->quadratic[a * d + b] += share * (q - fit->quadratic[a * d + b]);
        }
        fit->linear[a] += share * (fit->slope[a] - fit->linear[a]);
    }
}

/* A smooth wall looks like a quadratic from close by. So this looks far out along direction j, both
 * ways, for a reward that is all but flat where the quadratic falls. Returns that way's sign,
 * or 0. */
static double open_side(SurrogateFit *fit, size_t j) {
    static const double DEVIATIONS = 10, FLAT = 0.1;
    size_t d = fit->dimension;
    const double *u = fit->basis + j * d;
    SdeLanes *x = fit->block, *gradient = x + d, *value = gradient + d;
    double reach[] = {DEVIATIONS * fit->spread[j], -DEVIATIONS * fit->spread[j]};
    for (size_t i = 0; i < d; i++)
        for (size_t l = 0; l < SDE_LANES; l++) x[i][l] = fit->centre[i] + reach[l % 2] * u[i];
    SIMD(reward_evaluate)(&fit->reward, x, *value, gradient);
    for (size_t l = 0; l < 2; l++) {
        double fitted = cblas_ddot((int)d, u, 1, fit->linear, 1) -
                        fit->curvature[j] * cblas_ddot((int)d, u, 1, *x + l, SDE_LANES);
        double found = cblas_ddot((int)d, u, 1, *gradient + l, SDE_LANES);
        if (fitted * reach[l] < 0 && found / fitted < FLAT) return copysign(1, reach[l]);
    }
    return 0;
}

/* The fit leaves out the bend of a network's chart, which each path's frame puts back. */
static Status flatten_chart(Arena *arena, const Diffusion *model, Diffusion **flat) {
    TRY(NEW(arena, *flat, 1));
    **flat = *model;
    if (!diffusion_has_network(model)) return OK;
    DataChart *chart = &(*flat)->network.chart;
    TRY(NEW(arena, chart->offset, model->dimension));
    TRY(NEW(arena, chart->matrix, (model->columns + 1) * model->dimension));
    memcpy(chart->matrix, model->network.chart.matrix,
           model->columns * model->dimension * sizeof(double));
    return OK;
}

static Status fit_formula(Arena *arena, const Diffusion *model, SurrogateFit *fit) {
    size_t d = fit->dimension;
    fit->points = SDE_LANES * divide_up(size_max(LEAST_POINTS, POINTS_A_COORDINATE * d), SDE_LANES);
    double **vectors[] = {&fit->mean, &fit->linear, &fit->spread, &fit->slope};
    double **tables[] = {&fit->normals, &fit->draws, &fit->gradients};
    for (size_t i = 0; i < LENGTH(vectors); i++) TRY(NEW(arena, *vectors[i], d));
    for (size_t i = 0; i < LENGTH(tables); i++) TRY(NEW(arena, *tables[i], fit->points * d));
    TRY(NEW(arena, fit->quadratic, d * d));
    TRY(NEW(arena, fit->product, d * d));
    TRY(NEW(arena, fit->block, 2 * d + 1));
    Diffusion *flat = NULL;
    TRY(flatten_chart(arena, model, &flat));
    TRY(reward_work_create(arena, flat, &fit->reward));
    TRY(draw_normals(fit));
    match_prior(model, fit);
    memcpy(fit->centre, fit->mean, d * sizeof(double));
    for (size_t round = 0; round < ROUNDS && diffusion_has_reward(model); round++) {
        TRY(find_posterior(fit));
        TRY(find_gradients(fit));
        regress(fit, DAMPING);
    }
    TRY(find_posterior(fit));
    for (size_t j = 0; j < d; j++) fit->open[j] = open_side(fit, j);
    return OK;
}

static Status keep_directions(Arena *arena, const SurrogateFit *fit, double least,
                              Surrogate *surrogate) {
    size_t d = fit->dimension;
    *surrogate = (Surrogate){0};
    TRY(NEW(arena, surrogate->directions, d * d));
    TRY(NEW(arena, surrogate->curvature, d));
    TRY(NEW(arena, surrogate->slope, d));
    TRY(NEW(arena, surrogate->rest, d));
    TRY(NEW(arena, surrogate->open, d));
    for (size_t j = 0; j < d; j++) {
        const double *u = fit->basis + j * d;
        double q = fit->curvature[j], slope = cblas_ddot((int)d, u, 1, fit->linear, 1);
        if (fabs(q) < least) {
            slope -= q * cblas_ddot((int)d, u, 1, fit->centre, 1);
            cblas_daxpy((int)d, slope, u, 1, surrogate->rest, 1);
            continue;
        }
        memcpy(surrogate->directions + surrogate->rank * d, u, d * sizeof(double));
        surrogate->curvature[surrogate->rank] = q;
        surrogate->open[surrogate->rank] = fit->open[j];
        surrogate->open_sides += fit->open[j] != 0;
        surrogate->slope[surrogate->rank++] = slope;
    }
    return OK;
}

Status diffusion_fit_surrogate(Arena *arena, Diffusion *model) {
    SCRATCH(scratch);
    size_t d = model->dimension;
    SurrogateFit fit = {.dimension = d, .linear = model->linear, .quadratic = model->quadratic};
    TRY(NEW(&scratch, fit.basis, d * d));
    TRY(NEW(&scratch, fit.curvature, d));
    TRY(NEW(&scratch, fit.centre, d));
    TRY(NEW(&scratch, fit.open, d));
    TRY(model->graph ? fit_formula(&scratch, model, &fit) : diagonalise(&fit));
    double variance = diffusion_node_at(model, model->process.stop).variance;
    double effect = model->graph ? LEAST_FITTED_EFFECT : LEAST_EXACT_EFFECT;
    TRY(keep_directions(arena, &fit, effect / variance, &model->surrogate));
    model->surrogate.misfit = fit.misfit;
    model->surrogate.narrowing = 1 + variance * fit.curvature[d - 1];
    return OK;
}
