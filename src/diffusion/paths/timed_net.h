/* A network of the state and the time, on a block of paths: a control, or a prior's denoiser. */
#pragma once

#include "core/net/pass.h"
#include "diffusion/prior/mixture.h"

/* It reads x and then t, sin(pi t), cos(pi t), sin(2 pi t) and cos(2 pi t). */
enum { TIME_FEATURES = 5 };

typedef struct {
    const Net *net;
    size_t dimension;
    float (*features)[TIME_FEATURES]; /* of each node */
    float *clock_weights; /* the first layer's biases, and then its weights on each feature */
    float *biases;        /* of the first layer, at one node */
    bool keeps;
    bool silent; /* set by a caller whose network is 0 for good, which then costs nothing */
    NetPass pass, back;
    float *slopes; /* of the hidden units: at one step, or if it keeps them at each */
} TimedNet;

/* Without its parameters. */
Net timed_net_shape(size_t dimension, const size_t *hidden, size_t hidden_layers,
                    Activation activation);

/* The network outlives it. Call timed_net_refresh after any change to the parameters. */
Status timed_net_create(Arena *arena, const Diffusion *model, const Net *net, bool keeps,
                        TimedNet *timed);
void timed_net_refresh(const TimedNet *timed);

SIMD_DECLARE(void, timed_net_apply, (const TimedNet *timed, size_t k, SdeLanes *x, SdeLanes *out));

/* out = (d net / dx)^T z at step k, which was the last to be applied unless it keeps them. */
SIMD_DECLARE(void, timed_net_pull_back,
             (const TimedNet *timed, size_t k, SdeLanes *z, SdeLanes *out));

/* Writes the whole input for a block's states at node k to the lanes from `lane`. */
SIMD_DECLARE(void, timed_net_input,
             (const TimedNet *timed, size_t k, SdeLanes *x, FloatField *input, size_t lane));
