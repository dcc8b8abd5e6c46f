/* The process, and the order in which the `diffusion` section is read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diffusion/job/plan.h"

typedef struct {
    Process process;
    double initial_std;
    const char *noise;
} Given;

#define AT(field) offsetof(Given, field)

static const Key keys[] = {
    {"process", KEY_CHOICE, AT(process.kind),
     .help = "how data is noised (default flow; a network has its own)",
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

static Status load_process(Job *job, double std, Given *given) {
    TRY(job_default(job, "diffusion.process", "flow"));
    TRY(job_fill(job, &DIFFUSION_MODEL_KEYS, given));
    for (size_t i = 0; i < LENGTH(PARAMETERS); i++)
        if (PARAMETERS[i].processes & 1U << given->process.kind)
            TRY(job_default(job, PARAMETERS[i].path, "%s", PARAMETERS[i].fallback));
        else if (job_has(job, PARAMETERS[i].path))
            return JOB_FAIL(job, PARAMETERS[i].path,
                            "the %s process has no such parameter; remove it, or change "
                            "diffusion.process",
                            PROCESSES[given->process.kind]);
    TRY(job_default(job, "diffusion.stop", "%s", std > 0 ? "1" : "0.99"));
    if (job_has(job, "diffusion.initial")) TRY(job_default(job, "diffusion.initial.std", "1"));
    TRY(job_fill(job, &DIFFUSION_MODEL_KEYS, given));
    if (std == 0 && given->process.stop == 1)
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

static Status load_initial(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    size_t d = model->dimension;
    TRY(NEW(arena, model->initial_mean, d));
    if (job_has(plan->job, "diffusion.initial.mean"))
        return job_vector(plan->job, "diffusion.initial.mean", plan->coordinates, JOB_ONE_FOR_ALL,
                          model->initial_mean);
    double alpha = diffusion_node_at(model, 0).alpha;
    for (size_t i = 0; i < model->components * d; i++)
        model->initial_mean[i % d] += alpha * model->weights[i / d] * model->means[i];
    return OK;
}

/* A network is tied to the process that it was trained under. Saying so again is harmless. */
static Status adopt_process(Job *job, const Process *own) {
    static const char *const tied = "a network prior was trained under the %s process, from noise "
                                    "to data; remove this key";
    Given given = {.process = *own};
    given.process.stop = 1;
    TRY(job_default(job, "diffusion.process", "%s", PROCESSES[own->kind]));
    TRY(job_fill(job, &DIFFUSION_MODEL_KEYS, &given));
    const struct {
        const char *path;
        bool differs;
    } checks[] = {
        {"diffusion.process", given.process.kind != own->kind},
        {"diffusion.b0", given.process.b0 != own->b0},
        {"diffusion.b1", given.process.b1 != own->b1},
        {"diffusion.stop", given.process.stop != 1},
        {"diffusion.initial", job_has(job, "diffusion.initial")},
    };
    for (size_t i = 0; i < LENGTH(checks); i++)
        if (checks[i].differs) return JOB_FAIL(job, checks[i].path, tied, PROCESSES[own->kind]);
    if (own->kind != PROCESS_VP) return OK;
    TRY(job_default(job, "diffusion.b0", "%.17g", own->b0));
    return job_default(job, "diffusion.b1", "%.17g", own->b1);
}

Status diffusion_load_model(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    Job *job = plan->job;
    TRY(diffusion_load_prior(arena, plan));
    if (diffusion_has_network(model)) TRY(adopt_process(job, &model->process));
    Given given = {.process = model->process};
    TRY(load_process(job, model->std, &given));
    model->process = given.process;
    model->initial_std = given.initial_std;
    TRY(name_dynamics(arena, plan));
    if (job_has(job, "diffusion.initial")) TRY(load_initial(arena, plan));
    TRY(diffusion_load_reward(arena, plan));
    JOB_TRY(job, "diffusion", diffusion_prepare(arena, model));
    return OK;
}
