/* A policy gives each lane of a block its control (see model.h) from its state. */
#pragma once

#include "portfolio/model/model.h"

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

static inline Status policy_pass_create(Arena *arena, const Policy *policy, PolicyPass *pass) {
    TRY(NEW(arena, pass->control, control_size(policy->model->factors)));
    return policy->prepare ? policy->prepare(arena, policy, pass) : OK;
}
