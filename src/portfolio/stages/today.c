/* The stage that decides at today's state, for a job whose own states do not start with it. */
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"

typedef struct {
    bool is_missing;
} TodaySettings;

typedef struct {
    const Problem *problem;
    bool is_today;
} FirstState;

static Status look_at_first(void *context, const double *state) {
    FirstState *first = context;
    first->is_today = state_is_today(first->problem, state);
    return STOPPED;
}

static Status load(Session *session) {
    TodaySettings *own = session->settings;
    const Solver *solver = session->context;
    FirstState first = {.problem = &solver->problem};
    if (!solver_decides(solver)) return OK;
    Status status = states_visit(&solver->states, &solver->problem, look_at_first, &first);
    own->is_missing = !first.is_today;
    return status == STOPPED ? OK : status;
}

static bool wanted(const Session *session) {
    return ((const TodaySettings *)session->settings)->is_missing;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    cost_add_states(session, "harvest", &solver->critic, &solver->problem.settings.best_harvest, 1);
    return OK;
}

static Status lay_out(Session *session) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    Store *store = session->store;
    double state[MAX_STATE_SIZE];
    problem_today(problem, state);
    TRY(store_axis(store, "state", 1, NULL));
    TRY(store_put(store, TODAY "states/wealth", "state", state + STATE_WEALTH));
    TRY(store_put(store, TODAY "states/horizon", "state", state + STATE_HORIZON));
    TRY(store_put(store, TODAY "states/factors", "state,factor", state + STATE_FACTORS));
    TRY(results_define_states(session, PARTS_UNDER_CRITIC, TODAY));
    return store_axis(store, "state", problem->settings.states, NULL);
}

/* The job did not ask for this state, so it never flags the run. */
static Status run(Session *session) {
    SCRATCH(scratch);
    HarvestOrder order = solver_order(session->context, true);
    Harvester *harvester = NULL;
    Stream stream = {.items = 1};
    order.wealth_row_only = true;
    TRY(shard_agree(harvester_create(&scratch, &order, &harvester)));
    TRY(shard_agree(
        results_stream(&scratch, &harvester->row, 0, PARTS_UNDER_CRITIC, TODAY, &stream)));
    TRY(shard_agree(record_columns(&scratch, &harvester->row.record, PART_STATE, TODAY,
                                   &stream.inputs, &stream.input_count)));
    TRY(run_stream(session->run, "today", &harvester->farm, &stream));
    return ON_ROOT(results_score_actions(session->store, TODAY));
}

const Stage TODAY_STAGE = {.settings_size = sizeof(TodaySettings),
                           .load = load,
                           .wanted = wanted,
                           .estimate = estimate,
                           .lay_out = lay_out,
                           .run = run};
