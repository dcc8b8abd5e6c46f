/* The controls that steer a diffusion. */
#pragma once

#include "diffusion/paths/sde.h"

typedef enum { STEER_NONE, STEER_EXACT, STEER_GUIDANCE, STEER_TRAIN, STEER_FILE } SteeringKind;

#define STEERING_NAMES "none", "exact", "guidance", "train", "file"

typedef struct {
    SteeringKind kind;
    double scale; /* of guidance */
    Net net;
    bool skip; /* the network adds to the control that is optimal for the surrogate */
} Steerer;

/* Paths under the steerer's control. It outlives them. After a change to its network's parameters,
 * call timed_net_refresh on the context's. */
Status sde_create_steered(Arena *arena, const Diffusion *model, const Steerer *steerer, bool keeps,
                          Sde *sde);

/* What a steering's context points to. */
typedef struct {
    const Steerer *steerer;
    TimedNet network;
    BasePass guide;  /* a learned prior's base times the surrogate; it may have no components */
    SdeLanes *skips; /* a row a coordinate, for each step if the paths keep them */
    SdeLanes *first, *second;    /* a row a coordinate */
    double *precision, *squares; /* a coordinate, and a component */
} SteeringWork;

/* How node k relates to the last one, which need not be at t = 1:  X_k = a X_N + N(0, noise I),
 * and the prior's denoiser is  D = E[X_N | x] = on_mean m + on_state x. */
typedef struct {
    double a, noise, on_mean, on_state;
} Denoiser;

static inline Denoiser denoiser_at(const Diffusion *model, size_t k) {
    TimeNode now = model->nodes[k], last = model->nodes[model->steps];
    double a = now.alpha / last.alpha, on_state = a * last.variance / now.variance;
    return (Denoiser){.a = a,
                      .noise = now.beta * now.beta - a * a * last.beta * last.beta,
                      .on_mean = last.alpha - on_state * now.alpha,
                      .on_state = on_state};
}

SIMD_DECLARE(void, steering_network, (void *context, const Sde *sde, size_t k));
SIMD_DECLARE(void, steering_pull_back, (void *context, const Sde *sde, size_t k, SdeLanes *z));
SIMD_DECLARE(void, steering_exact, (void *context, const Sde *sde, size_t k));
SIMD_DECLARE(void, steering_guidance, (void *context, const Sde *sde, size_t k));
