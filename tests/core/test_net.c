/* The vector kernels, plain and folded, against a scalar network in float64. */
#include "check.h"

#include "core/net/fold.h"
#include "runtime/learn.h"

enum { WIDEST = 210 };

static double activate(Activation activation, double x) {
    return activation == TANH ? tanh(x) : activation == SILU ? x / (1 + exp(-x)) : fmax(x, x / 100);
}

static void forward_by_hand(const Net *net, double *values) {
    const float *weights = net->parameters;
    for (size_t layer = 0; layer < net->layers; layer++) {
        size_t inputs = net->width[layer], outputs = net->width[layer + 1];
        double next[WIDEST] = {0};
        for (size_t o = 0; o < outputs; o++) {
            next[o] = weights[outputs * inputs + o];
            for (size_t i = 0; i < inputs; i++) next[o] += weights[o * inputs + i] * values[i];
            if (layer + 1 < net->layers) next[o] = activate(net->activation, next[o]);
        }
        memcpy(values, next, sizeof(next));
        weights += (inputs + 1) * outputs;
    }
}

/* Lanes that are close together fold all the way; those far apart fall back at some layer. */
static void check_net(const Net *net, size_t lanes, double spread, bool folded,
                      RandomStream stream) {
    SCRATCH(arena);
    NetPass pass;
    Fold fold;
    assert_ok(net_pass_create(&arena, net, &pass));
    assert_ok(fold_create(&arena, net, &fold));
    for (size_t i = 0; i < net->width[0]; i++)
        for (size_t l = 0; l < lanes; l++)
            pass.value[0][i][l] = (float)(0.5 + spread * random_normal(stream, i * MAX_LANES + l));
    if (folded)
        SIMD(net_output)(net, &pass, &fold, lanes);
    else
        SIMD(net_forward)(net, &pass, lanes);
    for (size_t l = 0; l < lanes; l++) {
        double values[WIDEST] = {0};
        for (size_t i = 0; i < net->width[0]; i++) values[i] = pass.value[0][i][l];
        forward_by_hand(net, values);
        for (size_t o = 0; o < net_outputs(net); o++)
            assert_near(pass.value[net->layers][o][l], values[o], 2e-6 * (1 + spread));
    }
}

static void random_networks_match_a_scalar_one(void **unused) {
    (void)unused;
    static const size_t lane_counts[] = {1, 16, 48, 96, MAX_LANES, MAX_LANES, MAX_LANES};
    for (uint32_t trial = 0; trial < 210; trial++) {
        SCRATCH(arena);
        RandomStream stream = {.seed = 3, .item = trial};
        Net net = {.layers = 1 + trial % 4, .width = {1 + trial % 9}};
        net.activation = trial % 5 < 3 ? (Activation)(trial % 5) : LEAKY_RELU;
        for (size_t level = 1; level <= net.layers; level++)
            net.width[level] = 1 + (size_t)(WIDEST * random_uniform(stream, 1000000 + level));
        assert_ok(NEW(&arena, net.parameters, net_size(&net)));
        net_randomise(&net, stream);
        double spread = pow(10, 0.5 - 3 * random_uniform(stream, 1000000));
        check_net(&net, lane_counts[trial % 7], spread, true, stream);
        check_net(&net, lane_counts[trial % 7], spread, false, stream);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_networks_match_a_scalar_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
