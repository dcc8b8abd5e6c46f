/* The critic: an estimate of the adjoints at every state. Where the value is a(tau, Y) U(X), its
 * row is
 *
 *     log_price = log a = log(X^gamma V_X)        slope = V_Y / (X V_X)
 *
 * and the decoder's hedging term V_XY / V_X is (1 - gamma) slope. A network gives
 *
 *     log_price = certain_log_price(growth, tau) + (1 - gamma) unit_0 tau output_0
 *     slope_i   = unit_i (1 - exp(-kappa_i tau)) / kappa_i output_i
 *
 * so its outputs are near 1 in size, and zero outputs are the myopic policy. */
#pragma once

#include "core/net/pass.h"
#include "portfolio/model/states.h"
#include "portfolio/policy/policy.h"
#include "portfolio/policy/riccati.h"
#include "qp/faces.h"

enum { CRITIC_TIME_INPUTS = 3, CRITIC_WEALTH_INPUTS = 3 };

/* The network's sizes. Formulas add more of each, after those above: see scheme_critic.c. */
size_t critic_inputs(const Problem *problem);
size_t critic_outputs(const Problem *problem);

/* Sets all of the critic but its network, from the myopic policy across the ranges. */
Status critic_scale(const Model *model, const StateRanges *ranges, Critic *critic);

typedef struct {
    const Model *model;
    const Critic *critic;   /* may be replaced by another of the same shape */
    const Riccati *riccati; /* null unless the critic is a closed form with slopes */
    NetPass net, back;
    Faces *faces;
    DoubleField *row;   /* log_price, then the slopes */
    DoubleField *terms; /* of the QP: (1, Y, (1 - gamma) R^T slope) / gamma */
    /* At the last horizon: what an output of 1 adds to the row, and Riccati's coefficients. */
    double units[MAX_COSTATES], coefficients[MAX_FACTORS * MAX_COSTATES];
} CriticPass;

Status critic_pass_create(Arena *arena, const Model *model, const Critic *critic, CriticPass *pass);

/* The share of the hedging term that the QP is given. */
static inline double critic_hedging(const CriticPass *pass) {
    return pass->critic->myopic ? 0 : 1;
}

/* Fills pass->row, from a field for each factor. */
SIMD_DECLARE(void, critic_forward,
             (CriticPass * pass, DoubleField *factors, double horizon, size_t lanes));

/* After critic_forward: from the row's gradient, adds to the factors'. */
SIMD_DECLARE(void, critic_adjoint,
             (CriticPass * pass, DoubleField *row_gradient, DoubleField *factor_gradient,
              size_t lanes));

/* Fills the row, and the control that the decoder makes of it. `slopes` and `weights` are as in
 * faces_solve. Call faces_restart before each new block of paths. */
SIMD_DECLARE(void, critic_control,
             (CriticPass * pass, DoubleField *factors, double horizon, DoubleField *control,
              size_t lanes, Slope *slopes, double *weights));

/* The same for a network, at unrelated states. */
SIMD_DECLARE(void, critic_act,
             (CriticPass * pass, const StateBlock *states, DoubleField *control, double *weights));

/* The decoder as a policy: one QP on the critic's row. The critic's parameters may change. */
Status policy_from_critic(Arena *arena, const Model *model, const Critic *critic, Policy *policy);
