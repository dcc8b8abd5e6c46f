#include "diffusion/prior/model.h"

#include <math.h>

Status diffusion_prepare(Arena *arena, Diffusion *model) {
    TRY(NEW(arena, model->log_weights, model->components));
    TRY(NEW(arena, model->mean_squares, model->components));
    for (size_t i = 0; i < model->components; i++) {
        const double *mean = model->means + i * model->dimension;
        model->log_weights[i] = log(model->weights[i]);
        for (size_t j = 0; j < model->dimension; j++) model->mean_squares[i] += mean[j] * mean[j];
    }
    if (model->graph) TRY(diffusion_compile_reward(arena, model));
    TRY(diffusion_fit_surrogate(arena, model));
    TRY(diffusion_plan_steps(arena, model));
    return diffusion_has_posterior(model) ? diffusion_solve_posterior(arena, model) : OK;
}

size_t diffusion_pick_component(const double *weights, size_t count, double uniform) {
    size_t i = 0;
    for (; i + 1 < count && uniform > weights[i]; i++) uniform -= weights[i];
    return i;
}

bool diffusion_has_reward(const Diffusion *model) {
    if (model->graph) return !formula_is_constant(model->graph, model->formula, NULL);
    size_t d = model->dimension;
    for (size_t i = 0; i < d * d; i++)
        if (model->quadratic[i] != 0 || model->linear[i % d] != 0) return true;
    return false;
}

static bool are_within(const Diffusion *model, size_t a, size_t b, double square) {
    size_t d = model->dimension;
    for (size_t j = 0; j < d && square >= 0; j++) {
        double gap = model->means[a * d + j] - model->means[b * d + j];
        square -= gap * gap;
    }
    return square >= 0;
}

/* A breadth-first search, which keeps the components that it has reached at the front. */
bool diffusion_is_separated(const Diffusion *model, double deviations) {
    TimeNode last = model->nodes[model->steps];
    double square = deviations * deviations * last.variance / (last.alpha * last.alpha);
    size_t order[MAX_COMPONENTS] = {0}, reached = 1;
    for (size_t i = 0; i < model->components; i++) order[i] = i;
    for (size_t from = 0; from < reached; from++)
        for (size_t to = reached; to < model->components; to++) {
            size_t candidate = order[to];
            if (!are_within(model, order[from], candidate, square)) continue;
            order[to] = order[reached];
            order[reached++] = candidate;
        }
    return reached < model->components;
}
