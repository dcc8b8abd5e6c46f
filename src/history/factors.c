/* Over periods of length h, with r the returns and Y the predictors:
 *
 *     Y' - Y = kappa (theta - Y) h + u      each factor on its own level
 *     r'     = (a + A Y) h + B u + w        on the levels, and the residuals on the shocks
 *
 * With F = cov(u) / h: C = B F and Sigma = B F B^T + W / h, where W is the estimator's covariance
 * of w. The Schur complement of the joint covariance is W, which shrinkage makes positive definite
 * for any n. */
#include "history/internal.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "history/date.h"

typedef struct {
    size_t rows, assets, factors;
    double per_year;
    double spread[MAX_FACTORS]; /* each factor's sum of squares about its mean */
    double *returns;            /* rows x assets; each regression leaves its residuals here */
    double *levels, *shocks;    /* rows x factors: Y, and Y' - Y until it becomes u */
} FactorSample;

/* A factor reverts by at least this share of its distance from its mean over the whole sample. */
static const double LEAST_REVERSION = 0.5;

/* Under a random walk, one t-statistic of growth in 100 is above this (Dickey and Fuller). */
static const double EXPLOSIVE = 0.6;

/* Skips a period at either end of which a predictor has no value. */
static bool add_period(const Calibrator *calibrator, const Window *window, size_t from, size_t to,
                       FactorSample *sample) {
    size_t k = sample->factors, row = sample->rows, width = calibrator->history.assets;
    const double *dated = calibrator->predictors.dated;
    for (size_t f = 0; f < k; f++) {
        sample->levels[row * k + f] = dated[from * k + f];
        sample->shocks[row * k + f] = dated[to * k + f] - dated[from * k + f];
        if (isnan(sample->shocks[row * k + f])) return false;
    }
    double *total = sample->returns + sample->rows++ * sample->assets;
    for (size_t t = from + 1; t <= to; t++)
        for (size_t i = 0; i < sample->assets; i++)
            total[i] += (1 + total[i]) * calibrator->returns[t * width + window_column(window, i)];
    return true;
}

/* The rows at which the predictors take a new value that is published by the window's end. */
static size_t list_updates(const Predictors *predictors, const Window *window, size_t *updates) {
    size_t count = 0;
    for (size_t t = window->first - 1; t < window->end; t++)
        if (predictors->rows[t] < predictors->public[window->end - 1] &&
            predictors_are_fresh(predictors, t))
            updates[count++] = t;
    return count;
}

/* Returns are compounded from one new value of the predictors to the next. A period that a gap has
 * made much longer than the others is left out. */
static Status gather(Arena *arena, const Calibrator *calibrator, const Window *window,
                     FactorSample *sample) {
    const History *history = &calibrator->history;
    size_t most = window->end - window->first + 1, steps = 0, *updates = NULL;
    Date *dates = NULL;
    int usual = 0, slack = history->calendar == CALENDAR_COUNTER ? 0 : 6;
    *sample = (FactorSample){.assets = window->count, .factors = calibrator->predictors.count};
    TRY(NEW(arena, sample->returns, most * sample->assets));
    TRY(NEW(arena, sample->levels, most * sample->factors));
    TRY(NEW(arena, sample->shocks, most * sample->factors));
    TRY(NEW(arena, updates, most));
    TRY(NEW(arena, dates, most));
    size_t count = list_updates(&calibrator->predictors, window, updates);
    for (size_t j = 0; j < count; j++) dates[j] = history->dates[updates[j]];
    TRY(date_median_step(history->calendar, dates, count, &usual));
    for (size_t j = 1; j < count; j++)
        if (history_days(history, updates[j - 1], updates[j]) <= fmax(1.6 * usual, usual + slack) &&
            add_period(calibrator, window, updates[j - 1], updates[j], sample))
            steps += updates[j] - updates[j - 1];
    size_t needed = HISTORY_MIN_WINDOW + 2 * sample->factors;
    if (sample->rows < needed)
        return FAIL(BAD_INPUT,
                    "%s: the history is too short: the window holds %zu periods of the "
                    "predictors, and %zu are needed",
                    calibrator->predictors.path, sample->rows, needed);
    sample->per_year = history->periods_per_year * (double)sample->rows / (double)steps;
    return OK;
}

static void centre(double *values, size_t rows, size_t columns, double *mean) {
    memset(mean, 0, columns * sizeof(double));
    for (size_t t = 0; t < rows; t++)
        for (size_t j = 0; j < columns; j++) mean[j] += values[t * columns + j];
    for (size_t j = 0; j < columns; j++) mean[j] /= (double)rows;
    for (size_t t = 0; t < rows; t++)
        for (size_t j = 0; j < columns; j++) values[t * columns + j] -= mean[j];
}

static Status fit_reversion(const Predictors *predictors, bool corrected, FactorSample *sample,
                            const double *mean_level, Market *market) {
    int rows = (int)sample->rows, k = (int)sample->factors;
    double mean_change[MAX_FACTORS];
    centre(sample->shocks, sample->rows, sample->factors, mean_change);
    for (int f = 0; f < k; f++) {
        double *level = sample->levels + f, *change = sample->shocks + f;
        double spread = sample->spread[f] = cblas_ddot(rows, level, k, level, k);
        double pull = -cblas_ddot(rows, level, k, change, k) / spread;
        cblas_daxpy(rows, pull, level, k, change, k);
        double error = sqrt(cblas_ddot(rows, change, k, change, k) / rows / spread);
        if (!(pull > (corrected ? -EXPLOSIVE * error : 0)) || !(error > 1e-12) ||
            spread < 1e-24 * rows * mean_level[f] * mean_level[f])
            return FAIL(BAD_INPUT,
                        "%s: \"%s\" does not revert to a mean in this window; use a longer "
                        "window, or a ratio in place of a level",
                        predictors->path, predictors->names[f]);
        market->mean_reversion[f] = pull * sample->per_year;
        market->long_run_mean[f] = mean_level[f] + (corrected ? 0 : mean_change[f] / pull);
    }
    return OK;
}

/* Least squares of the returns on centred `regressors`: slopes (assets x factors), and X^T X. */
static Status regress(const Predictors *predictors, FactorSample *sample, const double *regressors,
                      double *slopes, double *gram) {
    int rows = (int)sample->rows, n = (int)sample->assets, k = (int)sample->factors;
    double root[MAX_FACTORS * MAX_FACTORS];
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, k, k, rows, 1, regressors, k, regressors,
                k, 0, gram, k);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, k, rows, 1, sample->returns, n,
                regressors, k, 0, slopes, k);
    memcpy(root, gram, sample->factors * sample->factors * sizeof(double));
    int failed = LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', k, n, root, k, slopes, k);
    for (int f = 0; f < k && !failed; f++)
        if (!(root[f * k + f] * root[f * k + f] > 1e-10 * gram[f * k + f])) failed = f + 1;
    if (failed)
        return FAIL(BAD_INPUT,
                    "%s: \"%s\" has no shocks of its own beside the predictors before it; "
                    "leave it out",
                    predictors->path, predictors->names[failed - 1]);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, n, k, -1, regressors, k, slopes, k,
                1, sample->returns, n);
    return OK;
}

static Status fit_covariance(Arena *scratch, const Calibrator *calibrator, FactorSample *sample,
                             Market *market, double *shrinkage) {
    size_t n = sample->assets, k = sample->factors;
    double *exposure = NULL, *mean = NULL, gram[MAX_FACTORS * MAX_FACTORS];
    RollingCovariance *estimator = NULL;
    TRY(NEW(scratch, exposure, n * k));
    TRY(NEW(scratch, mean, n));
    TRY(regress(&calibrator->predictors, sample, sample->shocks, exposure, gram));
    for (size_t f = 0; f < k; f++)
        for (size_t g = 0; g < k; g++)
            market->factor_covariance[f * k + g] =
                gram[size_max(f, g) * k + size_min(f, g)] * sample->per_year / (double)sample->rows;
    TRY(covariance_create(scratch, sample->returns, n, calibrator->settings->estimator,
                          &estimator));
    Window all = {.end = sample->rows, .count = n};
    *shrinkage = covariance_estimate(estimator, &all, sample->per_year, mean, market->covariance);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)n, (int)k, (int)k, 1, exposure,
                (int)k, market->factor_covariance, (int)k, 0, market->cross_covariance, (int)k);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            market->covariance[j * n + i] = market->covariance[i * n + j] +=
                cblas_ddot((int)k, market->cross_covariance + i * k, 1, exposure + j * k, 1);
    return OK;
}

/* Least squares understates a persistence rho by (1 + 3 rho) / T (Kendall, 1954). This solves
 * rho = estimate + bias(rho) for each factor. */
static void correct_reversion(const FactorSample *sample, Market *market, Calibration *calibration,
                              double *rho) {
    double rows = (double)sample->rows, most = 1 - LEAST_REVERSION / rows;
    for (size_t f = 0; f < sample->factors; f++) {
        double estimate = 1 - market->mean_reversion[f] / sample->per_year;
        rho[f] = fmax(fmin((rows * estimate + 1) / (rows - 3), most), -0.99);
        calibration->floored[f] = rho[f] == most;
        calibration->reversion_bias[f] = (1 + 3 * rho[f]) / rows * sample->per_year;
        market->mean_reversion[f] = (1 - rho[f]) * sample->per_year;
    }
}

/* The slopes' bias is -C D V^-1 / T (Stambaugh, 1999; Nicholls and Pope, 1988), where
 * V_fg = F_fg / (1 - rho_f rho_g), and D is diagonal with
 * D_f = 1 / (1 - rho_f) + rho_f / (1 - rho_f^2) + sum_g rho_g / (1 - rho_f rho_g). */
static Status correct_slopes(const FactorSample *sample, const double *rho, Market *market,
                             Calibration *calibration) {
    size_t k = sample->factors;
    double variance[MAX_FACTORS * MAX_FACTORS], *correction = calibration->correction;
    for (size_t f = 0; f < k; f++) {
        double weight = 1 / (1 - rho[f]) + rho[f] / (1 - rho[f] * rho[f]);
        for (size_t g = 0; g < k; g++) {
            weight += rho[g] / (1 - rho[f] * rho[g]);
            variance[f * k + g] = market->factor_covariance[f * k + g] / (1 - rho[f] * rho[g]);
        }
        correction[f * k + f] = weight * sample->per_year / (double)sample->rows;
    }
    int size = (int)k;
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', size, size, variance, size, correction, size))
        return FAIL(BAD_INPUT, "the predictors are too alike for their bias to be corrected");
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)sample->assets, size, size, 1,
                market->cross_covariance, size, correction, size, 1, market->loading, size);
    return OK;
}

/* From X^T X of the levels: P = (X^T X)^-1 / h, with the residuals' lost degrees of freedom. */
static Status set_precision(const FactorSample *sample, double *gram, const Market *market,
                            Calibration *calibration) {
    size_t k = sample->factors;
    double rows = (double)sample->rows, scale = sample->per_year * rows / (rows - 1 - (double)k);
    for (size_t f = 0; f < k; f++) {
        calibration->precision[f * k + f] = scale;
        calibration->reversion_se[f] =
            sqrt(scale * market->factor_covariance[f * k + f] / sample->spread[f]);
    }
    calibration->periods = sample->rows;
    calibration->years = rows / sample->per_year;
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', (int)k, (int)k, gram, (int)k,
                           calibration->precision, (int)k))
        return FAIL(FAILED, "LAPACK could not invert the predictors' moments");
    return OK;
}

Status factors_fit(const Calibrator *calibrator, const Window *window, Market *market,
                   Calibration *calibration) {
    SCRATCH(scratch);
    const Predictors *predictors = &calibrator->predictors;
    bool corrected = calibrator->settings->predictors.correct_bias;
    FactorSample sample;
    TRY(gather(&scratch, calibrator, window, &sample));
    size_t n = sample.assets, k = sample.factors;
    double gram[MAX_FACTORS * MAX_FACTORS], rho[MAX_FACTORS];
    centre(sample.levels, sample.rows, k, calibration->mean_factors);
    centre(sample.returns, sample.rows, n, market->excess_return);
    TRY(fit_reversion(predictors, corrected, &sample, calibration->mean_factors, market));
    TRY(regress(predictors, &sample, sample.levels, market->loading, gram));
    cblas_dscal((int)(n * k), sample.per_year, market->loading, 1);
    cblas_dscal((int)n, sample.per_year, market->excess_return, 1);
    TRY(fit_covariance(&scratch, calibrator, &sample, market, &calibration->shrinkage));
    TRY(set_precision(&sample, gram, market, calibration));
    if (!corrected) return OK;
    correct_reversion(&sample, market, calibration, rho);
    return correct_slopes(&sample, rho, market, calibration);
}
