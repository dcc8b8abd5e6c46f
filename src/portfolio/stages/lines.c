/* The stage that tabulates the deployed policy along each variable of the state, with the others at
 * today's values. It simulates nothing. */
#include <math.h>

#include "portfolio/model/formulas.h"
#include "portfolio/stages/parts.h"

#define GROUP "lines"

enum { POINTS = 41 };

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    return solver_decides(solver) &&
           (problem->market.factors || problem->investor.consumes || problem->formulas);
}

/* Under formulas the myopic policy is no plain rule of the state. */
static bool has_myopic(const Problem *problem) {
    return problem->market.factors && !problem->formulas;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const Market *market = &solver->problem.market;
    session->cost.file_bytes += 16.0 * POINTS * (double)(state_size(market) * (market->assets + 1));
    return OK;
}

static Status lay_out(Session *session) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    const Market *market = &problem->market;
    Store *store = session->store;
    char *names[MAX_STATE_SIZE] = {[STATE_WEALTH] = "wealth", [STATE_HORIZON] = "horizon"};
    for (size_t f = 0; f < market->factors; f++) names[STATE_FACTORS + f] = market->factor_names[f];
    TRY(store_axis(store, "variable", state_size(market), names));
    TRY(store_axis(store, "point", POINTS, NULL));
    TRY(store_define(store, GROUP "/value", STORE_FLOAT64, "variable,point"));
    TRY(store_define(store, GROUP "/consumption_rate", STORE_FLOAT64, "variable,point"));
    TRY(store_define(store, GROUP "/weights", STORE_FLOAT64, "variable,point,asset"));
    return has_myopic(problem)
               ? store_define(store, GROUP "/myopic_weights", STORE_FLOAT64, "variable,point,asset")
               : OK;
}

/* A line spans the default range of drawn states, widened to hold today's. A critic of formulas is
 * rough beyond the states that it was judged at, so there the job's own range comes first. False,
 * with the state still set, where the model has no such state, as below a floor. */
static bool place_point(const Solver *solver, size_t variable, size_t point, double *state) {
    const Problem *problem = &solver->problem;
    const StateSource *own = &solver->states;
    StateRanges ranges = states_default_ranges(problem);
    const double *drawn = own->drawn.range[variable];
    bool is_own = problem->formulas && !own->file && drawn[0] < drawn[1];
    double ends[2];
    for (size_t end = 0; end < 2; end++) {
        problem_today(problem, state);
        state[variable] = (is_own ? drawn : ranges.range[variable])[end];
        if (variable == STATE_WEALTH && (!is_own || own->above_floor))
            formulas_add_floor(problem, state);
        ends[end] = state[variable];
    }
    problem_today(problem, state);
    double low = fmin(ends[0], state[variable]), high = fmax(ends[1], state[variable]);
    state[variable] = fmin(low + (high - low) * (double)point / (POINTS - 1), high);
    return state[STATE_WEALTH] > 0 && formulas_check_state(problem, state) == OK;
}

/* Writes a policy's weights as `name`; the deployed one's with the points and its consumption. */
static Status write_lines(const Session *session, const Policy *policy, const char *name,
                          bool deployed, bool along_wealth) {
    SCRATCH(scratch);
    Store *store = session->store;
    const Problem *problem = policy->model->problem;
    size_t n = problem->market.assets;
    double values[POINTS], rates[POINTS], state[MAX_STATE_SIZE] = {0}, *weights = NULL;
    PolicyPass pass = {0};
    TRY(NEW(&scratch, weights, POINTS * n));
    TRY(policy_pass_create(&scratch, policy, &pass));
    for (size_t v = along_wealth ? STATE_WEALTH : STATE_HORIZON; v < state_size(&problem->market);
         v++) {
        for (size_t p = 0; p < POINTS; p++) {
            rates[p] = NAN;
            for (size_t i = 0; i < n; i++) weights[p * n + i] = NAN;
            if (place_point(session->context, v, p, state))
                policy->act(policy, &pass, state, weights + p * n, rates + p);
            values[p] = state[v];
        }
        TRY(store_write_rows(store, name, v, 1, weights));
        if (!deployed) continue;
        TRY(store_write_rows(store, GROUP "/value", v, 1, values));
        TRY(store_write_rows(store, GROUP "/consumption_rate", v, 1, rates));
    }
    return OK;
}

/* A policy from a file may stop short of today's horizon; the critic never does. */
static Status write_all(Session *session) {
    Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    const Policy *policy = solver->best;
    if (problem->settings.policy == POLICY_FILE &&
        !policy_reaches(problem, problem->investor.horizon))
        policy = &solver->critic;
    bool along_wealth = policy->reads_wealth || model_has_twins(&solver->model);
    TRY(write_lines(session, policy, GROUP "/weights", true, along_wealth));
    if (!has_myopic(problem)) return OK;
    TRY(solver_add_myopic(session->arena, solver));
    return write_lines(session, &solver->myopic, GROUP "/myopic_weights", false, along_wealth);
}

const Stage LINES_STAGE = {
    .wanted = wanted, .estimate = estimate, .lay_out = lay_out, .write = write_all};
