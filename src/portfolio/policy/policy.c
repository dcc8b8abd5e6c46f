/* A policy acts at one state or at a block of them, and either way gives the other. */
#include "portfolio/policy/policy.h"

void policy_act_in_block(const Policy *policy, const PolicyPass *pass, const double *state,
                         double *weights, double *rate) {
    StateBlock states;
    states.lanes = 1;
    for (size_t l = 0; l < LANE_MULTIPLE; l++) {
        states.wealth[l] = state[STATE_WEALTH];
        states.horizon[l] = state[STATE_HORIZON];
        for (size_t j = 0; j < policy->model->factors; j++)
            states.factors[j][l] = state[STATE_FACTORS + j];
    }
    policy->act_block(policy, pass, &states, weights, rate);
}

void policy_act_block(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates) {
    if (policy->act_block) {
        policy->act_block(policy, pass, states, weights, rates);
        return;
    }
    for (size_t l = 0; l < states->lanes; l++) {
        double state[MAX_STATE_SIZE];
        state_block_get(states, l, policy->model->factors, state);
        policy->act(policy, pass, state, weights + l * policy->model->assets, rates + l);
    }
}
