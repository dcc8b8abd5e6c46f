#include "diffusion/paths/steering.h"

#include <string.h>

#include "core/simd/vector.h"

static void narrow(SdeLanes *in, size_t rows, FloatField *out, size_t lane) {
    for (size_t j = 0; j < rows; j++)
        EACH_DOUBLES (l, SDE_LANES) doubles_store(out[j] + lane + l, DOUBLES(in[j], l));
}

static void widen(FloatField *in, size_t rows, SdeLanes *out) {
    for (size_t j = 0; j < rows; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(out[j], l) = doubles_load(in[j] + l);
}

void SIMD(steering_input)(const Sde *sde, size_t k, FloatField *input, size_t lane) {
    const SteeringWork *work = sde->steering.context;
    size_t d = sde->model->dimension;
    narrow(sde_state(sde, k), d, input, lane);
    for (size_t i = 0; i < TIME_FEATURES; i++)
        EACH_FLOATS (l, SDE_LANES) FLOATS(input[d + i], lane + l) = floats_of(work->features[k][i]);
}

/* The time features are the same in every lane, so they join the first layer's biases. */
static Dense first_layer_at(const SteeringWork *work, size_t k) {
    Dense layer = net_layer(&work->steerer->net, 0);
    float features[TIME_FEATURES], *biases = work->biases;
    memcpy(features, work->features[k], sizeof(features));
    layer.depth -= TIME_FEATURES;
    for (size_t unit = 0; unit < layer.rows; unit++) {
        const float *weights = layer.values + unit * layer.row_stride + layer.depth;
        float bias = layer.bias[unit];
        for (size_t i = 0; i < TIME_FEATURES; i++) bias += weights[i] * features[i];
        biases[unit] = bias;
    }
    layer.bias = biases;
    return layer;
}

void SIMD(steering_network)(void *context, const Sde *sde, size_t k) {
    const SteeringWork *work = context;
    const Net *net = &work->steerer->net;
    narrow(sde_state(sde, k), sde->model->dimension, work->pass.value[0], 0);
    SIMD(net_forward_from)(net, &work->pass, 0, first_layer_at(work, k), SDE_LANES);
    widen(work->pass.value[net->layers], sde->model->dimension, sde->control);
}

void SIMD(steering_pull_back)(void *context, const Sde *sde, size_t k, SdeLanes *z) {
    (void)k;
    const SteeringWork *work = context;
    const Net *net = &work->steerer->net;
    narrow(z, sde->model->dimension, work->back.value[net->layers], 0);
    SIMD(net_backward)(net, &work->pass, &work->back, SDE_LANES, NULL);
    widen(work->back.value[0], sde->model->dimension, z);
}

/* How node k relates to the last one, which need not be at t = 1:  X_k = a X_N + N(0, noise I),
 * and the prior's denoiser is  D = E[X_N | x] = on_mean m + on_state x. */
typedef struct {
    double a, noise, on_mean, on_state;
} Denoiser;

INLINE Denoiser denoiser_at(const Diffusion *model, size_t k) {
    TimeNode now = model->nodes[k], last = model->nodes[model->process.steps];
    double a = now.alpha / last.alpha, on_state = a * last.variance / now.variance;
    return (Denoiser){.a = a,
                      .noise = now.variance - a * a * last.variance,
                      .on_mean = last.alpha - on_state * now.alpha,
                      .on_state = on_state};
}

/* The posterior's denoiser, in its eigenvectors, from y = U^T x and S = a^2 C + noise I:
 * D* = f + a C S^-1 (y - a f),  f = sum_i softmax_i(log W_i + log N(y; a nu_i, S)) nu_i. */
static void denoise_posterior(const SteeringWork *work, const Sde *sde, size_t k, SdeLanes *out) {
    const Posterior *posterior = &sde->model->posterior;
    size_t d = sde->model->dimension, count = sde->model->components;
    const double *nu = posterior->rotated_means;
    SdeLanes *y = work->first, *f = work->second;
    Denoiser now = denoiser_at(sde->model, k);
    SIMD(mixture_multiply)(posterior->basis, d, d, true, sde_state(sde, k), y);
    for (size_t j = 0; j < d; j++) {
        work->precision[j] = 1 / (now.a * now.a * posterior->spread[j] + now.noise);
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(y[j], l) *= work->precision[j];
    }
    for (size_t i = 0; i < count; i++) {
        double square = 0;
        for (size_t j = 0; j < d; j++) square += nu[i * d + j] * nu[i * d + j] * work->precision[j];
        work->squares[i] = square;
    }
    Logits logits = {count, posterior->log_weights, work->squares, now.a, now.a * now.a / 2};
    SIMD(mixture_multiply)(nu, count, d, false, y, sde->scores);
    SIMD(mixture_softmax)(logits, sde->scores);
    SIMD(mixture_multiply)(nu, count, d, true, sde->scores, f);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(f[j], l) = now.noise * work->precision[j] * DOUBLES(f[j], l) +
                               now.a * posterior->spread[j] * DOUBLES(y[j], l);
    SIMD(mixture_multiply)(posterior->basis, d, d, false, f, out);
}

/* u = (a' - a^2 noise' / (a' noise)) (D* - D) / (h sigma), where primes are of the next node. */
void SIMD(steering_exact)(void *context, const Sde *sde, size_t k) {
    const Diffusion *model = sde->model;
    Denoiser now = denoiser_at(model, k), next = denoiser_at(model, k + 1);
    double gain = (next.a - now.a * now.a * next.noise / (next.a * now.noise)) /
                  (model->step * model->nodes[k].sigma);
    SdeLanes *u = sde->control, *x = sde_state(sde, k);
    denoise_posterior(context, sde, k, u);
    for (size_t j = 0; j < model->dimension; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(u[j], l) = gain * (DOUBLES(u[j], l) - now.on_mean * DOUBLES(sde->mean[j], l) -
                                       now.on_state * DOUBLES(x[j], l));
}

/* u = scale sigma (on_mean M + on_state) grad r(D) */
void SIMD(steering_guidance)(void *context, const Sde *sde, size_t k) {
    const SteeringWork *work = context;
    const Diffusion *model = sde->model;
    Denoiser prior = denoiser_at(model, k);
    double gain = work->steerer->scale * model->nodes[k].sigma;
    SdeLanes *u = sde->control, *x = sde_state(sde, k), *clean = work->first, *slope = work->second;
    for (size_t j = 0; j < model->dimension; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(clean[j], l) =
                prior.on_mean * DOUBLES(sde->mean[j], l) + prior.on_state * DOUBLES(x[j], l);
    SIMD(mixture_reward_gradient)(model, clean, slope);
    SIMD(mixture_derivative)(model, k, sde_shares(sde, k), slope, sde->scores, u);
    for (size_t j = 0; j < model->dimension; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(u[j], l) =
                gain * (prior.on_mean * DOUBLES(u[j], l) + prior.on_state * DOUBLES(slope[j], l));
}
