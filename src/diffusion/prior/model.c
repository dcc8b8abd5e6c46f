#include "diffusion/prior/model.h"

#include <math.h>

/* With s = 1 - t, and B = b0 s + (b1 - b0) s^2 / 2:
 *              alpha               beta^2
 *   flow       t                   s^2
 *   OU         exp(-gamma T s)     theta (1 - alpha^2)
 *   Brownian   1                   T s
 *   VP         exp(-B / 2)         1 - alpha^2                  v = alpha^2 c^2 + beta^2 */
static TimeNode node_at(const Diffusion *model, double time) {
    const Process *process = &model->process;
    double left = 1 - time, alpha = time, noise = left * left;
    if (process->kind == PROCESS_BROWNIAN) {
        alpha = 1;
        noise = process->horizon * left;
    } else if (process->kind != PROCESS_FLOW) {
        bool ou = process->kind == PROCESS_OU;
        double decay = ou ? 2 * process->gamma * process->horizon * left
                          : (process->b0 + (process->b1 - process->b0) * left / 2) * left;
        alpha = exp(-decay / 2);
        noise = -expm1(-decay) * (ou ? process->theta : 1);
    }
    return (TimeNode){time, alpha, .variance = alpha * alpha * model->std * model->std + noise};
}

/* rho: the correlation that one step leaves within a component. */
static double correlation(const Diffusion *model, const TimeNode *now) {
    const Process *process = &model->process;
    if (process->noise == NOISE_ZERO) return 1;
    if (process->noise == NOISE_MEMORYLESS)
        return now[0].alpha / now[1].alpha * sqrt(now[1].variance / now[0].variance);
    double middle = node_at(model, now->time + model->step / 2).variance;
    return exp(-process->sigma * process->sigma * model->step / (2 * middle));
}

/* Freezing m over a step and integrating the rest exactly avoids the singular drift at t = 0:
 * carry = rho sqrt(v' / v),  pull = alpha' - carry alpha,  sigma^2 h = v' (1 - rho^2). */
Status diffusion_plan_steps(Arena *arena, Diffusion *model) {
    size_t steps = model->process.steps;
    TRY(NEW(arena, model->nodes, steps + 1));
    model->step = model->process.stop / (double)steps;
    model->memory = 1;
    for (size_t k = 0; k <= steps; k++)
        model->nodes[k] = node_at(model, model->process.stop * ((double)k / (double)steps));
    for (TimeNode *now = model->nodes; now < model->nodes + steps; now++) {
        double rho = correlation(model, now);
        now->carry = rho * sqrt(now[1].variance / now->variance);
        now->pull = now[1].alpha - now->carry * now->alpha;
        now->sigma = sqrt(now[1].variance * (1 - rho * rho) / model->step);
        model->memory *= rho;
        if (!isfinite(now->carry + now->sigma + 1 / now[1].variance))
            return FAIL(BAD_INPUT,
                        "the process is beyond double precision at time %g; bring its rates "
                        "and the prior's std nearer to 1",
                        now->time);
    }
    return OK;
}

Status diffusion_prepare(Arena *arena, Diffusion *model) {
    TRY(NEW(arena, model->log_weights, model->components));
    TRY(NEW(arena, model->mean_squares, model->components));
    for (size_t i = 0; i < model->components; i++) {
        const double *mean = model->means + i * model->dimension;
        model->log_weights[i] = log(model->weights[i]);
        for (size_t j = 0; j < model->dimension; j++) model->mean_squares[i] += mean[j] * mean[j];
    }
    TRY(diffusion_plan_steps(arena, model));
    return diffusion_solve_posterior(arena, model);
}

size_t diffusion_pick_component(const Diffusion *model, double uniform) {
    size_t i = 0;
    for (; i + 1 < model->components && uniform > model->weights[i]; i++)
        uniform -= model->weights[i];
    return i;
}

bool diffusion_has_reward(const Diffusion *model) {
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
    TimeNode last = model->nodes[model->process.steps];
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
