/* The stages that harvest and decode the job's states: under the first policy, and the improved. */
#include "portfolio/estimate/harvester.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"
#include "runtime/wording.h"

static const unsigned IMPROVED_PARTS = PART_SAMPLING | PARTS_DECODED;

static Status harvest(Session *session, const char *stage, const Policy *policy, unsigned parts,
                      const char *prefix) {
    SCRATCH(scratch);
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    HarvestOrder order = harvest_order(problem);
    Harvester *harvester = NULL;
    Stream stream = {.items = problem->settings.states};
    order.brief = !(parts & PART_DECISION);
    TRY(shard_agree(harvester_create(&scratch, policy, &order, &harvester)));
    TRY(shard_agree(results_stream(&scratch, &harvester->row, PART_STATE, parts, prefix, &stream)));
    TRY(run_stream(session->run, stage, &harvester->farm, &stream));
    return ON_ROOT(results_close_states(session->store, prefix, !order.brief, &session->flagged));
}

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->parts;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    const Plan *plan = &solver->plan;
    session->cost.core_seconds +=
        (double)settings->states * cost_state(&solver->first, &settings->harvest);
    session->cost.rank_bytes +=
        (double)(plan->levels * settings->harvest.steps * plan->costates * sizeof(FloatField));
    session->cost.file_bytes += 8 * (double)solver->row.record.size * (double)settings->states;
    return OK;
}

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    TRY(states_write(&solver->states, &solver->problem, session->store));
    return results_define_states(session, solver->parts, "");
}

static Status run(Session *session) {
    const Solver *solver = session->context;
    TRY(harvest(session, "harvest", &solver->first, solver->parts, ""));
    return ON_ROOT(store_set_number(session->store, "", "seconds",
                                    run_stage_seconds(session->run, "harvest")));
}

static Status summarise(Session *session) {
    const Solver *solver = session->context;
    const HarvestSettings *harvest = &solver->problem.settings.harvest;
    Store *store = session->store;
    FILE *out = session->summary;
    static const char *const estimators[] = {"coupled", "anchored", "raw_moment"};
    double seconds = 0, steps = 0;
    TRY(store_get_number(store, "", "seconds", &seconds));
    TRY(store_get_number(store, "", "path_steps", &steps));
    fprintf(out, "Harvest: %s, %zu step%s%s, ", estimators[harvest->estimator], harvest->steps,
            plural(harvest->steps), harvest->extrapolate ? " extrapolated" : "");
    if (harvest->tolerance > 0)
        fprintf(out, "to a tolerance of %g", harvest->tolerance);
    else
        fprintf(out, "%zu + %zu x %zu paths", harvest->paths, harvest->outer_paths,
                harvest->inner_paths);
    fprintf(out, "; %.3g path steps in %s.\n", steps, duration_text(seconds).text);
    return summarise_decisions(session, "");
}

const Stage HARVEST_STAGE = {.wanted = wanted,
                             .estimate = estimate,
                             .lay_out = lay_out,
                             .run = run,
                             .group = "adjoints",
                             .summarise = summarise};

static Status estimate_improved(Session *session) {
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    const StateRecord *row = &solver->row;
    session->cost.core_seconds +=
        (double)settings->states * cost_state(&solver->improved, &settings->harvest);
    for (size_t f = 0; f < row->record.count; f++)
        if (row->record.fields[f].part != PART_ADJOINTS)
            session->cost.file_bytes += 8 * (double)(row->record.fields[f].size * settings->states);
    return OK;
}

static Status lay_out_improved(Session *session) {
    return results_define_states(session, IMPROVED_PARTS, IMPROVED);
}

static Status run_improved(Session *session) {
    const Solver *solver = session->context;
    return harvest(session, "improved harvest", solver->best, IMPROVED_PARTS, IMPROVED);
}

static Status summarise_improved(Session *session) {
    fprintf(session->summary, "\nUnder the improved actor (/improved):\n");
    return summarise_decisions(session, IMPROVED);
}

const Stage IMPROVED_HARVEST_STAGE = {.wanted = improvement_wanted,
                                      .estimate = estimate_improved,
                                      .lay_out = lay_out_improved,
                                      .run = run_improved,
                                      .group = "improved",
                                      .summarise = summarise_improved};
