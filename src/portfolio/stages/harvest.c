/* The stages that harvest and decode the job's states: under the first policy, and the improved. */
#include "portfolio/estimate/harvester.h"
#include "portfolio/stages/answer.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"
#include "runtime/wording.h"

static Status harvest(Session *session, const char *stage, unsigned parts, const char *prefix) {
    SCRATCH(scratch);
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    HarvestOrder order = solver_order(solver, *prefix);
    Harvester *harvester = NULL;
    Stream stream = {.items = problem->settings.states};
    order.brief = !(parts & PART_DECISION);
    order.wealth_row_only = !(parts & PART_ADJOINTS);
    TRY(shard_agree(harvester_create(&scratch, &order, &harvester)));
    TRY(shard_agree(results_stream(&scratch, &harvester->row, PART_STATE, parts, prefix, &stream)));
    TRY(run_stream(session->run, stage, &harvester->farm, &stream));
    return ON_ROOT(results_close_states(session, prefix, !order.brief));
}

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->parts;
}

static void add_cost(Session *session, unsigned parts, const char *prefix) {
    static const double BYTES_A_SECOND = 5e8; /* of rank 0, which alone writes */
    const Solver *solver = session->context;
    HarvestOrder order = solver_order(solver, *prefix);
    double bytes = 0;
    StateRecord row;
    Plan plan = results_lay_out(solver, prefix, &row);
    size_t count = solver->problem.settings.states;
    cost_add_states(session, "harvest", order.policy, &order.harvest, count);
    if (order.yardstick)
        cost_add_states(session, "harvest", order.yardstick, &solver->problem.settings.best_harvest,
                        count);
    session->cost.rank_bytes +=
        (double)(2 * order.harvest.steps * plan.costates * sizeof(FloatField));
    for (size_t f = 0; f < row.record.count; f++)
        if (row.record.fields[f].part & parts)
            bytes += 8 * (double)row.record.fields[f].size * (double)count;
    session->cost.file_bytes += bytes;
    cost_add(&session->cost, "writing", bytes / BYTES_A_SECOND, 1);
}

static Status estimate(Session *session) {
    add_cost(session, ~0U, "");
    return OK;
}

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    TRY(states_write(&solver->states, &solver->problem, session->store));
    return results_define_states(session, solver->parts, "");
}

static Status run(Session *session) {
    const Solver *solver = session->context;
    TRY(harvest(session, "harvest", solver->parts, ""));
    return ON_ROOT(store_set_number(session->store, "", "seconds",
                                    run_stage_seconds(session->run, "harvest")));
}

static Status print_budget(Session *session) {
    const Solver *solver = session->context;
    const HarvestSettings *harvest = &solver->problem.settings.harvest;
    Store *store = session->store;
    FILE *out = session->summary;
    static const char *const estimators[] = {ESTIMATOR_NAMES};
    double seconds = 0, steps = 0;
    TRY(store_get_number(store, "", "seconds", &seconds));
    TRY(store_get_number(store, "", "path_steps", &steps));
    fprintf(out, "Harvest: %s, %s%zu step%s%s, ", estimators[harvest->estimator],
            harvest->total_tolerance > 0 ? "from " : "", harvest->steps, plural(harvest->steps),
            harvest->extrapolate ? " extrapolated" : "");
    if (harvest->total_tolerance > 0)
        fprintf(out, "to a tolerance of %g", harvest->total_tolerance);
    else if (harvest->tolerance > 0)
        fprintf(out, "to a standard error of %g", harvest->tolerance);
    else if (harvest->estimator == TILTED)
        fprintf(out, "%zu paths", harvest->paths);
    else
        fprintf(out, "%zu + %zu x %zu paths", harvest->paths, harvest->outer_paths,
                harvest->inner_paths);
    fprintf(out, "; %.3g path steps in %s.\n", steps, duration_text(seconds).text);
    return OK;
}

/* Without weights to show, the work itself is the news. */
static Status summarise(Session *session) {
    return session->verbose || answer_is_stored(session->store) ? OK : print_budget(session);
}

static Status detail(Session *session) {
    TRY(print_budget(session));
    return detail_decisions(session, "");
}

const Stage HARVEST_STAGE = {.wanted = wanted,
                             .estimate = estimate,
                             .lay_out = lay_out,
                             .run = run,
                             .group = "adjoints",
                             .summarise = summarise,
                             .detail = detail};

static bool improves(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.settings.improves && !solver->restored;
}

static Status estimate_improved(Session *session) {
    add_cost(session, PARTS_UNDER_CRITIC, IMPROVED);
    return OK;
}

static Status lay_out_improved(Session *session) {
    return results_define_states(session, PARTS_UNDER_CRITIC, IMPROVED);
}

static Status run_improved(Session *session) {
    return harvest(session, "improved harvest", PARTS_UNDER_CRITIC, IMPROVED);
}

static Status detail_improved(Session *session) {
    fprintf(session->summary, "\nUnder the improved policy (/improved):\n");
    return detail_decisions(session, IMPROVED);
}

const Stage IMPROVED_HARVEST_STAGE = {.wanted = improves,
                                      .estimate = estimate_improved,
                                      .lay_out = lay_out_improved,
                                      .run = run_improved,
                                      .group = "improved",
                                      .detail = detail_improved};
