/* The factor market that the critic is trained on, from one refit to the next. */
#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/load.h"
#include "backtest/universe.h"
#include "portfolio/job/load.h"

static void spread_rows(const Window *window, const double *compact, size_t width, double *rows) {
    for (size_t c = 0; c < window->count; c++)
        memcpy(rows + window->columns[c] * width, compact + c * width, width * sizeof(double));
}

/* The market without predictors. The factors remain, with no loading, at their latest values. */
static Status fit_constant(Arena *arena, const Calibrator *source, const Window *window,
                           Market *market) {
    Calibrator plain = *source;
    Calibration used;
    size_t k = source->predictors.count;
    plain.predictors.count = 0;
    TRY(covariance_create(arena, plain.returns, plain.history.assets, plain.settings->estimator,
                          &plain.estimator));
    TRY(calibrator_allocate(arena, source, window->count, market));
    market->factors = 0;
    TRY(calibrator_fit(&plain, window, market, &used));
    market->factors = k;
    for (size_t f = 0; f < k; f++) {
        market->long_run_mean[f] = source->predictors.values[(window->end - 1) * k + f];
        market->mean_reversion[f] = market->factor_covariance[f * (k + 1)] = 1;
    }
    return OK;
}

static Status calibrate(Arena *arena, const Backtest *backtest, const Window *window,
                        bool has_predictors, Market *market) {
    SCRATCH(scratch);
    Calibrator *source = backtest->source;
    Market compact;
    Calibration used;
    if (!window->count) return FAIL(BAD_INPUT, "no name can be held; set last_date before it");
    if (has_predictors) {
        TRY(calibrator_allocate(&scratch, source, window->count, &compact));
        TRY(calibrator_fit(source, window, &compact, &used));
    } else {
        TRY(fit_constant(&scratch, source, window, &compact));
    }
    *market = compact;
    market->assets = backtest->panel.assets;
    market->asset_names = source->history.names, market->factor_names = source->predictors.names;
    TRY(market_allocate(arena, market));
    spread_rows(window, compact.excess_return, 1, market->excess_return);
    spread_rows(window, compact.loading, market->factors, market->loading);
    spread_rows(window, compact.cross_covariance, market->factors, market->cross_covariance);
    universe_spread(window, compact.covariance, market->assets, market->covariance);
    return OK;
}

/* A portfolio job's defaults, but for what the keys of backtest.actor say. */
static Status choose_settings(const ActorRules *actor, Problem *problem) {
    Settings *settings = &problem->settings;
    TrainSettings *train = &settings->critic;
    HarvestSettings *harvest = &settings->best_harvest;
    TRY(settings_default(problem));
    train->epochs = actor->epochs;
    train->batch = actor->batch;
    train->hidden_layers = actor->hidden_layers;
    memcpy(train->hidden_width, actor->hidden_width, sizeof(train->hidden_width));
    if (actor->steps) train->steps = harvest->steps = actor->steps;
    harvest->paths = actor->paths;
    harvest->total_tolerance = 0;
    harvest->checks_policy = false;
    return OK;
}

static Status make_problem(Arena *arena, const Backtest *backtest, size_t day, Window *window,
                           Problem *problem) {
    const Rules *rules = &backtest->rules;
    size_t *names = NULL, count = 0, end = backtest_known_row(backtest, day) + 1;
    TRY(NEW(arena, names, backtest->panel.assets));
    for (size_t i = 0; i < backtest->panel.assets; i++)
        if (universe_is_estimable(backtest, backtest->first + day, i)) names[count++] = i;
    *window = (Window){end - rules->window, end, names, count};
    TRY(calibrate(arena, backtest, window, backtest->fits[day / rules->actor.refit].has_predictors,
                  &problem->market));
    TRY(universe_mandate(arena, backtest, &problem->mandate));
    universe_restrict(backtest, window, &problem->mandate);
    return choose_settings(&rules->actor, problem);
}

Status refit_problem(Arena *arena, const Backtest *backtest, size_t refit, double risk_aversion,
                     Window *window, Problem *problem) {
    size_t day = refit * backtest->rules.actor.refit;
    *problem = (Problem){.investor = {risk_aversion, backtest->rules.horizon, .bequest = 1},
                         .settings.seed = backtest->rules.seed + refit};
    TRY_IN(make_problem(arena, backtest, day, window, problem), "the refit at %s",
           backtest_date(backtest, backtest->first + day).text);
    return OK;
}

static Status keep_fit(Arena *arena, const Market *market, const Window *window, FactorFit *fit) {
    size_t n = market->assets;
    TRY(NEW(arena, fit->excess_return, n));
    TRY(NEW(arena, fit->loading, n * market->factors));
    for (size_t i = 0; i < n; i++) fit->excess_return[i] = NAN;
    for (size_t c = 0; c < window->count; c++)
        fit->excess_return[window->columns[c]] = market->excess_return[window->columns[c]];
    memcpy(fit->loading, market->loading, n * market->factors * sizeof(double));
    memcpy(fit->mean_reversion, market->mean_reversion, sizeof(fit->mean_reversion));
    memcpy(fit->long_run_mean, market->long_run_mean, sizeof(fit->long_run_mean));
    memcpy(fit->covariance, market->factor_covariance, sizeof(fit->covariance));
    return OK;
}

/* A refit at which the predictors cannot be fitted goes without them. If none can, the job is at
 * fault. */
Status refits_prepare(Arena *arena, Backtest *backtest) {
    SCRATCH(reasons);
    size_t refits = backtest_refits(backtest), failed = 0;
    double aversion = backtest->variants[0].risk_aversion;
    char *reason = NULL;
    TRY(NEW(arena, backtest->fits, refits));
    for (size_t refit = 0; refit < refits; refit++) {
        SCRATCH(scratch);
        Problem problem;
        Window window;
        backtest->fits[refit].has_predictors = true;
        Status status = refit_problem(&scratch, backtest, refit, aversion, &window, &problem);
        if (status == BAD_INPUT) {
            if (!failed++) TRY(arena_format(&reasons, &reason, "%s", error_message()));
            backtest->fits[refit].has_predictors = false;
            status = refit_problem(&scratch, backtest, refit, aversion, &window, &problem);
        }
        TRY(status);
        TRY(keep_fit(arena, &problem.market, &window, &backtest->fits[refit]));
    }
    if (failed == refits) return FAIL(BAD_INPUT, "%s", reason);
    if (failed)
        notice("%zu of %zu refits go without the predictors. The first is %s", failed, refits,
               reason);
    return OK;
}
