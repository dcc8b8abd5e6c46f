/* What the stages' estimates are built from: the pilot's times under the critic, and otherwise
 * counts of work at the rates of a recent x86 core. */
#include <math.h>

#include "portfolio/stages/parts.h"

static const double SECONDS_A_PRODUCT = 1.7e-11, SECONDS_AN_EXPONENTIAL = 1.2e-9;
static const double SECONDS_A_COMPONENT = 2e-9, SECONDS_A_SMOOTH_UNIT = 2e-10;

/* The share of a leaky network's arithmetic that folding typically leaves. */
static const double FOLDED_SHARE = 0.3;

/* How many first-round budgets a nested estimator typically takes under a tolerance. */
static const double TYPICAL_ROUNDS = 16;

/* The paths that a trained critic typically needs at this tolerance, for each tolerance of sampling
 * error that the pilot found under the untrained one. */
static const double USUAL_TOLERANCE = 2e-3;
static const double PATHS_AN_ERROR = 64, TWIN_PATHS_AN_ERROR = 20;

/* A consumer whose coarsest grid has more steps than this needs more paths, and more rounds. */
static const double USUAL_STEPS = 12;

/* An update's optimiser and messages, and its fit to one node of kept samples. */
static const double SECONDS_AN_UPDATE = 3e-5, SECONDS_A_MESSAGE = 5e-5, SECONDS_A_FIT = 6e-6;

/* Seconds on one rank, and on any number. */
typedef struct {
    double seconds, serial;
} Effort;

double cost_step(const Solver *solver, const Policy *policy, bool differentiated) {
    double n = (double)policy->model->assets, m = (double)policy->model->costates;
    double seconds = SECONDS_A_COMPONENT * m * (policy->model->problem->investor.consumes ? 5 : 1);
    if (policy->critic && policy->critic->net.layers) return solver->pilot.fine_step;
    if (!policy->actor) return seconds + 1e-9 * (5 + m * m);
    const Net *net = &policy->actor->net;
    double smooth_units = 0;
    for (size_t i = 1; net->activation != LEAKY_RELU && i < net->layers; i++)
        smooth_units += (double)net->width[i];
    double products = (double)net_size(net) *
                      (net->activation == LEAKY_RELU && !differentiated ? FOLDED_SHARE : 1);
    return seconds + SECONDS_A_PRODUCT * (products + n * (n / 2 + 2 * m)) +
           SECONDS_AN_EXPONENTIAL * n + SECONDS_A_SMOOTH_UNIT * smooth_units;
}

static double decode_seconds(const Model *model) {
    double n = (double)model->assets;
    return 2e-5 + 1e-6 * n + 1e-8 * n * n;
}

/* Where wealth matters to a consumer, each factor makes the critic harder to train. */
static double saver_factors(const Problem *problem) {
    return problem_has_twins(problem) && problem->investor.consumes
               ? (double)problem->market.factors
               : 0;
}

/* How many times tighter than usual the tolerance is. */
static double tightness(const Solver *solver) {
    return USUAL_TOLERANCE / solver->problem.settings.best_harvest.total_tolerance;
}

/* Sobol' points' error falls about as paths^(-2/3), and sampling aims at half a tolerance. */
static double needed_paths(const Solver *solver, const PilotState *state) {
    const Problem *problem = &solver->problem;
    if (problem->critic.exact) return TIMED_PATHS * pow(2 * state->sampling, 1.5);
    double each = problem_has_twins(problem) ? TWIN_PATHS_AN_ERROR : PATHS_AN_ERROR;
    each *= fmax(1, saver_factors(problem));
    if (problem->investor.consumes) each *= fmax(1, state->steps / USUAL_STEPS);
    return each * state->sampling * sqrt(tightness(solver));
}

/* The error is of second order in the step, and training takes most of the pilot's away. */
static double needed_refinement(const Solver *solver, const PilotState *state) {
    if (solver->problem.critic.exact) return fmax(1, sqrt(state->time_step));
    return fmax(1, fmin(sqrt(state->time_step / 4), 2 * sqrt(tightness(solver)))) *
           sqrt(fmax(1, saver_factors(&solver->problem)));
}

/* The pilot walked 7 times the coarsest grid's steps. The earlier critic adds 2, and each factor's
 * twins are one piece that walks 3. Paths double in waves, each of which takes a piece's time. */
static Effort tilted_state(const Solver *solver, const HarvestSettings *harvest,
                           const PilotState *state) {
    double paths = (double)harvest->paths, steps = (double)harvest->steps;
    if (harvest->total_tolerance > 0) {
        paths = fmax(paths, fmin(needed_paths(solver, state), (double)harvest->max_paths));
        steps = fmax(steps, state->steps) * needed_refinement(solver, state);
    }
    double piece = TIMED_PATHS * state->path_seconds * steps / state->steps;
    double twins = piece * 3 / 7 * (double)solver->model.factors;
    piece *= harvest->checks_policy ? 9. / 7 : 1;
    return (Effort){(paths / TIMED_PATHS * piece + twins) * (1 + harvest->holdout),
                    (1 + log2(paths / (double)harvest->paths)) * piece + twins};
}

/* The dearest of many states takes longer than the dearest of the pilot's few. */
static Effort tilted_states(const Solver *solver, const HarvestSettings *harvest) {
    const PilotCosts *pilot = &solver->pilot;
    Effort mean = {0};
    for (size_t s = 0; s < pilot->state_count; s++) {
        Effort one = tilted_state(solver, harvest, &pilot->states[s]);
        mean.seconds += one.seconds / (double)pilot->state_count;
        mean.serial = fmax(mean.serial, 2 * one.serial);
    }
    return mean;
}

static Effort nested_state(const Solver *solver, const Policy *policy,
                           const HarvestSettings *harvest) {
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
    double round = (paths + nested) * steps * cost_step(solver, policy, harvest->graph == FEEDBACK);
    Plan plan = plan_make(policy->model, harvest, policy->reads_wealth);
    double decoding = decode_seconds(policy->model);
    return (Effort){rounds * round + decoding,
                    (1 + log2(rounds)) * round / (double)plan_round_pieces(&plan) + decoding};
}

void cost_add_states(Session *session, const char *stage, const Policy *policy,
                     const HarvestSettings *harvest, size_t states) {
    const Solver *solver = session->context;
    Effort each = harvest->estimator == TILTED ? tilted_states(solver, harvest)
                                               : nested_state(solver, policy, harvest);
    double seconds = (double)states * each.seconds;
    cost_add(&session->cost, stage, seconds, seconds / each.serial);
}

/* Formulas always take a second round. Unless the pilot found next to no error, one more comes with
 * each of a saver's factors, and each halving of the tolerance or of a consumer's step. */
size_t cost_typical_rounds(const Solver *solver) {
    const Problem *problem = &solver->problem;
    double sampling = 0, steps = USUAL_STEPS, rounds = problem->formulas != NULL;
    for (size_t s = 0; s < solver->pilot.state_count; s++) {
        sampling = fmax(sampling, solver->pilot.states[s].sampling);
        steps = fmax(steps, solver->pilot.states[s].steps);
    }
    if (sampling > 1 && problem->investor.consumes)
        rounds += log2(steps / USUAL_STEPS) + saver_factors(problem);
    if (sampling > 1) rounds += log2(tightness(solver));
    return (size_t)fmin(fmax(floor(rounds + 0.25), problem->formulas != NULL),
                        (double)problem->settings.improve.rounds);
}

void cost_add_training(Session *session, const TrainSettings *settings, size_t round) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    CriticSchedule schedule = critic_schedule(settings);
    double steps = (double)critic_training_steps(&solver->model, settings, &problem->critic);
    double timed =
        (double)critic_training_steps(&solver->model, &problem->settings.critic, &problem->critic);
    double walking = (double)schedule.blocks * solver->pilot.training_block * steps / timed;
    double fitting = schedule.ahead > 1 ? SECONDS_A_FIT * steps : 0;
    double epoch = walking + (double)schedule.blocks * fitting / 2 + SECONDS_AN_UPDATE;
    double serial = walking / critic_training_ranks(settings, round) + fitting +
                    SECONDS_A_MESSAGE * log2(2 * (double)schedule.parts);
    cost_add(&session->cost, "training", (double)settings->epochs * epoch, epoch / serial);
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
