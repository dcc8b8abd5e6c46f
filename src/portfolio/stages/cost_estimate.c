/* What a job will cost, from counts of work and the rates of a recent x86 core. */
#include <math.h>

#include "portfolio/estimate/harvester.h"
#include "portfolio/job/load.h"
#include "portfolio/stages/results.h"
#include "portfolio/stages/solve.h"

static const double SECONDS_A_PRODUCT = 2.6e-11, SECONDS_AN_EXPONENTIAL = 1.2e-9;
static const double SECONDS_A_COMPONENT = 2e-9, BASE_BYTES = 60e6;

/* The share of a leaky network's arithmetic that folding typically leaves. */
static const double FOLDED_SHARE = 0.3;

/* How many first-round budgets a state typically takes under a tolerance; and improvement's sizes.
 */
static const double TYPICAL_ROUNDS = 16, IMPROVE_PATHS = 256, TYPICAL_IMPROVE_ROUNDS = 4;

static double step_seconds(const Policy *policy, bool differentiated) {
    double n = (double)policy->model->assets, m = (double)policy->model->costates;
    double seconds = SECONDS_A_COMPONENT * m * (policy->model->problem->investor.consumes ? 5 : 1);
    if (policy->form != BY_NETWORK) return seconds;
    const Net *net = &policy->actor->net;
    double exponentials = n;
    for (size_t i = 1; net->activation != LEAKY_RELU && i < net->layers; i++)
        exponentials += (double)net->width[i];
    double products = (double)net_size(net) *
                      (net->activation == LEAKY_RELU && !differentiated ? FOLDED_SHARE : 1);
    return seconds + SECONDS_A_PRODUCT * (products + n * (n / 2 + 2 * m)) +
           SECONDS_AN_EXPONENTIAL * exponentials;
}

static double decode_seconds(const Policy *policy) {
    double n = (double)policy->model->assets;
    return 2e-5 + 1e-6 * n + 1e-8 * n * n;
}

static double state_seconds(const Policy *policy, const HarvestSettings *harvest) {
    double m = (double)policy->model->costates, paths = (double)harvest->paths;
    double nested = (double)harvest->outer_paths * (double)harvest->inner_paths;
    if (harvest->graph == FEEDBACK) {
        paths *= 1 + m * (m + 1) * (policy_jacobian_size(policy) ? 0.5 : 1);
        nested *= 1 + m;
    }
    double rounds = harvest->tolerance > 0
                        ? fmin(TYPICAL_ROUNDS, (double)harvest->max_paths / (double)harvest->paths)
                        : 1;
    double steps = (double)harvest->steps * (harvest->extrapolate ? 3 : 1) * (1 + harvest->holdout);
    return rounds * (paths + nested) * steps * step_seconds(policy, harvest->graph == FEEDBACK) +
           decode_seconds(policy);
}

static double job_seconds(const Solver *solver) {
    const Settings *settings = &solver->problem.settings;
    const TrainSettings *train = &settings->train;
    double states = (double)settings->states, each_step = step_seconds(&solver->first, false);
    double seconds = states * state_seconds(&solver->first, &settings->harvest);
    if (settings->policy == POLICY_TRAIN)
        seconds += 3.5 * step_seconds(&solver->first, true) * (double)train->epochs *
                   (double)train->batch * (double)train->steps;
    if (settings->improve.rounds) {
        HarvestSettings brief = {.steps = settings->harvest.steps,
                                 .paths = (size_t)IMPROVE_PATHS,
                                 .extrapolate = settings->harvest.extrapolate};
        double rounds = fmin((double)settings->improve.rounds, TYPICAL_IMPROVE_ROUNDS);
        double refit =
            3.5 * (double)settings->improve.epochs * step_seconds(&solver->improved, true);
        seconds += (double)settings->improve.states *
                   (state_seconds(&solver->first, &brief) +
                    rounds * (refit + state_seconds(&solver->improved, &brief)));
        seconds += states * state_seconds(&solver->improved, &settings->harvest);
        each_step += step_seconds(&solver->improved, false);
    }
    if (!problem_has_closed_form(&solver->problem))
        each_step += decode_seconds(&solver->first) / 20;
    return seconds +
           each_step * (double)settings->evaluate.paths * (double)settings->evaluate.steps;
}

static double rank_bytes(const Solver *solver, const Plan *plan) {
    const Settings *settings = &solver->problem.settings;
    const Net *net = &solver->problem.actor.net;
    double q = (double)solver->model.brownians, fields = 3 * q, tape = 0;
    for (size_t i = 0; i < net->layers; i++) fields += 2 * (double)net->width[i];
    if (settings->policy == POLICY_TRAIN)
        tape = (double)settings->train.steps * fields * sizeof(FloatField) +
               300 * (double)net_size(net);
    double shocks = (double)(plan->levels * settings->harvest.steps * plan->costates);
    double examples =
        settings->improve.rounds
            ? (double)((settings->improve.rounds + 3) * settings->improve.states) * (q + 3)
            : 0;
    return BASE_BYTES + tape + (3 * fields + shocks) * sizeof(FloatField) +
           8 * (6 * q * q + examples);
}

Status solve_estimate_cost(Job *job, CostEstimate *forecast) {
    SCRATCH(arena);
    Solver solver = {.arena = &arena};
    const Settings *settings = &solver.problem.settings;
    StateRecord row;
    TRY(problem_load(&arena, job, &solver.problem, &solver.states));
    TRY(solver_prepare(&solver));
    Plan plan = plan_make(&solver.model, &settings->harvest, solver.first.reads_wealth);
    row_lay_out(&solver.problem, &plan, &settings->decode, &row);
    double values = (double)row.record.size, q = (double)solver.model.brownians;
    for (size_t f = 0; settings->improve.rounds && f < row.record.count; f++)
        if (row.record.fields[f].part != PART_ADJOINTS) values += (double)row.record.fields[f].size;
    *forecast = (CostEstimate){job_seconds(&solver), rank_bytes(&solver, &plan),
                               8 * (values * (double)settings->states + 2 * q * q) +
                                   4 * (double)net_size(&solver.problem.actor.net) + 1.5e5};
    return OK;
}
