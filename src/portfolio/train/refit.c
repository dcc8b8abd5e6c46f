#include "portfolio/train/refit.h"

#include <math.h>

#include "portfolio/policy/actor.h"
#include "runtime/learn.h"

enum { PART_LANES = 64, PARTS = 4 };
static const double LEARNING_RATE = 1e-2;

typedef struct {
    const Policy *policy;
    const Examples *examples;
    RandomStream stream;
    PolicyPass pass;
    NetPass back;
    DoubleField *state;
    FloatField *targets; /* for each output */
    size_t usable, *indices;
} Fitter;

static void load_example(const Fitter *fitter, size_t index, size_t l, double *horizons) {
    const Model *model = fitter->policy->model;
    const Chart *chart = &((const ActorPolicy *)fitter->policy->self)->chart;
    size_t n = model->assets;
    const double *state = fitter->examples->states + index * state_size(&model->problem->market);
    const double *action = fitter->examples->actions + index * (n + 1);
    double cash = chart->total;
    horizons[l] = state[STATE_HORIZON];
    fitter->state[PATH_LOG_WEALTH][l] = log(state[STATE_WEALTH]);
    for (size_t j = 0; j < model->factors; j++)
        fitter->state[PATH_FACTORS + j][l] = state[STATE_FACTORS + j];
    for (size_t i = 0; i < n; i++) {
        fitter->targets[i][l] = (float)action[i];
        cash -= action[i];
    }
    if (chart->kind == CHART_SOFTMAX) fitter->targets[n][l] = (float)cash;
    if (chart->consumes) fitter->targets[chart->outputs - 1][l] = (float)action[n];
}

/* The gradient in each output is its squashed value less the target. That is the gradient of a loss
 * which is convex in the outputs (cross-entropy, for softmax) and, unlike squared error, does not
 * fade where the chart is flat. The radial step leaves a feasible target where it is. */
static void differentiate(void *context, size_t step, size_t part, float *gradient, float *loss) {
    Fitter *fitter = context;
    const Net *net = &fitter->policy->actor->net;
    const Chart *chart = &((const ActorPolicy *)fitter->policy->self)->chart;
    _Alignas(64) DoubleField horizons;
    size_t first =
        (size_t)(random_uniform(fitter->stream, step * PARTS + part) * (double)fitter->usable);
    for (size_t l = 0; l < PART_LANES; l++)
        load_example(fitter, fitter->indices[(first + l) % fitter->usable], l, horizons);
    SIMD(actor_act)
    (fitter->policy, actor_pass(&fitter->pass), fitter->state, horizons, PART_LANES, true);
    FloatField squares = {0};
    for (size_t i = 0; i < chart->outputs; i++) {
        const float *value = chart_squashed(chart, &actor_pass(&fitter->pass)->chart, i),
                    *target = fitter->targets[i];
        float *back = fitter->back.value[net->layers][i];
        for (size_t l = 0; l < PART_LANES; l++) {
            back[l] = (value[l] - target[l]) * (1.0F / (PARTS * PART_LANES));
            squares[l] += back[l] * (value[l] - target[l]);
        }
    }
    for (size_t l = 0; l < PART_LANES; l++) *loss += squares[l];
    SIMD(net_backward)(net, &actor_pass(&fitter->pass)->net, &fitter->back, PART_LANES, gradient);
}

static Status create_fitter(Arena *arena, Fitter *fitter) {
    const Policy *policy = fitter->policy;
    const Examples *examples = fitter->examples;
    TRY(policy_pass_create(arena, policy, &fitter->pass));
    TRY(net_pass_create(arena, &policy->actor->net, &fitter->back));
    TRY(NEW(arena, fitter->state, PATH_FACTORS + policy->model->factors));
    TRY(NEW(arena, fitter->targets, net_outputs(&policy->actor->net)));
    TRY(NEW(arena, fitter->indices, examples->count));
    for (size_t s = 0; s < examples->count; s++)
        if (!isnan(examples->actions[s * (policy->model->assets + 1)]))
            fitter->indices[fitter->usable++] = s;
    if (fitter->usable) return OK;
    return FAIL(
        FAILED,
        "no state could be decoded under this actor, so it cannot be improved; train another");
}

Status actor_refit(Run *run, const char *stage, const Policy *policy, const Examples *examples,
                   size_t epochs, uint8_t round, Actor *actor) {
    SCRATCH(scratch);
    Fitter fitter = {.policy = policy,
                     .examples = examples,
                     .stream = {policy->model->problem->settings.seed, PURPOSE_SHUFFLE,
                                (uint8_t)(1 + round), 0}};
    TRY(shard_agree(create_fitter(&scratch, &fitter)));
    FitOptions lesson = {.steps = epochs * divide_up(examples->count, (size_t)PARTS * PART_LANES),
                         .parts = PARTS,
                         .learning_rate = LEARNING_RATE,
                         .decay = true,
                         .clip = 1,
                         .differentiate = differentiate,
                         .context = &fitter};
    FitResult learned;
    return net_learn(&scratch, run, stage, &lesson, &actor->net, &learned);
}
