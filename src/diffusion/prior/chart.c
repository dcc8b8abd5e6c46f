/* From a table to coordinates that a small network can learn. The rows are whitened to y. A network
 * leaves the tails of y too thin, so where they are heavy it learns a row's size apart from its
 * direction: s = log((1 + q) / (1 + d)) / 2 plus jitter, and z = whiten(y exp(-s), s). The square q
 * is mostly |y|^2, and partly that of the row in its columns' own deviations. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "diffusion/prior/network.h"

/* Of mean |y|^4 to a Gaussian's. */
static const double HEAVY_TAILS = 1.5;

/* That part. A move of all columns together, as in a crash, is only one coordinate of y. */
static const double PLAIN_SHARE = 0.25;

/* The least share of a column's variance that the columns before it must leave unexplained. */
static const double LEAST_OWN_VARIANCE = 1e-10;

enum { MOST_COPIES = 16, ENOUGH_POINTS = 40000 };

/* Rows, of which the first `fitted` decide the mean and the covariance's lower factor. */
typedef struct {
    size_t rows, fitted, width;
    double *values, *mean, *variance, *factor;
} Whitening;

static Status find_covariance(Arena *arena, Whitening *table) {
    size_t d = table->width;
    TRY(NEW(arena, table->mean, d));
    TRY(NEW(arena, table->factor, d * d));
    for (size_t i = 0; i < table->fitted; i++)
        for (size_t j = 0; j < d; j++)
            table->mean[j] += table->values[i * d + j] - table->values[j];
    for (size_t j = 0; j < d; j++)
        table->mean[j] = table->values[j] + table->mean[j] / (double)table->fitted;
    for (size_t i = 0; i < table->rows; i++)
        for (size_t j = 0; j < d; j++) table->values[i * d + j] -= table->mean[j];
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)d, (int)table->fitted,
                1 / (double)table->fitted, table->values, (int)d, 0, table->factor, (int)d);
    return OK;
}

/* In place: y = factor^-1 (x - mean). A column past `named` is the size. */
static Status whiten(Arena *arena, char *const *names, size_t named, Whitening *table) {
    size_t d = table->width;
    TRY(find_covariance(arena, table));
    TRY(NEW(arena, table->variance, d));
    double *variance = table->variance;
    for (size_t j = 0; j < d; j++) {
        variance[j] = table->factor[j * d + j];
        if (!isnormal(variance[j]))
            return FAIL(BAD_INPUT, "the column '%s' %s; leave it out, or rescale it",
                        j < named ? names[j] : "size",
                        variance[j] == 0 ? "does not vary" : "is beyond double precision");
    }
    lapack_int stuck = LAPACKE_dpotrf(LAPACK_ROW_MAJOR, 'L', (int)d, table->factor, (int)d);
    if (stuck < 0) return FAIL(FAILED, "LAPACK could not factor the table's covariance");
    for (size_t j = 0; j < d; j++)
        if (j + 1 == (size_t)stuck ||
            !(pow(table->factor[j * d + j], 2) > LEAST_OWN_VARIANCE * variance[j]))
            return FAIL(BAD_INPUT,
                        "the column '%s' is a combination of those before it; leave it out, and "
                        "write it as a formula",
                        j < named ? names[j] : "size");
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)table->rows,
                (int)d, 1, table->factor, (int)d, table->values, (int)d);
    return OK;
}

static double row_square(const Whitening *table, size_t row) {
    const double *y = table->values + row * table->width;
    return cblas_ddot((int)table->width, y, 1, y, 1);
}

static bool has_heavy_tails(const Whitening *table) {
    double sum = 0, d = (double)table->width;
    for (size_t i = 0; i < table->fitted; i++) sum += pow(row_square(table, i), 2);
    return sum / (double)table->fitted > HEAVY_TAILS * d * (d + 2);
}

/* `raw` is the row before whitening. */
static double row_size(const Whitening *table, size_t row, const double *raw) {
    double square = (1 - PLAIN_SHARE) * row_square(table, row);
    for (size_t j = 0; j < table->width; j++)
        square += PLAIN_SHARE * pow(raw[j] - table->mean[j], 2) / table->variance[j];
    return log((1 + square) / (double)(1 + table->width)) / 2;
}

/* Without the jitter, of variance 1 / (2 d), the rows would lie on a surface. */
static Status split_size(Arena *arena, uint64_t seed, const TrainingSet *set,
                         const Whitening *plain, Whitening *split) {
    size_t d = plain->width, copies = set->copies;
    RandomStream stream = {.seed = seed, .purpose = PURPOSE_SHUFFLE, .variant = 2};
    *split =
        (Whitening){.rows = plain->rows * copies, .fitted = plain->fitted * copies, .width = d + 1};
    TRY(NEW(arena, split->values, split->rows * split->width));
    for (size_t i = 0; i < split->rows; i++) {
        double *row = split->values + i * split->width;
        row[d] = row_size(plain, i / copies, set->values + i / copies * d) +
                 random_normal(stream, i) / sqrt(2 * (double)d);
        double shrink = exp(-row[d]);
        for (size_t j = 0; j < d; j++) row[j] = shrink * plain->values[i / copies * d + j];
    }
    return OK;
}

/* `split` is null if the size has no coordinate. */
static Status compose(Arena *arena, const Whitening *plain, const Whitening *split,
                      DataChart *chart) {
    size_t d = plain->width, width = split ? d + 1 : d;
    TRY(NEW(arena, chart->matrix, (d + 1) * width));
    TRY(NEW(arena, chart->offset, width));
    TRY(NEW(arena, chart->centre, d));
    memcpy(chart->centre, plain->mean, d * sizeof(double));
    memcpy(chart->matrix, (split ? split : plain)->factor, width * width * sizeof(double));
    if (!split) return OK;
    memcpy(chart->offset, split->mean, width * sizeof(double));
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)d,
                (int)width, 1, plain->factor, (int)d, chart->matrix, (int)width);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)width, split->factor,
                (int)width, chart->offset, 1);
    return OK;
}

static void shuffle_rows(uint64_t seed, TrainingSet *set) {
    RandomStream stream = {.seed = seed, .purpose = PURPOSE_SHUFFLE, .variant = 1};
    size_t d = set->columns;
    for (size_t i = set->rows - 1; i > 0; i--) {
        size_t other = size_min(i, (size_t)(random_uniform(stream, i) * (double)(i + 1)));
        if (other != i) cblas_dswap((int)d, set->values + i * d, 1, set->values + other * d, 1);
    }
}

Status chart_fit(Arena *arena, uint64_t seed, char *const *names, TrainingSet *set,
                 DataChart *chart) {
    SCRATCH(scratch);
    size_t d = set->columns;
    Whitening plain = {.rows = set->rows, .fitted = set->rows - set->held_rows, .width = d}, split;
    shuffle_rows(seed, set);
    TRY(NEW(&scratch, plain.values, set->rows * d));
    memcpy(plain.values, set->values, set->rows * d * sizeof(double));
    TRY(whiten(&scratch, names, d, &plain));
    bool heavy = has_heavy_tails(&plain);
    set->copies = heavy ? size_min(MOST_COPIES, divide_up(ENOUGH_POINTS, set->rows)) : 1;
    if (heavy) {
        TRY(split_size(&scratch, seed, set, &plain, &split));
        TRY(whiten(&scratch, names, d, &split));
    }
    const Whitening *last = heavy ? &split : &plain;
    set->dimension = last->width;
    TRY(NEW(arena, set->points, last->rows * last->width));
    for (size_t i = 0; i < last->rows * last->width; i++) set->points[i] = (float)last->values[i];
    return compose(arena, &plain, heavy ? &split : NULL, chart);
}
