/* A handle's decisions: each state is harvested and decoded. */
#include <string.h>

#include "api/handle.h"

#define SAME(ours, theirs) ((int)(ours) == (int)(theirs))
_Static_assert(SAME(MAX_FACTORS, COSTATE_MAX_FACTORS) && SAME(FAILED, COSTATE_FAILED) &&
                   SAME(BAD_INPUT, COSTATE_BAD_INPUT) && SAME(FLAGGED, COSTATE_FLAGGED) &&
                   SAME(STATE_STATUSES - 1, COSTATE_STATE_MISSED_TOLERANCE),
               "the public header repeats the engine's numbers");

/* The job's steps were checked for its own states only, and this one may reach further. */
static Status check_steps(const Problem *problem, double horizon) {
    const Market *market = &problem->market;
    size_t steps = problem->settings.harvest.steps;
    for (size_t f = 0; f < market->factors; f++)
        if (market->mean_reversion[f] * horizon > (double)steps)
            return FAIL(BAD_INPUT,
                        "the mean reversion of %s is too fast for %zu steps over %g years; raise "
                        "the job's harvest.steps, or let its states reach this horizon",
                        market->factor_names[f], steps, horizon);
    return OK;
}

static Status read_question(const Costate *costate, const CostateStates *states,
                            const double *holdings, size_t i, double *state) {
    const Problem *problem = &costate->solver->problem;
    size_t n = problem->market.assets;
    TRY(states_read(costate, states, i, state));
    if (costate->harvester->plan.settings.estimator != TILTED)
        TRY(check_steps(problem, state[STATE_HORIZON]));
    if (!holdings) return OK;
    return check_all_finite("the holding of", holdings + i * n, problem->market.asset_names, n);
}

static void copy_record(const Costate *costate, const CostateDecisions *out, size_t i) {
    const StateRecord *row = &costate->harvester->row;
    const double *record = costate->harvester->record;
    bool by_qp = costate->solver->problem.settings.decode.method == DECODE_QP;
    ActionFields action = by_qp ? row->qp : row->barrier;
    size_t n = costate_asset_count(costate), k = costate_factor_count(costate);
    const struct {
        double *rows;
        size_t field, width;
    } wanted[] = {{out->weights, action.weights, n},
                  {out->weights_se, row->weights_se, n},
                  {out->consumption_rate, action.rate, 1},
                  {out->consumption_rate_se, row->rate_se, 1},
                  {out->weights_error, row->total_error[DECIDED_WEIGHTS], 1},
                  {out->consumption_error, row->total_error[DECIDED_CONSUMPTION], 1},
                  {out->lambda, row->value.lambda, 1 + k},
                  {out->lambda_se, row->error.lambda, 1 + k},
                  {out->p, row->value.hessian, 1 + k},
                  {out->p_se, row->error.hessian, 1 + k},
                  {out->zeta, row->value.zeta, n + k},
                  {out->zeta_se, row->error.zeta, n + k}};
    for (size_t w = 0; w < LENGTH(wanted); w++)
        if (wanted[w].rows)
            memcpy(wanted[w].rows + i * wanted[w].width, record + wanted[w].field,
                   wanted[w].width * sizeof(double));
    if (out->status) out->status[i] = (int32_t)record[row->status];
}

static Status harvest(Costate *costate, FarmItem item, const double *holdings,
                      StateStatus *status) {
    const Problem *problem = &costate->solver->problem;
    costate->costs = problem->costs;
    if (holdings && problem->costs.holdings) costate->costs.holdings = (double *)holdings;
    TRY(harvester_work_state(costate->harvester, item));
    *status = (StateStatus)costate->harvester->record[costate->harvester->row.status];
    if (*status != STATE_UNSOLVED) return OK;
    return mandate_check_caps(&problem->mandate, problem->market.covariance,
                              costate->costs.holdings, problem->market.asset_names);
}

/* Leaves in `*at` the state that failed, or the first that is flagged. */
static Status decide(Costate *costate, const CostateStates *states, const double *holdings,
                     const CostateDecisions *decisions, size_t *at) {
    SCRATCH(host);
    double state[MAX_STATE_SIZE] = {0};
    size_t n = costate_asset_count(costate), flagged = 0;
    StateStatus status = STATE_GOOD, first_flag = STATE_GOOD;
    TRY(host_borrow(&host));
    TRY(states_check_columns(costate, states));
    for (*at = 0; *at < states->count; ++*at)
        TRY(read_question(costate, states, holdings, *at, state));
    for (*at = 0; *at < states->count; ++*at) {
        FarmItem item = {(uint32_t)(states->first_row + *at), state};
        TRY(states_read(costate, states, *at, state));
        TRY(harvest(costate, item, holdings ? holdings + *at * n : NULL, &status));
        copy_record(costate, decisions, *at);
        if (first_flag != STATE_GOOD) continue;
        first_flag = status;
        flagged = *at;
    }
    if (first_flag == STATE_GOOD) return OK;
    *at = flagged;
    return FAIL(FLAGGED, "the state is flagged: it %s", status_text(first_flag).message);
}

CostateCode costate_decide(Costate *costate, const CostateState *state, const double *holdings,
                           CostateDecision *decision) {
    if (!costate || !state || !decision || !decision->weights)
        return FAIL(COSTATE_BAD_INPUT,
                    "the handle, the state, the decision and its weights may not be null");
    const double *columns[MAX_FACTORS];
    CostateStates states = states_of_one(state, columns);
    int32_t flag = 0;
    size_t at = 0;
    CostateDecisions one = {.weights = decision->weights,
                            .weights_se = decision->weights_se,
                            .consumption_rate = &decision->consumption_rate,
                            .consumption_rate_se = &decision->consumption_rate_se,
                            .status = &flag};
    Status status = decide(costate, &states, holdings, &one, &at);
    if (status == OK || status == FLAGGED) decision->status = (CostateStatus)flag;
    return (CostateCode)status;
}

CostateCode costate_decide_batch(Costate *costate, const CostateStates *states,
                                 const double *holdings, const CostateDecisions *decisions) {
    if (!costate || !states || !decisions || !decisions->weights)
        return FAIL(COSTATE_BAD_INPUT,
                    "the handle, the states, the decisions and their weights may not be null");
    size_t at = SIZE_MAX;
    Status status = decide(costate, states, holdings, decisions, &at);
    return states_blame(states, at, status);
}
