#include "portfolio/paths/walk.h"

#include <math.h>

Status walk_create(Arena *arena, const Policy *policy, size_t passes, Walk *walk) {
    *walk = (Walk){.policy = policy, .dynamics = SIMD(linear_dynamics)()};
    TRY(NEW(arena, walk->state, PATH_FACTORS + policy->model->factors));
    TRY(NEW(arena, walk->log_amount, LANE_STRIDE));
    TRY(NEW(arena, walk->term_weight, LANE_STRIDE));
    TRY(NEW(arena, walk->pass, passes));
    for (size_t i = 0; i < passes; i++) TRY(policy_pass_create(arena, policy, &walk->pass[i]));
    return OK;
}

void walk_start(Walk *walk, const double *state, size_t steps, size_t lanes, bool tilted) {
    walk->lanes = lanes;
    walk->steps = steps;
    walk->step = 0;
    walk->horizon = state[STATE_HORIZON];
    walk->dt = walk->horizon / (double)steps;
    walk->tilted = tilted;
    walk->alike = true;
    if (walk->policy->restart) walk->policy->restart(walk->pass);
    for (size_t f = 0; f < PATH_FACTORS + walk->policy->model->factors; f++) {
        double value = f == PATH_LOG_WEALTH ? log(state[STATE_WEALTH])
                       : f == PATH_GROWTH   ? 0
                                            : state[STATE_FACTORS + f - PATH_FACTORS];
        for (size_t l = 0; l < lanes; l++) walk->state[f][l] = value;
    }
}

void walk_take_noise(Walk *walk, const Shocks *shocks, size_t width) {
    walk->noise.width = width;
    walk->noise.normal[walk->policy->model->factors] = NULL;
    for (size_t c = 0; c < walk_components(walk->policy, walk->tilted); c++)
        walk->noise.normal[c] = shocks_at(shocks, c, walk->step);
}
