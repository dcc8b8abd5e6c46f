#include "core/stats/regression.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

Status regression_prepare(Arena *arena, Regression *regression) {
    size_t size = regression->regressors + 1;
    TRY(NEW(arena, regression->rows, size));
    TRY(NEW(arena, regression->influence, size));
    TRY(NEW(arena, regression->inverse, regression->raw_moment ? 0 : size * size));
    TRY(NEW(arena, regression->moments, size * regression->responses));
    TRY(NEW(arena, regression->slopes, size * regression->responses));
    for (size_t u = 0; u < REGRESSION_CHUNK; u++) regression->rows[size - 1][u] = 1;
    return OK;
}

/* X^T y, and X^T X in `inverse` */
static void sum_products(Regression *regression, size_t first, size_t count, const double *values) {
    int size = (int)regression->regressors + 1, responses = (int)regression->responses;
    for (size_t done = 0; done < count; done += REGRESSION_CHUNK) {
        size_t chunk = size_min(REGRESSION_CHUNK, count - done);
        regression->design(regression->context, first + done, chunk, regression->rows);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, responses, (int)chunk, 1,
                    regression->rows[0], REGRESSION_CHUNK, values + done * regression->responses,
                    responses, done > 0, regression->moments, responses);
        if (!regression->raw_moment)
            cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, size, (int)chunk, 1,
                        regression->rows[0], REGRESSION_CHUNK, done > 0, regression->inverse, size);
    }
}

/* out = (X^T X)^-1 in, or in / count for raw moments */
static void apply_inverse(const Regression *regression, size_t count, const double *in, double *out,
                          size_t columns) {
    size_t size = regression->regressors + 1;
    if (regression->raw_moment)
        for (size_t i = 0; i < size * columns; i++) out[i] = in[i] / (double)count;
    else
        cblas_dsymm(CblasRowMajor, CblasLeft, CblasLower, (int)size, (int)columns, 1,
                    regression->inverse, (int)size, in, (int)columns, 0, out, (int)columns);
}

/* A unit moves the slopes by (X^T X)^-1 x e, e being its residual; raw moments, by (x y - slope) /
 * count. HC1 is the sum of the squares, inflated for the degrees of freedom that the fit used. */
static void add_influence(const Regression *regression, size_t first, size_t chunk, size_t count,
                          const double *values, RegressionSums sums) {
    size_t q = regression->regressors, responses = regression->responses;
    double units = (double)count, used = regression->raw_moment ? 1 : (double)q + 1;
    double scale = units * sqrt(units / (units - used));
    for (size_t r = 0; r < responses; r++) {
        DesignRow residual;
        cblas_dcopy((int)chunk, values + r, (int)responses, residual, 1);
        if (!regression->raw_moment)
            cblas_dgemv(CblasRowMajor, CblasTrans, (int)q + 1, (int)chunk, -1, regression->rows[0],
                        REGRESSION_CHUNK, regression->slopes + r, (int)responses, 1, residual, 1);
        for (size_t i = 0; i < q; i++) {
            double centre =
                regression->raw_moment ? regression->slopes[i * responses + r] / units : 0;
            for (size_t u = 0, group = first % regression->groups; u < chunk; u++) {
                double move = scale * (regression->influence[i][u] * residual[u] - centre);
                sums.variances[r * q + i] += move * move;
                if (r == 0) sums.deviations[group * q + i] += (double)regression->groups * move;
                group = group + 1 < regression->groups ? group + 1 : 0;
            }
        }
    }
}

Status regression_add(Regression *regression, size_t first, size_t count, const double *values,
                      RegressionSums sums) {
    size_t q = regression->regressors, responses = regression->responses;
    int size = (int)q + 1;
    sum_products(regression, first, count, values);
    if (!regression->raw_moment &&
        (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', size, regression->inverse, size) ||
         LAPACKE_dpotri(LAPACK_COL_MAJOR, 'U', size, regression->inverse, size)))
        return FAIL(FAILED, "a regression of %zu units on %zu normals is singular", count, q);
    apply_inverse(regression, count, regression->moments, regression->slopes, responses);
    for (size_t r = 0; r < responses; r++)
        cblas_daxpy((int)q, (double)count, regression->slopes + r, (int)responses,
                    sums.slopes + r * q, 1);
    for (size_t done = 0; done < count; done += REGRESSION_CHUNK) {
        size_t chunk = size_min(REGRESSION_CHUNK, count - done);
        regression->design(regression->context, first + done, chunk, regression->rows);
        apply_inverse(regression, count, regression->rows[0], regression->influence[0],
                      REGRESSION_CHUNK);
        add_influence(regression, first + done, chunk, count, values + done * responses, sums);
    }
    return OK;
}
