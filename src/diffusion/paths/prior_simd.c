#include "diffusion/paths/prior.h"

#include "core/simd/vector.h"

static SdeLanes *shares_at(const PriorWork *work, size_t k) {
    return work->shares + (work->keeps ? k * work->model->components : 0);
}

void SIMD(prior_denoise_mixture)(const PriorWork *work, size_t k, SdeLanes *x, SdeLanes *out) {
    const Diffusion *model = work->model;
    SdeLanes *shares = shares_at(work, k);
    SIMD(mixture_shares)(model, k, x, shares);
    SIMD(mixture_multiply)(model->means, model->components, model->dimension, true, shares, out);
}

void SIMD(prior_pull_back_mixture)(const PriorWork *work, size_t k, SdeLanes *z, SdeLanes *out) {
    SIMD(mixture_derivative)(work->model, k, shares_at(work, k), z, work->scores, out);
}

/* m = on_output net + on_state x */
typedef struct {
    double on_output, on_state;
} OutputScale;

static OutputScale output_scale(const Diffusion *model, size_t k) {
    double a = model->nodes[k].alpha, b = model->nodes[k].beta, v = model->nodes[k].variance;
    switch (model->network.predicts) {
    case PREDICTS_NOISE: /* of pure noise it says nothing, and the mean is taken to be 0 */
        return a > 0 ? (OutputScale){-v / (a * b), 1 / a} : (OutputScale){0, 0};
    case PREDICTS_DATA:
        return (OutputScale){v / (b * b), -a / (b * b)};
    case PREDICTS_VELOCITY:
        return (OutputScale){v / b, (v - a) / (b * b)};
    default:
        return (OutputScale){sqrt(v) / b, 0};
    }
}

/* From the network's output, and its base's, to m. */
static void rescale(const PriorWork *work, size_t k, SdeLanes *in, SdeLanes *out) {
    OutputScale scale = output_scale(work->model, k);
    FloatField *base = work->base.components ? work->base.out : NULL;
    for (size_t j = 0, d = work->model->dimension; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(out[j], l) =
                scale.on_output * DOUBLES(out[j], l) +
                (base ? doubles_load(base[j] + l) : scale.on_state * DOUBLES(in[j], l));
}

/* Sets the base's time, and returns the place of its terms. */
static FloatField *base_at(const PriorWork *work, size_t k) {
    size_t step = work->keeps ? k : 0, first = step / STEPS_A_FIELD * base_pass_rows(&work->base);
    const TimeNode *node = &work->model->nodes[k];
    base_pass_set_time(&work->base, node->alpha, node->beta, SDE_LANES);
    return (FloatField *)&work->base_terms[first][step % STEPS_A_FIELD * SDE_LANES];
}

/* In both of these, the base reads the float32 copy that the network has made of its argument. */
void SIMD(prior_denoise_network)(const PriorWork *work, size_t k, SdeLanes *x, SdeLanes *out) {
    const TimedNet *timed = &work->network;
    SIMD(timed_net_apply)(timed, k, x, out);
    if (work->base.components)
        SIMD(base_denoise)(&work->base, timed->pass.value[0], SDE_LANES, base_at(work, k));
    rescale(work, k, x, out);
}

void SIMD(prior_pull_back_network)(const PriorWork *work, size_t k, SdeLanes *z, SdeLanes *out) {
    const TimedNet *timed = &work->network;
    FloatField *narrowed = timed->back.value[timed->net->layers];
    SIMD(timed_net_pull_back)(timed, k, z, out);
    if (work->base.components)
        SIMD(base_pull_back)(&work->base, base_at(work, k), narrowed, SDE_LANES);
    rescale(work, k, z, out);
}
