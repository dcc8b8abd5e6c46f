#include "backtest/adjoints.h"

#include <math.h>
#include <string.h>

#include "backtest/stages.h"
#include "portfolio/paths/grid.h"
#include "portfolio/policy/critic.h"
#include "portfolio/train/rounds.h"
#include "runtime/shard/shard.h"

/* One refit at one risk aversion. */
typedef struct {
    Run *run;
    const Study *study;
    const Backtest *backtest;
    size_t row; /* on the axis `aversion` */
    size_t aversion, refit, first_day, days;
    size_t number; /* in its stages' names: counts from 1 over all risk aversions */
    Problem problem;
    Model model;
    Policy policy;
    size_t state_count;
    double *states;   /* that are harvested */
    size_t *state_of; /* for each rebalance, the nearest so far */
    double *harvest;  /* a record for each state, and one on the fine grid */
} RefitPeriod;

enum { GRID_STEPS, GRID_HEDGE_SIZE, GRID_ERROR, GRID_PREDICTS, GRID_FIGURES };

static const char *const GRID_NAMES[GRID_FIGURES] = {
    "backtest/adjoints/steps", "backtest/adjoints/hedge_size", "backtest/adjoints/step_error",
    "backtest/adjoints/predicts"};

/* shard_agree, written so that the static analyser sees that this rank's pointer is not null. */
static Status all_allocated(Status own) {
    TRY(shard_agree(own));
    return own;
}

static double aversion_at(const Backtest *backtest, size_t index) {
    return backtest->variants[index * backtest->variant_count / backtest->aversion_count]
        .risk_aversion;
}

static bool refits_on(const Backtest *backtest, size_t date) {
    size_t day = date - backtest->first_date;
    return date >= backtest->first_date && day < backtest->days &&
           day % backtest->rules.actor.refit == 0;
}

/* The axis `refit` has the dates on which any backtest refits. */
static bool is_refit_date(const Study *study, size_t date) {
    bool any = false;
    for (size_t b = 0; b < study->count; b++) any |= refits_on(&study->backtests[b], date);
    return any;
}

static Status lay_out(Session *session) {
    SCRATCH(scratch);
    const Study *study = session->context;
    Store *store = session->store;
    size_t each = study->backtests->aversion_count;
    double aversions[MAX_VARIANTS];
    bool *refits = NULL;
    TRY(NEW(&scratch, refits, study->dates));
    for (size_t date = 0; date < study->dates; date++) refits[date] = is_refit_date(study, date);
    for (size_t g = 0; g < study->count * each; g++)
        aversions[g] = aversion_at(&study->backtests[g / each], g % each);
    TRY(store_axis(store, "aversion", study->count * each, NULL));
    TRY(study_date_axis(study, store, "refit", refits));
    TRY(store_put(store, "backtest/adjoints/risk_aversion", "aversion", aversions));
    TRY(store_define(store, "backtest/adjoints/tolerance", STORE_FLOAT64, "aversion,date"));
    TRY(store_define(store, "backtest/adjoints/hedge", STORE_FLOAT64, "aversion,date,asset"));
    TRY(store_define(store, "backtest/adjoints/hedge_se", STORE_FLOAT64, "aversion,date,asset"));
    for (size_t f = 0; f < GRID_FIGURES; f++)
        TRY(store_define(store, GRID_NAMES[f], STORE_FLOAT64, "aversion,refit"));
    return OK;
}

static void state_on(const RefitPeriod *period, size_t day, double *state) {
    const Backtest *backtest = period->backtest;
    size_t k = backtest->factors, row = backtest_known_row(backtest, period->first_day + day);
    state[STATE_WEALTH] = 1;
    state[STATE_HORIZON] = backtest->rules.horizon;
    memcpy(state + STATE_FACTORS, backtest->panel.predictors + row * k, k * sizeof(double));
}

/* The largest difference in a factor, in units of its spread over the horizon. */
static double distance(const Problem *problem, const double *a, const double *b) {
    double largest = 0;
    for (size_t f = 0; f < problem->market.factors; f++)
        largest =
            fmax(largest, fabs(a[STATE_FACTORS + f] - b[STATE_FACTORS + f]) /
                              market_factor_spread(&problem->market, f, problem->investor.horizon));
    return largest;
}

/* A rebalance is harvested unless an earlier one's factors are near. */
static Status list_states(Arena *arena, RefitPeriod *period) {
    const Backtest *backtest = period->backtest;
    size_t size = STATE_FACTORS + backtest->factors;
    TRY(NEW(arena, period->states, period->days * size));
    TRY(NEW(arena, period->state_of, period->days));
    for (size_t d = 0; d < period->days; d++) {
        if (d && !backtest->rebalances[period->first_day + d]) continue;
        double *state = period->states + period->state_count * size, nearest = INFINITY;
        state_on(period, d, state);
        for (size_t s = 0; s < period->state_count; s++) {
            double apart = distance(&period->problem, state, period->states + s * size);
            if (apart < nearest) period->state_of[d] = s;
            nearest = fmin(nearest, apart);
        }
        if (nearest > backtest->rules.actor.spacing) period->state_of[d] = period->state_count++;
    }
    return OK;
}

static Status open_period(Arena *arena, RefitPeriod *period) {
    Window window;
    TRY(ON_ROOT(refit_problem(arena, period->backtest, period->refit,
                              aversion_at(period->backtest, period->aversion), &window,
                              &period->problem)));
    TRY(ON_ROOT(list_states(arena, period)));
    TRY(problem_share(arena, &period->problem));
    TRY(shard_share(&period->state_count, sizeof(period->state_count)));
    TRY(SHARE(arena, period->states, period->state_count * state_size(&period->problem.market)));
    return SHARE(arena, period->state_of, period->days);
}

/* Training's ranges cover only the first day's factors, since later days' are not known yet. */
static Status start_critic(Arena *arena, Arena *lasting, float **last, RefitPeriod *period) {
    Problem *problem = &period->problem;
    Net *net = &problem->critic.net;
    HarvestSettings *harvest = &problem->settings.best_harvest;
    StateRanges today = {.size = state_size(&problem->market)};
    for (size_t j = 0; j < today.size; j++)
        today.range[j][0] = today.range[j][1] = period->states[j];
    TRY(model_create(arena, problem, &period->model));
    TRY(critic_create(arena, &period->model, &today, problem));
    TRY(NEW(arena, period->harvest,
            (period->state_count + 1) * daily_size(problem->market.assets)));
    if (!period->backtest->rules.actor.steps)
        harvest->steps = grid_steps(problem->critic.scales, problem->investor.horizon);
    problem->settings.critic.ahead = 1; /* these trainings are too short to share out further */
    if (*last) {
        problem->settings.critic.epochs = period->backtest->rules.actor.warm_epochs;
    } else {
        TRY(NEW(lasting, *last, net_size(net)));
        memcpy(*last, net->parameters, net_size(net) * sizeof(float));
    }
    net->parameters = *last;
    return policy_from_critic(arena, &period->model, &problem->critic, &period->policy);
}

/* Adds `sign` of the critic's hedging term,  (1 - gamma) C slope / gamma. */
static void add_critics_hedge(CriticPass *pass, const double *state, double sign, double *hedge) {
    const Problem *problem = pass->model->problem;
    size_t k = problem->market.factors;
    double scale = sign * pass->model->utility.degree / problem->investor.risk_aversion;
    _Alignas(64) DoubleField factors[MAX_FACTORS];
    for (size_t f = 0; f < k; f++)
        for (size_t l = 0; l < LANE_MULTIPLE; l++) factors[f][l] = state[STATE_FACTORS + f];
    SIMD(critic_forward)(pass, factors, state[STATE_HORIZON], 1);
    for (size_t i = 0; i < problem->market.assets; i++)
        for (size_t f = 0; f < k; f++)
            hedge[i] += scale * problem->market.cross_covariance[i * k + f] * pass->row[1 + f][0];
}

/* Each rebalance takes its nearest harvest, moved to its own factors as the critic's row moves. */
static Status fill_days(const RefitPeriod *period, double *records) {
    SCRATCH(scratch);
    size_t n = period->model.assets, size = daily_size(n);
    double state[STATE_FACTORS + MAX_FACTORS], rate = 0;
    PolicyPass pass;
    CriticPass critic;
    TRY(policy_pass_create(&scratch, &period->policy, &pass));
    TRY(critic_pass_create(&scratch, &period->model, &period->problem.critic, &critic));
    for (size_t d = 0; d < period->days; d++) {
        size_t s = period->state_of[d];
        const double *near = period->states + s * state_size(&period->problem.market);
        double *record =
            memcpy(records + d * size, period->harvest + s * size, size * sizeof(double));
        state_on(period, d, state);
        if (!period->backtest->rebalances[period->first_day + d] ||
            distance(&period->problem, state, near) == 0)
            continue;
        add_critics_hedge(&critic, near, -1, record + daily_part(n, DAILY_HEDGE));
        add_critics_hedge(&critic, state, 1, record + daily_part(n, DAILY_HEDGE));
        period->policy.act(&period->policy, &pass, state, record + daily_part(n, DAILY_ACTION),
                           &rate);
    }
    return OK;
}

/* The first day is harvested again with a step for every four periods, to show the grid's error. */
static Status harvest(RefitPeriod *period, double *records, double grid[GRID_FIGURES]) {
    const Rules *rules = &period->backtest->rules;
    HarvestSettings settings = period->problem.settings.best_harvest;
    size_t n = period->model.assets, size = daily_size(n), hedge = daily_part(n, DAILY_HEDGE);
    double *fine = period->harvest + period->state_count * size;
    TRY(adjoints_harvest(period->run, NAME("harvest %zu", period->number), &period->policy,
                         &settings, period->state_count, period->states, period->harvest));
    TRY(shard_agree(fill_days(period, records)));
    grid[GRID_STEPS] = (double)settings.steps;
    settings.steps =
        size_min(size_max(rules_periods(rules, rules->horizon) / 4, settings.steps), MAX_STEPS);
    settings.extrapolate = false;
    TRY(adjoints_harvest(period->run, NAME("grid check %zu", period->number), &period->policy,
                         &settings, 1, period->states, fine));
    grid[GRID_HEDGE_SIZE] = grid[GRID_ERROR] = NAN;
    for (size_t i = hedge; i < hedge + n; i++) {
        grid[GRID_HEDGE_SIZE] = fmax(grid[GRID_HEDGE_SIZE], fabs(fine[i]));
        grid[GRID_ERROR] = fmax(grid[GRID_ERROR], fabs(records[i] - fine[i]));
    }
    return OK;
}

static Status train_and_harvest(Arena *lasting, RefitPeriod *period, float **last, double *records,
                                double grid[GRID_FIGURES]) {
    SCRATCH(scratch);
    Problem *problem = &period->problem;
    FitResult learned;
    TRY(open_period(&scratch, period));
    TRY(shard_agree(start_critic(&scratch, lasting, last, period)));
    TRY(critic_train(&scratch, period->run, NAME("train %zu", period->number), &period->model,
                     &problem->settings.critic, 0, &problem->critic, &learned));
    if (learned.steps < problem->settings.critic.epochs && shard_is_root())
        notice("refit %zu: training diverged after %zu epochs; the last sound critic is used",
               period->refit + 1, learned.steps);
    return harvest(period, records, grid);
}

/* One part of each rebalance's record, and NaN on other dates. */
static Status write_part(const RefitPeriod *period, const char *name, const double *part,
                         size_t width) {
    SCRATCH(scratch);
    const Backtest *backtest = period->backtest;
    size_t size = daily_size(backtest->panel.assets);
    double *values = NULL;
    TRY(NEW(&scratch, values, backtest->dates * width));
    for (size_t i = 0; i < backtest->dates * width; i++) values[i] = NAN;
    for (size_t day = 0; day < backtest->days; day++)
        for (size_t i = 0; backtest->rebalances[day] && i < width; i++)
            values[(backtest->first_date + day) * width + i] = part[day * size + i];
    return store_write_rows(run_store(period->run), name, period->row, 1, values);
}

/* One figure of each refit, and NaN where only another backtest refits. */
static Status write_figure(const RefitPeriod *period, const char *name, const double *figures) {
    SCRATCH(scratch);
    double *values = NULL;
    size_t count = 0;
    TRY(NEW(&scratch, values, period->study->dates));
    for (size_t date = 0; date < period->study->dates; date++)
        if (is_refit_date(period->study, date))
            values[count++] = refits_on(period->backtest, date) ? *figures++ : NAN;
    return store_write_rows(run_store(period->run), name, period->row, 1, values);
}

static Status write_adjoints(const RefitPeriod *period, const double *records,
                             const double *grids) {
    size_t n = period->backtest->panel.assets, refits = backtest_refits(period->backtest);
    TRY(write_part(period, "backtest/adjoints/tolerance", records + DAILY_TOLERANCE, 1));
    TRY(write_part(period, "backtest/adjoints/hedge", records + daily_part(n, DAILY_HEDGE), n));
    TRY(write_part(period, "backtest/adjoints/hedge_se", records + daily_part(n, DAILY_HEDGE_SE),
                   n));
    for (size_t f = 0; f < GRID_FIGURES; f++)
        TRY(write_figure(period, GRID_NAMES[f], grids + f * refits));
    return OK;
}

static Status run_aversion(const RefitPeriod *common, double *records) {
    SCRATCH(scratch);
    const Backtest *backtest = common->backtest;
    size_t refits = backtest_refits(backtest), length = backtest->rules.actor.refit;
    double *grids = NULL, grid[GRID_FIGURES];
    float *last = NULL; /* the parameters of the last refit's critic */
    TRY(all_allocated(NEW(&scratch, grids, GRID_FIGURES * refits)));
    for (size_t refit = 0; refit < refits; refit++) {
        RefitPeriod period = *common;
        period.refit = refit, period.first_day = refit * length;
        period.number = common->number + refit + 1;
        period.days = size_min(length, backtest->days - period.first_day);
        TRY(train_and_harvest(&scratch, &period, &last,
                              records + period.first_day * daily_size(backtest->panel.assets),
                              grid));
        grid[GRID_PREDICTS] = backtest->fits[refit].has_predictors;
        for (size_t f = 0; f < GRID_FIGURES; f++) grids[f * refits + refit] = grid[f];
    }
    return ON_ROOT(write_adjoints(common, records, grids));
}

static Status run(Session *session) {
    Study *study = session->context;
    RefitPeriod common = {.run = session->run, .study = study};
    for (Backtest *backtest = study->backtests; backtest < study->backtests + study->count;
         backtest++) {
        size_t each = backtest->days * daily_size(backtest->panel.assets);
        TRY(all_allocated(
            NEW(session->arena, backtest->adjoints, backtest->aversion_count * each)));
        common.backtest = backtest;
        for (common.aversion = 0; common.aversion < backtest->aversion_count; common.aversion++) {
            TRY(run_aversion(&common, backtest->adjoints + common.aversion * each));
            common.row++;
            common.number += backtest_refits(backtest);
        }
    }
    return OK;
}

/* A harvest walks each path on grids of nine times the coarsest's steps in all. Under limits, the
 * pivots of the QP along the paths take most of the time. A factor crosses about three spreads. */
static void add_estimate(Session *session, const Backtest *backtest) {
    static const double SECONDS_A_STEP = 1.5e-7, SECONDS_A_PAIR = 1.5e-10, STEPS = 12;
    static const double PIECE_PATHS = 64;
    const ActorRules *actor = &backtest->rules.actor;
    double n = (double)backtest->panel.assets, refits = (double)backtest_refits(backtest);
    double steps = actor->steps ? (double)actor->steps : STEPS, k = (double)backtest->factors;
    double epochs = (double)actor->epochs + (refits - 1) * (double)actor->warm_epochs;
    double states =
        fmin((double)backtest_rebalances(backtest), refits * pow(1 + 3 / actor->spacing, k));
    double path =
        (double)backtest->aversion_count * steps * (SECONDS_A_STEP + SECONDS_A_PAIR * n * n);
    double harvested = (states + 3 * refits) * (9 * (double)actor->paths + 192 * k);
    double bytes = 8 * (double)(backtest->aversion_count * backtest->days *
                                daily_size(backtest->panel.assets));
    cost_add(&session->cost, "training", 2.5 * epochs * (double)actor->batch * path,
             critic_training_ranks(&(TrainSettings){.batch = actor->batch}, 0));
    cost_add(&session->cost, "harvest", harvested * path,
             (states / refits + 3) / 4 * ceil((double)actor->paths / PIECE_PATHS));
    session->cost.rank_bytes += 2 * bytes;
    session->cost.file_bytes += bytes;
}

static Status estimate(Session *session) {
    const Study *study = session->context;
    for (size_t b = 0; b < study->count; b++) add_estimate(session, &study->backtests[b]);
    return OK;
}

static bool wanted(const Session *session) {
    const Study *study = session->context;
    return study->backtests->factors;
}

const Stage ADJOINTS_STAGE = {
    .wanted = wanted, .estimate = estimate, .lay_out = lay_out, .run = run};
