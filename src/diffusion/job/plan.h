/* A diffusion job, loaded: the model, and what a command is to do with it. */
#pragma once

#include "diffusion/estimate/denoising.h"
#include "diffusion/estimate/matching.h"
#include "diffusion/estimate/tails.h"
#include "io/job/data.h"
#include "io/job/keys.h"

enum { MOST_PATHS = 1000000000 };

typedef struct {
    uint64_t seed;
    Diffusion model;
    TrainingSet table; /* no rows unless the prior is to be learned */
    DenoisingSettings denoising;
    Steerer steerer;
    MatchingSettings train;
    size_t query_states, query_paths; /* without states there is no harvest */
    size_t path_steps;                /* that the stages have simulated */

    /* Of use on rank 0 only. */
    Job *job;
    char *noise;        /* as the job spells it */
    char *dynamics;     /* the process and the noise, which an actor is tied to */
    Labels coordinates; /* the data's columns */
    struct {
        double rows, held_rows; /* 0 for an imported network */
        double components;      /* of its base */
        DenoisingFit losses;
        SeriesTails *tails;
    } fit; /* of a network prior to its table */
} DiffusionPlan;

extern const KeyGroup *const DIFFUSION_KEYS[];

/* `command` is "run", "train" or "harvest". The job has passed job_check. */
Status diffusion_load(Arena *arena, const char *command, Job *job, DiffusionPlan *plan);

/* The group /prior of a result, which diffusion.prior.file reads. prior_file_define also writes all
 * that is known; prior_file_write overwrites the network and its fit. */
Status prior_file_define(const DiffusionPlan *plan, Store *store);
Status prior_file_write(const DiffusionPlan *plan, Store *store);
Status prior_file_read(Arena *arena, const char *path, DiffusionPlan *plan);

/* The rest is for this folder. */

extern const KeyGroup DIFFUSION_MODEL_KEYS, DIFFUSION_PRIOR_KEYS, DIFFUSION_DENOISING_KEYS,
    DIFFUSION_REWARD_KEYS, DIFFUSION_DEFINITION_KEYS, DIFFUSION_STATE_KEYS;

/* The table's own labels, or else PREFIX_1 and so on. */
Status diffusion_label(Arena *arena, char **given, size_t count, const char *prefix,
                       const char *noun, Labels *labels);

/* The prior comes first, since a network's file decides the process. */
Status diffusion_load_prior(Arena *arena, DiffusionPlan *plan);
Status diffusion_load_reward(Arena *arena, DiffusionPlan *plan);
Status diffusion_load_model(Arena *arena, DiffusionPlan *plan);

/* Checks and counts the query states, and writes them too unless `store` is null. */
Status diffusion_visit_states(const DiffusionPlan *plan, Store *store, size_t *count);
