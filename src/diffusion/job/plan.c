/* The sections of a diffusion job that say what to do: policy and harvest. */
#include <string.h>

#include "diffusion/job/plan.h"
#include "io/net_file.h"
#include "portfolio/job/load.h"
#include "runtime/net_keys.h"
#include "runtime/run/run.h"

enum { REGRESSED_STEPS = 16 };

/* Midway between components this many deviations apart, the density is a tenth of its peak. */
static const double SEPARATION = 5;

/* Of the variance: the narrowing that needs the skip, and that at which the adjoint's noise hides
 * the weights of a mixture's modes. */
static const double SHARP = 30, VERY_SHARP = 3000;

/* Where a quadratic fits worse, the skip would mislead, unless the reward is all one-sided walls.
 */
static const double GREATEST_MISFIT = 0.1;

enum { EPOCHS = 1000, EPOCHS_UNDER_A_NETWORK = 400 };

#define AT(field) offsetof(DiffusionPlan, field)
#define IN_TRAIN(field) AT(train.field)

static const Key top_keys[] = {
    {"seed", KEY_SEED, AT(seed), "0", .help = "seed of all random numbers"},
    {"harvest.steps", KEY_COUNT, AT(model.process.steps), "100",
     "equal time steps, which are split where the posterior narrows", .low = 1, .high = MAX_STEPS},
    {"harvest.paths", KEY_COUNT, AT(query_paths), "20000", "paths from each query state", .low = 2,
     .high = MOST_PATHS},
};
static const KeyGroup TOP_KEYS = KEY_GROUP("", top_keys);

typedef struct {
    bool none, exact;
    double scale;
} Choice;

static const Key policy_keys[] = {
    {"none", KEY_FLAG, offsetof(Choice, none), .help = "no control"},
    {"exact", KEY_FLAG, offsetof(Choice, exact),
     .help = "the closed form (the default with memoryless noise)"},
    {"guidance", KEY_SWITCH, .help = "follow the reward's gradient at the denoised state"},
    {"guidance.scale", KEY_NUMBER, offsetof(Choice, scale), .help = "of that gradient (default 1)",
     POSITIVE},
    {"train", KEY_SWITCH, .help = "Adjoint Matching (the default where there is no closed form)"},
    {"file", KEY_FILE, .help = "use the network in this actor file or result"},
};
static const KeyGroup CHOICE_KEYS = KEY_GROUP("policy", policy_keys);

static const Key train_keys[] = {
    {"seed", KEY_SEED, AT(train.seed), .help = "seed of training (default the job's)"},
    {"method", KEY_CHOICE, AT(train.method),
     .help = "the loss (default lean; log_variance where modes may lie far apart, or under a very "
             "sharp reward on several)",
     KEY_CHOICES("lean", "basic", "log_variance")},
    {"epochs", KEY_COUNT, AT(train.epochs),
     .help = "simulated batches (default 1000; 400 under a network prior)", .low = 1,
     .high = MAX_EPOCHS},
    {"batch", KEY_COUNT, AT(train.batch), "128", "paths a batch, a multiple of 32",
     .low = SDE_LANES, .high = 1 << 16},
    {"minibatches", KEY_COUNT, AT(train.minibatches), .help = "Adam updates a batch (default 4)",
     .low = 1, .high = MAX_STEPS},
    {"regressed_steps", KEY_COUNT, AT(train.regressed_steps),
     .help = "steps of each path to learn from (default 16)", .low = 1, .high = MAX_STEPS},
    NETWORK_KEYS(IN_TRAIN),
    {"skip", KEY_FLAG, AT(train.skip),
     .help = "add the network to a Gaussian's optimal control (default if a quadratic fits)"},
    {"temper", KEY_NUMBER, AT(train.temper),
     .help = "share of the epochs in which the reward grows (default 0; 0.3 if separated)",
     .high = 0.9},
};
static const KeyGroup MATCHING_KEYS = KEY_GROUP("policy.train", train_keys);

const KeyGroup *const DIFFUSION_KEYS[] = {&TOP_KEYS,
                                          &DIFFUSION_PRIOR_KEYS,
                                          &DIFFUSION_DENOISING_KEYS,
                                          &HISTORY_KEYS,
                                          &DIFFUSION_MODEL_KEYS,
                                          &DIFFUSION_REWARD_KEYS,
                                          &DIFFUSION_DEFINITION_KEYS,
                                          &CHOICE_KEYS,
                                          &MATCHING_KEYS,
                                          &DIFFUSION_STATE_KEYS,
                                          NULL};

static SteeringKind usual_policy(const Diffusion *model) {
    if (model->process.noise == NOISE_ZERO || !diffusion_has_reward(model)) return STEER_NONE;
    bool closed = model->process.noise == NOISE_MEMORYLESS && diffusion_has_posterior(model);
    return closed ? STEER_EXACT : STEER_TRAIN;
}

static Status check_policy(DiffusionPlan *plan) {
    SteeringKind kind = plan->steerer.kind;
    NoiseKind noise = plan->model.process.noise;
    if (noise == NOISE_ZERO && kind != STEER_NONE)
        return JOB_FAIL(plan->job, "policy",
                        "a control acts through the noise, and diffusion.noise is zero; use "
                        "memoryless noise, or 'policy: {none: true}'");
    if (kind == STEER_EXACT && !diffusion_has_posterior(&plan->model))
        return JOB_FAIL(plan->job, "policy.exact",
                        "the closed form needs a mixture and a quadratic reward; use policy.train");
    if (noise == NOISE_CONSTANT && kind == STEER_EXACT)
        return JOB_FAIL(plan->job, "policy.exact",
                        "the closed form needs memoryless noise; use policy.train");
    if (kind == STEER_TRAIN && job_is_off(plan->job, "policy.train"))
        return JOB_FAIL(plan->job, "policy.train",
                        "training is turned off, and no other policy is given");
    return OK;
}

/* The train command trains, whatever policy the job would run under, unless it has only a prior to
 * learn. */
static Status choose_policy(DiffusionPlan *plan, bool must_train) {
    static const char *const paths[] = {"policy.none", "policy.exact", "policy.guidance",
                                        "policy.train", "policy.file"};
    Job *job = plan->job;
    Choice choice = {.scale = 1};
    TRY(job_fill(job, &CHOICE_KEYS, &choice));
    SteeringKind kind = usual_policy(&plan->model);
    if (kind == STEER_EXACT && job_has(job, "policy.exact")) kind = STEER_TRAIN;
    if (!choice.none) job_remove(job, "policy.none");
    if (!choice.exact) job_remove(job, "policy.exact");
    size_t given = 0;
    for (size_t i = 0; i < LENGTH(paths); i++)
        if (job_has(job, paths[i])) kind = (SteeringKind)i, given++;
    if (given > 1)
        return JOB_FAIL(job, "policy",
                        "give one of none, exact, guidance, train and file; to replace the whole "
                        "policy on the command line, write --set 'policy={exact: true}'");
    if (must_train && kind != STEER_TRAIN) job_remove(job, paths[kind]), kind = STEER_TRAIN;
    plan->steerer = (Steerer){.kind = kind, .scale = choice.scale};
    TRY(check_policy(plan));
    if (kind == STEER_GUIDANCE) return job_default(job, "policy.guidance.scale", "1");
    return kind <= STEER_EXACT ? job_default(job, paths[kind], "true") : OK;
}

/* The adjoint says little about the weights of modes that lie far apart, which a base learned in a
 * flat chart may turn out to have. */
static bool adjoint_misses_modes(const Diffusion *model, bool separated) {
    return separated || (model->surrogate.narrowing > VERY_SHARP && model->components > 1) ||
           (model->network.base.room > 1 && model->dimension == model->columns);
}

static bool skip_has_derivative(const Diffusion *model) {
    return !model->network.base.room && model->dimension == model->columns &&
           !model->surrogate.open_sides;
}

/* Tempering finds far modes, but cannot go with the skip, which a sharp reward needs more. */
static Status choose_recipe(DiffusionPlan *plan) {
    Job *job = plan->job;
    const Diffusion *model = &plan->model;
    const Surrogate *surrogate = &model->surrogate;
    const MatchingSettings *train = &plan->train;
    bool separated = diffusion_is_separated(model, SEPARATION);
    bool sharp = surrogate->narrowing > SHARP;
    bool walls = surrogate->rank && surrogate->open_sides == surrogate->rank;
    TRY(job_default(job, "policy.train.method", "%s",
                    adjoint_misses_modes(model, separated) ? "log_variance" : "lean"));
    TRY(job_default(job, "policy.train.epochs", "%d",
                    diffusion_has_network(model) ? EPOCHS_UNDER_A_NETWORK : EPOCHS));
    TRY(job_fill(job, &MATCHING_KEYS, plan));
    bool tempers = job_has(job, "policy.train.temper") ? train->temper > 0 : separated && !sharp;
    bool skips = !tempers && (walls || surrogate->misfit <= GREATEST_MISFIT) &&
                 (train->method != MATCH_BASIC || skip_has_derivative(model));
    TRY(job_default(job, "policy.train.skip", "%s", skips ? "true" : "false"));
    TRY(job_fill(job, &MATCHING_KEYS, plan));
    return job_default(job, "policy.train.temper", "%s", separated && !train->skip ? "0.3" : "0");
}

static Status load_training(DiffusionPlan *plan) {
    Job *job = plan->job;
    const MatchingSettings *train = &plan->train;
    size_t steps = plan->model.steps;
    TRY(choose_recipe(plan));
    TRY(job_default(job, "policy.train.seed", "%ju", (uintmax_t)plan->seed));
    TRY(job_default(job, "policy.train.regressed_steps", "%zu", size_min(steps, REGRESSED_STEPS)));
    TRY(job_fill(job, &MATCHING_KEYS, plan));
    TRY(job_default(job, "policy.train.minibatches", "%zu", size_min(4, train->regressed_steps)));
    TRY(job_fill(job, &MATCHING_KEYS, plan));
    if (train->batch % SDE_LANES)
        return JOB_FAIL(job, "policy.train.batch", "must be a multiple of %d, such as %zu",
                        SDE_LANES, divide_up(train->batch, SDE_LANES) * SDE_LANES);
    if (train->regressed_steps > steps)
        return JOB_FAIL(job, "policy.train.regressed_steps", "a path has only %zu steps", steps);
    if (train->minibatches > train->regressed_steps)
        return JOB_FAIL(job, "policy.train.minibatches",
                        "these are more than the %zu regressed steps", train->regressed_steps);
    if (train->skip && train->method == MATCH_BASIC && !skip_has_derivative(&plan->model))
        return JOB_FAIL(job, "policy.train.method",
                        "basic needs the skip's derivative, which a learned prior or a one-sided "
                        "reward lacks; use lean");
    if (train->skip && train->temper > 0)
        return JOB_FAIL(
            job, "policy.train.temper",
            "the skip aims at the whole reward from the start; give one of skip and temper");
    plan->steerer.net = timed_net_shape(plan->model.dimension, train->hidden, train->hidden_layers,
                                        train->activation);
    plan->steerer.skip = train->skip;
    return OK;
}

static Status read_actor(Arena *arena, const char *file, DiffusionPlan *plan) {
    SCRATCH(scratch);
    Net *net = &plan->steerer.net;
    size_t d = plan->model.dimension;
    Store *store = NULL;
    char *dynamics = plan->dynamics;
    TRY(store_open(&scratch, file, false, &store));
    TRY(run_check_finished(store));
    TRY(run_check_version(store, "actor"));
    TRY(net_read(arena, store, "actor", net));
    if (net->width[0] != d + TIME_FEATURES || net_outputs(net) != d)
        return FAIL(BAD_INPUT,
                    "%s: the network maps %zu values to %zu, and this prior needs %zu to %zu", file,
                    net->width[0], net_outputs(net), d + TIME_FEATURES, d);
    double skip = 0;
    if (store_has_attribute(store, "actor", "skip"))
        TRY(store_get_number(store, "actor", "skip", &skip));
    plan->steerer.skip = skip != 0;
    if (store_has_attribute(store, "actor", "dynamics"))
        TRY(store_get_text(store, &scratch, "actor", "dynamics", &dynamics));
    if (strcmp(dynamics, plan->dynamics) == 0) return OK;
    return FAIL(BAD_INPUT,
                "%s was trained under \"%.200s\", and this job has \"%s\"; train one for this job",
                file, dynamics, plan->dynamics);
}

static Status load_policy(Arena *arena, DiffusionPlan *plan, bool must_train) {
    const char *file = NULL;
    TRY(choose_policy(plan, must_train));
    if (plan->steerer.kind == STEER_TRAIN) return load_training(plan);
    if (plan->steerer.kind != STEER_FILE) return OK;
    TRY(job_file(plan->job, "policy.file", &file));
    JOB_TRY(plan->job, "policy.file", read_actor(arena, file, plan));
    return OK;
}

Status diffusion_load(Arena *arena, const char *command, Job *job, DiffusionPlan *plan) {
    bool trains = strcmp(command, "train") == 0, harvests = strcmp(command, "harvest") == 0;
    *plan = (DiffusionPlan){.job = job};
    if (!trains && !harvests && strcmp(command, "run") != 0)
        return JOB_FAIL(job, "diffusion", "%s is not for diffusion jobs; use run", command);
    TRY(job_fill(job, &TOP_KEYS, plan));
    TRY(diffusion_load_model(arena, plan));
    bool prior_alone = plan->table.rows && !diffusion_has_reward(&plan->model);
    TRY(load_policy(arena, plan, trains && !prior_alone));
    if (!trains && (harvests || job_has(job, "states")))
        TRY(diffusion_visit_states(plan, NULL, &plan->query_states));
    return OK;
}
