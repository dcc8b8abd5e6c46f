#include "portfolio/stages/evaluation.h"

#include <math.h>
#include <string.h>

#include "core/stats/moments.h"
#include "portfolio/estimate/evaluate.h"
#include "portfolio/paths/value.h"
#include "runtime/shard/shard.h"

typedef enum { ACTOR, IMPROVED_ACTOR, MYOPIC, CLOSED_FORM } Contender;

static char *const NAMES[MAX_COMPARED] = {"actor", "improved", "myopic", "closed_form"};

static size_t list_contenders(const Problem *problem, Contender *contenders) {
    size_t count = 0;
    if (problem->settings.policy != POLICY_EXACT) contenders[count++] = ACTOR;
    if (problem->settings.improve.rounds) contenders[count++] = IMPROVED_ACTOR;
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

Status evaluation_define(const Problem *problem, Store *store) {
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

Status evaluation_run(const Solver *solver, Run *run) {
    SCRATCH(scratch);
    const Problem *problem = &solver->problem;
    const EvaluateSettings *settings = &problem->settings.evaluate;
    Policy spare[MAX_COMPARED];
    PolicyComparison comparison = {.paths = settings->paths, .steps = settings->steps};
    PolicyValues scores;
    double state[MAX_STATE_SIZE] = {settings->wealth, problem->investor.horizon};
    memcpy(state + STATE_FACTORS, settings->factors, sizeof(settings->factors));
    TRY(shard_agree(enter_contenders(&scratch, solver, spare, &comparison)));
    TRY(evaluate_policies(run, "evaluate", &comparison, 1, state, &scores));
    return ON_ROOT(write_scores(problem, &comparison, &scores, run_store(run)));
}
