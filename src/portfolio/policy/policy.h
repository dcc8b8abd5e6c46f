/* A policy gives each lane of a block its control (see model.h) from its state. */
#pragma once

#include "core/net/fold.h"
#include "portfolio/policy/chart.h"
#include "portfolio/policy/linear.h"
#include "qp/qp.h"

/* The fields of a block's state. Growth is explained in walk.h. */
enum { PATH_LOG_WEALTH, PATH_GROWTH, PATH_FACTORS };

typedef enum {
    BY_NETWORK,
    BY_FORMULA,
    BY_QP, /* the myopic policy under limits: one solve for each lane */
} PolicyForm;

typedef struct {
    const Model *model;
    PolicyForm form;
    bool reads_wealth;
    const Actor *actor;
    Chart chart;
    LinearPolicy linear;
    Qp *qp;
    double *qp_vectors;       /* a drift and its weights */
    Dense loadings, own_root; /* from weights to the control's linear fields, and to e_0's parts */
} Policy;

/* The actor's parameters may change afterwards. */
Status policy_from_actor(Arena *arena, const Model *model, const Actor *actor, Policy *policy);
Status policy_exact(Arena *arena, const Model *model, Policy *policy);

/* Acts as if today's drifts would last. */
Status policy_myopic(Arena *arena, const Model *model, Policy *policy);

/* Values, or their gradients or derivatives. */
typedef struct {
    NetPass net;
    Fold fold;
    ChartPass chart;
    FloatField *exposure; /* the linear fields, then the parts of e_0 */
    DoubleField *control;
} PolicyPass;

Status policy_pass_create(Arena *arena, const Policy *policy, PolicyPass *pass);

/* The action at one state: n weights, and then the consumption rate. */
void policy_action(const Policy *policy, const PolicyPass *pass, const double *state,
                   double *weights, double *rate);

/* Fills pass->chart.action for each lane's own remaining horizon. For networks. Only a
 * `differentiated` pass keeps the hidden layers' values. */
SIMD_DECLARE(void, actor_act,
             (const Policy *policy, const PolicyPass *pass, DoubleField *state,
              const double *horizons, size_t lanes, bool differentiated));

/* Fills pass->control. */
SIMD_DECLARE(void, policy_control,
             (const Policy *policy, const PolicyPass *pass, DoubleField *state, double horizon,
              size_t lanes, bool differentiated));

/* The control's first and second derivatives along a curve of states on which the factors move at a
 * constant speed. pass[i] holds the i-th derivatives. Not for BY_QP. */
typedef struct {
    DoubleField *state;
    double horizon;
    const double *speed, *acceleration; /* of log wealth */
    const double *factor_speed;
    FloatField *jacobian; /* from policy_jacobian, if the policy is piecewise linear */
    bool second_order;    /* if not, the second derivatives are meaningless */
} Curve;

/* A leaky network's derivatives along every curve follow from its outputs' in each input of the
 * state, which cost one pass each. Returns how many fields those take: 0 for other policies. */
static inline size_t policy_jacobian_size(const Policy *policy) {
    if (policy->form != BY_NETWORK || policy->actor->net.activation != LEAKY_RELU) return 0;
    return (policy->actor->net.width[0] - 1) * policy->chart.outputs;
}

SIMD_DECLARE(void, policy_jacobian,
             (const Policy *policy, const PolicyPass *pass, const PolicyPass *spare,
              FloatField *jacobian, size_t lanes));

SIMD_DECLARE(void, policy_tangent,
             (const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
              size_t lanes));

/* From the gradient of the control in `back`, adds those of the state to `state_gradient` and of
 * the parameters to `gradient`. For networks. */
SIMD_DECLARE(void, policy_backward,
             (const Policy *policy, const PolicyPass *pass, const PolicyPass *back,
              DoubleField *state, DoubleField *state_gradient, size_t lanes, float *gradient));

/* Solves the myopic QP for each lane, into pass->chart.action. */
void policy_solve_lanes(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                        double horizon, size_t lanes);
