#include "history/calibrate.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "history/internal.h"

/* Loads the series beside the calibrator's history. */
static Status attach(Arena *arena, Calibrator *calibrator) {
    const History *history = &calibrator->history;
    if (history->assets > MAX_ASSETS)
        return FAIL(BAD_INPUT,
                    "%s has %zu names, more than the limit of %d; choose some with `assets`",
                    history->path, history->assets, MAX_ASSETS);
    TRY(cash_load(arena, calibrator->settings, history, &calibrator->cash));
    return predictors_load(arena, calibrator->settings, history, &calibrator->predictors);
}

/* Once the periods a year are settled. */
static Status prepare_returns(Arena *arena, Calibrator *calibrator) {
    const History *history = &calibrator->history;
    size_t n = history->assets;
    calibrator->returns = history->returns;
    if (calibrator->cash.paid && !calibrator->settings->excess) {
        TRY(NEW(arena, calibrator->returns, history->periods * n));
        for (size_t i = 0; i < history->periods * n; i++)
            calibrator->returns[i] =
                history->returns[i] - calibrator->cash.paid[i / n] / history->periods_per_year;
    }
    if (calibrator->predictors.count) return OK;
    return covariance_create(arena, calibrator->returns, n, calibrator->settings->estimator,
                             &calibrator->estimator);
}

Status calibrator_open(Arena *arena, const HistorySettings *settings, double rate,
                       Calibrator *calibrator) {
    *calibrator = (Calibrator){.settings = settings, .rate = rate};
    History *history = &calibrator->history;
    TRY(history_load(arena, settings, history));
    TRY(history_settle_frequency(history, 0, history->periods, settings->periods_per_year));
    TRY(attach(arena, calibrator));
    TRY(predictors_check_rates(calibrator, &(Window){.first = 1, .end = history->periods}));
    return prepare_returns(arena, calibrator);
}

Status calibrator_allocate(Arena *arena, const Calibrator *calibrator, size_t assets,
                           Market *market) {
    size_t factors = calibrator->predictors.count;
    *market = (Market){.assets = assets, .factors = factors, .rate = calibrator->rate};
    TRY(market_allocate(arena, market));
    TRY(NEW(arena, market->asset_names, assets));
    return NEW(arena, market->factor_names, factors);
}

/* From mean returns m to alpha = (1 - s) m + s mean(m) - rate - A mean(Y). */
static void finish_means(const Calibrator *calibrator, const double *mean_factors, Market *market) {
    double *alpha = market->excess_return, total = 0;
    double weight = calibrator->settings->mean_shrinkage;
    double rate = calibrator->settings->excess || calibrator->cash.paid ? 0 : calibrator->rate;
    for (size_t i = 0; i < market->assets; i++) total += alpha[i];
    for (size_t i = 0; i < market->assets; i++) {
        alpha[i] += weight * (total / (double)market->assets - alpha[i]) - rate;
        for (size_t f = 0; f < market->factors; f++)
            alpha[i] -= market->loading[i * market->factors + f] * mean_factors[f];
    }
}

Status calibrator_fit(Calibrator *calibrator, const Window *window, Market *market,
                      Calibration *calibration) {
    const History *history = &calibrator->history;
    const Predictors *predictors = &calibrator->predictors;
    double per_year = history->periods_per_year;
    *calibration = (Calibration){.window = window->end - window->first,
                                 .periods_per_year = per_year,
                                 .first_date = history_date_at(history, window->first),
                                 .last_date = history_date_at(history, window->end - 1),
                                 .years = (double)(window->end - window->first) / per_year,
                                 .periods = window->end - window->first,
                                 .latest_rate = NAN,
                                 .mean_shrinkage = calibrator->settings->mean_shrinkage};
    if (calibrator->cash.known) {
        const double *known = calibrator->cash.known + window->end - 1;
        market->rate = calibration->latest_rate = isnan(*known) ? known[-1] : *known;
    }
    market->assets = window->count;
    for (size_t i = 0; i < window->count; i++)
        market->asset_names[i] = history->names[window_column(window, i)];
    for (size_t f = 0; f < predictors->count; f++) {
        market->factor_names[f] = predictors->names[f];
        calibration->latest_factors[f] =
            predictors->values[(window->end - 1) * predictors->count + f];
    }
    if (predictors->count) {
        TRY(factors_fit(calibrator, window, market, calibration));
    } else {
        calibration->shrinkage = covariance_estimate(calibrator->estimator, window, per_year,
                                                     market->excess_return, market->covariance);
        for (size_t i = 0; i < window->count; i++) market->excess_return[i] *= per_year;
    }
    finish_means(calibrator, calibration->mean_factors, market);
    return OK;
}

/* Refuses a constant return, to which shrinkage would give a false variance. */
static Status check_all_move(const History *history, const Window *window) {
    for (size_t i = 0; i < history->assets; i++) {
        const double *column = history->returns + i;
        size_t t = window->first;
        while (t < window->end &&
               column[t * history->assets] == column[window->first * history->assets])
            t++;
        if (t == window->end)
            return FAIL(BAD_INPUT,
                        "%s: \"%s\" has the same return throughout the window; leave it out "
                        "with `ignore`",
                        history->path, history->names[i]);
    }
    return OK;
}

static Status check_definite(const History *history, const Market *market) {
    SCRATCH(scratch);
    size_t n = market->assets;
    double *root = NULL;
    TRY(NEW(&scratch, root, n * n));
    memcpy(root, market->covariance, n * n * sizeof(double));
    size_t failed = (size_t)LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, root, (int)n);
    for (size_t i = 0; i < n && !failed; i++)
        if (!isfinite(root[i * n + i] + market->excess_return[i])) failed = i + 1;
    if (!failed) return OK;
    return FAIL(BAD_INPUT,
                "%s: the estimated covariance is not positive definite at \"%s\"; use a "
                "longer window or the default `estimator`, or leave that name out",
                history->path, market->asset_names[failed - 1]);
}

static Status measure_kurtosis(Arena *arena, const History *history, const Window *window,
                               double **kurtosis) {
    SCRATCH(scratch);
    size_t n = history->assets;
    double rows = (double)(window->end - window->first), *means = NULL, *squares = NULL;
    TRY(NEW(&scratch, means, n));
    TRY(NEW(&scratch, squares, n));
    TRY(NEW(arena, *kurtosis, n));
    for (size_t t = window->first; t < window->end; t++)
        for (size_t i = 0; i < n; i++) means[i] += history->returns[t * n + i];
    for (size_t i = 0; i < n; i++) means[i] /= rows;
    for (size_t t = window->first; t < window->end; t++)
        for (size_t i = 0; i < n; i++) {
            double move = history->returns[t * n + i] - means[i], square = move * move;
            squares[i] += square;
            (*kurtosis)[i] += square * square;
        }
    for (size_t i = 0; i < n; i++)
        (*kurtosis)[i] = rows * (*kurtosis)[i] / (squares[i] * squares[i]) - 3;
    return OK;
}

Status calibrator_open_window(Arena *arena, Calibrator *calibrator, Window *window) {
    const HistorySettings *settings = calibrator->settings;
    History file, *common = &calibrator->history;
    TRY(history_load(arena, settings, &file));
    TRY(history_common_dates(arena, &file, common));
    TRY(window_check_overlap(&file, common));
    if (common->calendar != CALENDAR_COUNTER)
        common->periods_per_year = history_frequency(common, 1, common->periods);
    TRY(attach(arena, calibrator));
    TRY(window_choose(calibrator, window));
    TRY(history_settle_frequency(common, window->first, window->end, settings->periods_per_year));
    size_t first = window->first ? history_row_of(&file, common->dates[window->first - 1]) + 1 : 0;
    size_t end = history_row_of(&file, common->dates[window->end - 1]) + 1;
    TRY(history_check_jumps(&file, !settings->verified_jumps, first, end));
    TRY(check_all_move(common, window));
    TRY(predictors_check_rates(calibrator, window));
    window_report(&file, common, window);
    return prepare_returns(arena, calibrator);
}

Status history_calibrate(Arena *arena, const HistorySettings *settings, double rate, Market *market,
                         Calibration *calibration) {
    SCRATCH(scratch);
    Calibrator calibrator = {.settings = settings, .rate = rate};
    Window window;
    const History *history = &calibrator.history;
    TRY(calibrator_open_window(&scratch, &calibrator, &window));
    TRY(calibrator_allocate(arena, &calibrator, history->assets, market));
    TRY(calibrator_fit(&calibrator, &window, market, calibration));
    TRY(check_definite(history, market));
    TRY(measure_kurtosis(arena, history, &window, &calibration->kurtosis));
    for (size_t f = 0; f < market->factors; f++)
        if (calibration->floored[f])
            notice("%s: \"%s\" cannot be told from a random walk; its mean reversion is set to "
                   "%.2g a year",
                   settings->predictors.file, market->factor_names[f], market->mean_reversion[f]);
    for (size_t i = 0; i < market->assets; i++)
        TRY(arena_format(arena, &market->asset_names[i], "%s", history->names[i]));
    for (size_t f = 0; f < market->factors; f++)
        TRY(arena_format(arena, &market->factor_names[f], "%s", settings->predictors.columns[f]));
    return OK;
}
