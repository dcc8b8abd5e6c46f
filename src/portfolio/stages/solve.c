#include "portfolio/stages/solve.h"

#include <string.h>

#include "portfolio/estimate/harvester.h"
#include "portfolio/job/load.h"
#include "portfolio/stages/evaluation.h"
#include "portfolio/stages/results.h"
#include "runtime/run/outcome.h"
#include "runtime/shard/shard.h"

typedef struct {
    Solver solver;
    unsigned parts; /* of the states' records that are written; 0 for training alone */
    Run *run;
    bool flagged;
} Pipeline;

static const unsigned IMPROVED_PARTS = PART_SAMPLING | PARTS_DECODED;

/* A command that does less than the job asks leaves those stages out of the resolved job too. */
static Status narrow_job(const char *command, Job *job) {
    if (strcmp(command, "run") == 0) return OK;
    TRY(job_check(job, PORTFOLIO_KEYS));
    job_remove(job, "improve");
    job_remove(job, "evaluate");
    TRY(job_default(job, "improve.rounds", "0"));
    if (strcmp(command, "train") != 0 || job_has(job, "policy.train")) return OK;
    job_remove(job, "policy");
    return job_default(job, "policy.train", "{}");
}

static Status load(Solver *solver, Job *job, RunIdentity *identity) {
    char *resolved = NULL;
    TRY(narrow_job(identity->command, job));
    TRY(problem_load(solver->arena, job, &solver->problem, &solver->states));
    TRY(job_resolved(job, &resolved));
    identity->job = resolved;
    identity->inputs = job_inputs(job);
    return OK;
}

static Status lay_out(void *context, Store *store) {
    const Pipeline *pipeline = context;
    const Solver *solver = &pipeline->solver;
    const Problem *problem = &solver->problem;
    const Settings *settings = &problem->settings;
    TRY(results_define_problem(problem, settings->policy == POLICY_TRAIN, store));
    if (settings->policy == POLICY_TRAIN) TRY(results_define_training(problem, store));
    if (!pipeline->parts) return OK;
    Plan plan = plan_make(&solver->model, &settings->harvest, solver->first.reads_wealth);
    StateRecord row;
    row_lay_out(problem, &plan, &settings->decode, &row);
    TRY(states_write(&solver->states, problem, store));
    TRY(results_define_states(&row, &plan, pipeline->parts, "", store));
    if (settings->evaluate.paths) TRY(evaluation_define(problem, store));
    if (!settings->improve.rounds) return OK;
    TRY(results_define_improvement(solver, store));
    return results_define_states(&row, &plan, IMPROVED_PARTS, IMPROVED, store);
}

static Status note_seconds(Run *run, const char *stage, const char *group) {
    return ON_ROOT(
        store_set_number(run_store(run), group, "seconds", run_stage_seconds(run, stage)));
}

static Status train(Pipeline *pipeline) {
    Solver *solver = &pipeline->solver;
    if (solver->problem.settings.policy != POLICY_TRAIN) return OK;
    TRY(solver_train(solver, pipeline->run));
    TRY(note_seconds(pipeline->run, "train", "training"));
    TRY(ON_ROOT(results_write_training(solver, run_store(pipeline->run))));
    if (solver_check_training(solver) == OK) return OK;
    return FAIL(FAILED, "%s. The last good actor is in the output, under /actor", error_message());
}

static Status harvest(Pipeline *pipeline, const char *stage, const Policy *policy, unsigned parts,
                      const char *prefix) {
    SCRATCH(scratch);
    const Problem *problem = &pipeline->solver.problem;
    HarvestOrder order = harvest_order(problem);
    Harvester *harvester = NULL;
    Stream stream = {.items = problem->settings.states};
    order.brief = !(parts & PART_DECISION);
    TRY(shard_agree(harvester_create(&scratch, policy, &order, &harvester)));
    TRY(shard_agree(results_stream(&scratch, &harvester->row, PART_STATE, parts, prefix, &stream)));
    TRY(run_stream(pipeline->run, stage, &harvester->farm, &stream));
    return ON_ROOT(
        results_close_states(run_store(pipeline->run), prefix, !order.brief, &pipeline->flagged));
}

static Status run_stages(Pipeline *pipeline) {
    Solver *solver = &pipeline->solver;
    const Settings *settings = &solver->problem.settings;
    Run *run = pipeline->run;
    TRY(train(pipeline));
    if (!pipeline->parts) return OK;
    TRY(harvest(pipeline, "harvest", &solver->first, pipeline->parts, ""));
    TRY(note_seconds(run, "harvest", ""));
    if (settings->improve.rounds) {
        TRY(solver_improve(solver, run));
        TRY(ON_ROOT(results_write_improvement(solver, run_store(run))));
        TRY(harvest(pipeline, "improved harvest", solver->best, IMPROVED_PARTS, IMPROVED));
    }
    return settings->evaluate.paths ? evaluation_run(solver, run) : OK;
}

Status solve_job(const char *command, Job *job, const RunOptions *options) {
    SCRATCH(arena);
    Pipeline pipeline = {.solver.arena = &arena, .parts = PARTS_HARVESTED};
    Solver *solver = &pipeline.solver;
    RunIdentity identity = {.command = command, .lay_out = lay_out, .context = &pipeline};
    if (strcmp(command, "run") == 0) pipeline.parts |= PARTS_DECODED;
    if (strcmp(command, "train") == 0) pipeline.parts = 0;
    TRY(ON_ROOT(load(solver, job, &identity)));
    TRY(problem_share(&arena, &solver->problem));
    TRY(shard_share(&solver->states.ranges, sizeof(StateRanges)));
    TRY(shard_agree(solver_prepare(solver)));
    TRY(run_open(&arena, options, &identity, &pipeline.run));
    if (run_is_finished(pipeline.run)) return run_outcome(pipeline.run);
    TRY(run_stages(&pipeline));
    return run_conclude(pipeline.run, pipeline.flagged);
}
