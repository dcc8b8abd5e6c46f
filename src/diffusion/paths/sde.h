/* A block of controlled paths, forwards, and their adjoints, backwards. */
#pragma once

#include "core/random/normals.h"
#include "diffusion/prior/mixture.h"

typedef struct Sde Sde;

typedef struct {
    /* Sets sde->control at node k. It may read the node's state and shares, and sde->mean. */
    void (*act)(void *context, const Sde *sde, size_t k);
    /* Directly after `act`: replaces z by (du/dx)^T z. Only the full adjoint needs it. */
    void (*pull_back)(void *context, const Sde *sde, size_t k, SdeLanes *z);
    void *context;
} Steering;

/* Four steps' shocks are drawn at once, since that uses all of the generator's output. */
enum { SDE_STEPS_A_DRAW = 4 };

struct Sde {
    const Diffusion *model;
    Steering steering;
    bool keeps; /* every node's state, shares and shock, which adjoints need */
    SdeLanes *states, *shares;
    SdeLanes *mean, *control, *adjoint, *work, *feedback; /* a row a coordinate */
    SdeLanes *scores;                                     /* a row a component */
    double *reward, *log_weight;                          /* a value a lane */
    float (*shocks)[SDE_LANES], **shock_rows;
    Draws *draws;
};

Status sde_create(Arena *arena, const Diffusion *model, Steering steering, bool keeps, Sde *sde);

static inline SdeLanes *sde_state(const Sde *sde, size_t k) {
    return sde->states + (sde->keeps ? k * sde->model->dimension : 0);
}

static inline SdeLanes *sde_shares(const Sde *sde, size_t k) {
    return sde->shares + (sde->keeps ? k * sde->model->components : 0);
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

/* Finds the shares, the mean and the control at node k. */
SIMD_DECLARE(void, sde_steer, (const Sde *sde, size_t k));

/* After sde_steer: moves to node k + 1 under the shock that is in place. */
SIMD_DECLARE(void, sde_step, (const Sde *sde, size_t k));

/* Pays the reward into the log-weight, and sets the adjoint to the reward's gradient. A lane has
 * then failed unless its log-weight is finite. */
SIMD_DECLARE(void, sde_finish, (const Sde *sde));

/* Moves the adjoint from node k + 1 to node k. The lean one freezes the control; the full one
 * differentiates through it. */
SIMD_DECLARE(void, sde_step_back, (const Sde *sde, size_t k, bool full));
