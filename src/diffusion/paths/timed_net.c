#include "diffusion/paths/timed_net.h"

#include <math.h>
#include <string.h>

Net timed_net_shape(size_t dimension, const size_t *hidden, size_t hidden_layers,
                    Activation activation) {
    Net net = {.layers = hidden_layers + 1,
               .width = {dimension + TIME_FEATURES},
               .activation = activation};
    memcpy(net.width + 1, hidden, hidden_layers * sizeof(size_t));
    net.width[net.layers] = dimension;
    return net;
}

Status timed_net_create(Arena *arena, const Diffusion *model, const Net *net, bool keeps,
                        TimedNet *timed) {
    *timed = (TimedNet){.net = net, .dimension = model->dimension, .keeps = keeps};
    size_t kept = keeps ? model->steps : 1, units = lanes_padded(net->width[1]);
    TRY(NEW(arena, timed->clock_weights, (1 + TIME_FEATURES) * units));
    TRY(NEW(arena, timed->biases, units));
    TRY(NEW(arena, timed->slopes, kept * net_hidden_units(net) * SDE_LANES));
    TRY(net_pass_create(arena, net, &timed->pass));
    TRY(net_pass_create(arena, net, &timed->back));
    TRY(NEW(arena, timed->features, model->steps));
    for (size_t k = 0; k < model->steps; k++) {
        double t = model->nodes[k].time, angle = M_PI * t;
        double features[] = {t, sin(angle), cos(angle), sin(2 * angle), cos(2 * angle)};
        for (size_t i = 0; i < TIME_FEATURES; i++) timed->features[k][i] = (float)features[i];
    }
    timed_net_refresh(timed);
    return OK;
}

void timed_net_refresh(const TimedNet *timed) {
    Dense layer = net_layer(timed->net, 0);
    size_t units = lanes_padded(layer.rows);
    for (size_t unit = 0; unit < layer.rows; unit++) {
        const float *weights = layer.values + unit * layer.row_stride + timed->dimension;
        timed->clock_weights[unit] = layer.bias[unit];
        for (size_t i = 0; i < TIME_FEATURES; i++)
            timed->clock_weights[(1 + i) * units + unit] = weights[i];
    }
}
