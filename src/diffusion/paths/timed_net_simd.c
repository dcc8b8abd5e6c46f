#include "diffusion/paths/timed_net.h"

#include "core/simd/vector.h"

static void narrow(SdeLanes *in, size_t rows, FloatField *out, size_t lane) {
    for (size_t j = 0; j < rows; j++)
        EACH_DOUBLES (l, SDE_LANES) doubles_store(out[j] + lane + l, DOUBLES(in[j], l));
}

static void widen(FloatField *in, size_t rows, SdeLanes *out) {
    for (size_t j = 0; j < rows; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(out[j], l) = doubles_load(in[j] + l);
}

void SIMD(timed_net_input)(const TimedNet *timed, size_t k, SdeLanes *x, FloatField *input,
                           size_t lane) {
    narrow(x, timed->dimension, input, lane);
    for (size_t i = 0; i < TIME_FEATURES; i++)
        EACH_FLOATS (l, SDE_LANES)
            FLOATS(input[timed->dimension + i], lane + l) = floats_of(timed->features[k][i]);
}

/* The time features are the same in every lane, so they join the first layer's biases. */
static Dense first_layer_at(const TimedNet *timed, size_t k) {
    Dense layer = net_layer(timed->net, 0);
    size_t units = lanes_padded(layer.rows);
    EACH_FLOATS (unit, units) {
        Floats bias = FLOATS(timed->clock_weights, unit);
        for (size_t i = 0; i < TIME_FEATURES; i++)
            bias += timed->features[k][i] * FLOATS(timed->clock_weights, (1 + i) * units + unit);
        FLOATS(timed->biases, unit) = bias;
    }
    layer.depth = timed->dimension;
    layer.bias = timed->biases;
    return layer;
}

static float *slopes_at(const TimedNet *timed, size_t k) {
    return timed->slopes + (timed->keeps ? k * net_hidden_units(timed->net) * SDE_LANES : 0);
}

void SIMD(timed_net_apply)(const TimedNet *timed, size_t k, SdeLanes *x, SdeLanes *out) {
    const Net *net = timed->net;
    const NetPass *pass = &timed->pass;
    narrow(x, timed->dimension, pass->value[0], 0);
    if (!timed->silent) SIMD(net_evaluate)
    (net, pass, first_layer_at(timed, k), SDE_LANES, timed->keeps ? slopes_at(timed, k) : NULL);
    widen(pass->value[net->layers], timed->dimension, out);
}

void SIMD(timed_net_pull_back)(const TimedNet *timed, size_t k, SdeLanes *z, SdeLanes *out) {
    const Net *net = timed->net;
    narrow(z, timed->dimension, timed->back.value[net->layers], 0);
    if (!timed->silent && !timed->keeps)
        SIMD(net_evaluate)(net, &timed->pass, first_layer_at(timed, k), SDE_LANES, timed->slopes);
    if (!timed->silent)
        SIMD(net_pull_back)(net, slopes_at(timed, k), &timed->back, timed->dimension, SDE_LANES);
    widen(timed->back.value[0], timed->dimension, out);
}
