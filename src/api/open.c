/* Making, describing and freeing a handle. */
#include <stdlib.h>
#include <string.h>

#include "api/handle.h"
#include "portfolio/job/policy_file.h"
#include "version.h"

typedef Status Loader(Session *session, const char *path);

static Status load_job(Session *session, const char *path) {
    TRY(job_read(session->arena, path, session->sets, session->set_count, &session->job));
    return driver_load(session);
}

static Status load_text(Session *session, const char *text) {
    TRY(job_parse(session->arena, "the job", text, session->sets, session->set_count,
                  &session->job));
    return driver_load(session);
}

/* A result's refitted actor becomes the problem's own. */
static Status load_result(Session *session, const char *path) {
    SCRATCH(scratch);
    const char *group = NULL;
    TRY(results_open(&scratch, path, &session->source));
    TRY(driver_load(session));
    TRY(policy_best_group(&scratch, session->source, &group));
    if (strcmp(group, "improved/actor") != 0) return OK;
    Solver *solver = session->context;
    return actor_read(session->arena, session->source, group, &solver->problem,
                      &solver->problem.actor);
}

static Status create_harvester(Costate *costate) {
    Arena *arena = &costate->arena;
    const Solver *solver = costate->solver;
    HarvestOrder order = solver_order(solver, solver->problem.settings.improves);
    costate->costs = solver->problem.costs;
    order.costs = &costate->costs;
    order.brief = order.decode.method == DECODE_QP;
    order.wealth_row_only = true;
    TRY(harvester_create(arena, &order, &costate->harvester));
    return policy_pass_create(arena, solver->best, &costate->pass);
}

static Status fill(Costate *costate, Loader *load, const char *path, const char *const *sets) {
    SCRATCH(host);
    Session session = {.arena = &costate->arena,
                       .family = &PORTFOLIO_FAMILY,
                       .command = "run",
                       .sets = (char *const *)sets};
    while (sets && sets[session.set_count]) session.set_count++;
    TRY(host_borrow(&host));
    TRY(load(&session, path));
    TRY(driver_make_policy(&session));
    costate->solver = session.context;
    return create_harvester(costate);
}

static Status open_with(Loader *load, const char *path, const char *const *sets, Costate **made) {
    if (made) *made = NULL;
    if (!path || !made)
        return FAIL(BAD_INPUT, "the path or text, and the handle's address, may not be null");
    Costate *costate = calloc(1, sizeof(Costate));
    if (!costate) return FAIL(FAILED, "out of memory");
    Status status = fill(costate, load, path, sets);
    if (status == OK)
        *made = costate;
    else
        costate_close(costate);
    return status;
}

CostateCode costate_open_job(const char *path, const char *const *sets, Costate **costate) {
    return (CostateCode)open_with(load_job, path, sets, costate);
}

CostateCode costate_open_text(const char *text, const char *const *sets, Costate **costate) {
    return (CostateCode)open_with(load_text, text, sets, costate);
}

CostateCode costate_open_result(const char *path, const char *const *sets, Costate **costate) {
    return (CostateCode)open_with(load_result, path, sets, costate);
}

void costate_close(Costate *costate) {
    if (costate) arena_free(&costate->arena);
    free(costate);
}

size_t costate_asset_count(const Costate *costate) {
    return costate->solver->problem.market.assets;
}

size_t costate_factor_count(const Costate *costate) {
    return costate->solver->problem.market.factors;
}

const char *costate_asset_name(const Costate *costate, size_t asset) {
    const Market *market = &costate->solver->problem.market;
    return asset < market->assets ? market->asset_names[asset] : NULL;
}

const char *costate_factor_name(const Costate *costate, size_t factor) {
    const Market *market = &costate->solver->problem.market;
    return factor < market->factors ? market->factor_names[factor] : NULL;
}

/* An actor file may hold its horizon as a float32, which a job's loader forgives too. */
double costate_horizon(const Costate *costate) {
    const Policy *best = costate->solver->best;
    double horizon = costate->solver->problem.investor.horizon;
    const Critic *critic = best->critic;
    double own = best->actor                    ? best->actor->horizon
                 : critic && critic->net.layers ? critic->horizon
                                                : horizon;
    return own * (1 + 1e-7) < horizon ? own : horizon;
}

void costate_today(const Costate *costate, double *state) {
    problem_today(&costate->solver->problem, state);
}

const char *costate_message(void) {
    return error_message();
}

const char *costate_version(void) {
    return COSTATE_VERSION;
}
