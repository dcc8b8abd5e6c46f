/* Paths that a critic tilts, and the pass back along them, for a value a(tau, Y) U(X).
 *
 * Under the utility's own measure wealth's shock drops out. With p = 1 - gamma and e = R^-1 C^T u,
 *
 *     dL = g dt,   g = r + u.(alpha + A Y) - c - gamma u.Sigma u / 2
 *     dY = (kappa (theta - Y) + p R e) dt + R dW
 *     J  = int exp(-rho t) U(c exp L) dt + bequest exp(-rho tau) U(exp L)
 *
 * The factors revert and diffuse exactly between nodes. At a node the policy acts once, for half of
 * the step on either side, at the point that the last node's drift predicts. The error is then of
 * second order in the step.
 *
 * A step's normals n are shifted by p s, with s the critic's slope on them, and L loses
 * s.(n + p s / 2), which is the likelihood ratio. Under an exact critic J is the same on every
 * path. The pass back goes through the policy and through the shift, so J's gradient is then the
 * same on every path too, and its noise falls with the critic's error. */
#pragma once

#include "core/random/shocks.h"
#include "portfolio/policy/critic.h"

/* What a step to the next node does to each factor: the share of its distance from the mean that
 * is left, and the root of the years that its shock is worth. */
typedef struct {
    double before, after; /* the halves of the steps on either side of the node */
    double discount;
    double decay[MAX_FACTORS], spread[MAX_FACTORS];
} GridNode;

typedef struct FormulaWalk FormulaWalk;

typedef struct {
    FormulaWalk *formulas; /* walks in place of the linear kernel, unless null: formula_walk.h */
    CriticPass critic;
    const Policy *policy; /* acts in place of the critic's QP, unless null; there is then no tape */
    PolicyPass pass;
    size_t lanes, steps, capacity;
    const Shocks *shocks; /* of half the lanes; the rest are their mirrors */
    DoubleField *state;   /* as in policy.h; the caller sets the start */
    DoubleField *drift, *work;
    double *value;         /* each lane's, as in value.h */
    double *price;         /* X^gamma V_X at the start: the sum of the terms' weights */
    DoubleField *gradient; /* V_Y / (X V_X) there */
    /* With twins those two are of the twins' mean, and the price is X V_X. `split` is then half the
     * twins' difference in (X V_X, V_Y), and otherwise null. */
    DoubleField *split;
    double wealth, surplus, gap;
    Arena tape;
    double *horizons, *fields;
    GridNode *nodes;
    Slope *slopes;
} TiltedWalk;

/* The tape's fields at a node: the factors and the push, and then these. */
enum { TAPE_GROWTH, TAPE_RATE, TAPE_WEIGHT, TAPE_SINGLES };

Status tilted_create(Arena *arena, const Model *model, const Critic *critic, const Policy *policy,
                     TiltedWalk **walk);

/* The normals that a step takes. */
static inline size_t tilted_components(const TiltedWalk *walk) {
    return walk->critic.model->factors +
           (walk->split || (walk->policy && walk->policy->reads_wealth));
}

/* The error of a walk falls as its step to this power. */
int tilted_order(const Model *model);

/* The share at which  E(2N) = f(2N) + share (f(2N) - f(N))  cancels that error. */
static inline double tilted_extrapolation(const Model *model) {
    return tilted_order(model) == 2 ? 1. / 3 : 1;
}

/* The steps that a rough answer needs, and the fewest that a walk can take. */
size_t tilted_steps(const Model *model, const Critic *critic, double horizon);
size_t tilted_least_steps(const Model *model);

/* After tilted_start: spreads the lanes' starts over the critic's ranges, alike in mirrored lanes.
 * They are numbered from `first`. */
void tilted_scatter(TiltedWalk *walk, RandomStream stream, size_t first);

/* Lays out the grid and puts every lane at the state. `lanes` is a multiple of 2 LANE_MULTIPLE. */
Status tilted_start(TiltedWalk *walk, const double *state, size_t steps, size_t lanes);

/* Walks to the horizon on the first walk->steps shocks, and fills walk->value and walk->price. */
SIMD_DECLARE(void, tilted_forward, (TiltedWalk * walk, const Shocks *shocks));

/* Is given each lane's sample of the row at a node, while walk->critic holds the critic's own. */
typedef void RowObserver(void *context, TiltedWalk *walk, DoubleField *sample);

/* Fills walk->gradient. `observer` may be null. */
SIMD_DECLARE(void, tilted_backward, (TiltedWalk * walk, RowObserver *observer, void *context));
