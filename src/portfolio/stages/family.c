/* Loading a portfolio job, and the order of its stages. */
#include <math.h>
#include <string.h>

#include "portfolio/job/policy_file.h"
#include "portfolio/job/problem_file.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"
#include "runtime/wording.h"

/* A command that does less than the job asks leaves those stages out of the resolved job too. */
static Status narrow_job(const char *command, Job *job) {
    if (strcmp(command, "run") == 0) return OK;
    job_remove(job, "evaluate");
    if (strcmp(command, "train") != 0 || job_has(job, "policy.train")) return OK;
    job_remove(job, "policy");
    return job_default(job, "policy.train", "{}");
}

static Status load(Session *session) {
    Solver *solver = session->context;
    if (strcmp(session->command, "train") != 0) solver->parts = PARTS_HARVESTED;
    if (strcmp(session->command, "run") == 0) solver->parts |= PARTS_DECODED;
    TRY(narrow_job(session->command, session->job));
    TRY(problem_load(session->arena, session->job, &solver->problem, &solver->states));
    Settings *settings = &solver->problem.settings;
    settings->improves &= (solver->parts & PARTS_DECODED) != 0;
    settings->has_critic &= solver->parts || settings->policy == POLICY_CRITIC;
    return OK;
}

static Status restore(Session *session) {
    Solver *solver = session->context;
    if (strcmp(session->command, "decode") == 0 &&
        !store_has(session->source, "adjoints/replicates"))
        return FAIL(BAD_INPUT, "%s holds no portfolio adjoints; make them with costate harvest",
                    store_path(session->source));
    solver->restored = true;
    return problem_restore(session->arena, session->source, session->keys, session->sets,
                           session->set_count, &solver->problem, &session->job);
}

static Status share(Session *session) {
    Solver *solver = session->context;
    TRY(problem_share(session->arena, &solver->problem));
    TRY(shard_share(&solver->parts, sizeof(solver->parts)));
    TRY(shard_share(&solver->restored, sizeof(solver->restored)));
    return shard_share(&solver->states.ranges, sizeof(StateRanges));
}

static Status create_first_policy(Arena *arena, Solver *solver) {
    Problem *problem = &solver->problem;
    const Settings *settings = &problem->settings;
    const Model *model = &solver->model;
    if (settings->policy == POLICY_TRAIN && !solver->restored) {
        solver->ranges = train_ranges(problem, &settings->train, &solver->states.ranges);
        TRY(actor_create(arena, model, &settings->train, &solver->ranges, &problem->actor));
    }
    if (problem->actor.net.layers)
        return policy_from_actor(arena, model, &problem->actor, &solver->first);
    if (problem->frozen.net.layers)
        return policy_from_critic(arena, model, &problem->frozen, &solver->first);
    solver->first = solver->critic;
    return OK;
}

/* Today's state is decided and certified even where the job's own states leave it out. */
static StateRanges ranges_with_today(const Solver *solver) {
    const Market *market = &solver->problem.market;
    StateRanges ranges = solver->states.ranges;
    for (size_t j = 0; j < market->factors; j++) {
        double *range = ranges.range[STATE_FACTORS + j];
        range[0] = fmin(range[0], market->initial[j]);
        range[1] = fmax(range[1], market->initial[j]);
    }
    return ranges;
}

Status solver_prepare(Arena *arena, Solver *solver) {
    Problem *problem = &solver->problem;
    const Settings *settings = &problem->settings;
    TRY(model_create(arena, problem, &solver->model));
    if (settings->has_critic) {
        StateRanges asked = ranges_with_today(solver);
        if (!problem->critic.net.layers) TRY(critic_create(arena, &solver->model, &asked, problem));
        TRY(policy_from_critic(arena, &solver->model, &problem->critic, &solver->critic));
    }
    solver->best = settings->improves ? &solver->critic : &solver->first;
    return create_first_policy(arena, solver);
}

Status solver_add_myopic(Arena *arena, Solver *solver) {
    return solver->myopic.model ? OK : policy_myopic(arena, &solver->model, &solver->myopic);
}

bool state_is_today(const Problem *problem, const double *state) {
    double today[MAX_STATE_SIZE];
    problem_today(problem, today);
    for (size_t i = 0; i < state_size(&problem->market); i++)
        if (state[i] != today[i]) return false;
    return true;
}

bool solver_decides(const Solver *solver) {
    return (solver->parts & PARTS_DECODED) && solver->problem.settings.harvest.total_tolerance > 0;
}

HarvestOrder solver_order(const Solver *solver, bool improved) {
    return improved ? harvest_best_order(&solver->critic)
                    : harvest_order(&solver->first,
                                    solver->problem.settings.has_critic ? &solver->critic : NULL);
}

static Status prepare(Session *session) {
    Solver *solver = session->context;
    return solver_prepare(session->arena, solver);
}

static Status estimate_problem(Session *session) {
    static const double PROGRAM_BYTES = 60e6, FILE_OVERHEAD = 1.5e5;
    static const double START_SECONDS = 0.05, SECONDS_A_CUBE = 2e-10, WALKS = 10;
    Solver *solver = session->context;
    TRY(cost_run_pilot(solver));
    double q = (double)solver->model.brownians;
    cost_add(&session->cost, "setting up",
             START_SECONDS + SECONDS_A_CUBE * q * q * q + WALKS * solver->pilot.creating, 1);
    session->cost.rank_bytes += PROGRAM_BYTES + 48 * q * q + 3 * cost_step_bytes(solver);
    session->cost.file_bytes +=
        FILE_OVERHEAD + 16 * q * q + 4 * (double)net_size(&solver->problem.actor.net);
    return OK;
}

/* A network that is still to be trained stays NaN. */
static Status lay_out_problem(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    TRY(problem_write(problem, store));
    if (problem->critic.net.layers)
        TRY(critic_define(store, "critic", &problem->critic, &problem->earlier));
    if (problem->critic.net.layers && solver->restored)
        TRY(critic_write(store, "critic", &problem->critic, &problem->earlier));
    if (problem->frozen.net.layers) {
        TRY(critic_define(store, FROZEN_CRITIC, &problem->frozen, NULL));
        TRY(critic_write(store, FROZEN_CRITIC, &problem->frozen, NULL));
    }
    if (!problem->actor.net.layers) return OK;
    TRY(actor_define(store, "actor", problem, &problem->actor));
    bool untrained = problem->settings.policy == POLICY_TRAIN && !solver->restored;
    return untrained ? OK : net_write(store, "actor", &problem->actor.net);
}

static Status summarise_problem(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    FILE *out = session->summary;
    const Market *market = &problem->market;
    double ranks = 0;
    TRY(store_get_number(store, "", "ranks", &ranks));
    fprintf(out, "%s: %zu asset%s and %zu factor%s, on %.0f rank%s.\n", store_path(store),
            market->assets, plural(market->assets), market->factors, plural(market->factors), ranks,
            plural((size_t)ranks));
    return OK;
}

static Status detail_problem(Session *session) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    FILE *out = session->summary;
    fputc('\n', out);
    if (problem->settings.policy == POLICY_EXACT) fprintf(out, "Policy: the closed form.\n");
    if (problem->settings.policy == POLICY_FILE)
        fprintf(out, "Policy: %s from a file.\n",
                problem->frozen.net.layers ? "a critic" : "an actor");
    return OK;
}

static const Stage PROBLEM_STAGE = {.estimate = estimate_problem,
                                    .lay_out = lay_out_problem,
                                    .summarise = summarise_problem,
                                    .detail = detail_problem};
static const Stage HEADLINE_STAGE = {.group = "reference/kkt_residual",
                                     .summarise = summarise_today};
static const Stage HOLDINGS_STAGE = {.group = "reference/kkt_residual",
                                     .detail = detail_first_states};

static const Stage *const STAGES[] = {&PROBLEM_STAGE,     &TRAIN_STAGE,
                                      &CRITIC_STAGE,      &HARVEST_STAGE,
                                      &DECODE_STAGE,      &IMPROVED_HARVEST_STAGE,
                                      &TODAY_STAGE,       &HEADLINE_STAGE,
                                      &CERTIFICATE_STAGE, &LINES_STAGE,
                                      &OUTCOMES_STAGE,    &EVALUATE_STAGE,
                                      &CALIBRATION_STAGE, &HOLDINGS_STAGE,
                                      &ADVICE_STAGE,      NULL};

const Family PORTFOLIO_FAMILY = {.section = "portfolio",
                                 .keys = PORTFOLIO_KEYS,
                                 .stages = STAGES,
                                 .context_size = sizeof(Solver),
                                 .load = load,
                                 .restore = restore,
                                 .share = share,
                                 .prepare = prepare};
