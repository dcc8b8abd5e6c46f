#include "portfolio/paths/real.h"

#include <math.h>

#include "portfolio/model/states.h"

Status real_create(Arena *arena, const Policy *policy, RealWalk *walk) {
    *walk = (RealWalk){.policy = policy};
    TRY(policy_pass_create(arena, policy, &walk->pass));
    TRY(NEW(arena, walk->state, PATH_FACTORS + policy->model->factors));
    return NEW(arena, walk->weights, MAX_LANES * policy->model->assets);
}

void real_act(RealWalk *walk, bool with_weights) {
    const Policy *policy = walk->policy;
    if (with_weights && policy->control_with_weights) {
        policy->control_with_weights(&walk->pass, walk->state + PATH_FACTORS, walk->horizon,
                                     MAX_LANES, walk->weights);
        return;
    }
    for (size_t l = 0; with_weights && l < MAX_LANES; l++) {
        double state[MAX_STATE_SIZE] = {exp(walk->state[PATH_LOG_WEALTH][l]), walk->horizon};
        double rate = 0;
        for (size_t j = 0; j < policy->model->factors; j++)
            state[STATE_FACTORS + j] = walk->state[PATH_FACTORS + j][l];
        policy->act(policy, &walk->pass, state, walk->weights + l * policy->model->assets, &rate);
    }
    policy->control(policy, &walk->pass, walk->state, walk->horizon, MAX_LANES, false);
}
