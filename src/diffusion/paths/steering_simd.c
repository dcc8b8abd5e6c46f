#include "diffusion/paths/steering.h"

#include <string.h>

#include "core/simd/vector.h"

/* out = kept out + a x + b y */
INLINE void combine(size_t rows, double kept, SdeLanes *out, double a, SdeLanes *x, double b,
                    SdeLanes *y) {
    for (size_t j = 0; j < rows; j++)
        EACH_DOUBLES (l, SDE_LANES) {
            Doubles sum = a * DOUBLES(x[j], l) + b * DOUBLES(y[j], l);
            DOUBLES(out[j], l) = kept == 0 ? sum : kept * DOUBLES(out[j], l) + sum;
        }
}

/* With m held, E[X_N | x] = reach x + this m, under any noise. */
static double reach_of_mean(const Diffusion *model, size_t k) {
    return model->nodes[model->steps].alpha - model->nodes[k].reach * model->nodes[k].alpha;
}

/* The skip is the control that is optimal for the surrogate if m stays as it is:
 * sigma reach' (I + left Q)^-1 (l - Q E[X_N | x]). */
static void find_skip(const Sde *sde, size_t k, SdeLanes *out) {
    const Diffusion *model = sde->model;
    combine(model->dimension, 0, out, model->nodes[k].reach, sde_state(sde, k),
            reach_of_mean(model, k), sde->mean);
    const TimeNode *node = &model->nodes[k];
    double scale = node->sigma * node[1].reach;
    if (sde->frame.directions)
        SIMD(frame_bend)(&sde->frame, node->left, scale, out);
    else
        SIMD(frame_pull)(&sde->frame, node->left, scale, 1, out);
}

/* Under a base, with b its share of m and b* the guide's, the optimal control for the base alone is
 * pull (b* - b) / (h sigma). That knows the weights of the modes, which the adjoint says little of.
 * Only the rest, m - b, is then taken to stay as it is. */
static void find_guided_skip(const SteeringWork *work, const Sde *sde, size_t k, SdeLanes *out) {
    const TimeNode *node = &sde->model->nodes[k];
    const BasePass *guide = &work->guide;
    FloatField *base = sde->prior.base.out;
    size_t d = sde->model->dimension;
    double reach = reach_of_mean(sde->model, k), gain = node->pull / (node->step * node->sigma);
    base_pass_set_time(guide, node->alpha, node->beta, SDE_LANES);
    SIMD(base_denoise)(guide, work->network.pass.value[0], SDE_LANES, guide->rows);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(out[j], l) = reach * (DOUBLES(sde->mean[j], l) - doubles_load(base[j] + l));
    SIMD(frame_pull)(&sde->frame, node->left, node->sigma * node[1].reach, 0, out);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(out[j], l) +=
                gain * (doubles_load(guide->out[j] + l) - doubles_load(base[j] + l));
}

void SIMD(steering_network)(void *context, const Sde *sde, size_t k) {
    const SteeringWork *work = context;
    SIMD(timed_net_apply)(&work->network, k, sde_state(sde, k), sde->control);
    if (!work->steerer->skip) return;
    SdeLanes *skip = work->skips + (sde->keeps ? k * sde->model->dimension : 0);
    if (work->guide.components)
        find_guided_skip(work, sde, k, skip);
    else
        find_skip(sde, k, skip);
    combine(sde->model->dimension, 1, sde->control, 1, skip, 0, skip);
}

void SIMD(steering_pull_back)(void *context, const Sde *sde, size_t k, SdeLanes *z) {
    const SteeringWork *work = context;
    const Diffusion *model = sde->model;
    if (work->steerer->skip) memcpy(work->first, z, model->dimension * sizeof(SdeLanes));
    SIMD(timed_net_pull_back)(&work->network, k, z, z);
    if (!work->steerer->skip) return;
    const TimeNode *node = &model->nodes[k];
    SIMD(frame_pull)(&sde->frame, node->left, node->sigma * node[1].reach, 0, work->first);
    sde->prior.pull_back(&sde->prior, k, work->first, work->second);
    combine(model->dimension, 1, z, model->nodes[k].reach, work->first, reach_of_mean(model, k),
            work->second);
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
                  (model->nodes[k].step * model->nodes[k].sigma);
    denoise_posterior(context, sde, k, sde->control);
    combine(model->dimension, gain, sde->control, -gain * now.on_mean, sde->mean,
            -gain * now.on_state, sde_state(sde, k));
}

/* u = scale sigma (on_mean M + on_state) grad r(D) */
void SIMD(steering_guidance)(void *context, const Sde *sde, size_t k) {
    const SteeringWork *work = context;
    const Diffusion *model = sde->model;
    Denoiser prior = denoiser_at(model, k);
    double gain = work->steerer->scale * model->nodes[k].sigma;
    SdeLanes *clean = work->first, *slope = work->second;
    combine(model->dimension, 0, clean, prior.on_mean, sde->mean, prior.on_state,
            sde_state(sde, k));
    SIMD(reward_evaluate)(&sde->payoff, clean, sde->reward, slope);
    sde->prior.pull_back(&sde->prior, k, slope, clean);
    combine(model->dimension, 0, sde->control, gain * prior.on_mean, clean, gain * prior.on_state,
            slope);
}
