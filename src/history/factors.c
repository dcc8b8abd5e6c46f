/* Over periods of length h, with r the returns and Y the predictors:
 *
 *     Y' - Y = kappa (theta - Y) h + u      each factor on its own level
 *     r'     = (a + A Y) h + B u + w        on the levels, and the residuals on the shocks
 *
 * With F = cov(u) / h: C = B F and Sigma = B F B^T + LedoitWolf(w) / h. The Schur complement of
 * the joint covariance is the Ledoit-Wolf term, so it is positive definite for any n. */
#include "history/internal.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

typedef struct {
    size_t rows, assets, factors;
    double per_year;
    double *returns;         /* rows x assets; each regression leaves its residuals here */
    double *levels, *shocks; /* rows x factors: Y, and Y' - Y until it becomes u */
} FactorSample;

static void add_period(const History *history, const Predictors *predictors, const Window *window,
                       size_t from, size_t to, FactorSample *sample) {
    size_t k = sample->factors, row = sample->rows++;
    for (size_t f = 0; f < k; f++) {
        sample->levels[row * k + f] = predictors->values[from * k + f];
        sample->shocks[row * k + f] =
            predictors->values[to * k + f] - predictors->values[from * k + f];
    }
    double *total = sample->returns + row * sample->assets;
    for (size_t t = from + 1; t <= to; t++)
        for (size_t i = 0; i < sample->assets; i++)
            total[i] +=
                (1 + total[i]) * history->returns[t * history->assets + window_column(window, i)];
}

/* Returns are compounded from one new value of the predictors to the next. */
static Status gather(Arena *arena, const History *history, const Predictors *predictors,
                     const Window *window, FactorSample *sample) {
    size_t most = window->end - window->first, from = SIZE_MAX, steps = 0;
    *sample = (FactorSample){.assets = window->count, .factors = predictors->count};
    TRY(NEW(arena, sample->returns, most * sample->assets));
    TRY(NEW(arena, sample->levels, most * sample->factors));
    TRY(NEW(arena, sample->shocks, most * sample->factors));
    for (size_t t = window->first - 1; t < window->end; t++) {
        if (!predictors->fresh[t]) continue;
        if (from != SIZE_MAX) {
            add_period(history, predictors, window, from, t, sample);
            steps += t - from;
        }
        from = t;
    }
    size_t needed = HISTORY_MIN_WINDOW + 2 * sample->factors;
    if (sample->rows < needed)
        return FAIL(BAD_INPUT,
                    "%s: the history is too short: the window holds %zu periods of the "
                    "predictors, and %zu are needed",
                    predictors->path, sample->rows, needed);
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

static Status fit_reversion(const Predictors *predictors, FactorSample *sample,
                            const double *mean_level, Market *market) {
    int rows = (int)sample->rows, k = (int)sample->factors;
    double mean_change[MAX_FACTORS];
    centre(sample->shocks, sample->rows, sample->factors, mean_change);
    for (int f = 0; f < k; f++) {
        double *level = sample->levels + f, *change = sample->shocks + f;
        double spread = cblas_ddot(rows, level, k, level, k);
        double pull = -cblas_ddot(rows, level, k, change, k) / spread;
        if (!(pull > 0) || spread < 1e-24 * rows * mean_level[f] * mean_level[f])
            return FAIL(BAD_INPUT,
                        "%s: \"%s\" does not revert to a mean in this window; use a longer "
                        "window, or a ratio in place of a level",
                        predictors->path, predictors->names[f]);
        cblas_daxpy(rows, pull, level, k, change, k);
        market->mean_reversion[f] = pull * sample->per_year;
        market->long_run_mean[f] = mean_level[f] + mean_change[f] / pull;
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

static Status fit_covariance(Arena *scratch, const Predictors *predictors, FactorSample *sample,
                             Market *market, double *shrinkage) {
    size_t n = sample->assets, k = sample->factors;
    double *exposure = NULL, *mean = NULL, gram[MAX_FACTORS * MAX_FACTORS];
    LedoitWolf *estimator = NULL;
    TRY(NEW(scratch, exposure, n * k));
    TRY(NEW(scratch, mean, n));
    TRY(regress(predictors, sample, sample->shocks, exposure, gram));
    for (size_t f = 0; f < k; f++)
        for (size_t g = 0; g < k; g++)
            market->factor_covariance[f * k + g] =
                gram[size_max(f, g) * k + size_min(f, g)] * sample->per_year / (double)sample->rows;
    TRY(ledoit_wolf_create(scratch, sample->returns, n, &estimator));
    Window all = {.end = sample->rows, .count = n};
    *shrinkage = ledoit_wolf_estimate(estimator, &all, sample->per_year, mean, market->covariance);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)n, (int)k, (int)k, 1, exposure,
                (int)k, market->factor_covariance, (int)k, 0, market->cross_covariance, (int)k);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            market->covariance[j * n + i] = market->covariance[i * n + j] +=
                cblas_ddot((int)k, market->cross_covariance + i * k, 1, exposure + j * k, 1);
    return OK;
}

Status factors_fit(const History *history, const Predictors *predictors, const Window *window,
                   Market *market, double *mean_factors, double *shrinkage) {
    SCRATCH(scratch);
    FactorSample sample;
    TRY(gather(&scratch, history, predictors, window, &sample));
    size_t n = sample.assets, k = sample.factors;
    double gram[MAX_FACTORS * MAX_FACTORS];
    centre(sample.levels, sample.rows, k, mean_factors);
    centre(sample.returns, sample.rows, n, market->excess_return);
    TRY(fit_reversion(predictors, &sample, mean_factors, market));
    TRY(regress(predictors, &sample, sample.levels, market->loading, gram));
    cblas_dscal((int)(n * k), sample.per_year, market->loading, 1);
    cblas_dscal((int)n, sample.per_year, market->excess_return, 1);
    return fit_covariance(&scratch, predictors, &sample, market, shrinkage);
}
