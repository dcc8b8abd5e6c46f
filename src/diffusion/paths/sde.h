/* A block of controlled paths, forwards, and their adjoints, backwards. */
#pragma once

#include "core/random/normals.h"
#include "diffusion/paths/frame.h"
#include "diffusion/paths/prior.h"
#include "diffusion/prior/reward.h"

typedef struct Sde Sde;

typedef struct {
    /* Sets sde->control at node k. It may read the node's state, and sde->mean. */
    void (*act)(void *context, const Sde *sde, size_t k);
    /* Directly after `act`: replaces z by (du/dx)^T z. Only the full adjoint needs it. */
    void (*pull_back)(void *context, const Sde *sde, size_t k, SdeLanes *z);
    void *context;
    /* Optional: turns standard normals, in the first rows of shocks, into X_0 and its log-weight.
     */
    void (*start)(void *context, const Sde *sde, const double *uniforms);
    /* Each shock is narrowed as the surrogate's optimal chain would narrow it, and the weights
     * allow for that. A mean shift alone leaves the last steps' whole noise in the samples. */
    bool narrows;
} Steering;

/* Four steps' shocks are drawn at once, since that uses all of the generator's output. */
enum { SDE_STEPS_A_DRAW = 4 };

struct Sde {
    const Diffusion *model;
    Steering steering;
    bool keeps; /* every node's state and shock, and the prior's work, which adjoints need */
    PriorWork prior;
    RewardWork payoff;
    RewardFrame frame;
    SdeLanes *states;
    SdeLanes *mean, *control, *adjoint, *work, *feedback; /* a row a coordinate */
    SdeLanes *shock_effects;     /* null, or a row a coordinate and step; see sde_quiet_adjoint */
    SdeLanes *scores;            /* a row a component */
    double *reward, *log_weight; /* a value a lane */
    float (*shocks)[SDE_LANES], **shock_rows;
    Draws *draws;
};

Status sde_create(Arena *arena, const Diffusion *model, Steering steering, bool keeps, Sde *sde);

static inline SdeLanes *sde_state(const Sde *sde, size_t k) {
    return sde->states + (sde->keeps ? k * sde->model->dimension : 0);
}

/* Step k's shock is in the rows from this one. */
static inline size_t sde_shock_row(const Sde *sde, size_t k) {
    return (sde->keeps ? k : k % SDE_STEPS_A_DRAW) * sde->model->dimension;
}

/* Lane l is to be path `first_path + l` of the stream, with a log-weight of zero so far. */
void sde_begin(const Sde *sde, RandomStream stream, size_t first_path);

/* Starts every lane from the initial law, or at one point of node k. */
void sde_draw_start(const Sde *sde);
void sde_place(const Sde *sde, size_t k, const double *x);

/* Takes every step from node k on, and ends with sde_finish. */
void sde_simulate(const Sde *sde, size_t k);

/* After sde_finish: a row for each lane, in the data's columns. */
void sde_copy_data(const Sde *sde, double *rows);

/* Finds the mean m and the control at node k. */
SIMD_DECLARE(void, sde_steer, (const Sde *sde, size_t k));

/* After sde_steer: moves to node k + 1 under the shock that is in place. */
SIMD_DECLARE(void, sde_step, (const Sde *sde, size_t k));

/* Pays the reward into the log-weight, and sets the adjoint to the reward's gradient. A lane has
 * then failed unless its log-weight is finite. */
SIMD_DECLARE(void, sde_finish, (const Sde *sde));

/* Moves the adjoint from node k + 1 to node k. The lean one freezes the control; the full one
 * differentiates through it. */
SIMD_DECLARE(void, sde_step_back, (const Sde *sde, size_t k, bool full));

/* For paths that narrow, and were given room for shock_effects.
 * Before sde_step_back: takes from the adjoint what the surrogate expects step k's shock to have
 * added. The mean stays, and under a sharp reward nearly all the noise goes. */
SIMD_DECLARE(void, sde_quiet_adjoint, (const Sde *sde, size_t k));
