#include "portfolio/train/samples.h"

#include <string.h>

/* A node's fields: the inputs, and for each output its stiffness and its push at an output of 0. */
static size_t node_size(const Net *net, size_t lanes) {
    return (net->width[0] + 2 * net_outputs(net)) * lanes;
}

Status samples_create(Arena *arena, const Net *net, size_t lanes, size_t nodes, Samples *samples) {
    *samples = (Samples){.lanes = lanes};
    return NEW(arena, samples->values, nodes * node_size(net, lanes));
}

void samples_keep(Samples *samples, const Net *net, const NetPass *pass, const NetPass *back,
                  FloatField *stiffness) {
    size_t lanes = samples->lanes, last = net->layers;
    float *field = samples->values + samples->nodes++ * node_size(net, lanes);
    for (size_t f = 0; f < net->width[0]; f++, field += lanes)
        memcpy(field, pass->value[0][f], lanes * sizeof(float));
    for (size_t f = 0; f < net_outputs(net); f++, field += 2 * lanes)
        for (size_t l = 0; l < lanes; l++) {
            field[l] = stiffness[f][l];
            field[lanes + l] = back->value[last][f][l] - field[l] * pass->value[last][f][l];
        }
}

void samples_spend(Samples *samples, const Net *net, const NetPass *pass, const NetPass *back,
                   float *gradient) {
    size_t lanes = samples->lanes, last = net->layers;
    const float *field = samples->values;
    NetPass inward = *back;
    inward.value[0] = NULL;
    for (; samples->nodes; samples->nodes--) {
        for (size_t f = 0; f < net->width[0]; f++, field += lanes)
            memcpy(pass->value[0][f], field, lanes * sizeof(float));
        SIMD(net_forward)(net, pass, lanes);
        for (size_t f = 0; f < net_outputs(net); f++, field += 2 * lanes)
            for (size_t l = 0; l < lanes; l++)
                back->value[last][f][l] = field[lanes + l] + field[l] * pass->value[last][f][l];
        SIMD(net_backward)(net, pass, &inward, lanes, gradient);
    }
}
