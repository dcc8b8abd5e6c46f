/* The ledgers of the dual bound, along paths of a discrete market, for a value a(tau, Y) X^p / p.
 *
 * Over a step the assets keep the drifts of its first factors, and those then move by
 *
 *     Y' = Y + (1 - exp(-kappa dt)) / (kappa dt) (kappa (theta - Y) dt + R dW).
 *
 * Any critic defines a fictitious market that is complete and has no limits (Cvitanic and
 * Karatzas), in which no feasible policy does worse. With the critic's row at mid-step, z = p R^T
 * slope, the QP's weights u and their loadings e, G = r + u.(alpha + A Y) - gamma u.Sigma u / 2,
 * the clipped rate c, and 1 + xi = c^-gamma / a, each ledger's weight grows at a rate, has an
 * exposure to dW, and pays a flow:
 *
 *             rate                                              exposure    flow
 *     dual    (p (G + xi c + |z|^2 / (2 gamma)) - rho) / gamma  -z / gamma  (1 + xi)^(-p / gamma)
 *     policy  p (G - c) - rho                                   -z          c^p
 *     budget  -(1 + xi) c                                       0           (1 + xi) c
 *
 * Paths are drawn where dW has the drift p e + z. No policy's a is better than mean(dual)^gamma,
 * and the critic's own is mean(policy). The budget ends at 1 on every path, and so is not kept.
 * The limits' support function is u.(the QP's drift - gamma Sigma u) at the exact solution, so the
 * bound needs no multipliers, and holds for any convex mandate that the QP solves. */
#pragma once

#include "core/random/shocks.h"
#include "portfolio/policy/critic.h"

enum { LEDGER_DUAL, LEDGER_POLICY, LEDGERS };

typedef struct {
    CriticPass critic;
    DoubleField *factors, *control;
    DoubleField *log_weight, *total; /* a field for each ledger */
    double *horizons;
} LedgerWalk;

Status ledger_create(Arena *arena, const Model *model, const Critic *critic, size_t most_steps,
                     LedgerWalk *walk);

/* Walks from the state to the horizon on the first `steps` shocks, and fills walk->total. */
SIMD_DECLARE(void, ledger_walk,
             (LedgerWalk * walk, const double *state, const Shocks *shocks, size_t steps,
              size_t lanes));

/* A bound on the best value as in worth.h, and the policy's value, from the ledgers' means. */
void ledger_values(const Model *model, const double means[LEDGERS], double *upper, double *own);

/* A lane's part in their distance, which is never negative. `dual` is near that ledger's mean. */
double ledger_lane_gap(const LedgerWalk *walk, double dual, size_t lane);
