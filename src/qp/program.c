#include "qp/program.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

Status program_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      Program *program) {
    size_t assets = mandate->assets, rows = mandate->rows, items = assets + rows;
    *program = (Program){.assets = assets,
                         .rows = rows,
                         .items = items,
                         .covariance = covariance,
                         .kernels = SIMD(qp_kernels)()};
    TRY(NEW(arena, program->lower, items));
    TRY(NEW(arena, program->upper, items));
    TRY(NEW(arena, program->matrix, rows * assets));
    TRY(NEW(arena, program->transposed, rows * assets));
    TRY(NEW(arena, program->row_scale, rows));
    TRY(NEW(arena, program->deviation, assets));
    TRY(NEW(arena, program->counting, items));
    for (size_t k = 0; k < items; k++) program->counting[k] = k;
    program_load(program, mandate);
    return OK;
}

static void load_row(Program *program, const Mandate *mandate, size_t row) {
    size_t assets = program->assets;
    const double *entries = mandate->matrix + row * assets;
    double largest = program->kernels->largest_magnitude(entries, assets);
    double scale = isnormal(largest) ? ldexp(1, -ilogb(largest)) : 1;
    for (size_t i = 0; i < assets; i++)
        program->matrix[row * assets + i] = program->transposed[i * program->rows + row] =
            scale * entries[i];
    program->row_scale[row] = scale;
    program->lower[assets + row] = scale * mandate->row_lower[row];
    program->upper[assets + row] = scale * mandate->row_upper[row];
}

void program_load(Program *program, const Mandate *mandate) {
    size_t assets = program->assets;
    for (size_t i = 0; i < assets; i++) {
        program->lower[i] = mandate->lower[i];
        program->upper[i] = mandate->upper[i];
        program->deviation[i] = program->covariance ? sqrt(program->covariance[i * assets + i]) : 1;
    }
    program->largest_deviation = program->kernels->largest_magnitude(program->deviation, assets);
    for (size_t row = 0; row < program->rows; row++) load_row(program, mandate, row);
}

void program_add_risk(const Program *program, double factor, const double *u, double *sum) {
    enum { BATCH = 64 };
    size_t assets = program->assets;
    if (!program->covariance) {
        for (size_t i = 0; i < assets; i++) sum[i] += factor * u[i];
        return;
    }
    for (size_t i = 0; i < assets;) {
        size_t chosen[BATCH], count = 0;
        double weights[BATCH];
        for (; i < assets && count < BATCH; i++) {
            chosen[count] = i;
            weights[count] = factor * u[i];
            count += u[i] != 0;
        }
        program->kernels->combine(sum, program_covariance(program), chosen, weights, count);
    }
}

void program_activities(const Program *program, const double *u, double *activities) {
    for (size_t row = 0; row < program->rows; row++)
        activities[row] = program->kernels->dot(program_row(program, row), u, program->assets);
}

enum { MOST_STEPS = 200 }; /* of the Lanczos method */

static double largest_of_tridiagonal(const double *diagonal, const double *beside, size_t size) {
    double values[MOST_STEPS], copy[MOST_STEPS];
    memcpy(values, diagonal, size * sizeof(double));
    memcpy(copy, beside, size * sizeof(double));
    return LAPACKE_dsterf_work((int)size, values, copy) ? NAN : values[size - 1];
}

/* The largest Ritz value converges whether or not the vectors stay orthogonal. */
double program_largest_eigenvalue(const Program *program, double *work) {
    size_t assets = program->assets;
    int n = (int)assets;
    double *vector = work, *next = work + assets;
    double diagonal[MOST_STEPS], beside[MOST_STEPS], largest = 0;
    for (size_t i = 0; i < assets; i++) vector[i] = 0.5 + sin((double)((i + 1) * (i + 1)));
    memset(next, 0, assets * sizeof(double));
    double length = cblas_dnrm2(n, vector, 1);
    for (size_t step = 0; step < MOST_STEPS; step++) {
        cblas_dscal(n, 1 / length, vector, 1);
        cblas_dscal(n, -length, next, 1);
        program_add_risk(program, 1, vector, next);
        diagonal[step] = program->kernels->dot(vector, next, assets);
        cblas_daxpy(n, -diagonal[step], vector, 1, next, 1);
        length = beside[step] = cblas_dnrm2(n, next, 1);
        double before = largest;
        largest = largest_of_tridiagonal(diagonal, beside, step + 1);
        if (!(lesser(length, largest - before) > 1e-14 * largest)) break;
        cblas_dswap(n, vector, 1, next, 1);
    }
    return largest;
}
