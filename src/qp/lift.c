#include "qp/lift.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

static bool is_split(const Mandate *mandate, size_t asset) {
    return mandate->caps[CAP_GROSS].is_set && mandate->lower[asset] < 0 &&
           mandate->upper[asset] > 0;
}

static double sign_of(const Lift *lift, size_t part) {
    return part < lift->assets ? 1 : -1;
}

static void lift_rows(const Lift *lift, const double *rows, size_t count, double *lifted) {
    size_t parts = lift->mandate.assets;
    for (size_t r = 0; r < count; r++)
        for (size_t a = 0; a < parts; a++)
            lifted[r * parts + a] = sign_of(lift, a) * rows[r * lift->assets + lift->source[a]];
}

static Status lift_mandate(Arena *arena, const Mandate *mandate, Lift *lift) {
    size_t n = mandate->assets, parts = n, rows = mandate->rows + mandate->caps[CAP_GROSS].is_set;
    Mandate *lifted = &lift->mandate;
    TRY(NEW(arena, lift->source, 2 * n));
    TRY(NEW(arena, lifted->lower, 2 * n));
    TRY(NEW(arena, lifted->upper, 2 * n));
    for (size_t i = 0; i < n; i++) {
        lift->source[i] = i;
        lifted->lower[i] = is_split(mandate, i) ? 0 : mandate->lower[i];
        lifted->upper[i] = mandate->upper[i];
        if (!is_split(mandate, i)) continue;
        lift->source[parts] = i;
        lifted->upper[parts++] = -mandate->lower[i];
    }
    lifted->assets = parts;
    lifted->rows = rows;
    TRY(NEW(arena, lifted->matrix, rows * parts));
    TRY(NEW(arena, lifted->row_lower, rows));
    TRY(NEW(arena, lifted->row_upper, rows));
    lift_rows(lift, mandate->matrix, mandate->rows, lifted->matrix);
    for (size_t r = 0; r < rows; r++) {
        lifted->row_lower[r] = r < mandate->rows ? mandate->row_lower[r] : -INFINITY;
        lifted->row_upper[r] =
            r < mandate->rows ? mandate->row_upper[r] : mandate->caps[CAP_GROSS].most;
    }
    for (size_t a = 0; rows > mandate->rows && a < parts; a++)
        lifted->matrix[mandate->rows * parts + a] = lifted->lower[a] < 0 ? -1 : 1;
    return OK;
}

/* A share of each variance that can be taken off the diagonal and leave a covariance. */
static Status spare_share(const double *covariance, size_t n, double *share) {
    SCRATCH(scratch);
    double *rest = NULL;
    TRY(NEW(&scratch, rest, n * n));
    for (*share = 0.5; *share > 1e-15; *share /= 8) {
        memcpy(rest, covariance, n * n * sizeof(double));
        for (size_t i = 0; i < n; i++) rest[i * (n + 1)] *= 1 - *share;
        if (!LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, rest, (int)n)) return OK;
    }
    return FAIL(BAD_INPUT, "the covariance is too nearly singular for max_gross");
}

static Status lift_covariance(Arena *arena, const double *covariance, Lift *lift) {
    size_t n = lift->assets, parts = lift->mandate.assets;
    double share = 0;
    if (parts > n) TRY(spare_share(covariance, n, &share));
    TRY(NEW(arena, lift->covariance, parts * parts));
    for (size_t a = 0; a < parts; a++) {
        size_t i = lift->source[a];
        double *row = lift->covariance + a * parts;
        lift_rows(lift, covariance + i * n, 1, row);
        if (a < n) continue;
        cblas_dscal((int)parts, -1, row, 1);
        lift->covariance[i * parts + a] = row[i] += share * covariance[i * (n + 1)];
    }
    return OK;
}

/* Adds Sigma b to the basis, and scales the home by its own theta. */
static Status lift_benchmark(const double *covariance, const Mandate *mandate, const double *basis,
                             Lift *lift) {
    SCRATCH(scratch);
    int n = (int)lift->assets;
    size_t p = lift->terms;
    double *drift = NULL, prices[CAPS], most = mandate->caps[CAP_TRACKING].most;
    Qp *qp = NULL;
    TRY(NEW(&scratch, drift, lift->assets));
    cblas_dsymv(CblasRowMajor, CblasLower, n, 1, covariance, n, mandate->benchmark, 1, 0, drift, 1);
    lift_rows(lift, drift, 1, lift->basis + p * lift->mandate.assets);
    lift->benchmark_variance = cblas_ddot(n, drift, 1, mandate->benchmark, 1);
    lift->most_variance = most * most;
    TRY(qp_create(&scratch, covariance, mandate, &qp));
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)p, n, 1, basis, n, lift->home, 1, 0, drift, 1);
    if (!qp_solve(qp, (QpTerms){.drift = drift}, lift->parts))
        return FAIL(BAD_INPUT, "no portfolio meets max_tracking_error and the other limits");
    qp_cap_prices(qp, prices);
    double theta = 1 / (1 + prices[CAP_TRACKING] / most);
    cblas_dscal((int)p, theta, lift->home, 1);
    lift->home[p] = 1 - theta;
    return OK;
}

Status lift_create(Arena *arena, const double *covariance, const Mandate *mandate,
                   const double *basis, size_t size, const double *home, Lift **made) {
    bool tracks = mandate->caps[CAP_TRACKING].is_set;
    TRY(NEW(arena, *made, 1));
    Lift *lift = *made;
    *lift = (Lift){
        .assets = mandate->assets, .terms = size, .most_variance = INFINITY, .size = size + tracks};
    memcpy(lift->home, home, size * sizeof(double));
    TRY(lift_mandate(arena, mandate, lift));
    TRY(lift_covariance(arena, covariance, lift));
    TRY(NEW(arena, lift->parts, lift->mandate.assets));
    TRY(NEW(arena, lift->basis, lift->size * lift->mandate.assets));
    lift_rows(lift, basis, size, lift->basis);
    return tracks ? lift_benchmark(covariance, mandate, basis, lift) : OK;
}
