/* The stage that trains the critic, in rounds. */
#include <math.h>
#include <string.h>

#include "portfolio/job/policy_file.h"
#include "portfolio/model/formulas.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"
#include "runtime/wording.h"

enum { LEAST_PROBES = 8 };

static const char *const ROUND_DATASETS[] = {"moved", "gain", "gain_se", "kept"};

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.critic.net.layers && !solver->restored;
}

static bool is_the_policy(const Solver *solver) {
    return solver->problem.settings.policy == POLICY_CRITIC;
}

static const char *rounds_group(Store *store, const Solver *solver) {
    return (solver->restored ? store_has(store, "improved") : solver->problem.settings.improves)
               ? "improved"
               : "critic";
}

static size_t count_probes(const Settings *settings) {
    return size_min(size_max(settings->states + 1, LEAST_PROBES), settings->improve.states);
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    HarvestSettings probe = settings->best_harvest;
    probe.paths = probe.max_paths = PROBE_PATHS;
    probe.holdout = false;
    for (size_t round = 0; round <= cost_typical_rounds(solver); round++) {
        TrainSettings train =
            round ? critic_round_settings(&solver->model, round) : settings->critic;
        cost_add_training(session, &train, round);
        cost_add_states(session, "probes", &solver->critic, &probe, count_probes(settings));
    }
    session->cost.rank_bytes += cost_faces_bytes(solver);
    return OK;
}

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    const TrainSettings *train = &problem->settings.critic;
    Store *store = session->store;
    const char *group = rounds_group(store, solver);
    TRY(store_axis(store, "round", problem->settings.improve.rounds, NULL));
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_define(store, NAME("%s/rounds/%s", group, ROUND_DATASETS[i]), STORE_FLOAT64,
                         "round"));
    TRY(store_set_integer(store, group, "settled", 0));
    TRY(store_set_number(store, group, "actor_error", NAN));
    if (!is_the_policy(solver)) return OK;
    for (size_t i = 0; i < train->checkpoint_count; i++)
        TRY(critic_define(store, NAME(CHECKPOINT_GROUP, train->checkpoints[i], "critic"),
                          &problem->critic, NULL));
    return training_define(store, train);
}

typedef struct {
    size_t size, seen, states, count, taken;
    double *probes;
} ProbePicker;

static Status pick_probe(void *context, const double *state) {
    ProbePicker *picker = context;
    if (picker->taken < picker->count &&
        picker->seen++ * picker->count >= picker->taken * picker->states)
        memcpy(picker->probes + picker->taken++ * picker->size, state,
               picker->size * sizeof(double));
    return OK;
}

/* Some of the job's states, evenly spread over them; a job with few gets drawn ones too. The last
 * is today's, which the summary leads with, if the job leaves it out. */
static Status list_probes(Arena *arena, const Solver *solver, double **probes) {
    const Problem *problem = &solver->problem;
    StateRanges ranges = states_default_ranges(problem);
    bool adds_today = !solver->states.today;
    ProbePicker picker = {.size = ranges.size,
                          .states = problem->settings.states,
                          .count = count_probes(&problem->settings) - adds_today};
    TRY(NEW(arena, *probes, (picker.count + 1) * picker.size));
    picker.probes = *probes;
    TRY(states_visit(&solver->states, problem, pick_probe, &picker));
    RandomStream stream = {.seed = problem->settings.seed, .purpose = PURPOSE_IMPROVE_STATES};
    for (size_t s = picker.taken; s < picker.count; s++) {
        states_draw(stream, s, &ranges, *probes + s * picker.size);
        formulas_add_floor(problem, *probes + s * picker.size);
    }
    if (adds_today) problem_today(problem, *probes + picker.count * picker.size);
    return OK;
}

/* With an output, a failure waits until the last good critic is written. */
static Status run(Session *session) {
    SCRATCH(scratch);
    Solver *solver = session->context;
    Problem *problem = &solver->problem;
    double *probes = NULL;
    TRY(ON_ROOT(list_probes(&scratch, solver, &probes)));
    TRY(critic_run_rounds(session->arena, session->run, problem, &solver->critic,
                          count_probes(&problem->settings), probes, &solver->rounds));
    return session->policy_only || !is_the_policy(solver)
               ? training_check(&problem->settings.critic, &solver->rounds.first)
               : OK;
}

static Status write_critic(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    const CriticRounds *rounds = &solver->rounds;
    const TrainSettings *train = &problem->settings.critic;
    Store *store = session->store;
    const char *group = rounds_group(store, solver);
    const double *values[] = {rounds->moved, rounds->gain, rounds->gain_error, rounds->kept};
    TRY(critic_write(store, "critic", &problem->critic, &problem->earlier));
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_write(store, NAME("%s/rounds/%s", group, ROUND_DATASETS[i]),
                        problem->settings.improve.rounds, values[i]));
    TRY(store_set_integer(store, group, "settled", rounds->settled));
    TRY(store_set_number(store, group, "actor_error", rounds->last_move));
    if (!is_the_policy(solver)) return OK;
    return training_write(session, "critic", train, &rounds->first, "critic", problem->critic.net);
}

static Status detail(Session *session) {
    const Solver *solver = session->context;
    Store *store = session->store;
    const char *group = rounds_group(store, solver);
    double settled = 0, moved = 0;
    Digest kept;
    if (!store_has_attribute(store, group, "settled")) return OK;
    TRY(store_get_number(store, group, "settled", &settled));
    TRY(store_get_number(store, group, "actor_error", &moved));
    TRY(digest_dataset(store, "", NAME("%s/rounds/kept", group), NULL, &kept));
    fprintf(session->summary,
            "Improvement: %s after %zu more round%s; the last training moved a weight by %.1e.\n",
            settled == 1 ? "settled" : "not settled", kept.rows, plural(kept.rows), moved);
    return OK;
}

const Stage CRITIC_STAGE = {.wanted = wanted,
                            .estimate = estimate,
                            .lay_out = lay_out,
                            .run = run,
                            .write = write_critic,
                            .makes_policy = true,
                            .detail = detail};
