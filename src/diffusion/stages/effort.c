#include "diffusion/stages/effort.h"

#include <math.h>

#include "core/clock.h"

enum { TIMED_STEPS = 32, TRIALS = 3 };

static const double PROGRAM_BYTES = 30e6, SAMPLE_ROUND_BYTES = 70e6, FILE_OVERHEAD = 1e5;

static Status time_path_step(const DiffusionPlan *plan, double *seconds) {
    SCRATCH(scratch);
    Steerer steerer = plan->steerer;
    Steering steering;
    Sde sde;
    size_t steps = plan->model.process.steps, timed = size_min(steps, TIMED_STEPS);
    if (steerer.kind == STEER_TRAIN)
        TRY(NEW(&scratch, steerer.net.parameters, net_size(&steerer.net)));
    TRY(steering_create(&scratch, &plan->model, &steerer, &steering));
    TRY(sde_create(&scratch, &plan->model, steering, false, &sde));
    *seconds = INFINITY;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        sde_begin(&sde, (RandomStream){0}, 0);
        sde_draw_start(&sde);
        double start = clock_seconds();
        sde_simulate(&sde, steps - timed);
        *seconds = fmin(*seconds, (clock_seconds() - start) / (double)(timed * SDE_LANES));
    }
    return OK;
}

/* In forward steps: regressing on one costs about three, and the full adjoint two more for each.
 * A query state is taken to lie halfway. */
Status diffusion_core_seconds(const DiffusionPlan *plan, double *seconds) {
    const MatchingSettings *train = &plan->train;
    double steps = (double)plan->model.process.steps;
    double learning =
        (train->method == MATCH_BASIC ? 3 : 1) * steps + 3 * (double)train->regressed_steps;
    TRY(time_path_step(plan, seconds));
    *seconds *= (double)(train->epochs * train->batch) * learning + (double)plan->samples * steps +
                (double)(plan->query.states * plan->query.paths) * 0.6 * steps;
    return OK;
}

static double model_bytes(const DiffusionPlan *plan) {
    size_t d = plan->model.dimension;
    return 8 * (double)(3 * d * (d + plan->model.components) + net_size(&plan->steerer.net));
}

double diffusion_rank_bytes(const DiffusionPlan *plan) {
    const Diffusion *model = &plan->model;
    double d = (double)model->dimension, parts = (double)plan->train.batch / SDE_LANES;
    double history =
        SDE_LANES * (double)model->process.steps * (12 * d + 8 * (double)model->components);
    double examples = 4.5 * (double)(plan->train.batch * plan->train.regressed_steps) * (2 * d + 5);
    double learner = (40 + 4 * parts) * (double)net_size(&plan->steerer.net);
    double round = fmin(SAMPLE_ROUND_BYTES, 16 * (double)plan->samples * (d + 1));
    return PROGRAM_BYTES + model_bytes(plan) + history + examples + learner + round;
}

double diffusion_file_bytes(const DiffusionPlan *plan) {
    size_t d = plan->model.dimension;
    size_t values = plan->samples * (d + 1) + plan->query.states * (8 * d + 4) + plan->train.epochs;
    return FILE_OVERHEAD + model_bytes(plan) + 8 * (double)values;
}
