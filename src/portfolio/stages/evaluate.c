/* The stage that simulates each policy's expected utility from one state, and their differences. */
#include <string.h>

#include "core/stats/moments.h"
#include "portfolio/estimate/evaluate.h"
#include "portfolio/paths/value.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"

enum { EVALUATE_PATHS = 65536, EVALUATE_STEPS = 64 };

#define AT(field) offsetof(EvaluateSettings, field)

static const Key evaluate_keys[] = {
    {"", KEY_SWITCH, .help = "simulate the policies' expected utility"},
    {"paths", KEY_COUNT, AT(paths), .help = "paths (default 65536 when evaluating)",
     .high = MAX_PATHS, .flags = KEY_EVEN},
    {"steps", KEY_COUNT, AT(steps), .help = "time steps (default 64, more for fast factors)",
     .low = 1, .high = MAX_STEPS},
    {"wealth", KEY_NUMBER, AT(wealth), "1", "starting wealth", POSITIVE},
    {"factors", KEY_DATA, .help = "starting factors (default their long-run means)"},
};
static const KeyGroup EVALUATE_KEYS = KEY_GROUP("evaluate", evaluate_keys);

static Status load(Session *session) {
    Solver *solver = session->context;
    Problem *problem = &solver->problem;
    Job *job = session->job;
    const Market *market = &problem->market;
    EvaluateSettings *evaluate = &problem->settings.evaluate;
    double years = problem->investor.horizon;
    TRY(job_default(job, "evaluate.paths", "%d", job_has(job, "evaluate") ? EVALUATE_PATHS : 0));
    TRY(job_default(job, "evaluate.steps", "%zu", steps_default(market, years, EVALUATE_STEPS)));
    if (market->factors)
        TRY(job_default_numbers(job, "evaluate.factors", market->initial, market->factors, 1));
    TRY(job_fill(job, &EVALUATE_KEYS, evaluate));
    memcpy(evaluate->factors, market->initial, sizeof(evaluate->factors));
    TRY(job_vector(job, "evaluate.factors", factor_labels(market), JOB_OPTIONAL,
                   evaluate->factors));
    if (!evaluate->paths) return OK;
    if (evaluate->paths < 4)
        return JOB_FAIL(job, "evaluate.paths", "a standard error needs at least 4 paths");
    JOB_TRY(job, "evaluate.wealth", investor_check_wealth(&problem->investor, evaluate->wealth));
    JOB_TRY(job, "evaluate.steps", steps_check(market, years, evaluate->steps));
    if (solver->restored || problem->settings.policy != POLICY_FILE) return OK;
    return policy_check_horizon(job, problem, "evaluation and improvement", years);
}

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.settings.evaluate.paths;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    double step = cost_step(&solver->first, false);
    if (settings->improves) step += cost_step(&solver->critic, false);
    if (!problem_has_closed_form(&solver->problem)) step += cost_decode(&solver->first) / 20;
    session->cost.core_seconds +=
        step * (double)settings->evaluate.paths * (double)settings->evaluate.steps;
    return OK;
}

typedef enum { ACTOR, IMPROVED_ACTOR, MYOPIC, CLOSED_FORM } Contender;

static char *const NAMES[MAX_COMPARED] = {"actor", "improved", "myopic", "closed_form"};

static size_t list_contenders(const Problem *problem, Contender *contenders) {
    size_t count = 0;
    if (problem->settings.policy != POLICY_EXACT) contenders[count++] = ACTOR;
    if (problem->settings.improves) contenders[count++] = IMPROVED_ACTOR;
    contenders[count++] = MYOPIC;
    if (problem_has_closed_form(problem)) contenders[count++] = CLOSED_FORM;
    return count;
}

/* Entry (i, j) of a gain is policy i's less policy j's. */
typedef struct {
    double value[MAX_COMPARED], error[MAX_COMPARED];
    double gain[MAX_COMPARED * MAX_COMPARED], gain_error[MAX_COMPARED * MAX_COMPARED];
} Measure;

static const char *const DATASETS[2][4] = {{"evaluation/utility", "evaluation/utility_se",
                                            "evaluation/utility_gain",
                                            "evaluation/utility_gain_se"},
                                           {"evaluation/return", "evaluation/return_se",
                                            "evaluation/return_gain", "evaluation/return_gain_se"}};

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    Contender contenders[MAX_COMPARED];
    char *names[MAX_COMPARED];
    size_t count = list_contenders(problem, contenders);
    for (size_t p = 0; p < count; p++) names[p] = NAMES[contenders[p]];
    TRY(store_axis(store, "policy", count, names));
    TRY(store_axis(store, "policy_2", count, names));
    for (size_t i = 0; i < 8; i++)
        TRY(store_define(store, DATASETS[i / 4][i % 4], STORE_FLOAT64,
                         i % 4 < 2 ? "policy" : "policy,policy_2"));
    PolicyComparison comparison = {.paths = problem->settings.evaluate.paths};
    return store_set_integer(store, "evaluation", "degrees_of_freedom",
                             (int64_t)comparison_replicates(&comparison) - 1);
}

static double convert(const Problem *problem, bool to_return, double value) {
    const EvaluateSettings *settings = &problem->settings.evaluate;
    const Investor *investor = &problem->investor;
    return to_return ? value_certain_rate(investor, value, investor->horizon, settings->steps)
                     : value_utility(investor, value, settings->wealth, investor->horizon,
                                     settings->steps);
}

/* The mean value is converted, and so is each replicate's, which gives the errors. */
static Measure measure(const Problem *problem, const PolicyComparison *comparison,
                       const PolicyValues *scores, bool to_return) {
    size_t count = comparison->count, replicates = comparison_replicates(comparison);
    double converted[MAX_COMPARED][EVALUATION_REPLICATES], gaps[EVALUATION_REPLICATES];
    Measure made = {0};
    for (size_t p = 0; p < count; p++) {
        made.value[p] = convert(problem, to_return, moments_of(scores->value[p], replicates).mean);
        for (size_t g = 0; g < replicates; g++)
            converted[p][g] = convert(problem, to_return, scores->value[p][g]);
        made.error[p] = moments_error(moments_of(converted[p], replicates));
    }
    for (size_t p = 0; p < count; p++)
        for (size_t other = 0; other < count; other++) {
            for (size_t g = 0; g < replicates; g++) gaps[g] = converted[p][g] - converted[other][g];
            made.gain[p * count + other] = made.value[p] - made.value[other];
            made.gain_error[p * count + other] = moments_error(moments_of(gaps, replicates));
        }
    return made;
}

static Status write_scores(const Problem *problem, const PolicyComparison *comparison,
                           const PolicyValues *scores, Store *store) {
    for (size_t to_return = 0; to_return < 2; to_return++) {
        Measure made = measure(problem, comparison, scores, to_return);
        const double *values[] = {made.value, made.error, made.gain, made.gain_error};
        for (size_t i = 0; i < 4; i++)
            TRY(store_write(store, DATASETS[to_return][i],
                            comparison->count * (i < 2 ? 1 : comparison->count), values[i]));
    }
    return OK;
}

static Status enter_contenders(Arena *arena, const Solver *solver, Policy *spare,
                               PolicyComparison *comparison) {
    Contender contenders[MAX_COMPARED];
    comparison->count = list_contenders(&solver->problem, contenders);
    for (size_t p = 0; p < comparison->count; p++) {
        if (contenders[p] == MYOPIC) TRY(policy_myopic(arena, &solver->model, &spare[p]));
        if (contenders[p] == CLOSED_FORM) TRY(policy_exact(arena, &solver->model, &spare[p]));
        comparison->policies[p] = contenders[p] == ACTOR            ? &solver->first
                                  : contenders[p] == IMPROVED_ACTOR ? solver->best
                                                                    : &spare[p];
    }
    return OK;
}

static Status run(Session *session) {
    SCRATCH(scratch);
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    const EvaluateSettings *settings = &problem->settings.evaluate;
    Policy spare[MAX_COMPARED];
    PolicyComparison comparison = {.paths = settings->paths, .steps = settings->steps};
    PolicyValues scores;
    double state[MAX_STATE_SIZE] = {settings->wealth, problem->investor.horizon};
    memcpy(state + STATE_FACTORS, settings->factors, sizeof(settings->factors));
    TRY(shard_agree(enter_contenders(&scratch, solver, spare, &comparison)));
    TRY(evaluate_policies(session->run, "evaluate", &comparison, 1, state, &scores));
    return ON_ROOT(write_scores(problem, &comparison, &scores, session->store));
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    double utility[MAX_COMPARED];
    Measure rate;
    char **policies = NULL;
    Shape shape;
    TRY(store_shape(store, DATASETS[0][0], &shape));
    size_t count = size_min(shape.count, MAX_COMPARED), myopic = 0;
    double *values[] = {rate.value, rate.error, rate.gain, rate.gain_error};
    TRY(store_read(store, DATASETS[0][0], count, utility));
    for (size_t i = 0; i < 4; i++)
        TRY(store_read(store, DATASETS[1][i], i < 2 ? count : count * count, values[i]));
    TRY(store_read_labels(store, session->arena, "evaluation/policy", count, &policies));
    for (size_t p = 0; p < count; p++) myopic = strcmp(policies[p], "myopic") == 0 ? p : myopic;
    fprintf(
        out,
        "\nEvaluation (simulated)  utility         certain yearly return    gain over myopic\n");
    for (size_t p = 0; p < count; p++) {
        fprintf(out, "  %-21s %-15.8g %.5f%% +- %.5f%%", policies[p], utility[p],
                100 * rate.value[p], 100 * rate.error[p]);
        if (p != myopic)
            fprintf(out, "     %+.4f +- %.1e bp", 1e4 * rate.gain[p * count + myopic],
                    1e4 * rate.gain_error[p * count + myopic]);
        fprintf(out, "\n");
    }
    return OK;
}

const Stage EVALUATE_STAGE = {.keys = &EVALUATE_KEYS,
                              .load = load,
                              .wanted = wanted,
                              .estimate = estimate,
                              .lay_out = lay_out,
                              .run = run,
                              .group = "evaluation",
                              .summarise = summarise};
