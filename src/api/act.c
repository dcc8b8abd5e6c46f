/* The deployed policy's own actions, a block of states at a time. */
#include <math.h>

#include "api/handle.h"

/* `*at` is the state in hand, here and below. */
static Status read_block(const Costate *costate, const CostateStates *states, size_t first,
                         StateBlock *block, size_t *at) {
    size_t k = costate_factor_count(costate);
    double state[MAX_STATE_SIZE] = {0};
    block->lanes = size_min(states->count - first, MAX_LANES);
    for (size_t l = 0; l < lanes_padded(block->lanes); l++) {
        if (l < block->lanes) TRY(states_read(costate, states, *at = first + l, state));
        block->wealth[l] = state[STATE_WEALTH];
        block->horizon[l] = state[STATE_HORIZON];
        for (size_t f = 0; f < k; f++) block->factors[f][l] = state[STATE_FACTORS + f];
    }
    return OK;
}

static Status act(Costate *costate, const CostateStates *states, double *weights, double *rates,
                  size_t *at) {
    SCRATCH(host);
    const Market *market = &costate->solver->problem.market;
    size_t n = market->assets;
    StateBlock block;
    double unwanted[MAX_LANES];
    TRY(host_borrow(&host));
    TRY(states_check_columns(costate, states));
    for (size_t first = 0; first < states->count; first += MAX_LANES) {
        TRY(read_block(costate, states, first, &block, at));
        policy_act_block(costate->solver->best, &costate->pass, &block, weights + first * n,
                         rates ? rates + first : unwanted);
        for (*at = first; *at < first + block.lanes; ++*at)
            TRY_IN(check_all_finite("the weight of", weights + *at * n, market->asset_names, n),
                   "the policy overflows at this state");
    }
    return OK;
}

CostateCode costate_act(Costate *costate, const CostateState *state, double *weights,
                        double *consumption_rate) {
    if (!costate || !state || !weights)
        return FAIL(COSTATE_BAD_INPUT, "the handle, the state and the weights may not be null");
    const double *columns[MAX_FACTORS];
    CostateStates states = states_of_one(state, columns);
    size_t at = 0;
    return (CostateCode)act(costate, &states, weights, consumption_rate, &at);
}

CostateCode costate_act_batch(Costate *costate, const CostateStates *states, double *weights,
                              double *consumption_rates) {
    if (!costate || !states || !weights)
        return FAIL(COSTATE_BAD_INPUT, "the handle, the states and the weights may not be null");
    size_t at = SIZE_MAX;
    Status status = act(costate, states, weights, consumption_rates, &at);
    return states_blame(states, at, status);
}
