/* The controls that steer a diffusion. */
#pragma once

#include "core/net/pass.h"
#include "diffusion/paths/sde.h"

typedef enum { STEER_NONE, STEER_EXACT, STEER_GUIDANCE, STEER_TRAIN, STEER_FILE } SteeringKind;

#define STEERING_NAMES "none", "exact", "guidance", "train", "file"

/* A network reads x and then t, sin(pi t), cos(pi t), sin(2 pi t) and cos(2 pi t). */
enum { TIME_FEATURES = 5 };

typedef struct {
    SteeringKind kind;
    double scale; /* of guidance */
    Net net;
} Steerer;

/* Paths under the steerer's control. It outlives them, and they see any later change to its
 * network's parameters. */
Status sde_create_steered(Arena *arena, const Diffusion *model, const Steerer *steerer, bool keeps,
                          Sde *sde);

/* What a steering's context points to. */
typedef struct {
    const Steerer *steerer;
    NetPass pass, back;
    float (*features)[TIME_FEATURES]; /* of each node */
    float *biases;                    /* of the first layer, at one node */
    SdeLanes *first, *second;         /* a row a coordinate */
    double *precision, *squares;      /* a coordinate, and a component */
} SteeringWork;

/* Writes the network's input for a block's states at node k to the lanes from `lane`. */
SIMD_DECLARE(void, steering_input, (const Sde *sde, size_t k, FloatField *input, size_t lane));

SIMD_DECLARE(void, steering_network, (void *context, const Sde *sde, size_t k));
SIMD_DECLARE(void, steering_pull_back, (void *context, const Sde *sde, size_t k, SdeLanes *z));
SIMD_DECLARE(void, steering_exact, (void *context, const Sde *sde, size_t k));
SIMD_DECLARE(void, steering_guidance, (void *context, const Sde *sde, size_t k));
