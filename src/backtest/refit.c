/* The factor market that the actor is trained on, from one refit to the next. */
#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/load.h"
#include "backtest/market.h"
#include "backtest/universe.h"
#include "portfolio/job/load.h"

static void spread_rows(const Window *window, const double *compact, size_t width, double *rows) {
    for (size_t c = 0; c < window->count; c++)
        memcpy(rows + window->columns[c] * width, compact + c * width, width * sizeof(double));
}

static Status calibrate(Arena *arena, const Backtest *backtest, const Window *window,
                        Market *market) {
    SCRATCH(scratch);
    Calibrator *source = backtest->source;
    Market compact;
    Calibration used;
    if (!window->count) return FAIL(BAD_INPUT, "no name can be held; set last_date before it");
    TRY(calibrator_allocate(&scratch, source, window->count, &compact));
    TRY(calibrator_fit(source, window, &compact, &used));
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
    TrainSettings *train = &settings->train;
    settings->policy = POLICY_TRAIN;
    TRY(settings_default(problem, actor->paths, 2));
    train->epochs = actor->epochs;
    train->batch = actor->batch;
    train->hidden_layers = actor->hidden_layers;
    memcpy(train->hidden_width, actor->hidden_width, sizeof(train->hidden_width));
    if (actor->steps) train->steps = settings->harvest.steps = actor->steps;
    for (size_t end = 0; end < 2; end++)
        TRY(investor_check_wealth(&problem->investor, train->wealth[end]));
    TRY_IN(steps_check(&problem->market, problem->investor.horizon, train->steps),
           "backtest.actor.steps");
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
    TRY(calibrate(arena, backtest, window, &problem->market));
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

/* alpha + A Y, until the next refit overwrites it. The first refit also looks back, to show how
 * fast its forecasts change. */
static void predict(const Market *market, const Window *window, size_t refit, Backtest *backtest) {
    size_t n = market->assets, k = market->factors, first = window->end - 1;
    size_t end = size_min(window->end + backtest->rules.actor.refit, backtest->panel.rows);
    if (!refit) first -= size_min(first, rules_periods(&backtest->rules, FORECAST_MEMORY));
    for (size_t row = first; row < end; row++) {
        const double *factors = backtest->source->predictors.values + row * k;
        double *forecasts = backtest->panel.forecasts + row * n;
        for (size_t i = 0; i < n; i++) forecasts[i] = NAN;
        for (size_t c = 0; c < window->count; c++) {
            size_t i = window->columns[c];
            forecasts[i] = market->excess_return[i];
            for (size_t f = 0; f < k; f++) forecasts[i] += market->loading[i * k + f] * factors[f];
        }
    }
}

Status refits_prepare(Arena *arena, Backtest *backtest) {
    Panel *panel = &backtest->panel;
    bool predicts = backtest->rules.method == FORECAST_MODEL;
    if (predicts) TRY(NEW(arena, panel->forecasts, panel->rows * panel->assets));
    for (size_t refit = 0; refit < backtest_refits(backtest); refit++) {
        SCRATCH(scratch);
        Problem problem;
        Window window;
        TRY(refit_problem(&scratch, backtest, refit, backtest->variants[0].risk_aversion, &window,
                          &problem));
        if (predicts) predict(&problem.market, &window, refit, backtest);
    }
    return OK;
}
