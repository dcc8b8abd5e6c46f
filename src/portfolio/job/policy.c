/* Which policy is harvested, and how a critic or an actor is trained. */
#include <string.h>

#include "portfolio/job/parts.h"
#include "portfolio/job/policy_file.h"
#include "portfolio/train/matching.h"
#include "runtime/net_keys.h"
#include "runtime/run/run.h"

/* Time steps of dt bias the best consumption rate c by about c^2 dt / 2, so consumers get more. */
enum { TRAINING_STEPS = 16, CONSUMER_TRAINING_STEPS = 32, PAPER_TRAINING_STEPS = 20 };

typedef enum { RECIPE_DEFAULT, RECIPE_PAPER } Recipe;

typedef struct {
    bool exact;
    const char *group;
    Recipe recipe;
} PolicyChoice;

static const Key policy_keys[] = {
    {"exact", KEY_FLAG, offsetof(PolicyChoice, exact),
     .help = "use the closed form (the default where there is one)"},
    {"file", KEY_FILE, .help = "use the actor or critic in this file"},
    {"group", KEY_TEXT, offsetof(PolicyChoice, group),
     .help = "its group there (default that of the file's best policy)"},
    {"train", KEY_SWITCH,
     .help = "train a critic (the default without a closed form), or an actor"},
    {"train.recipe", KEY_CHOICE, offsetof(PolicyChoice, recipe),
     .help = "paper: train an actor as the paper does", KEY_CHOICES("default", "paper")},
};
const KeyGroup POLICY_KEYS = KEY_GROUP("policy", policy_keys);

#define AT(field) offsetof(TrainSettings, field)

static const Key train_keys[] = {
    {"seed", KEY_SEED, AT(seed), .help = "seed of training (default the job's)"},
    {"epochs", KEY_COUNT, AT(epochs), "500", "gradient steps", .low = 1, .high = MAX_EPOCHS},
    {"batch", KEY_COUNT, AT(batch), "256", "paths a gradient step", .low = 1, .high = 1 << 20},
    {"ahead", KEY_COUNT, AT(ahead),
     .help = "a critic's epochs whose paths are walked at once, for more ranks (default 1; 20 for "
             "20 or more assets under limits)",
     .low = 1, .high = 128},
    {"steps", KEY_COUNT, AT(steps),
     .help =
         "time steps a path (default 16; more for fast factors, and for the critic as it needs)",
     .low = 1, .high = MAX_STEPS},
    NETWORK_KEYS(AT),
    {"clip", KEY_NUMBER, AT(clip), "1", "greatest norm of a gradient", POSITIVE},
    {"wealth_input", KEY_FLAG, AT(wealth_input), "false",
     .help = "asks for an actor: whether it reads wealth"},
    {"start", KEY_CHOICE, AT(start), "myopic", "asks for an actor: how it starts",
     KEY_CHOICES("myopic", "random")},
    {"plain", KEY_FLAG, AT(plain), "false",
     .help = "asks for an actor: untilted utility, raw inputs and a constant learning rate"},
    {"wealth", KEY_RANGE, AT(wealth), "[0.3, 3]", "range of starting wealth", POSITIVE},
    {"checkpoints", KEY_COUNTS, AT(checkpoint_count), "[]",
     "epochs after which to keep the network", .low = 1, .high = MAX_EPOCHS,
     .capacity = MAX_CHECKPOINTS},
};
const KeyGroup TRAIN_KEYS = KEY_GROUP("policy.train", train_keys);

static const char *const PAPER_DEFAULTS[][2] = {
    {"policy.train.epochs", "1000"},        {"policy.train.batch", "1024"},
    {"policy.train.hidden", "[200, 200]"},  {"policy.train.activation", "leaky_relu"},
    {"policy.train.learning_rate", "1e-4"}, {"policy.train.wealth_input", "true"},
    {"policy.train.start", "random"},       {"policy.train.plain", "true"},
};

static size_t train_default_steps(const Problem *problem) {
    size_t usual = problem->investor.consumes ? CONSUMER_TRAINING_STEPS : TRAINING_STEPS;
    return steps_default(&problem->market, problem->investor.horizon, usual);
}

static Status check_training(Job *job, const Problem *problem, const TrainSettings *train) {
    for (size_t i = 0; i < train->checkpoint_count; i++)
        if (train->checkpoints[i] > train->epochs ||
            (i && train->checkpoints[i] <= train->checkpoints[i - 1]))
            return JOB_FAIL(job, "policy.train.checkpoints",
                            "these must rise, and not pass the %zu epochs", train->epochs);
    for (size_t end = 0; end < 2; end++)
        JOB_TRY(job, "policy.train.wealth",
                investor_check_wealth(&problem->investor, train->wealth[end]));

    return OK;
}

static const char *const ACTOR_KEYS[] = {"policy.train.start", "policy.train.plain",
                                         "policy.train.wealth_input"};

/* The feedback graph differentiates twice through an actor, so it asks for one too. */
static bool asks_for_actor(const Job *job) {
    for (size_t i = 0; i < LENGTH(ACTOR_KEYS); i++)
        if (job_has(job, ACTOR_KEYS[i])) return true;
    return job_says(job, "policy.train.recipe", "paper") ||
           job_says(job, "harvest.graph", "feedback");
}

bool policy_is_named(const Job *job) {
    return job_has(job, "policy.file") || job_says(job, "policy.exact", "true") ||
           asks_for_actor(job);
}

static Status actor_training_load(Job *job, bool paper, Problem *problem) {
    if (job_has(job, "policy.train.ahead"))
        return JOB_FAIL(job, "policy.train.ahead",
                        "this is for a critic, and the job trains an actor");
    for (size_t i = 0; paper && i < LENGTH(PAPER_DEFAULTS); i++)
        TRY(job_default(job, PAPER_DEFAULTS[i][0], "%s", PAPER_DEFAULTS[i][1]));
    size_t steps =
        paper ? steps_default(&problem->market, problem->investor.horizon, PAPER_TRAINING_STEPS)
              : train_default_steps(problem);
    TRY(job_default(job, "policy.train.steps", "%zu", steps));
    TRY(job_fill(job, &TRAIN_KEYS, &problem->settings.train));
    TRY(check_training(job, problem, &problem->settings.train));
    JOB_TRY(
        job, "policy.train.steps",
        steps_check(&problem->market, problem->investor.horizon, problem->settings.train.steps));
    return OK;
}

static Status critic_training_load(Job *job, Problem *problem) {
    TrainSettings *train = &problem->settings.critic;
    TRY(job_default(job, "policy.train.epochs", "%zu", train->epochs));
    TRY(job_default(job, "policy.train.batch", "%zu", train->batch));
    TRY(job_default(job, "policy.train.ahead", "%zu", train->ahead));
    TRY(job_default(job, "policy.train.steps", "%zu", train->steps));
    TRY(job_default(job, "policy.train.hidden", "[%zu, %zu]", train->hidden_width[0],
                    train->hidden_width[1]));
    TRY(job_default(job, "policy.train.learning_rate", "%g", train->learning_rate));
    TRY(job_fill(job, &TRAIN_KEYS, train));
    for (size_t i = 0; i < LENGTH(ACTOR_KEYS); i++) job_remove(job, ACTOR_KEYS[i]);
    for (size_t i = 0; i < train->hidden_layers; i++)
        if (train->hidden_width[i] > MAX_CRITIC_WIDTH)
            return JOB_FAIL(
                job, "policy.train.hidden",
                "a critic's layers may be at most %d wide; for an actor, set policy.train.start",
                MAX_CRITIC_WIDTH);
    return check_training(job, problem, train);
}

static Status training_load(Job *job, Recipe recipe, Problem *problem) {
    PolicyKind kind = problem->settings.policy;
    problem->settings.critic = critic_settings(problem);
    if (kind != POLICY_TRAIN && kind != POLICY_CRITIC) {
        job_remove(job, "policy.train");
        return OK;
    }
    TRY(job_default(job, "policy.train.recipe", "default"));
    TRY(job_default(job, "policy.train.seed", "%ju", (uintmax_t)problem->settings.seed));
    return kind == POLICY_TRAIN ? actor_training_load(job, recipe == RECIPE_PAPER, problem)
                                : critic_training_load(job, problem);
}

static Status choose_policy(Job *job, const PolicyChoice *policy, Problem *problem) {
    bool file = job_has(job, "policy.file"), train = job_has(job, "policy.train");
    bool closed = problem_has_closed_form(problem);
    if (policy->exact + file + train > 1)
        return JOB_FAIL(job, "policy",
                        "give one of exact, file and train; to replace the whole policy "
                        "on the command line, write --set 'policy={train: {}}'");
    if (policy->group && !file) return JOB_FAIL(job, "policy.group", "this needs policy.file");
    if (problem->formulas && (policy->exact || asks_for_actor(job)))
        return JOB_FAIL(job, policy->exact ? "policy.exact" : "policy.train",
                        "%s needs power utility and a linear market, and this job has formulas; "
                        "leave the policy to the critic",
                        policy->exact ? "the closed form" : "an actor");
    if (policy->exact && !closed)
        return JOB_FAIL(job, "policy.exact",
                        "a market with factors has a closed form only without "
                        "constraints and consumption; use policy.train");
    bool exact = closed && !train && (policy->exact || !job_has(job, "policy.exact"));
    problem->settings.policy = file                  ? POLICY_FILE
                               : exact               ? POLICY_EXACT
                               : asks_for_actor(job) ? POLICY_TRAIN
                                                     : POLICY_CRITIC;
    problem->critic.exact = closed && problem->settings.policy != POLICY_CRITIC;
    if (!file && !exact && job_is_off(job, "policy.train"))
        return JOB_FAIL(job, "policy.train",
                        "without a closed form or policy.file, a critic must be trained");
    job_remove(job, "policy.exact");
    return problem->settings.policy == POLICY_EXACT ? job_default(job, "policy.exact", "true") : OK;
}

Status policy_load(Job *job, Problem *problem) {
    PolicyChoice policy = {0};
    TRY(job_fill(job, &POLICY_KEYS, &policy));
    TRY(choose_policy(job, &policy, problem));
    return training_load(job, policy.recipe, problem);
}

static Status take_closed_form(const char *file, Problem *problem) {
    problem->settings.policy = POLICY_EXACT;
    if (problem->critic.exact) return OK;
    return FAIL(BAD_INPUT,
                "the best policy of %s is its problem's closed form, and this problem has none; "
                "name a network of the file in policy.group, or remove policy.file",
                file);
}

static Status read_policy_file(Arena *arena, const char *file, const char *group,
                               Problem *problem) {
    SCRATCH(scratch);
    Store *store = NULL;
    double diverged = 0;
    TRY(store_open(&scratch, file, false, &store));
    if (store_has_attribute(store, "training", "diverged"))
        TRY(store_get_number(store, "training", "diverged", &diverged));
    if (diverged != 1) TRY(run_check_finished(store));
    if (!group) TRY(policy_best_group(&scratch, store, &group));
    group += *group == '/';
    if (strcmp(group, CLOSED_FORM_POLICY) == 0) return take_closed_form(file, problem);
    if (strcmp(group, MYOPIC_POLICY) == 0) {
        TRY(critic_read(arena, store, "critic", problem, &problem->frozen, NULL));
        net_flatten_output(&problem->frozen.net);
        return OK;
    }
    if (critic_is_stored(store, group))
        return critic_read(arena, store, group, problem, &problem->frozen, NULL);
    return actor_read(arena, store, group, problem, &problem->actor);
}

Status policy_read_file(Arena *arena, Job *job, Problem *problem) {
    PolicyChoice policy = {0};
    const char *file = NULL;
    TRY(job_fill(job, &POLICY_KEYS, &policy));
    TRY(job_file(job, "policy.file", &file));
    JOB_TRY(job, "policy.file", read_policy_file(arena, file, policy.group, problem));
    return OK;
}

static double chosen_horizon(const Problem *problem) {
    return problem->frozen.net.layers ? problem->frozen.horizon : problem->actor.horizon;
}

/* The file may hold a float32. */
bool policy_reaches(const Problem *problem, double years) {
    return problem->settings.policy != POLICY_FILE || years <= chosen_horizon(problem) * (1 + 1e-7);
}

Status policy_check_horizon(Job *job, const Problem *problem, const char *what, double years) {
    const char *file = NULL;
    double horizon = chosen_horizon(problem);
    if (policy_reaches(problem, years)) return OK;
    TRY(job_file(job, "policy.file", &file));
    return JOB_FAIL(
        job, "policy.file",
        "%s: the actor's horizon is %g years, but %s reach %g; train one for this horizon", file,
        horizon, what, years);
}
