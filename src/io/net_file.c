#include "io/net_file.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const ACTIVATIONS[] = {ACTIVATION_NAMES};

typedef struct {
    char weight[160], bias[160];
} LayerNames;

static LayerNames name_layer(const char *group, size_t layer) {
    LayerNames names;
    snprintf(names.weight, sizeof(names.weight), "%s/layer_%zu/weight", group, layer);
    snprintf(names.bias, sizeof(names.bias), "%s/layer_%zu/bias", group, layer);
    return names;
}

Status net_define(Store *store, const char *group, const Net *net) {
    for (size_t i = 0; i < net->layers; i++) {
        LayerNames names = name_layer(group, i);
        TRY(store_axis(store, "output", net->width[i + 1], NULL));
        TRY(store_axis(store, "input", net->width[i], NULL));
        TRY(store_define(store, names.weight, STORE_FLOAT32, "output,input"));
        TRY(store_define(store, names.bias, STORE_FLOAT32, "output"));
    }
    return store_set_text(store, group, "activation", ACTIVATIONS[net->activation]);
}

static Status each_dataset(Store *store, const char *group, const Net *net,
                           Status (*move)(Store *, const char *name, size_t count, float *values)) {
    for (size_t i = 0; i < net->layers; i++) {
        LayerNames names = name_layer(group, i);
        float *values = net->parameters + net_offset(net, i);
        size_t weights = net->width[i] * net->width[i + 1];
        TRY(move(store, names.weight, weights, values));
        TRY(move(store, names.bias, net->width[i + 1], values + weights));
    }
    return OK;
}

static Status write_floats(Store *store, const char *name, size_t count, float *values) {
    SCRATCH(scratch);
    double *wide = NULL;
    TRY(NEW(&scratch, wide, count));
    for (size_t i = 0; i < count; i++) wide[i] = values[i];
    return store_write(store, name, count, wide);
}

Status net_write(Store *store, const char *group, const Net *net) {
    return each_dataset(store, group, net, write_floats);
}

static Status read_floats(Store *store, const char *name, size_t count, float *values) {
    SCRATCH(scratch);
    double *wide = NULL;
    TRY(NEW(&scratch, wide, count));
    TRY(store_read(store, name, count, wide));
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(wide[i]) <= FLT_MAX))
            return FAIL(BAD_INPUT, "%s: /%s holds %s, which is not a finite float32",
                        store_path(store), name, isnan(wide[i]) ? "NaN" : "a huge value");
        values[i] = (float)wide[i];
    }
    return OK;
}

static Status add_layer(Store *store, const char *weight, Net *net) {
    Shape shape;
    const char *file = store_path(store);
    if (net->layers == MAX_LAYERS)
        return FAIL(BAD_INPUT, "%s: a network may have %d layers at most", file, MAX_LAYERS);
    TRY(store_shape(store, weight, &shape));
    if (shape.rank != 2 || !shape.count ||
        size_max(shape.extent[0], shape.extent[1]) > MAX_LAYER_WIDTH)
        return FAIL(BAD_INPUT, "%s: /%s must be a matrix of outputs x inputs, 1 to %d of each",
                    file, weight, MAX_LAYER_WIDTH);
    if (net->layers && shape.extent[1] != net_outputs(net))
        return FAIL(BAD_INPUT,
                    "%s: /%s takes %zu inputs, but the layer before gives %zu; weights are "
                    "outputs x inputs",
                    file, weight, shape.extent[1], net_outputs(net));
    net->width[net->layers] = shape.extent[1];
    net->width[++net->layers] = shape.extent[0];
    return OK;
}

static Status read_shapes(Store *store, const char *group, Net *net) {
    for (size_t i = 0; i <= MAX_LAYERS; i++) {
        LayerNames names = name_layer(group, i);
        if (!store_has(store, names.weight) && !store_has(store, names.bias)) continue;
        if (i != net->layers)
            return FAIL(BAD_INPUT,
                        "%s: /%s has layer_%zu but no layer_%zu; number the layers 0, 1, 2...",
                        store_path(store), group, i, net->layers);
        TRY(add_layer(store, names.weight, net));
    }
    if (net->layers) return OK;
    return FAIL(BAD_INPUT, "%s holds no network: /%s/layer_0/weight is missing", store_path(store),
                group);
}

static Status read_activation(Store *store, const char *group, Net *net) {
    SCRATCH(scratch);
    char *name = NULL;
    TRY(store_get_text(store, &scratch, group, "activation", &name));
    for (size_t i = 0; i < LENGTH(ACTIVATIONS); i++)
        if (strcmp(name, ACTIVATIONS[i]) == 0) return net->activation = (Activation)i, OK;
    return FAIL(BAD_INPUT, "%s: the activation '%.40s' of /%s is not leaky_relu, silu or tanh",
                store_path(store), name, group);
}

Status net_read(Arena *arena, Store *store, const char *group, Net *net) {
    *net = (Net){0};
    TRY(read_shapes(store, group, net));
    TRY(read_activation(store, group, net));
    TRY(NEW(arena, net->parameters, net_size(net)));
    return each_dataset(store, group, net, read_floats);
}
