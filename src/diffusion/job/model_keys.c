/* The `diffusion` section. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diffusion/job/plan.h"

typedef struct {
    Process process;
    double std, initial_std, constant, observation_std;
    const char *noise;
} Given;

#define AT(field) offsetof(Given, field)

static const Key keys[] = {
    {"prior.means", KEY_DATA, .help = "a row for each component"},
    {"prior.weights", KEY_DATA, .help = "of the components (default equal)"},
    {"prior.std", KEY_NUMBER, AT(std), .help = "of every component; 0 for point masses",
     .high = INFINITY, .flags = KEY_REQUIRED},
    {"process", KEY_CHOICE, AT(process.kind), "flow", "how data is noised",
     KEY_CHOICES(PROCESS_NAMES)},
    {"horizon", KEY_NUMBER, AT(process.horizon), .help = "T of ou and brownian (default 3)",
     POSITIVE},
    {"gamma", KEY_NUMBER, AT(process.gamma), .help = "rate of ou (default 1)", POSITIVE},
    {"theta", KEY_NUMBER, AT(process.theta), .help = "stationary variance of ou (default 1)",
     POSITIVE},
    {"b0", KEY_NUMBER, AT(process.b0), .help = "rate of vp at the data (default 0.1)",
     .high = INFINITY},
    {"b1", KEY_NUMBER, AT(process.b1), .help = "rate of vp at the noise (default 20)", POSITIVE},
    {"noise", KEY_TEXT, AT(noise), "memoryless", .help = "memoryless, zero, or a constant sigma"},
    {"stop", KEY_NUMBER, AT(process.stop),
     .help = "time at which paths end (default 1, or 0.99 for point masses)", .high = 1,
     .flags = KEY_ABOVE_LOW},
    {"initial.mean", KEY_DATA, .help = "of a Gaussian start (default the noised prior's)"},
    {"initial.std", KEY_NUMBER, AT(initial_std), .help = "of a Gaussian start (default 1)",
     .high = INFINITY},
    {"observation.matrix", KEY_DATA, .help = "A in y = A x + noise"},
    {"observation.value", KEY_DATA, .help = "y"},
    {"observation.std", KEY_NUMBER, AT(observation_std), .help = "of the noise in y", POSITIVE},
    {"reward.constant", KEY_NUMBER, AT(constant), .help = "r0 in r = r0 + l.x - x.Qx/2"},
    {"reward.linear", KEY_DATA, .help = "l (default 0)"},
    {"reward.quadratic", KEY_DATA, .help = "Q (default 0)"},
};
const KeyGroup DIFFUSION_MODEL_KEYS = KEY_GROUP("diffusion", keys);

static const struct {
    const char *path, *fallback;
    unsigned processes;
} PARAMETERS[] = {
    {"diffusion.horizon", "3", 1U << PROCESS_OU | 1U << PROCESS_BROWNIAN},
    {"diffusion.gamma", "1", 1U << PROCESS_OU},
    {"diffusion.theta", "1", 1U << PROCESS_OU},
    {"diffusion.b0", "0.1", 1U << PROCESS_VP},
    {"diffusion.b1", "20", 1U << PROCESS_VP},
};

static const char *const PROCESSES[] = {PROCESS_NAMES};

static Status read_noise(Job *job, const char *text, Process *process) {
    char *end = NULL;
    process->sigma = strtod(text, &end);
    bool number = end != text && !*end && process->sigma >= 0 && isfinite(process->sigma);
    if (number)
        process->noise = process->sigma > 0 ? NOISE_CONSTANT : NOISE_ZERO;
    else if (strcasecmp(text, "zero") == 0)
        process->noise = NOISE_ZERO;
    else if (strcasecmp(text, "memoryless") != 0)
        return JOB_FAIL(job, "diffusion.noise",
                        "'%.40s' is not memoryless, zero, or a number from 0 up", text);
    return OK;
}

static Status load_process(Job *job, Given *given) {
    TRY(job_fill(job, &DIFFUSION_MODEL_KEYS, given));
    for (size_t i = 0; i < LENGTH(PARAMETERS); i++)
        if (PARAMETERS[i].processes & 1U << given->process.kind)
            TRY(job_default(job, PARAMETERS[i].path, "%s", PARAMETERS[i].fallback));
        else if (job_has(job, PARAMETERS[i].path))
            return JOB_FAIL(job, PARAMETERS[i].path,
                            "the %s process has no such parameter; remove it, or change "
                            "diffusion.process",
                            PROCESSES[given->process.kind]);
    TRY(job_default(job, "diffusion.stop", "%s", given->std > 0 ? "1" : "0.99"));
    if (job_has(job, "diffusion.initial")) TRY(job_default(job, "diffusion.initial.std", "1"));
    TRY(job_fill(job, &DIFFUSION_MODEL_KEYS, given));
    if (given->std == 0 && given->process.stop == 1)
        return JOB_FAIL(job, "diffusion.stop",
                        "point masses have no score at time 1; stop earlier, as at 0.99");
    return read_noise(job, given->noise, &given->process);
}

static Status name_dynamics(Arena *arena, DiffusionPlan *plan) {
    const Process *process = &plan->model.process;
    static const char *const noises[] = {"memoryless", "zero"};
    const double values[] = {process->horizon, process->gamma, process->theta, process->b0,
                             process->b1};
    char **text = &plan->dynamics;
    TRY(process->noise == NOISE_CONSTANT
            ? arena_format(arena, &plan->noise, "%.15g", process->sigma)
            : arena_format(arena, &plan->noise, "%s", noises[process->noise]));
    TRY(arena_format(arena, text, "%s", PROCESSES[process->kind]));
    for (size_t i = 0; i < LENGTH(PARAMETERS); i++)
        if (PARAMETERS[i].processes & 1U << process->kind)
            TRY(arena_format(arena, text, "%s, %s %.15g", *text,
                             strchr(PARAMETERS[i].path, '.') + 1, values[i]));
    return arena_format(arena, text, "%s, noise %s", *text, plan->noise);
}

/* The table's own labels, or else PREFIX_1 and so on. */
static Status label(Arena *arena, char **given, size_t count, const char *prefix, const char *noun,
                    Labels *labels) {
    char **names = given;
    if (!given) TRY(NEW(arena, names, count));
    for (size_t i = 0; !given && i < count; i++)
        TRY(arena_format(arena, &names[i], "%s_%zu", prefix, i + 1));
    *labels = (Labels){names, count, noun};
    return OK;
}

static Status load_weights(Arena *arena, Job *job, Labels components, Diffusion *model) {
    static const char *const path = "diffusion.prior.weights";
    double total = 0;
    TRY(NEW(arena, model->weights, components.count));
    for (size_t i = 0; i < components.count; i++) model->weights[i] = 1;
    if (job_has(job, path)) TRY(job_vector(job, path, components, 0, model->weights));
    for (size_t i = 0; i < components.count; i++) {
        if (model->weights[i] < 0)
            return JOB_FAIL(job, path, "weight %zu is %g, and none may be negative", i + 1,
                            model->weights[i]);
        total += model->weights[i];
    }
    if (!isnormal(total)) return JOB_FAIL(job, path, "the weights sum to %g", total);
    for (size_t i = 0; i < components.count; i++) model->weights[i] /= total;
    return OK;
}

static Status load_prior(Arena *arena, DiffusionPlan *plan) {
    static const char *const path = "diffusion.prior.means";
    Diffusion *model = &plan->model;
    Labels components;
    Table means;
    TRY(job_raw_matrix(plan->job, path, 0, 0, &means));
    if (!means.rows || !means.columns || means.rows > MAX_COMPONENTS ||
        means.columns > MAX_DIMENSION)
        return JOB_FAIL(plan->job, path,
                        "expected 1 to %d rows, one a component, of 1 to %d coordinates; this is "
                        "%zu x %zu",
                        MAX_COMPONENTS, MAX_DIMENSION, means.rows, means.columns);
    size_t most_steps = MAX_PATH_VALUES / (means.rows + means.columns);
    if (model->process.steps > most_steps)
        return JOB_FAIL(plan->job, "harvest.steps", "a prior of this size allows %zu steps at most",
                        most_steps);
    model->components = means.rows;
    model->dimension = means.columns;
    model->means = means.values;
    TRY(label(arena, means.row_labels, means.rows, "component", "component", &components));
    TRY(label(arena, means.column_labels, means.columns, "x", "coordinate", &plan->coordinates));
    return load_weights(arena, plan->job, components, model);
}

static Status load_initial(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    size_t d = model->dimension;
    TRY(NEW(arena, model->initial_mean, d));
    if (job_has(plan->job, "diffusion.initial.mean"))
        return job_vector(plan->job, "diffusion.initial.mean", plan->coordinates, JOB_ONE_FOR_ALL,
                          model->initial_mean);
    JOB_TRY(plan->job, "diffusion", diffusion_plan_steps(arena, model));
    for (size_t i = 0; i < model->components * d; i++)
        model->initial_mean[i % d] += model->nodes->alpha * model->weights[i / d] * model->means[i];
    return OK;
}

/* Q = A^T A / s^2,  l = A^T y / s^2,  r0 = -|y|^2 / (2 s^2) - dim(y) log(2 pi s^2) / 2 */
static void observe(Diffusion *model, const double *matrix, const double *y, size_t rows,
                    double std) {
    size_t d = model->dimension;
    double precision = 1 / (std * std);
    model->constant = model->perfect_fit = (double)rows * log(precision / (2 * M_PI)) / 2;
    for (size_t p = 0; p < rows; p++) {
        const double *row = matrix + p * d;
        model->constant -= precision * y[p] * y[p] / 2;
        for (size_t a = 0; a < d; a++) {
            model->linear[a] += precision * row[a] * y[p];
            for (size_t b = 0; b < d; b++)
                model->quadratic[a * d + b] += precision * (row[a] * row[b]);
        }
    }
}

static Status load_observation(DiffusionPlan *plan, double std) {
    SCRATCH(scratch);
    Job *job = plan->job;
    Table y;
    Labels rows;
    double *matrix = NULL;
    if (job_has(job, "diffusion.reward"))
        return JOB_FAIL(job, "diffusion.reward", "give a reward or an observation, not both");
    if (std == 0)
        return JOB_FAIL(job, "diffusion.observation.std", "this key is required: the noise in y");
    TRY(job_raw_vector(job, "diffusion.observation.value", 0, &y));
    if (!y.rows || y.rows > MAX_OBSERVATIONS)
        return JOB_FAIL(job, "diffusion.observation.value", "expected 1 to %d values, not %zu",
                        MAX_OBSERVATIONS, y.rows);
    TRY(label(&scratch, y.row_labels, y.rows, "y", "observed value", &rows));
    TRY(NEW(&scratch, matrix, y.rows * plan->model.dimension));
    TRY(job_matrix(job, "diffusion.observation.matrix", rows, plan->coordinates, matrix));
    observe(&plan->model, matrix, y.values, y.rows, std);
    return OK;
}

/* x.Qx depends only on the symmetric part of Q. */
static Status load_reward(DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    size_t d = model->dimension;
    double *q = model->quadratic;
    TRY(job_vector(plan->job, "diffusion.reward.linear", plan->coordinates,
                   JOB_OPTIONAL | JOB_ONE_FOR_ALL, model->linear));
    if (job_has(plan->job, "diffusion.reward.quadratic"))
        TRY(job_matrix(plan->job, "diffusion.reward.quadratic", plan->coordinates,
                       plan->coordinates, q));
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++)
            q[a * d + b] = q[b * d + a] = (q[a * d + b] + q[b * d + a]) / 2;
    return OK;
}

Status diffusion_load_model(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    Job *job = plan->job;
    Given given = {.process = model->process};
    TRY(load_process(job, &given));
    *model = (Diffusion){.process = given.process,
                         .std = given.std,
                         .initial_std = given.initial_std,
                         .constant = given.constant,
                         .perfect_fit = NAN};
    TRY(name_dynamics(arena, plan));
    TRY(load_prior(arena, plan));
    if (job_has(job, "diffusion.initial")) TRY(load_initial(arena, plan));
    TRY(NEW(arena, model->linear, model->dimension));
    TRY(NEW(arena, model->quadratic, model->dimension * model->dimension));
    TRY(job_has(job, "diffusion.observation") ? load_observation(plan, given.observation_std)
                                              : load_reward(plan));
    JOB_TRY(job, "diffusion", diffusion_prepare(arena, model));
    return OK;
}
