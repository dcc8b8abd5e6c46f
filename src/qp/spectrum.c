#include "qp/program.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200 };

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
