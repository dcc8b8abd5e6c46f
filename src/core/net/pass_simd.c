#include "core/net/pass.h"

#include "core/simd/vector.h"

/* sigmoid(x) = below / total, to 2e-7. With -x / log 2 = n + r, exp(-x) is 2^n P(r) / P(-r) for a
 * minimax quadratic P, so one division serves both it and the sigmoid. */
typedef struct {
    Floats below, total;
} SigmoidParts;

INLINE SigmoidParts sigmoid_parts(Floats x) {
    const float shift = 0x1.8p23F + 127; /* rounds to a whole number, plus the exponent's bias */
    x = floats_at_most(floats_at_least(x, floats_of(-50)), floats_of(50));
    Floats shifted = shift - x * (float)M_LOG2E;
    Floats r = (shift - shifted) - x * (float)M_LOG2E, even = r * r + 25.0391067F;
    Floats below = even - 8.67783885F * r, above = even + 8.67783885F * r;
    return (SigmoidParts){below, below + above * (Floats)((Words)shifted << 23)};
}

INLINE Floats sigmoid(Floats x) {
    SigmoidParts parts = sigmoid_parts(x);
    return parts.below / parts.total;
}

/* What an activation leaves beside its value. */
typedef enum { LEAVE_NOTHING, LEAVE_GATE, LEAVE_SLOPE } Leftover;

/* silu(x) = x sigmoid(x). Each unit's division runs beside the next unit's polynomial, since the
 * processor overlaps two short chains far better than one long one. */
INLINE void activate_silu(FloatField *value, size_t units, size_t lanes, const Leftover leftover,
                          float *left, size_t stride) {
    for (size_t l = 0; l < lanes; l += LANE_MULTIPLE) {
        enum { SPAN = LANE_MULTIPLE / FLOAT_LANES };
        SigmoidParts parts[SPAN];
        for (size_t s = 0; s < SPAN; s++)
            parts[s] = sigmoid_parts(FLOATS(value[0], l + s * FLOAT_LANES));
        for (size_t unit = 0; unit < units; unit++)
#pragma GCC unroll 4
            for (size_t s = 0; s < SPAN; s++) {
                size_t lane = l + s * FLOAT_LANES;
                Floats gate = parts[s].below / parts[s].total, v = FLOATS(value[unit], lane) * gate;
                parts[s] = sigmoid_parts(FLOATS(value[size_min(unit + 1, units - 1)], lane));
                FLOATS(value[unit], lane) = v;
                if (leftover != LEAVE_NOTHING)
                    FLOATS(left, unit * stride + lane) =
                        leftover == LEAVE_GATE ? gate : gate + v * (1 - gate);
            }
    }
}

/* tanh(x) = 2 sigmoid(2 x) - 1. SiLU is left to the caller. */
static void apply_layer(const Net *net, const NetPass *pass, size_t layer, Dense weights,
                        size_t lanes) {
    FloatField *value = pass->value[layer + 1];
    bool hidden = layer + 1 < net->layers;
    weights.rectify = hidden && net->activation == LEAKY_RELU;
    SIMD(dense_apply)(weights, pass->value[layer], value, lanes);
    for (size_t unit = 0; hidden && net->activation == TANH && unit < weights.rows; unit++)
        EACH_FLOATS (l, lanes) FLOATS(value[unit], l) = 2 * sigmoid(2 * FLOATS(value[unit], l)) - 1;
}

void SIMD(net_forward)(const Net *net, const NetPass *pass, size_t lanes) {
    SIMD(net_forward_from)(net, pass, 0, lanes);
}

void SIMD(net_forward_from)(const Net *net, const NetPass *pass, size_t level, size_t lanes) {
    for (size_t layer = level, next = level + 1; layer < net->layers; layer++, next++) {
        apply_layer(net, pass, layer, net_layer(net, layer), lanes);
        if (next < net->layers && net->activation == SILU)
            activate_silu(pass->value[next], net->width[next], lanes, LEAVE_GATE, *pass->gate[next],
                          LANE_STRIDE);
    }
}

typedef struct {
    Floats slope, curvature;
} ActivationDerivatives;

/* An activation's first two derivatives, from its value v and SiLU's gate s. */
INLINE ActivationDerivatives derivatives_at(Activation activation, const float *value,
                                            const float *gate, size_t l) {
    Floats v = FLOATS(value, l);
    if (activation == LEAKY_RELU)
        return (ActivationDerivatives){floats_select(v >= 0, floats_of(1), floats_of(LEAKY_SLOPE)),
                                       floats_of(0)};
    if (activation == TANH) return (ActivationDerivatives){1 - v * v, -2 * v * (1 - v * v)};
    Floats s = FLOATS(gate, l);
    return (ActivationDerivatives){s + v * (1 - s), (1 - s) * (2 * s + v * (1 - 2 * s))};
}

/* f(x)' = f' x';  f(x)'' = f' x'' + f'' x'^2 */
static void chain_activation(const Net *net, const NetPass *pass, size_t level, FloatField *first,
                             FloatField *second, size_t lanes) {
    Activation activation = net->activation;
    for (size_t unit = 0; unit < net->width[level]; unit++) {
        const float *value = pass->value[level][unit], *gate = pass->gate[level][unit];
        EACH_FLOATS (l, lanes) {
            ActivationDerivatives local = derivatives_at(activation, value, gate, l);
            Floats rate = FLOATS(first[unit], l);
            FLOATS(first[unit], l) = local.slope * rate;
            if (second)
                FLOATS(second[unit], l) =
                    local.slope * FLOATS(second[unit], l) + local.curvature * rate * rate;
        }
    }
}

void SIMD(net_backward)(const Net *net, const NetPass *pass, const NetPass *back, size_t lanes,
                        float *gradient) {
    for (size_t layer = net->layers; layer-- > 0;) {
        Dense weights = net_weights(net, layer);
        FloatField *after = back->value[layer + 1], *before = back->value[layer];
        if (gradient) SIMD(dense_add_products)
        (after, weights.rows, pass->value[layer], weights.depth, lanes,
         gradient + net_offset(net, layer));
        if (before) SIMD(dense_apply)(dense_transposed(weights), after, before, lanes);
        if (layer > 0) chain_activation(net, pass, layer, before, NULL, lanes);
    }
}

void SIMD(net_evaluate)(const Net *net, const NetPass *pass, Dense first, size_t lanes,
                        float *slopes) {
    Activation activation = net->activation;
    apply_layer(net, pass, 0, first, lanes);
    for (size_t level = 1; level < net->layers; level++) {
        FloatField *value = pass->value[level];
        size_t units = net->width[level];
        if (activation == SILU && slopes)
            activate_silu(value, units, lanes, LEAVE_SLOPE, slopes, lanes);
        else if (activation == SILU)
            activate_silu(value, units, lanes, LEAVE_NOTHING, NULL, 0);
        for (size_t unit = 0; activation != SILU && slopes && unit < units; unit++)
            EACH_FLOATS (l, lanes)
                FLOATS(slopes, unit * lanes + l) =
                    derivatives_at(activation, value[unit], value[unit], l).slope;
        if (slopes) slopes += units * lanes;
        apply_layer(net, pass, level, net_layer(net, level), lanes);
    }
}

void SIMD(net_pull_back)(const Net *net, const float *slopes, const NetPass *back, size_t inputs,
                         size_t lanes) {
    slopes += net_hidden_units(net) * lanes;
    for (size_t layer = net->layers; layer-- > 0;) {
        Dense weights = dense_transposed(net_weights(net, layer));
        FloatField *before = back->value[layer];
        if (layer == 0) weights.rows = inputs;
        SIMD(dense_apply)(weights, back->value[layer + 1], before, lanes);
        if (layer == 0) return;
        slopes -= weights.rows * lanes;
        for (size_t unit = 0; unit < weights.rows; unit++)
            EACH_FLOATS (l, lanes) FLOATS(before[unit], l) *= FLOATS(slopes, unit * lanes + l);
    }
}

void SIMD(net_tangent)(const Net *net, const NetPass *pass, const NetPass *first,
                       const NetPass *second, size_t lanes) {
    for (size_t layer = 0; layer < net->layers; layer++) {
        Dense weights = net_weights(net, layer);
        size_t next = layer + 1;
        SIMD(dense_apply)(weights, first->value[layer], first->value[next], lanes);
        if (second) SIMD(dense_apply)(weights, second->value[layer], second->value[next], lanes);
        if (next < net->layers)
            chain_activation(net, pass, next, first->value[next],
                             second ? second->value[next] : NULL, lanes);
    }
}
