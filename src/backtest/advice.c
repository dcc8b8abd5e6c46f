#include "backtest/advice.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "backtest/prime.h"
#include "backtest/reading.h"
#include "backtest/refit.h"
#include "backtest/result.h"
#include "portfolio/train/train.h"
#include "runtime/shard/shard.h"

/* One refit at one risk aversion. */
typedef struct {
    Run *run;
    const Backtest *backtest;
    size_t aversion, refit, first_day, days;
    Problem problem;
    Model model;
    StateRanges ranges;
    Policy policy;
    size_t state_count;
    double *states;   /* a day whose factors are the day before's shares its state */
    size_t *state_of; /* for each day */
    double *harvest;  /* a record for each state, and one on the fine grid */
} Term;

/* The actor of the last refit. */
typedef struct {
    ChartKind chart;
    float *parameters;
} Memory;

enum { GRID_STEPS, GRID_HEDGE_SIZE, GRID_ERROR, GRID_FIGURES };

static const char *const GRID_NAMES[GRID_FIGURES] = {
    "backtest/adjoints/steps", "backtest/adjoints/hedge_size", "backtest/adjoints/step_error"};

/* As shard_agree, in a form that shows the analyser that this rank succeeded too. */
static Status all_allocated(Status own) {
    TRY(shard_agree(own));
    return own;
}

static double aversion_at(const Backtest *backtest, size_t index) {
    return backtest->variants[index * backtest->variant_count / backtest->aversion_count]
        .risk_aversion;
}

Status advice_lay_out(const Backtest *backtest, Store *store) {
    double aversions[MAX_VARIANTS];
    for (size_t g = 0; g < backtest->aversion_count; g++) aversions[g] = aversion_at(backtest, g);
    TRY(store_axis(store, "aversion", backtest->aversion_count, NULL));
    TRY(backtest_date_axis(backtest, store, "refit", backtest_refits(backtest),
                           backtest->rules.actor.refit));
    TRY(store_put(store, "backtest/adjoints/risk_aversion", "aversion", aversions));
    TRY(store_define(store, "backtest/adjoints/tolerance", STORE_FLOAT64, "aversion,date"));
    TRY(store_define(store, "backtest/adjoints/hedge", STORE_FLOAT64, "aversion,date,asset"));
    TRY(store_define(store, "backtest/adjoints/hedge_se", STORE_FLOAT64, "aversion,date,asset"));
    for (size_t f = 0; f < GRID_FIGURES; f++)
        TRY(store_define(store, GRID_NAMES[f], STORE_FLOAT64, "aversion,refit"));
    return OK;
}

static Status list_states(Arena *arena, Term *term) {
    const Backtest *backtest = term->backtest;
    size_t k = backtest->factors, size = STATE_FACTORS + k;
    TRY(NEW(arena, term->states, term->days * size));
    TRY(NEW(arena, term->state_of, term->days));
    for (size_t d = 0; d < term->days; d++) {
        const double *factors = backtest->source->predictors.values +
                                backtest_known_row(backtest, term->first_day + d) * k;
        double *state = term->states + term->state_count * size;
        state[STATE_WEALTH] = 1, state[STATE_HORIZON] = backtest->rules.horizon;
        memcpy(state + STATE_FACTORS, factors, k * sizeof(double));
        bool moved = d == 0;
        for (size_t f = 0; f < k && !moved; f++) moved = factors[f] != (factors - k)[f];
        term->state_count += moved;
        term->state_of[d] = term->state_count - 1;
    }
    return OK;
}

static Status open_term(Arena *arena, Term *term) {
    TRY(ON_ROOT(refit_problem(arena, term->backtest, term->refit,
                              aversion_at(term->backtest, term->aversion), &term->problem)));
    TRY(ON_ROOT(list_states(arena, term)));
    TRY(problem_share(arena, &term->problem));
    TRY(shard_share(&term->state_count, sizeof(term->state_count)));
    TRY(SHARE(arena, term->states, term->state_count * state_size(&term->problem.market)));
    return SHARE(arena, term->state_of, term->days);
}

/* Training covers the first day's factors; later ones are not known yet. */
static Status start_actor(Arena *arena, Arena *lasting, Memory *memory, Term *term) {
    Problem *problem = &term->problem;
    Actor *actor = &problem->actor;
    StateRanges today = {.size = state_size(&problem->market)};
    for (size_t j = 0; j < today.size; j++) today.range[j][0] = today.range[j][1] = term->states[j];
    term->ranges = train_ranges(problem, &problem->settings.train, &today);
    TRY(model_create(arena, problem, &term->model));
    TRY(actor_create(arena, &term->model, &problem->settings.train, &term->ranges, actor));
    TRY(NEW(arena, term->harvest, (term->state_count + 1) * advice_size(problem->market.assets)));
    if (memory->parameters && memory->chart == actor->chart) {
        problem->settings.train.epochs = term->backtest->rules.actor.warm_epochs;
    } else {
        TRY(NEW(lasting, memory->parameters, net_size(&actor->net)));
        memcpy(memory->parameters, actor->net.parameters, net_size(&actor->net) * sizeof(float));
    }
    memory->chart = actor->chart;
    actor->net.parameters = memory->parameters;
    return policy_from_actor(arena, &term->model, actor, &term->policy);
}

typedef struct {
    char text[64];
} StageName;

static StageName stage_of(const Term *term, const char *verb) {
    StageName name;
    snprintf(name.text, sizeof(name.text), "%s %zu", verb,
             term->aversion * backtest_refits(term->backtest) + term->refit + 1);
    return name;
}

/* The first day is harvested again with a step for each period, to show the grid's error. */
static Status harvest(Term *term, double *records, double grid[GRID_FIGURES]) {
    const Rules *rules = &term->backtest->rules;
    HarvestSettings settings = term->problem.settings.harvest;
    size_t n = term->model.assets, size = advice_size(n), hedge = advice_part(n, ADVICE_HEDGE);
    double *fine = term->harvest + term->state_count * size;
    TRY(advice_harvest(term->run, stage_of(term, "harvest").text, &term->policy, &settings,
                       term->state_count, term->states, term->harvest));
    for (size_t d = 0; d < term->days; d++)
        memcpy(records + d * size, term->harvest + term->state_of[d] * size, size * sizeof(double));
    grid[GRID_STEPS] = (double)settings.steps;
    settings.steps =
        size_min(size_max(rules_periods(rules, rules->horizon), settings.steps), MAX_STEPS);
    settings.extrapolate = false;
    TRY(advice_harvest(term->run, stage_of(term, "grid check").text, &term->policy, &settings, 1,
                       term->states, fine));
    grid[GRID_HEDGE_SIZE] = grid[GRID_ERROR] = NAN;
    for (size_t i = hedge; i < hedge + n; i++) {
        grid[GRID_HEDGE_SIZE] = fmax(grid[GRID_HEDGE_SIZE], fabs(fine[i]));
        grid[GRID_ERROR] = fmax(grid[GRID_ERROR], fabs(records[i] - fine[i]));
    }
    return OK;
}

static Status serve_term(Arena *lasting, Term *term, Memory *memory, double *records,
                         double grid[GRID_FIGURES]) {
    SCRATCH(scratch);
    Problem *problem = &term->problem;
    FitResult learned;
    TRY(open_term(&scratch, term));
    TRY(shard_agree(start_actor(&scratch, lasting, memory, term)));
    TRY(actor_prime(term->run, stage_of(term, "prime").text, &term->policy, &term->ranges,
                    term->backtest->rules.actor.epochs, &problem->actor));
    TRY(actor_train(&scratch, term->run, stage_of(term, "train").text, &term->model,
                    &problem->settings.train, &term->ranges, &problem->actor, &learned));
    if (learned.steps < problem->settings.train.epochs && shard_is_root())
        notice("refit %zu: training diverged after %zu epochs; the last sound actor is used",
               term->refit + 1, learned.steps);
    return harvest(term, records, grid);
}

/* One part of each day's record, and NaN for the last date. */
static Status write_part(const Term *term, const char *name, const double *part, size_t width) {
    SCRATCH(scratch);
    size_t days = term->backtest->days, size = advice_size(term->backtest->panel.assets);
    double *values = NULL;
    TRY(NEW(&scratch, values, (days + 1) * width));
    for (size_t d = 0; d <= days; d++)
        for (size_t i = 0; i < width; i++)
            values[d * width + i] = d < days ? part[d * size + i] : NAN;
    return store_write_rows(run_store(term->run), name, term->aversion, 1, values);
}

static Status write_advice(const Term *term, const double *records, const double *grids) {
    size_t n = term->backtest->panel.assets, refits = backtest_refits(term->backtest);
    TRY(write_part(term, "backtest/adjoints/tolerance", records + ADVICE_TOLERANCE, 1));
    TRY(write_part(term, "backtest/adjoints/hedge", records + advice_part(n, ADVICE_HEDGE), n));
    TRY(write_part(term, "backtest/adjoints/hedge_se", records + advice_part(n, ADVICE_HEDGE_SE),
                   n));
    for (size_t f = 0; f < GRID_FIGURES; f++)
        TRY(store_write_rows(run_store(term->run), GRID_NAMES[f], term->aversion, 1,
                             grids + f * refits));
    return OK;
}

static Status gather_one(const Term *common, double *records) {
    SCRATCH(scratch);
    const Backtest *backtest = common->backtest;
    size_t refits = backtest_refits(backtest), length = backtest->rules.actor.refit;
    double *grids = NULL, grid[GRID_FIGURES];
    Memory memory = {0};
    TRY(all_allocated(NEW(&scratch, grids, GRID_FIGURES * refits)));
    for (size_t refit = 0; refit < refits; refit++) {
        Term term = *common;
        term.refit = refit, term.first_day = refit * length;
        term.days = size_min(length, backtest->days - term.first_day);
        TRY(serve_term(&scratch, &term, &memory,
                       records + term.first_day * advice_size(backtest->panel.assets), grid));
        for (size_t f = 0; f < GRID_FIGURES; f++) grids[f * refits + refit] = grid[f];
    }
    return ON_ROOT(write_advice(common, records, grids));
}

Status advice_gather(Arena *arena, Run *run, const Backtest *backtest, double **records) {
    size_t each = backtest->days * advice_size(backtest->panel.assets);
    TRY(all_allocated(NEW(arena, *records, backtest->aversion_count * each)));
    for (size_t g = 0; g < backtest->aversion_count; g++)
        TRY(gather_one(&(Term){.run = run, .backtest = backtest, .aversion = g},
                       *records + g * each));
    return OK;
}
