/* The stages of a diffusion job, in order. */
#include "diffusion/stages/result.h"
#include "diffusion/stages/sampling.h"
#include "runtime/shard/shard.h"

static Status train(Arena *arena, Run *run, DiffusionPlan *plan) {
    FitResult learned;
    TRY(matching_train(arena, run, &plan->model, &plan->train, &plan->steerer, &learned));
    return ON_ROOT(diffusion_write_training(plan, &learned, run_store(run)));
}

static Status create_sampler(Arena *arena, const DiffusionPlan *plan, Sde *sde) {
    Steering steering;
    TRY(steering_create(arena, &plan->model, &plan->steerer, &steering));
    return sde_create(arena, &plan->model, steering, false, sde);
}

static Status sample(Arena *arena, Run *run, const DiffusionPlan *plan) {
    Sde sde;
    const SampleTally *tally = NULL;
    SampleSummary summary = {0};
    TRY(shard_agree(create_sampler(arena, plan, &sde)));
    TRY(sampling_run(arena, run, &sde, plan->seed, plan->samples, &tally));
    TRY(ON_ROOT(sample_summarise(arena, &plan->model, tally, diffusion_standard(plan), &summary)));
    return ON_ROOT(diffusion_write_samples(plan, &summary, run_store(run)));
}

static Status write_effort(Run *run, const DiffusionPlan *plan) {
    Store *store = run_store(run);
    QueryCount count;
    TRY(diffusion_count_queries(store, &count));
    size_t paths = plan->samples + plan->train.epochs * plan->train.batch;
    TRY(store_set_integer(store, "", "path_steps",
                          (int64_t)(paths * plan->model.process.steps) +
                              (int64_t)count.path_steps));
    if (!plan->query.states) return OK;
    return store_set_number(store, "", "seconds", run_stage_seconds(run, "harvest"));
}

static Status take_stages(Arena *arena, Run *run, DiffusionPlan *plan) {
    if (plan->steerer.kind == STEER_TRAIN) TRY(train(arena, run, plan));
    if (plan->query.states) TRY(query_harvest(run, &plan->model, &plan->steerer, plan->query));
    if (plan->samples) TRY(sample(arena, run, plan));
    TRY(ON_ROOT(write_effort(run, plan)));
    Status verdict = ON_ROOT(diffusion_verdict(run_store(run)));
    return verdict == OK || verdict == FLAGGED ? run_finish(run, verdict) : verdict;
}

static Status load(Arena *arena, Job *job, DiffusionPlan *plan, RunIdentity *identity) {
    char *resolved = NULL;
    TRY(diffusion_load(arena, identity->command, job, plan));
    TRY(job_resolved(job, &resolved));
    identity->job = resolved;
    identity->inputs = job_inputs(job);
    return OK;
}

Status diffusion_execute(const char *command, Job *job, const RunOptions *options) {
    SCRATCH(arena);
    DiffusionPlan plan = {0};
    RunIdentity identity = {.command = command, .lay_out = diffusion_lay_out, .context = &plan};
    Run *run = NULL;
    TRY(ON_ROOT(load(&arena, job, &plan, &identity)));
    TRY(diffusion_share(&arena, &plan));
    TRY(run_open(&arena, options, &identity, &run));
    if (!run_is_finished(run)) TRY(take_stages(&arena, run, &plan));
    return ON_ROOT(diffusion_verdict(run_store(run)));
}
