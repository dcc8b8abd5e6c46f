#include "portfolio/policy/linear.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "portfolio/model/consumption.h"
#include "portfolio/model/myopic.h"

enum { MAX_COLUMNS = 1 + 2 * MAX_FACTORS };

/* portfolios = (Sigma^-1 V / gamma)^T for V = (alpha A C), by way of L^-1 V. */
static Status solve_unconstrained(Arena *arena, LinearPolicy *policy) {
    const Model *model = policy->model;
    const Problem *problem = model->problem;
    size_t n = model->assets, k = model->factors;
    int columns = (int)policy->columns, q = (int)model->brownians;
    double *rows = policy->portfolios, *products = policy->products;
    memcpy(rows, model->loadings, (1 + k) * n * sizeof(double));
    for (size_t j = 0; j < k; j++)
        cblas_dcopy((int)n, problem->market.cross_covariance + j, (int)k, rows + (1 + k + j) * n,
                    1);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, columns, (int)n, 1,
                model->root, q, rows, (int)n);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, columns, columns, (int)n, 1, rows, (int)n,
                rows, (int)n, 0, products, columns);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, columns, (int)n,
                1 / problem->investor.risk_aversion, model->root, q, rows, (int)n);
    return policy->hedges ? riccati_solve(arena, problem, products, &policy->riccati) : OK;
}

/* The optimum gains (C g).Sigma^-1 (C g) / (2 gamma) by hedging, and the myopic policy does not. */
Status linear_value_myopic(Arena *arena, LinearPolicy *policy) {
    size_t first = policy->model->costates, columns = policy->columns;
    for (size_t i = first; i < columns; i++)
        memset(policy->products + i * columns + first, 0, (columns - first) * sizeof(double));
    return riccati_solve(arena, policy->model->problem, policy->products, &policy->riccati);
}

/* The portfolios' own shocks have q values each; a QR factorisation keeps their lengths
 * in fewer. */
static Status find_fields(LinearPolicy *policy) {
    SCRATCH(scratch);
    const Model *model = policy->model;
    size_t q = model->brownians, columns = policy->columns;
    double *own = NULL, reflectors[MAX_COLUMNS];
    TRY(NEW(&scratch, own, columns * q));
    for (size_t c = 0; c < columns; c++)
        model_expose(model, policy->portfolios + c * model->assets,
                     policy->fields + c * policy->rows, own + c * q);
    if (LAPACKE_dgeqrf(LAPACK_COL_MAJOR, (int)q, (int)columns, own, (int)q, reflectors))
        return FAIL(FAILED, "LAPACK could not factorise the closed-form policy's shocks");
    for (size_t c = 0; c < columns; c++)
        memcpy(policy->fields + c * policy->rows + columns, own + c * q,
               size_min(c + 1, policy->rows - columns) * sizeof(double));
    return OK;
}

void linear_tabulate(const LinearPolicy *policy, double horizon, LinearTable table) {
    size_t k = policy->model->factors, m = 1 + k, rows = policy->rows;
    double slope[MAX_FACTORS * MAX_COSTATES];
    if (policy->hedges) riccati_at(&policy->riccati, horizon, slope);
    for (size_t row = 0; row < rows; row++)
        for (size_t j = 0; j < m; j++) {
            double entry = policy->fields[j * rows + row];
            for (size_t i = 0; policy->hedges && i < k; i++)
                entry += policy->fields[(m + i) * rows + row] * slope[i * m + j];
            table[row][j] = entry;
        }
}

static void act(const Policy *base, const PolicyPass *pass, const double *state, double *weights,
                double *rate) {
    (void)pass;
    const LinearPolicy *policy = base->self;
    size_t n = policy->model->assets, k = policy->model->factors, m = 1 + k;
    double slope[MAX_FACTORS * MAX_COSTATES], amounts[MAX_COLUMNS] = {1};
    memcpy(amounts + 1, state + STATE_FACTORS, k * sizeof(double));
    if (policy->hedges) riccati_at(&policy->riccati, state[STATE_HORIZON], slope);
    for (size_t i = 0; policy->hedges && i < k; i++)
        amounts[m + i] = cblas_ddot((int)m, slope + i * m, 1, amounts, 1);
    memset(weights, 0, n * sizeof(double));
    for (size_t c = 0; c < policy->columns; c++)
        cblas_daxpy((int)n, amounts[c], policy->portfolios + c * n, 1, weights, 1);
    *rate = best_consumption(&base->model->problem->investor, policy->growth, state[STATE_HORIZON]);
}

Status policy_linear(Arena *arena, const Model *model, bool hedges, Policy *policy) {
    size_t columns = 1 + 2 * model->factors;
    LinearPolicy *self = NULL;
    TRY(NEW(arena, self, 1));
    *policy = (Policy){.model = model,
                       .self = self,
                       .act = act,
                       .control = SIMD(linear_control),
                       .tangent = SIMD(linear_tangent)};
    *self = (LinearPolicy){.model = model,
                           .columns = columns,
                           .rows = columns + size_min(columns, model->brownians),
                           .hedges = hedges && model->factors > 0};
    TRY(NEW(arena, self->portfolios, columns * model->assets));
    TRY(NEW(arena, self->fields, columns * self->rows));
    TRY(model->factors ? solve_unconstrained(arena, self)
                       : myopic_at_means(model->problem, self->portfolios, &self->growth));
    return find_fields(self);
}

Status policy_exact(Arena *arena, const Model *model, Policy *policy) {
    return policy_linear(arena, model, true, policy);
}
