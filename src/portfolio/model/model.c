#include "portfolio/model/model.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "portfolio/model/formulas.h"

/* Row-major in, lower factor out. LAPACK sees the transpose, and so needs no copy. */
static Status cholesky(double *matrix, size_t size, size_t stride) {
    if (size && LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)stride))
        return FAIL(BAD_INPUT, "the joint covariance of assets and factors is too near singular");
    for (size_t i = 0; i < size; i++)
        memset(matrix + i * stride + i + 1, 0, (size - i - 1) * sizeof(double));
    return OK;
}

/* Where assets span a factor, it is given a sliver of variance of its own. */
static Status find_joint_root(const Market *market, double *root) {
    size_t q = market->assets + market->factors;
    market_joint_covariance(market, root);
    if (cholesky(root, q, q) == OK) return OK;
    market_joint_covariance(market, root);
    for (size_t i = market->assets; i < q; i++) root[i * (q + 1)] *= 1 + 1e-9;
    return cholesky(root, q, q);
}

static void divide_by_factor_root(const Model *model, double *rows, size_t columns) {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit,
                (int)model->factors, (int)columns, 1, model->factor_root[0], MAX_FACTORS, rows,
                (int)columns);
}

static void fill_loadings(const Model *model, const Market *market) {
    size_t n = model->assets, k = model->factors;
    double *shared = model->loadings + control_shared(k) * n;
    memcpy(model->loadings, market->excess_return, n * sizeof(double));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < k; j++) {
            model->loadings[(CONTROL_PUSH + j) * n + i] = market->loading[i * k + j];
            shared[j * n + i] = market->cross_covariance[i * k + j];
        }
    divide_by_factor_root(model, shared, n);
}

bool problem_has_twins(const Problem *problem) {
    return problem->formulas && !problem->formulas->scale_free;
}

bool model_has_twins(const Model *model) {
    return problem_has_twins(model->problem);
}

Status model_create(Arena *arena, const Problem *problem, Model *model) {
    const Market *market = &problem->market;
    size_t n = market->assets, k = market->factors, q = n + k;
    *model =
        (Model){.problem = problem, .assets = n, .factors = k, .costates = 1 + k, .brownians = q};
    model->utility = utility_power(problem->investor.risk_aversion);
    TRY(NEW(arena, model->root, q * q));
    TRY(NEW(arena, model->factor_basis, k * q));
    TRY(NEW(arena, model->loadings, (1 + 2 * k) * n));
    if (model_has_twins(model)) model->utility = formulas_utility(problem->formulas);
    TRY(find_joint_root(market, model->root));
    for (size_t j = 0; j < k; j++)
        memcpy(model->factor_root[j], market->factor_covariance + j * k, k * sizeof(double));
    TRY(cholesky(model->factor_root[0], k, MAX_FACTORS));
    memcpy(model->factor_basis, model->root + n * q, k * q * sizeof(double));
    divide_by_factor_root(model, model->factor_basis, q);
    fill_loadings(model, market);
    return OK;
}

void model_expose(const Model *model, const double *weights, double *linear, double *own) {
    size_t n = model->assets, k = model->factors, q = model->brownians;
    for (size_t f = 0; f < 1 + 2 * k; f++)
        linear[f] = cblas_ddot((int)n, model->loadings + f * n, 1, weights, 1);
    memcpy(own, weights, n * sizeof(double));
    memset(own + n, 0, k * sizeof(double));
    cblas_dtrmv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)n, model->root, (int)q,
                own, 1);
    for (size_t j = 0; j < k; j++)
        cblas_daxpy((int)q, -linear[control_shared(k) + j], model->factor_basis + j * q, 1, own, 1);
}

void model_drift(const Model *model, const double *factors, double *drift) {
    size_t n = model->assets;
    memcpy(drift, model->loadings, n * sizeof(double));
    for (size_t j = 0; j < model->factors; j++)
        cblas_daxpy((int)n, factors[j], model->loadings + (CONTROL_PUSH + j) * n, 1, drift, 1);
}

/* U^T U = Sigma - (R^-1 C^T)^T (R^-1 C^T) */
Status model_own_root(const Model *model, float *upper) {
    SCRATCH(scratch);
    size_t n = model->assets, k = model->factors;
    double *own = NULL;
    TRY(NEW(&scratch, own, n * n));
    memcpy(own, model->problem->market.covariance, n * n * sizeof(double));
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, (int)k, -1,
                model->loadings + control_shared(k) * n, (int)n, 1, own, (int)n);
    TRY(cholesky(own, n, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++) upper[i * n + j] = (float)own[j * n + i];
    return OK;
}
