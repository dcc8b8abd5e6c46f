/* What the stages' estimates are built from: counts of work, at the rates of a recent x86 core. */
#include <math.h>

#include "portfolio/paths/grid.h"

#include "portfolio/stages/parts.h"

static const double SECONDS_A_PRODUCT = 2.6e-11, SECONDS_AN_EXPONENTIAL = 1.2e-9;
static const double SECONDS_A_COMPONENT = 2e-9;

/* Under formulas, for each costate. Twins double the paths, and need more steps and rounds. */
static const double SECONDS_A_FORMULA_STEP = 2e-8, TWIN_EFFORT = 8;

/* The share of a leaky network's arithmetic that folding typically leaves. */
static const double FOLDED_SHARE = 0.3;

/* How many first-round budgets a state typically takes under a tolerance. */
static const double TYPICAL_ROUNDS = 16;

/* The network, and the QP's work on one face. */
static double critic_seconds(const Policy *policy) {
    const Net *net = &policy->critic->net;
    double n = (double)policy->model->assets, m = (double)policy->model->costates, units = 0;
    bool limited = problem_chart(policy->model->problem) != CHART_IDENTITY;
    for (size_t i = 1; i < net->layers; i++) units += (double)net->width[i];
    return SECONDS_A_PRODUCT * (double)net_size(net) + SECONDS_AN_EXPONENTIAL / 2 * units +
           1e-9 * (5 + m * m) + (limited ? 1e-9 * n * (m - 1) : 0);
}

double cost_step(const Policy *policy, bool differentiated) {
    double n = (double)policy->model->assets, m = (double)policy->model->costates;
    double seconds = SECONDS_A_COMPONENT * m * (policy->model->problem->investor.consumes ? 5 : 1);
    if (policy->model->problem->formulas)
        return (SECONDS_A_FORMULA_STEP * m + critic_seconds(policy)) * (differentiated ? 2.5 : 1) *
               (differentiated && model_has_twins(policy->model) ? TWIN_EFFORT : 1);
    if (policy->critic) return seconds + critic_seconds(policy) * (differentiated ? 2.5 : 1);
    if (!policy->actor) return seconds;
    const Net *net = &policy->actor->net;
    double exponentials = n;
    for (size_t i = 1; net->activation != LEAKY_RELU && i < net->layers; i++)
        exponentials += (double)net->width[i];
    double products = (double)net_size(net) *
                      (net->activation == LEAKY_RELU && !differentiated ? FOLDED_SHARE : 1);
    return seconds + SECONDS_A_PRODUCT * (products + n * (n / 2 + 2 * m)) +
           SECONDS_AN_EXPONENTIAL * exponentials;
}

double cost_decode(const Policy *policy) {
    double n = (double)policy->model->assets;
    return 2e-5 + 1e-6 * n + 1e-8 * n * n;
}

/* A path walks nine times the steps of the coarsest grid, and each factor's twins three. */
static double tilted_seconds(const Policy *policy, const HarvestSettings *harvest) {
    const Model *model = policy->model;
    size_t steps = size_max(
        harvest->steps, grid_steps(policy->critic->scales, model->problem->investor.horizon / 2));
    double effort = model->factors && harvest->total_tolerance > 0
                        ? fmax(1, 3e-3 / harvest->total_tolerance)
                        : 1;
    double walks = 9 * fmax((double)harvest->paths, effort * 128) + 192 * (double)model->factors;
    return walks * (double)(steps * (1 + harvest->holdout)) * cost_step(policy, true);
}

double cost_state(const Policy *policy, const HarvestSettings *harvest) {
    if (harvest->estimator == TILTED) return tilted_seconds(policy, harvest) + cost_decode(policy);
    double m = (double)policy->model->costates, paths = (double)harvest->paths;
    double nested = (double)harvest->outer_paths * (double)harvest->inner_paths;
    if (harvest->graph == FEEDBACK) {
        paths *= 1 + m * (m + 1) *
                         (policy->actor && policy->actor->net.activation == LEAKY_RELU ? 0.5 : 1);
        nested *= 1 + m;
    }
    double rounds = harvest->tolerance > 0
                        ? fmin(TYPICAL_ROUNDS, (double)harvest->max_paths / (double)harvest->paths)
                        : 1;
    double steps = (double)harvest->steps * (harvest->extrapolate ? 3 : 1) * (1 + harvest->holdout);
    return rounds * (paths + nested) * steps * cost_step(policy, harvest->graph == FEEDBACK) +
           cost_decode(policy);
}

double cost_step_bytes(const Solver *solver) {
    const Net *net = &solver->problem.actor.net;
    size_t fields = 3 * solver->model.brownians;
    for (size_t i = 0; i < net->layers; i++) fields += 2 * net->width[i];
    return (double)(fields * sizeof(FloatField));
}

double cost_faces_bytes(const Solver *solver) {
    return 5e6 + 8e3 * (double)solver->model.assets;
}
