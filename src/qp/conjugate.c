#include "qp/conjugate.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

Status conjugate_create(Arena *arena, const Program *program, Conjugate *c) {
    size_t rows = program->rows;
    *c = (Conjugate){.program = program, .schur = {.size = rows, .stride = rows}};
    double **arrays[] = {&c->curvature, &c->residual,  &c->inverse,
                         &c->scaled,    &c->direction, &c->product};
    for (size_t a = 0; a < LENGTH(arrays); a++) TRY(NEW(arena, *arrays[a], program->items));
    TRY(NEW(arena, c->held, program->items));
    TRY(NEW(arena, c->weighted_rows, rows * program->assets));
    TRY(NEW(arena, c->multipliers, rows));
    TRY(NEW(arena, c->schur.entries, rows * rows));
    return NEW(arena, c->schur.inverse_diagonal, rows);
}

/* With M the diagonal and B = (A, -I), factorises B M^-1 B^T. Its diagonal is raised by a few
 * roundings, so that equalities may repeat. */
static bool factorise(Conjugate *c) {
    const Program *program = c->program;
    size_t assets = program->assets, rows = program->rows;
    for (size_t k = 0; k < program->items; k++) {
        double variance = k < assets ? program->deviation[k] * program->deviation[k] : 0;
        c->inverse[k] = c->held[k] ? 0 : 1 / greater(variance + c->curvature[k], 1e-100);
    }
    if (!rows) return true;
    for (size_t i = 0; i < assets; i++) c->product[i] = sqrt(c->inverse[i]);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < assets; i++)
            c->weighted_rows[row * assets + i] = c->product[i] * program_row(program, row)[i];
    double *schur = c->schur.entries, raise = 1 + 4 * DBL_EPSILON * (double)(rows + 4);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, (int)rows, (int)assets, 1,
                c->weighted_rows, (int)assets, 0, schur, (int)rows);
    for (size_t row = 0; row < rows; row++) {
        double diagonal = schur[row * rows + row] + c->inverse[assets + row];
        schur[row * rows + row] = diagonal > 0 ? raise * diagonal : 1;
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)rows, schur, (int)rows)) return false;
    for (size_t row = 0; row < rows; row++)
        c->schur.inverse_diagonal[row] = 1 / schur[row * rows + row];
    return true;
}

static void scale_residual(Conjugate *c) {
    for (size_t k = 0; k < c->program->items; k++) c->scaled[k] = c->inverse[k] * c->residual[k];
}

/* Takes from the residual r the part B^T y that the constraints bear, so that M^-1 r obeys them.
 * Further passes remove the rounding of the first (Gould, Hribar and Nocedal). Returns r.M^-1 r. */
static double precondition(Conjugate *c, int passes) {
    const Program *program = c->program;
    size_t assets = program->assets, rows = program->rows;
    double *y = c->multipliers;
    scale_residual(c);
    for (int pass = 0; rows && pass < passes; pass++) {
        program_activities(program, c->scaled, y);
        for (size_t row = 0; row < rows; row++) y[row] = c->scaled[assets + row] - y[row];
        program->kernels->forward(&c->schur, y);
        program->kernels->backward(&c->schur, y);
        program->kernels->combine(c->residual, program_rows(program), program->counting, y, rows);
        for (size_t row = 0; row < rows; row++) c->residual[assets + row] -= y[row];
        scale_residual(c);
    }
    return program->kernels->dot(c->residual, c->scaled, program->items);
}

bool conjugate_solve(Conjugate *c, double reduction, double *x) {
    const Program *program = c->program;
    size_t items = program->items, most = program->covariance ? 4 * program->assets + 20 : 1;
    if (!factorise(c)) return false;
    double energy = precondition(c, 4), enough = reduction * reduction * energy;
    memset(x, 0, items * sizeof(double));
    memcpy(c->direction, c->scaled, items * sizeof(double));
    for (size_t iteration = 0; iteration < most && energy > enough; iteration++) {
        for (size_t k = 0; k < items; k++) c->product[k] = c->curvature[k] * c->direction[k];
        program_add_risk(program, 1, c->direction, c->product);
        double curvature = program->kernels->dot(c->direction, c->product, items), before = energy;
        if (!(curvature > 0)) break;
        for (size_t k = 0; k < items; k++) {
            x[k] += energy / curvature * c->direction[k];
            c->residual[k] -= energy / curvature * c->product[k];
        }
        energy = precondition(c, 2);
        for (size_t k = 0; k < items; k++)
            c->direction[k] = c->scaled[k] + energy / before * c->direction[k];
    }
    return isfinite(energy);
}
