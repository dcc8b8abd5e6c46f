/* A diffusion job, loaded: the model, and what a command is to do with it. */
#pragma once

#include "diffusion/estimate/matching.h"
#include "io/job/data.h"
#include "io/job/keys.h"

enum { MOST_PATHS = 1000000000 };

typedef struct {
    uint64_t seed;
    Diffusion model;
    Steerer steerer;
    MatchingSettings train;
    size_t query_states, query_paths; /* without states there is no harvest */
    size_t path_steps;                /* that the stages have simulated */

    /* Of use on rank 0 only. */
    Job *job;
    char *noise;    /* as the job spells it */
    char *dynamics; /* the process and the noise, which an actor is tied to */
    Labels coordinates;
} DiffusionPlan;

extern const KeyGroup *const DIFFUSION_KEYS[];

/* `command` is "run", "train" or "harvest". The job has passed job_check. */
Status diffusion_load(Arena *arena, const char *command, Job *job, DiffusionPlan *plan);

/* The rest is for this folder. */

extern const KeyGroup DIFFUSION_MODEL_KEYS, DIFFUSION_STATE_KEYS;

Status diffusion_load_model(Arena *arena, DiffusionPlan *plan);

/* Checks and counts the query states, and writes them too unless `store` is null. */
Status diffusion_visit_states(const DiffusionPlan *plan, Store *store, size_t *count);
