/* The states that a caller gives. */
#include <math.h>

#include "api/handle.h"
#include "portfolio/job/load.h"
#include "portfolio/model/formulas.h"

CostateStates states_of_one(const CostateState *state, const double *columns[MAX_FACTORS]) {
    size_t count = state->factors ? state->factor_count : 0;
    for (size_t f = 0; f < size_min(count, MAX_FACTORS); f++) columns[f] = state->factors + f;
    return (CostateStates){.count = 1,
                           .wealth = &state->wealth,
                           .horizon = &state->horizon,
                           .factors = columns,
                           .factor_count = count,
                           .first_row = state->row};
}

Status states_check_columns(const Costate *costate, const CostateStates *states) {
    size_t k = costate_factor_count(costate), given = states->factors ? states->factor_count : 0;
    if (given != k)
        return FAIL(BAD_INPUT, "the state has %zu factors, but the market has %zu", given, k);
    bool whole = states->wealth && states->horizon;
    for (size_t f = 0; f < k; f++) whole = whole && states->factors[f];
    return whole ? OK : FAIL(BAD_INPUT, "no column of the states may be null");
}

Status check_all_finite(const char *what, const double *values, char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return FAIL(BAD_INPUT, "%s %s must be finite, not %g", what, names[i], values[i]);
    return OK;
}

Status states_read(const Costate *costate, const CostateStates *states, size_t i, double *state) {
    const Problem *problem = &costate->solver->problem;
    size_t k = problem->market.factors;
    double horizon = state[STATE_HORIZON] = states->horizon[i];
    state[STATE_WEALTH] = states->wealth[i];
    for (size_t f = 0; f < k; f++) state[STATE_FACTORS + f] = states->factors[f][i];
    TRY(investor_check_wealth(&problem->investor, state[STATE_WEALTH]));
    if (!(horizon > 0 && horizon <= costate_horizon(costate)))
        return FAIL(BAD_INPUT, "horizon must be above 0 and at most %.15g years, not %.15g",
                    costate_horizon(costate), horizon);
    TRY(check_all_finite("the factor", state + STATE_FACTORS, problem->market.factor_names, k));
    return formulas_check_state(problem, state);
}

CostateCode states_blame(const CostateStates *states, size_t at, Status status) {
    if (status != OK && at < states->count) error_prefix("state %zu", states->first_row + at);
    return (CostateCode)status;
}
