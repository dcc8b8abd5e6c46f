/* The portfolio family, and the stages of its summary. */
#include "cli/portfolio.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "portfolio/estimate/evaluate.h"
#include "portfolio/job/load.h"
#include "portfolio/stages/results.h"
#include "portfolio/stages/solve.h"

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static Status print_policy(Store *store, const Problem *problem) {
    const TrainSettings *train = &problem->settings.train;
    if (problem->settings.policy == POLICY_EXACT) printf("Policy: the closed form.\n");
    if (problem->settings.policy == POLICY_FILE) printf("Policy: an actor from a file.\n");
    if (!store_has(store, "training")) return OK;
    double seconds = 0, first = 0, last = 0, loss = 0;
    size_t window = size_min(divide_up(train->epochs, 20), 100);
    TRY(store_get_number(store, "training", "seconds", &seconds));
    TRY(store_read_rows(store, "training/loss", 0, 1, &first));
    for (size_t i = train->epochs - window; i < train->epochs; i++) {
        TRY(store_read_rows(store, "training/loss", i, 1, &loss));
        last += loss / (double)window;
    }
    printf("Policy: an actor trained for %zu epoch%s in %s; its loss went from %.3g to %.3g.\n",
           train->epochs, plural(train->epochs), words_duration(seconds).text, first, last);
    return OK;
}

static Status print_harvest(Store *store, const HarvestSettings *harvest) {
    static const char *const estimators[] = {"coupled", "anchored", "raw_moment"};
    double seconds = 0, steps = 0;
    TRY(store_get_number(store, "", "seconds", &seconds));
    TRY(store_get_number(store, "", "path_steps", &steps));
    printf("Harvest: %s, %zu step%s%s, ", estimators[harvest->estimator], harvest->steps,
           plural(harvest->steps), harvest->extrapolate ? " extrapolated" : "");
    if (harvest->tolerance > 0)
        printf("to a tolerance of %g", harvest->tolerance);
    else
        printf("%zu + %zu x %zu paths", harvest->paths, harvest->outer_paths, harvest->inner_paths);
    printf("; %.3g path steps in %s.\n", steps, words_duration(seconds).text);
    return OK;
}

static Status print_rounds(Store *store, size_t rounds) {
    static const char *const names[] = {IMPROVED "rounds/moved", IMPROVED "rounds/gain",
                                        IMPROVED "rounds/gain_se", IMPROVED "rounds/kept"};
    double values[LENGTH(names)][MAX_ROUNDS], settled = 0, has_actor = 0;
    for (size_t i = 0; i < LENGTH(names); i++) TRY(store_read(store, names[i], rounds, values[i]));
    TRY(store_get_number(store, "improved", "settled", &settled));
    TRY(store_get_number(store, "improved", "has_actor", &has_actor));
    printf("\nImprovement    decision moved   gain in yearly return\n");
    for (size_t r = 0; r < rounds && !isnan(values[3][r]); r++)
        printf("  round %-6zu %-16.1e %+.2e +- %.1e%s\n", r + 1, values[0][r], values[1][r],
               values[2][r], values[3][r] == 1 ? "" : "   dropped: it was worse");
    if (settled != 1)
        printf("  The decision has not settled: raise improve.rounds, states or epochs.\n");
    if (has_actor != 1) printf("  No refitted actor beat the first policy, which stands.\n");
    printf("\nUnder the improved actor (/improved):\n");
    return OK;
}

static Status print_evaluation(Arena *arena, Store *store) {
    static const char *const names[] = {"evaluation/utility", "evaluation/return",
                                        "evaluation/return_se", "evaluation/return_gain",
                                        "evaluation/return_gain_se"};
    double values[LENGTH(names)][MAX_COMPARED * MAX_COMPARED];
    char **policies = NULL;
    Shape shape;
    TRY(store_shape(store, names[0], &shape));
    size_t count = size_min(shape.count, MAX_COMPARED), myopic = 0;
    for (size_t i = 0; i < LENGTH(names); i++)
        TRY(store_read(store, names[i], i < 3 ? count : count * count, values[i]));
    TRY(store_read_labels(store, arena, "evaluation/policy", count, &policies));
    for (size_t p = 0; p < count; p++) myopic = strcmp(policies[p], "myopic") == 0 ? p : myopic;
    printf("\nEvaluation (simulated)  utility         certain yearly return    gain over myopic\n");
    for (size_t p = 0; p < count; p++) {
        printf("  %-21s %-15.8g %.5f%% +- %.5f%%", policies[p], values[0][p], 100 * values[1][p],
               100 * values[2][p]);
        if (p != myopic)
            printf("     %+.4f +- %.1e bp", 1e4 * values[3][p * count + myopic],
                   1e4 * values[4][p * count + myopic]);
        printf("\n");
    }
    return OK;
}

static Status print_decisions(Store *store, const char *prefix, const Problem *problem) {
    TRY(print_statuses(store, prefix));
    if (!store_has(store, "reference/kkt_residual")) return OK;
    TRY(print_errors(store, prefix, problem));
    return print_actions(store, prefix);
}

static Status summarise(Store *store) {
    SCRATCH(arena);
    Problem problem;
    Job *job = NULL;
    double ranks = 0;
    TRY(problem_restore(&arena, store, NULL, 0, &problem, &job));
    TRY(store_get_number(store, "", "ranks", &ranks));
    const Market *market = &problem.market;
    printf("%s: %zu asset%s and %zu factor%s, on %.0f rank%s.\n", store_path(store), market->assets,
           plural(market->assets), market->factors, plural(market->factors), ranks,
           ranks == 1 ? "" : "s");
    TRY(print_policy(store, &problem));
    if (!store_has(store, "adjoints")) return OK;
    TRY(print_harvest(store, &problem.settings.harvest));
    TRY(print_decisions(store, "", &problem));
    bool improved = store_has(store, "improved");
    if (improved) TRY(print_rounds(store, problem.settings.improve.rounds));
    if (improved) TRY(print_decisions(store, IMPROVED, &problem));
    if (store_has(store, "evaluation")) TRY(print_evaluation(&arena, store));
    if (!store_has(store, "reference/kkt_residual")) return OK;
    return print_first_states(store, improved ? IMPROVED : "", &problem);
}

const Family PORTFOLIO_FAMILY = {"portfolio", PORTFOLIO_KEYS, solve_job, solve_estimate_cost,
                                 summarise};
