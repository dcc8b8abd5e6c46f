/* A policy gives each lane of a block its control (see model.h) from its state. */
#pragma once

#include "portfolio/model/model.h"
#include "portfolio/model/states.h"

/* The fields of a block's state. Growth is explained in walk.h. */
enum { PATH_LOG_WEALTH, PATH_GROWTH, PATH_FACTORS };

/* A block's control, or its gradient or a derivative, and what the policy kept on the way to it. */
typedef struct {
    DoubleField *control;
    void *work;
} PolicyPass;

/* A curve of states on which the factors move at a constant speed. */
typedef struct {
    DoubleField *state;
    double horizon;
    const double *speed, *acceleration; /* of log wealth */
    const double *factor_speed;
    bool first;        /* of the curves through these states */
    bool second_order; /* if not, the second derivatives are meaningless */
} Curve;

/* Unrelated states, one to a lane. The lanes up to lanes_padded hold states too. */
typedef struct {
    _Alignas(64) DoubleField wealth, horizon, factors[MAX_FACTORS];
    size_t lanes;
} StateBlock;

typedef struct Policy Policy;

struct Policy {
    const Model *model;
    const Actor *actor;   /* null for any other policy */
    const Critic *critic; /* null unless the policy is the QP on its row */
    bool reads_wealth;
    void *self;
    /* Allocates pass->work. Null if there is none. */
    Status (*prepare)(Arena *arena, const Policy *policy, PolicyPass *pass);
    /* Called before each new block of paths, unless it is null. */
    void (*restart)(const PolicyPass *pass);
    /* The action at one state: n weights and the consumption rate. */
    void (*act)(const Policy *policy, const PolicyPass *pass, const double *state, double *weights,
                double *rate);
    /* The same at up to MAX_LANES states, with n weights and a rate for each. May be null. */
    void (*act_block)(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates);
    /* Fills pass->control. Only a `differentiated` pass can be given to the two below. */
    void (*control)(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                    double horizon, size_t lanes, bool differentiated);
    /* The same, with n weights for each lane. Null if only `act` gives weights. */
    void (*control_with_weights)(const PolicyPass *pass, DoubleField *factors, double horizon,
                                 size_t lanes, double *weights);
    /* pass[i] gets the control's i-th derivative along the curve. Null if it has none. */
    void (*tangent)(const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
                    size_t lanes);
    /* From the control's gradient in `back`, adds the state's to `state_gradient` and the
     * parameters' to `gradient`. Null if there are no parameters. */
    void (*adjoint)(const Policy *policy, const PolicyPass *pass, const PolicyPass *back,
                    DoubleField *state, DoubleField *state_gradient, size_t lanes, float *gradient);
};

/* The actor's parameters may change afterwards. */
Status policy_from_actor(Arena *arena, const Model *model, const Actor *actor, Policy *policy);
Status policy_exact(Arena *arena, const Model *model, Policy *policy);

/* Acts as if today's drifts would last. */
Status policy_myopic(Arena *arena, const Model *model, Policy *policy);

/* The `act` of a policy that has `act_block`, and any policy's actions at a block of states. */
void policy_act_in_block(const Policy *policy, const PolicyPass *pass, const double *state,
                         double *weights, double *rate);
void policy_act_block(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates);

/* Lane l as a state. */
static inline void state_block_get(const StateBlock *states, size_t l, size_t factors,
                                   double *state) {
    state[STATE_WEALTH] = states->wealth[l];
    state[STATE_HORIZON] = states->horizon[l];
    for (size_t j = 0; j < factors; j++) state[STATE_FACTORS + j] = states->factors[j][l];
}

static inline Status policy_pass_create(Arena *arena, const Policy *policy, PolicyPass *pass) {
    TRY(NEW(arena, pass->control, control_size(policy->model->factors)));
    return policy->prepare ? policy->prepare(arena, policy, pass) : OK;
}
