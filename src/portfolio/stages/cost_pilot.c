/* Times a little of each kind of work under the critic. No formula tells how often its QP pivots,
 * or how long a model's programs are. The critic is untrained, so the paths are the myopic
 * policy's. */
#include <string.h>

#include "core/clock.h"
#include "portfolio/paths/tilted.h"
#include "portfolio/stages/parts.h"

enum { FINE_STEPS = 128, PILOT_LANES = 2 * LANE_MULTIPLE, STATES_SEEN = 1024 };

/* Further states are left out of a pilot that has taken this long. */
static const double LONGEST_PILOT = 2;

/* The first walk finds the rows of the QP's tableau, and is not counted. */
static Status time_fine_step(const Policy *policy, PilotCosts *costs) {
    SCRATCH(scratch);
    const Model *model = policy->model;
    size_t steps = size_max(FINE_STEPS, tilted_least_steps(model));
    double today[MAX_STATE_SIZE];
    TiltedWalk *walk = NULL;
    Shocks shocks;
    Draws draws = {.stream = {.purpose = PURPOSE_SURVEY}};
    problem_today(model->problem, today);
    costs->creating = -clock_cpu_seconds();
    TRY(tilted_create(&scratch, model, policy->critic, NULL, &walk));
    costs->creating += clock_cpu_seconds();
    TRY(shocks_create(&scratch, steps, tilted_components(walk), false, &shocks));
    draws_deal(&draws, 0, PILOT_LANES / 2, 1);
    for (size_t turn = 0; turn < 2; turn++) {
        double start = clock_cpu_seconds();
        SIMD(shocks_draw)(&shocks, &draws);
        TRY(tilted_start(walk, today, steps, PILOT_LANES));
        SIMD(tilted_forward)(walk, &shocks);
        costs->fine_step = (clock_cpu_seconds() - start) / (double)(steps * PILOT_LANES);
    }
    return OK;
}

typedef struct {
    size_t size, stride, seen, count;
    double states[TIMED_STATES][MAX_STATE_SIZE];
} PilotStates;

static Status pick_state(void *context, const double *state) {
    PilotStates *picked = context;
    if (picked->seen++ % picked->stride == picked->stride / 2)
        memcpy(picked->states[picked->count++], state, picked->size * sizeof(double));
    return picked->count == TIMED_STATES ? STOPPED : OK;
}

/* One round of a few paths, as a probe's is. */
static Status pilot_states(const Solver *solver, const Policy *policy, PilotCosts *costs) {
    SCRATCH(scratch);
    const Problem *problem = &solver->problem;
    PilotStates picked = {.size = state_size(&problem->market)};
    picked.stride = divide_up(size_min(problem->settings.states, STATES_SEEN), TIMED_STATES);
    Status status = states_visit(&solver->states, problem, pick_state, &picked);
    if (status != STOPPED) TRY(status);
    HarvestOrder order = harvest_best_order(policy);
    Harvester *harvester = NULL;
    order.probes = order.wealth_row_only = true;
    order.harvest.holdout = order.harvest.checks_policy = false;
    order.harvest.paths = order.harvest.max_paths = TIMED_PATHS;
    order.harvest.steps = size_min(order.harvest.steps, FINE_STEPS / 4);
    TRY(harvester_create(&scratch, &order, &harvester));
    const StateRecord *row = &harvester->row;
    for (double first = clock_cpu_seconds(), start = first;
         costs->state_count < picked.count && start < first + LONGEST_PILOT;) {
        FarmItem item = {costs->state_count, picked.states[costs->state_count]};
        TRY(harvester_work_state(harvester, item));
        double end = clock_cpu_seconds(), *record = harvester->record;
        costs->states[costs->state_count++] = (PilotState){
            .path_seconds = (end - start) / TIMED_PATHS,
            .steps = record[row->steps],
            .sampling = decider_excess(&harvester->decider, record, 1 << CAUSE_SAMPLING),
            .time_step = decider_excess(&harvester->decider, record, 1 << CAUSE_TIME_STEP)};
        start = end;
    }
    return OK;
}

Status cost_run_pilot(Solver *solver) {
    const Problem *problem = &solver->problem;
    PilotCosts *costs = &solver->pilot;
    const Policy *policy = problem->settings.has_critic ? &solver->critic : &solver->first;
    if (!policy->critic) return OK;
    TRY(time_fine_step(policy, costs));
    if (problem->critic.net.layers)
        TRY(critic_time_block(&solver->model, &problem->settings.critic, &problem->critic,
                              &costs->training_block));
    return pilot_states(solver, policy, costs);
}
