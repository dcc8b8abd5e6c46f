#include "diffusion/paths/steering.h"

#include <math.h>

/* A curvature past which rounding could leave a variance negative. */
static const double SHARPEST_GUIDE = 1e12;

/* log sum_i exp(logits_i) */
static double log_total(SdeLanes *logits, size_t count, size_t lane) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, logits[i][lane]);
    for (size_t i = 0; i < count; i++) sum += exp(logits[i][lane] - largest);
    return largest + log(sum);
}

/* Adds `sign` times the log density of sum_i exp(log_weights_i) N(scale means_i, 1 / precision). */
static void add_log_density(const Sde *sde, const double *log_weights, const double *means,
                            double scale, const double *precision, SdeLanes *x, double sign) {
    size_t d = sde->model->dimension, count = sde->model->components;
    double log_root = 0;
    for (size_t j = 0; j < d; j++) log_root += log(precision[j]) / 2;
    for (size_t i = 0; i < count; i++) {
        for (size_t l = 0; l < SDE_LANES; l++) sde->scores[i][l] = log_weights[i] + log_root;
        for (size_t j = 0; j < d; j++)
            for (size_t l = 0; l < SDE_LANES; l++) {
                double gap = x[j][l] - scale * means[i * d + j];
                sde->scores[i][l] -= precision[j] * gap * gap / 2;
            }
    }
    for (size_t l = 0; l < SDE_LANES; l++)
        sde->log_weight[l] += sign * log_total(sde->scores, count, l);
}

/* A control cannot move what X_0 remembers. So the exact one starts from the noised posterior,
 * sum_i W_i N(a nu_i, a^2 C + noise I), with the weight of the noised prior over that. */
static void start_from_posterior(void *context, const Sde *sde, const double *uniforms) {
    const SteeringWork *work = context;
    const Diffusion *model = sde->model;
    const Posterior *exact = &model->posterior;
    size_t d = model->dimension;
    Denoiser first = denoiser_at(model, 0);
    for (size_t j = 0; j < d; j++)
        work->precision[j] = 1 / (first.a * first.a * exact->spread[j] + first.noise);
    for (size_t l = 0; l < SDE_LANES; l++) {
        size_t i = diffusion_pick_component(exact->weights, model->components, uniforms[l]);
        for (size_t j = 0; j < d; j++)
            work->first[j][l] = first.a * exact->rotated_means[i * d + j] +
                                sde->shocks[j][l] / sqrt(work->precision[j]);
    }
    SIMD(mixture_multiply)(exact->basis, d, d, false, work->first, sde->states);
    add_log_density(sde, exact->log_weights, exact->rotated_means, first.a, work->precision,
                    work->first, -1);
    for (size_t j = 0; j < d; j++) work->precision[j] = 1 / model->nodes->variance;
    add_log_density(sde, model->log_weights, model->means, model->nodes->alpha, work->precision,
                    sde->states, 1);
}

/* Unless the chart bends or a side is open, a base times the surrogate is a mixture
 * of Gaussians. */
static Status create_guide(Arena *arena, const Diffusion *model, BasePass *guide) {
    SCRATCH(scratch);
    const Surrogate *surrogate = &model->surrogate;
    const GaussianBase *base = &model->network.base;
    size_t d = model->dimension;
    if (!base_components(base) || d > model->columns || surrogate->open_sides ||
        model->process.noise != NOISE_MEMORYLESS)
        return OK;
    GaussianBase tilted;
    TRY(base_create(&scratch, base->room, d, &tilted));
    base_copy(base, &tilted);
    base_tilt(&tilted, surrogate->rest, 1, 0);
    for (size_t i = 0; i < surrogate->rank; i++) {
        double share = fmin(1, SHARPEST_GUIDE / surrogate->curvature[i]);
        base_tilt(&tilted, surrogate->directions + i * d, share * surrogate->slope[i],
                  share * surrogate->curvature[i]);
    }
    return base_pass_create(arena, &tilted, guide);
}

Status sde_create_steered(Arena *arena, const Diffusion *model, const Steerer *steerer, bool keeps,
                          Sde *sde) {
    SteeringWork *work = NULL;
    TRY(NEW(arena, work, 1));
    work->steerer = steerer;
    TRY(sde_create(arena, model, (Steering){.context = work}, keeps, sde));
    if (steerer->kind == STEER_NONE) return OK;
    TRY(NEW(arena, work->first, model->dimension));
    TRY(NEW(arena, work->second, model->dimension));
    Steering *steering = &sde->steering;
    steering->narrows =
        steerer->kind != STEER_GUIDANCE && (steerer->skip || diffusion_has_posterior(model));
    if (steerer->kind == STEER_TRAIN || steerer->kind == STEER_FILE) {
        steering->act = SIMD(steering_network);
        steering->pull_back = SIMD(steering_pull_back);
        if (steerer->skip) {
            TRY(NEW(arena, work->skips, (keeps ? model->steps : 1) * model->dimension));
            TRY(create_guide(arena, model, &work->guide));
        }
        return timed_net_create(arena, model, &steerer->net, false, &work->network);
    }
    steering->act = steerer->kind == STEER_EXACT ? SIMD(steering_exact) : SIMD(steering_guidance);
    if (steerer->kind == STEER_EXACT && model->memory > 0 && !model->initial_mean)
        steering->start = start_from_posterior;
    TRY(NEW(arena, work->precision, model->dimension));
    return NEW(arena, work->squares, model->components);
}
