#include "qp/stretched.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

struct Stretched {
    const double *covariance;
    const Mandate *mandate;
    StretchedBasis basis;
    Qp *qp;
    double *scaled; /* S Sigma S, which the solver reads */
    double *stretch, *pull, *drift, *weights, *exposure,
        *risk; /* S, V^T z, S V^T z, u, v, Sigma v */
    double *push, *move, *equations, *solution;
    size_t *unknown; /* the free assets, and then the rows that bind */
    lapack_int *pivots;
};

Status stretched_create(Arena *arena, const double *covariance, const Mandate *mandate,
                        StretchedBasis basis, Stretched **stretched) {
    size_t n = mandate->assets, most = n + size_min(n, mandate->rows);
    TRY(NEW(arena, *stretched, 1));
    Stretched *made = *stretched;
    *made = (Stretched){.covariance = covariance, .mandate = mandate, .basis = basis};
    double **vectors[] = {&made->stretch, &made->pull,     &made->drift,
                          &made->weights, &made->exposure, &made->risk,
                          &made->push,    &made->move,     &made->solution};
    for (size_t i = 0; i < LENGTH(vectors); i++) TRY(NEW(arena, *vectors[i], most));
    TRY(NEW(arena, made->scaled, n * n));
    TRY(NEW(arena, made->equations, most * most));
    TRY(NEW(arena, made->unknown, most));
    TRY(NEW(arena, made->pivots, most));
    memcpy(made->scaled, covariance, n * n * sizeof(double));
    return qp_create(arena, made->scaled, mandate, &made->qp);
}

/* out = V^T (a lane of `fields`) */
static void spread_lane(const Stretched *solver, DoubleField *fields, size_t l, double *out) {
    int n = (int)solver->mandate->assets;
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)solver->basis.size, n, 1, solver->basis.rows, n,
                &fields[0][l], LANE_STRIDE, 0, out, 1);
}

/* A lane of `fields` = V in */
static void gather_lane(const Stretched *solver, const double *in, DoubleField *fields, size_t l) {
    int n = (int)solver->mandate->assets;
    for (size_t r = 0; r < solver->basis.size; r++)
        fields[r][l] = cblas_ddot(n, solver->basis.rows + r * (size_t)n, 1, in, 1);
}

static void by_covariance(const Stretched *solver, const double *in, double *out) {
    int n = (int)solver->mandate->assets;
    cblas_dsymv(CblasRowMajor, CblasLower, n, 1, solver->covariance, n, in, 1, 0, out, 1);
}

static bool solve_lane(const Stretched *solver, DoubleField *terms, size_t l) {
    size_t n = solver->mandate->assets;
    double *stretch = solver->stretch;
    spread_lane(solver, terms, l, solver->pull);
    for (size_t i = 0; i < n; i++) {
        stretch[i] = terms[solver->basis.size + solver->basis.group_of[i]][l];
        solver->drift[i] = stretch[i] * solver->pull[i];
        if (!(stretch[i] > 0) || !isfinite(solver->drift[i])) return false;
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            solver->scaled[i * n + j] = stretch[i] * stretch[j] * solver->covariance[i * n + j];
    qp_reload(solver->qp);
    if (!qp_solve(solver->qp, (QpTerms){.drift = solver->drift}, solver->weights)) return false;
    for (size_t i = 0; i < n; i++) solver->exposure[i] = stretch[i] * solver->weights[i];
    by_covariance(solver, solver->exposure, solver->risk);
    return true;
}

void stretched_solve(Stretched *solver, DoubleField *terms, DoubleField *out, size_t lanes,
                     double *weights) {
    size_t n = solver->mandate->assets;
    for (size_t l = 0; l < lanes; l++) {
        if (!solve_lane(solver, terms, l))
            for (size_t i = 0; i < n; i++) solver->exposure[i] = solver->weights[i] = NAN;
        gather_lane(solver, solver->exposure, out, l);
        out[solver->basis.size][l] = cblas_ddot((int)n, solver->exposure, 1, solver->risk, 1);
        if (weights) memcpy(weights + l * n, solver->weights, n * sizeof(double));
    }
}

/* How v moves on its face when `push` is added to the drift V^T z. */
static bool find_move(const Stretched *solver) {
    const Mandate *mandate = solver->mandate;
    size_t n = mandate->assets, count = 0, *unknown = solver->unknown;
    for (size_t item = 0; item < n + mandate->rows; item++)
        if ((item < n) == !qp_pin(solver->qp, item)) unknown[count++] = item;
    for (size_t r = 0; r < count; r++) {
        size_t i = unknown[r];
        solver->solution[r] = i < n ? solver->push[i] : 0;
        for (size_t c = 0; c <= r; c++) {
            size_t j = unknown[c];
            solver->equations[r * count + c] = solver->equations[c * count + r] =
                i < n   ? solver->covariance[i * n + j]
                : j < n ? mandate->matrix[(i - n) * n + j] / solver->stretch[j]
                        : 0;
        }
    }
    memset(solver->move, 0, n * sizeof(double));
    int size = (int)count;
    if (count && LAPACKE_dgesv_work(LAPACK_COL_MAJOR, size, 1, solver->equations, size,
                                    solver->pivots, solver->solution, size))
        return false;
    for (size_t r = 0; r < count && unknown[r] < n; r++)
        solver->move[unknown[r]] = solver->solution[r];
    return true;
}

/* With v's gradient g, and the move a that it causes, that of z is V a. A stretch moves the limits
 * on v, and its gradient is  (a_i (V^T z - Sigma v)_i + v_i (g - Sigma a)_i) / stretch_i. */
void stretched_adjoint(Stretched *solver, DoubleField *terms, DoubleField *out_gradient,
                       DoubleField *gradient, size_t lanes) {
    size_t n = solver->mandate->assets, p = solver->basis.size;
    double *push = solver->push, *move = solver->move, *met = solver->drift;
    for (size_t l = 0; l < lanes; l++) {
        bool solved = solve_lane(solver, terms, l);
        spread_lane(solver, out_gradient, l, push);
        cblas_daxpy((int)n, 2 * out_gradient[p][l], solver->risk, 1, push, 1);
        solved = solved && find_move(solver);
        for (size_t r = 0; r < p + solver->basis.groups; r++) gradient[r][l] = solved ? 0 : NAN;
        if (!solved) continue;
        gather_lane(solver, move, gradient, l);
        by_covariance(solver, move, met);
        for (size_t i = 0; i < n; i++)
            gradient[p + solver->basis.group_of[i]][l] +=
                (move[i] * (solver->pull[i] - solver->risk[i]) +
                 solver->exposure[i] * (push[i] - met[i])) /
                solver->stretch[i];
    }
}
