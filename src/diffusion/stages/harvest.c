/* The stage that harvests and decodes at the query states. */

#include "diffusion/stages/stages.h"

static bool wanted(const Session *session) {
    const DiffusionPlan *plan = session->context;
    return plan->query.states;
}

/* A query state is taken to lie halfway. */
static Status estimate(Session *session) {
    const DiffusionPlan *plan = session->context;
    double paths = (double)(plan->query.states * plan->query.paths);
    session->cost.file_bytes += 8 * (double)(plan->query.states * (8 * plan->model.dimension + 4));
    return diffusion_add_cost(session, paths * 0.6 * (double)plan->model.process.steps);
}

static Status lay_out(Session *session) {
    const DiffusionPlan *plan = session->context;
    Store *store = session->store;
    size_t count = 0;
    TRY(store_axis(store, "state", plan->query.states, NULL));
    TRY(store_define(store, "states/time", STORE_FLOAT64, "state"));
    TRY(store_define(store, "states/x", STORE_FLOAT64, "state,coordinate"));
    TRY(diffusion_visit_states(plan, store, &count));
    if (count == plan->query.states) return query_define(&plan->model, store);
    return FAIL(BAD_INPUT, "the states changed while they were being read; run the job again");
}

static Status run(Session *session) {
    const DiffusionPlan *plan = session->context;
    return query_harvest(session->run, &plan->model, &plan->steerer, plan->query);
}

static Status write_effort(Session *session) {
    DiffusionPlan *plan = session->context;
    QueryCount count;
    TRY(diffusion_count_queries(session->store, &count));
    plan->path_steps += (size_t)count.path_steps;
    return store_set_number(session->store, "", "seconds",
                            run_stage_seconds(session->run, "harvest"));
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    static const Caption columns[] = {{"time", "states/time"},
                                      {"first x", "states/x"},
                                      {"its control", "decoded/control"},
                                      {"standard error", "decoded/control_se"},
                                      {"status", "states/status"}};
    QueryCount count;
    TRY(diffusion_count_queries(store, &count));
    TRY(print_table(out, store, "state", columns, LENGTH(columns)));
    fprintf(out, "%.0f states: %.0f with failed paths, %.0f with heavy tails\n", count.states,
            count.with_failures, count.heavy_tailed);
    return OK;
}

const Stage QUERY_STAGE = {.wanted = wanted,
                           .estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .write = write_effort,
                           .group = "states",
                           .summarise = summarise};
