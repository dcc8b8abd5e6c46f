/* A handle's answers at one state. */
#include <math.h>
#include <string.h>

#include "api/handle.h"
#include "portfolio/job/load.h"
#include "portfolio/model/formulas.h"

#define SAME(ours, theirs) ((int)(ours) == (int)(theirs))
_Static_assert(SAME(MAX_FACTORS, COSTATE_MAX_FACTORS) && SAME(FAILED, COSTATE_FAILED) &&
                   SAME(BAD_INPUT, COSTATE_BAD_INPUT) && SAME(FLAGGED, COSTATE_FLAGGED) &&
                   SAME(STATE_STATUSES - 1, COSTATE_STATE_MISSED_TOLERANCE),
               "the public header repeats the engine's numbers");

static Status check_finite(const char *what, const double *values, char *const *names,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return FAIL(BAD_INPUT, "%s %s must be finite, not %g", what, names[i], values[i]);
    return OK;
}

static Status read_state(const Costate *costate, const CostateState *state, double *record) {
    const Problem *problem = &costate->solver->problem;
    size_t k = problem->market.factors, given = state->factors ? state->factor_count : 0;
    TRY(investor_check_wealth(&problem->investor, state->wealth));
    if (!(state->horizon > 0 && state->horizon <= costate_horizon(costate)))
        return FAIL(BAD_INPUT, "horizon must be above 0 and at most %.15g years, not %.15g",
                    costate_horizon(costate), state->horizon);
    if (given != k)
        return FAIL(BAD_INPUT, "the state has %zu factors, but the market has %zu", given, k);
    TRY(check_finite("the factor", state->factors, problem->market.factor_names, k));
    record[STATE_WEALTH] = state->wealth;
    record[STATE_HORIZON] = state->horizon;
    for (size_t f = 0; f < k; f++) record[STATE_FACTORS + f] = state->factors[f];
    return formulas_check_state(problem, record);
}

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

static Status report(const Costate *costate, CostateDecision *decision) {
    const StateRecord *row = &costate->harvester->row;
    const double *record = costate->harvester->record;
    bool by_qp = costate->solver->problem.settings.decode.method == DECODE_QP;
    ActionFields action = by_qp ? row->qp : row->barrier;
    size_t bytes = costate_asset_count(costate) * sizeof(double);
    memcpy(decision->weights, record + action.weights, bytes);
    if (decision->weights_se) memcpy(decision->weights_se, record + row->weights_se, bytes);
    decision->consumption_rate = record[action.rate];
    decision->consumption_rate_se = record[row->rate_se];
    decision->status = (CostateStatus)record[row->status];
    if (decision->status == COSTATE_STATE_GOOD) return OK;
    return FAIL(FLAGGED, "the state is flagged: it %s",
                status_text((StateStatus)decision->status).message);
}

static Status decide(Costate *costate, const CostateState *state, const double *holdings,
                     CostateDecision *decision) {
    SCRATCH(host);
    const Problem *problem = &costate->solver->problem;
    const Market *market = &problem->market;
    double input[MAX_STATE_SIZE] = {0};
    TRY(host_borrow(&host));
    TRY(read_state(costate, state, input));
    if (costate->harvester->plan.settings.estimator != TILTED)
        TRY(check_steps(problem, state->horizon));
    if (holdings)
        TRY(check_finite("the holding of", holdings, market->asset_names, market->assets));
    costate->costs = problem->costs;
    if (holdings && problem->costs.holdings) costate->costs.holdings = (double *)holdings;
    TRY(harvester_work_state(costate->harvester, (FarmItem){state->row, input}));
    if (costate->harvester->record[costate->harvester->row.status] == STATE_UNSOLVED)
        TRY(mandate_check_caps(&problem->mandate, market->covariance, costate->costs.holdings,
                               market->asset_names));
    return report(costate, decision);
}

CostateCode costate_decide(Costate *costate, const CostateState *state, const double *holdings,
                           CostateDecision *decision) {
    if (!costate || !state || !decision || !decision->weights)
        return FAIL(COSTATE_BAD_INPUT,
                    "the handle, the state, the decision and its weights may not be null");
    return (CostateCode)decide(costate, state, holdings, decision);
}

static Status act(Costate *costate, const CostateState *state, double *weights, double *rate) {
    SCRATCH(host);
    const Market *market = &costate->solver->problem.market;
    double input[MAX_STATE_SIZE] = {0};
    TRY(host_borrow(&host));
    TRY(read_state(costate, state, input));
    costate->solver->best->act(costate->solver->best, &costate->pass, input, weights, rate);
    TRY_IN(check_finite("the weight of", weights, market->asset_names, market->assets),
           "the policy overflows at this state");
    return OK;
}

CostateCode costate_act(Costate *costate, const CostateState *state, double *weights,
                        double *consumption_rate) {
    double unwanted = 0;
    if (!costate || !state || !weights)
        return FAIL(COSTATE_BAD_INPUT, "the handle, the state and the weights may not be null");
    return (CostateCode)act(costate, state, weights,
                            consumption_rate ? consumption_rate : &unwanted);
}
