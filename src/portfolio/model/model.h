/* The market in the coordinates that paths are drawn in.
 *
 * A state feels only u.L dW and F dW, so a step draws 1 + k normals rather than n + k: one for each
 * factor, through R R^T = F F^T, and last the part of the wealth shock that is its own. */
#pragma once

#include "portfolio/model/problem.h"
#include "portfolio/model/utility.h"

enum { MAX_COSTATES = 1 + MAX_FACTORS };

typedef struct {
    const Problem *problem;
    Utility utility;
    size_t assets, factors, costates, brownians;  /* n, k, m = 1 + k, q = n + k */
    double *root;                                 /* q x q: the joint Cholesky factor, (L 0; F) */
    double factor_root[MAX_FACTORS][MAX_FACTORS]; /* R */
    double *factor_basis;                         /* k x q: R^-1 F, whose rows are orthonormal */
    double *loadings; /* (1 + 2k) x n: the rows alpha, A^T and R^-1 C^T; see the control's fields */
} Model;

Status model_create(Arena *arena, const Problem *problem, Model *model);

/* Whether wealth matters, so that paths come as twins. */
bool problem_has_twins(const Problem *problem);
bool model_has_twins(const Model *model);

/* A control is all that a path needs to know of an action. Its first 1 + 2k fields are linear in
 * the weights: the premium u.alpha; the push A^T u; and the loadings e_f on the
 * factors' normals. */
enum { CONTROL_PREMIUM, CONTROL_PUSH };

static inline size_t control_shared(size_t factors) {
    return 1 + factors;
}

/* e_0^2 = u.Sigma u - |e_f|^2 */
static inline size_t control_own_variance(size_t factors) {
    return 1 + 2 * factors;
}

static inline size_t control_rate(size_t factors) {
    return 2 + 2 * factors;
}

static inline size_t control_size(size_t factors) {
    return 3 + 2 * factors;
}

/* The 1 + 2k linear fields of some weights, and the q values u.L - e_f^T R^-1 F, of length e_0. */
void model_expose(const Model *model, const double *weights, double *linear, double *own);

/* alpha + A Y */
void model_drift(const Model *model, const double *factors, double *drift);

/* The upper triangle U, n x n, with |U u| = e_0. */
Status model_own_root(const Model *model, float *upper);
