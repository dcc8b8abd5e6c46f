/* A multilayer perceptron in float32. */
#pragma once

#include "core/arena.h"
#include "core/limits.h"

typedef enum { LEAKY_RELU, SILU, TANH } Activation;

#define ACTIVATION_NAMES "leaky_relu", "silu", "tanh"

/* Layer i maps width[i] values to width[i + 1]; all but the last end in the activation.
 * `parameters` holds each layer's weights (outputs x inputs) and then its biases. */
typedef struct {
    size_t layers, width[MAX_LAYERS + 1];
    Activation activation;
    float *parameters;
} Net;

/* Where a layer's weights start among the parameters. */
static inline size_t net_offset(const Net *net, size_t layer) {
    size_t offset = 0;
    for (size_t i = 0; i < layer; i++) offset += (net->width[i] + 1) * net->width[i + 1];
    return offset;
}

static inline size_t net_size(const Net *net) {
    return net_offset(net, net->layers);
}

static inline size_t net_hidden_units(const Net *net) {
    size_t units = 0;
    for (size_t level = 1; level < net->layers; level++) units += net->width[level];
    return units;
}

static inline size_t net_outputs(const Net *net) {
    return net->width[net->layers];
}
