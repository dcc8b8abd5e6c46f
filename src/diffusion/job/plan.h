/* A diffusion job, loaded: the model, and what a command is to do with it. */
#pragma once

#include "diffusion/stages/matching.h"
#include "diffusion/stages/query.h"
#include "io/job/data.h"
#include "io/job/keys.h"

typedef struct {
    uint64_t seed;
    Diffusion model;
    Steerer steerer;
    MatchingSettings train;
    QuerySettings query; /* no states, no harvest */
    size_t samples;
    double tolerance;

    /* Of use on rank 0 only. */
    Job *job;
    const char *noise; /* as the job spells it */
    char *dynamics;    /* the process and the noise, which an actor is tied to */
    Labels coordinates;
} DiffusionPlan;

extern const KeyGroup *const DIFFUSION_KEYS[];

/* `command` is "run", "train" or "harvest". Afterwards job_resolved is complete. */
Status diffusion_load(Arena *arena, const char *command, Job *job, DiffusionPlan *plan);

/* Collective: gives rank 0's plan to the others. */
Status diffusion_share(Arena *arena, DiffusionPlan *plan);

/* Collective: loads the job and takes every stage of the command. `job` is read on rank 0. */
Status diffusion_execute(const char *command, Job *job, const RunOptions *options);

/* The rest is for src/diffusion_job. */

extern const KeyGroup DIFFUSION_MODEL_KEYS, DIFFUSION_STATE_KEYS;

Status diffusion_load_model(Arena *arena, DiffusionPlan *plan);

/* Checks and counts the query states, and writes them too unless `store` is null. */
Status diffusion_visit_states(const DiffusionPlan *plan, Store *store, size_t *count);
