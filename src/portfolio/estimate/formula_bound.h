/* The certificate under formulas, from today's state: each policy's expected utility by tilted
 * paths on three grids, and the critic's distance from the optimum by the ledger of
 * paths/scheme_ledger.c. A gap is that distance over what a unit more of yearly return on all
 * wealth would add. */
#pragma once

#include "portfolio/estimate/bound.h"

/* The critic, the myopic policy, and a rival if there is one. */
enum { BOUND_POLICIES = 3 };

/* An error is of sampling and of the time step together. What heavy tails spoil is NaN. */
typedef struct {
    DualBound bound;
    double upper, upper_se;
    double utility[BOUND_POLICIES], utility_se[BOUND_POLICIES];
    double loss_se[BOUND_POLICIES]; /* of the critic's utility less each one's */
    double gap[BOUND_POLICIES], gap_se[BOUND_POLICIES];
    bool heavy[BOUND_POLICIES];
} FormulaBound;

/* Collective. Its passes are stages of the run, whose names begin with `stage`. */
Status formula_bound_find(Run *run, const char *stage, const Policy *critic, const Critic *rival,
                          const BoundSettings *settings, FormulaBound *found);
