/* What the stages' estimates are built from: counts of work, at the rates of a recent x86 core. */
#include <math.h>

#include "portfolio/stages/parts.h"

static const double SECONDS_A_PRODUCT = 2.6e-11, SECONDS_AN_EXPONENTIAL = 1.2e-9;
static const double SECONDS_A_COMPONENT = 2e-9;

/* The share of a leaky network's arithmetic that folding typically leaves. */
static const double FOLDED_SHARE = 0.3;

/* How many first-round budgets a state typically takes under a tolerance. */
static const double TYPICAL_ROUNDS = 16;

double cost_step(const Policy *policy, bool differentiated) {
    double n = (double)policy->model->assets, m = (double)policy->model->costates;
    double seconds = SECONDS_A_COMPONENT * m * (policy->model->problem->investor.consumes ? 5 : 1);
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

double cost_state(const Policy *policy, const HarvestSettings *harvest) {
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
