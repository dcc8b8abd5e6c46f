/* A network's values, gradients and directional derivatives on a block of lanes. */
#pragma once

#include "core/net/dense.h"
#include "core/net/net.h"

static inline Dense net_weights(const Net *net, size_t layer) {
    return dense_of(net->parameters + net_offset(net, layer), net->width[layer + 1],
                    net->width[layer]);
}

/* The weights with their biases. */
static inline Dense net_layer(const Net *net, size_t layer) {
    Dense weights = net_weights(net, layer);
    weights.bias = weights.values + weights.rows * weights.depth;
    return weights;
}

/* value[0] is the input and value[layers] the output. A pass may instead hold the gradients or the
 * derivatives of those values. */
typedef struct {
    FloatField *value[MAX_LAYERS + 1];
    FloatField *gate[MAX_LAYERS + 1]; /* SiLU's sigmoids */
} NetPass;

Status net_pass_create(Arena *arena, const Net *net, NetPass *pass);

SIMD_DECLARE(void, net_forward, (const Net *net, const NetPass *pass, size_t lanes));

/* From the values at `level`. */
SIMD_DECLARE(void, net_forward_from,
             (const Net *net, const NetPass *pass, size_t level, size_t lanes));

/* From the output's gradient in `back`, fills the input's and adds the parameters', summed over
 * the lanes, to `gradient`. Either is left out if it is null. `lanes` is a multiple of
 * LANE_MULTIPLE. */
SIMD_DECLARE(void, net_backward,
             (const Net *net, const NetPass *pass, const NetPass *back, size_t lanes,
              float *gradient));

/* A forward pass that keeps no gates, so that a small block stays in the nearest cache. `first`
 * stands in for the first layer. `slopes`, unless null, gets those of the activations:
 * net_hidden_units x `lanes` floats, which are all that the input's gradient needs. */
SIMD_DECLARE(void, net_evaluate,
             (const Net *net, const NetPass *pass, Dense first, size_t lanes, float *slopes));

/* From the output's gradient in `back`, fills that of the first `inputs` inputs. */
SIMD_DECLARE(void, net_pull_back,
             (const Net *net, const float *slopes, const NetPass *back, size_t inputs,
              size_t lanes));

/* Carries the input's first and second derivatives along a curve to the output. `second` may be
 * null. */
SIMD_DECLARE(void, net_tangent,
             (const Net *net, const NetPass *pass, const NetPass *first, const NetPass *second,
              size_t lanes));
