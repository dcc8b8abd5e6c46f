/* Wealth under a policy and the real measure, from date to date.
 *
 *     d log X = (r + u.(alpha + A Y) - c - u.Sigma u / 2) dt + e.dW + e_0 dW_0
 *
 * The factors revert and diffuse exactly. Log wealth takes its drift by the trapezoid rule, and its
 * shock from the start of the step. */
#pragma once

#include "core/random/shocks.h"
#include "portfolio/policy/policy.h"

/* Every walk has MAX_LANES lanes. */
typedef struct {
    const Policy *policy;
    PolicyPass pass;
    DoubleField *state; /* as in policy.h; the place of the growth holds the last drift */
    double horizon;
    size_t steps_taken;
    double *weights; /* at the date that the walk has reached: n for each lane */
} RealWalk;

Status real_create(Arena *arena, const Policy *policy, RealWalk *walk);

/* The normals that a step takes. */
static inline size_t real_components(const RealWalk *walk) {
    return walk->policy->model->costates;
}

SIMD_DECLARE(void, real_start, (RealWalk * walk, const double *state));

/* Goes on, in equal steps, until `horizon` is left. */
SIMD_DECLARE(void, real_advance,
             (RealWalk * walk, const Shocks *shocks, double horizon, size_t steps));

/* Fills the control at the walk's state, and with it walk->weights if they are wanted. */
void real_act(RealWalk *walk, bool with_weights);
