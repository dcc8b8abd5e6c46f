/* The time grid: equal steps, split wherever the posterior narrows fast. */
#include <math.h>

#include "diffusion/prior/model.h"

/* With q the reward's greatest curvature, log(1 + q Var[X_N | X_t]) falls by at most this much in a
 * step, divided by the number of equal steps. */
static const double GREATEST_FALL = 20;

enum { HALVINGS = 60 };

/* With s = 1 - t, and B = b0 s + (b1 - b0) s^2 / 2:
 *              alpha               beta^2
 *   flow       t                   s^2
 *   OU         exp(-gamma T s)     theta (1 - alpha^2)
 *   Brownian   1                   T s
 *   VP         exp(-B / 2)         1 - alpha^2
 *   cosine     sin(pi t / 2)       1 - alpha^2                  v = alpha^2 c^2 + beta^2 */
TimeNode diffusion_node_at(const Diffusion *model, double time) {
    const Process *process = &model->process;
    double left = 1 - time, alpha = time, noise = left * left;
    if (process->kind == PROCESS_BROWNIAN) {
        alpha = 1;
        noise = process->horizon * left;
    } else if (process->kind == PROCESS_COSINE) {
        alpha = sin(M_PI_2 * time);
        noise = pow(sin(M_PI_2 * left), 2);
    } else if (process->kind != PROCESS_FLOW) {
        bool ou = process->kind == PROCESS_OU;
        double decay = ou ? 2 * process->gamma * process->horizon * left
                          : (process->b0 + (process->b1 - process->b0) * left / 2) * left;
        alpha = exp(-decay / 2);
        noise = -expm1(-decay) * (ou ? process->theta : 1);
    }
    return (TimeNode){.time = time,
                      .alpha = alpha,
                      .beta = sqrt(noise),
                      .variance = alpha * alpha * model->std * model->std + noise};
}

/* rho is the correlation that a step leaves within a component. `lost` is 1 - rho^2, found without
 * cancellation, since the last steps of a sharp problem are tiny. */
typedef struct {
    double rho, lost;
} StepCorrelation;

static StepCorrelation correlate(const Diffusion *model, TimeNode now, TimeNode next) {
    const Process *process = &model->process;
    if (process->noise == NOISE_ZERO) return (StepCorrelation){.rho = 1};
    if (process->noise == NOISE_MEMORYLESS) {
        double ratio = now.alpha / next.alpha;
        return (StepCorrelation){.rho = ratio * sqrt(next.variance / now.variance),
                                 .lost =
                                     (pow(now.beta, 2) - pow(ratio * next.beta, 2)) / now.variance};
    }
    double middle = diffusion_node_at(model, (now.time + next.time) / 2).variance;
    double decay = process->sigma * process->sigma * (next.time - now.time) / middle;
    return (StepCorrelation){.rho = exp(-decay / 2), .lost = -expm1(-decay)};
}

/* Freezing m over a step and integrating the rest exactly avoids the singular drift at t = 0:
 * carry = rho sqrt(v' / v),  pull = alpha' - carry alpha,  sigma^2 h = v' (1 - rho^2). */
static TimeNode node_before(const Diffusion *model, double time, TimeNode next) {
    TimeNode now = diffusion_node_at(model, time);
    StepCorrelation kept = correlate(model, now, next);
    now.step = next.time - time;
    now.carry = kept.rho * sqrt(next.variance / now.variance);
    now.pull = next.alpha - now.carry * now.alpha;
    now.sigma = sqrt(next.variance * kept.lost / now.step);
    now.reach = now.carry * next.reach;
    now.left = next.left + next.reach * next.reach * next.variance * kept.lost;
    return now;
}

static double sharpness(const Diffusion *model, TimeNode node) {
    const Surrogate *surrogate = &model->surrogate;
    return surrogate->rank ? log1p(fmax(0, surrogate->curvature[surrogate->rank - 1]) * node.left)
                           : 0;
}

/* The node, from `earliest` on, that is so much sharper than the next. */
static TimeNode node_with_fall(const Diffusion *model, double earliest, TimeNode next,
                               double fall) {
    double low = earliest, high = next.time, wanted = sharpness(model, next) + fall;
    for (size_t i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (sharpness(model, node_before(model, middle, next)) > wanted)
            low = middle;
        else
            high = middle;
    }
    return node_before(model, low, next);
}

/* Walks back from the end. The first walk only counts the steps; the second has room for them. */
static Status walk_back(Diffusion *model, size_t *count) {
    const Process *process = &model->process;
    double most = GREATEST_FALL / (double)process->steps;
    TimeNode node = diffusion_node_at(model, process->stop);
    node.reach = 1;
    if (model->nodes) model->nodes[model->steps] = node;
    *count = 0;
    for (size_t whole = process->steps; whole-- > 0;) {
        double start = process->stop * ((double)whole / (double)process->steps);
        double fall = sharpness(model, node_before(model, start, node)) - sharpness(model, node);
        size_t parts = fall > most && isfinite(fall) ? (size_t)ceil(fall / most) : 1;
        for (size_t part = parts; part-- > 0;) {
            double next_variance = node.variance;
            node = part ? node_with_fall(model, start, node, fall / (double)parts)
                        : node_before(model, start, node);
            if (!isfinite(node.carry + node.sigma + 1 / next_variance) || !(node.step > 0))
                return FAIL(BAD_INPUT,
                            "the process is beyond double precision at time %g; bring its rates, "
                            "the prior's std and the observation's std nearer to 1",
                            node.time);
            ++*count;
            if (model->nodes) model->nodes[model->steps - *count] = node;
        }
        if (model->nodes) model->whole_nodes[whole] = model->steps - *count;
    }
    return OK;
}

Status diffusion_plan_steps(Arena *arena, Diffusion *model) {
    size_t count = 0, most = MAX_PATH_VALUES / (model->dimension + model->components);
    model->nodes = NULL;
    TRY(walk_back(model, &count));
    if (count > most)
        return FAIL(BAD_INPUT,
                    "so narrow a posterior needs %zu steps, and a prior of this size allows %zu; "
                    "lower harvest.steps",
                    count, most);
    model->steps = count;
    TRY(NEW(arena, model->nodes, count + 1));
    TRY(NEW(arena, model->whole_nodes, model->process.steps));
    TRY(walk_back(model, &count));
    model->memory =
        model->nodes->reach * sqrt(model->nodes->variance / model->nodes[count].variance);
    return OK;
}

size_t diffusion_node_near(const Diffusion *model, double time) {
    double steps = (double)model->process.steps;
    double whole = fmin(fmax(0, round(time / model->process.stop * steps)), steps - 1);
    return model->whole_nodes[(size_t)whole];
}
