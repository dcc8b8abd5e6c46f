/* The stage that refits the actor to its decoded actions. */
#include <math.h>

#include "portfolio/job/actor_file.h"
#include "portfolio/stages/parts.h"

enum { PATHS_A_STATE = 256, TYPICAL_ROUNDS = 4 };

static const char *const ROUND_DATASETS[] = {IMPROVED "rounds/moved", IMPROVED "rounds/gain",
                                             IMPROVED "rounds/gain_se", IMPROVED "rounds/kept"};

bool improvement_wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.settings.improve.rounds;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    HarvestSettings brief = {.steps = settings->harvest.steps,
                             .paths = PATHS_A_STATE,
                             .extrapolate = settings->harvest.extrapolate};
    double rounds = (double)size_min(settings->improve.rounds, TYPICAL_ROUNDS);
    double refit = 3.5 * (double)settings->improve.epochs * cost_step(&solver->improved, true);
    double each = cost_state(&solver->first, &brief) +
                  rounds * (refit + cost_state(&solver->improved, &brief));
    size_t examples = (settings->improve.rounds + 3) * settings->improve.states;
    session->cost.core_seconds += (double)settings->improve.states * each;
    session->cost.rank_bytes += 8 * (double)(examples * (solver->model.brownians + 3));
    return OK;
}

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    Store *store = session->store;
    TRY(actor_define(store, IMPROVED "actor", &solver->problem, &solver->improved_actor));
    TRY(store_axis(store, "round", solver->problem.settings.improve.rounds, NULL));
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_define(store, ROUND_DATASETS[i], STORE_FLOAT64, "round"));
    TRY(store_set_integer(store, "improved", "has_actor", 0));
    TRY(store_set_integer(store, "improved", "settled", 0));
    return store_set_number(store, "improved", "actor_error", NAN);
}

static Status run(Session *session) {
    Solver *solver = session->context;
    TRY(improve_policy(session->run, &solver->first, &solver->ranges, &solver->improved_actor,
                       &solver->improvement));
    if (solver->improvement.has_actor) solver->best = &solver->improved;
    return OK;
}

static Status write_rounds(Session *session) {
    const Solver *solver = session->context;
    Store *store = session->store;
    const Improvement *improvement = &solver->improvement;
    const double *values[] = {improvement->moved, improvement->gain, improvement->gain_error,
                              improvement->kept};
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_write(store, ROUND_DATASETS[i], solver->problem.settings.improve.rounds,
                        values[i]));
    if (improvement->has_actor)
        TRY(net_write(store, IMPROVED "actor", &solver->improved_actor.net));
    TRY(store_set_integer(store, "improved", "has_actor", improvement->has_actor));
    TRY(store_set_integer(store, "improved", "settled", improvement->settled));
    return store_set_number(store, "improved", "actor_error",
                            improvement->moved[improvement->rounds - 1]);
}

static Status summarise(Session *session) {
    const Solver *solver = session->context;
    size_t rounds = solver->problem.settings.improve.rounds;
    Store *store = session->store;
    FILE *out = session->summary;
    double values[LENGTH(ROUND_DATASETS)][MAX_ROUNDS], settled = 0, has_actor = 0;
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_read(store, ROUND_DATASETS[i], rounds, values[i]));
    TRY(store_get_number(store, "improved", "settled", &settled));
    TRY(store_get_number(store, "improved", "has_actor", &has_actor));
    fprintf(out, "\nImprovement    decision moved   gain in yearly return\n");
    for (size_t r = 0; r < rounds && !isnan(values[3][r]); r++)
        fprintf(out, "  round %-6zu %-16.1e %+.2e +- %.1e%s\n", r + 1, values[0][r], values[1][r],
                values[2][r], values[3][r] == 1 ? "" : "   dropped: it was worse");
    if (settled != 1)
        fprintf(out, "  The decision has not settled: raise improve.rounds, states or epochs.\n");
    if (has_actor != 1) fprintf(out, "  No refitted actor beat the first policy, which stands.\n");
    return OK;
}

const Stage IMPROVE_STAGE = {.wanted = improvement_wanted,
                             .estimate = estimate,
                             .lay_out = lay_out,
                             .run = run,
                             .write = write_rounds,
                             .makes_policy = true,
                             .group = "improved",
                             .summarise = summarise};
