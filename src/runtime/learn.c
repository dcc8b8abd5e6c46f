#include "runtime/learn.h"

#include <math.h>
#include <string.h>

#include "core/net/adam.h"
#include "core/net/rotation.h"

enum { UPDATES_A_BASIS = 20, UPDATES_A_SAMPLE = 2 };

void net_randomise(Net *net, RandomStream stream) {
    for (size_t layer = 0; layer < net->layers; layer++) {
        double bound = 1 / sqrt((double)net->width[layer]);
        for (size_t i = net_offset(net, layer); i < net_offset(net, layer + 1); i++)
            net->parameters[i] = (float)(bound * (2 * random_uniform(stream, i) - 1));
    }
}

float *net_flatten_output(Net *net) {
    size_t start = net_offset(net, net->layers - 1), size = net_size(net);
    memset(net->parameters + start, 0, (size - start) * sizeof(float));
    return net->parameters + size - net_outputs(net);
}

/* All that a checkpoint must hold is one block, which the pointers divide up. */
typedef struct {
    const FitOptions *options;
    Net *net;
    size_t size, first_part, end_part, state_bytes;
    double *steps_taken, *loss, *mean, *square;
    float *parameters, *last_good, *snapshots, *bases;
    float *move, *work;
    float *part_gradients; /* each is followed by its loss */
    double *gradient;
} Learner;

static Status create_learner(Arena *arena, Learner *learner) {
    const FitOptions *options = learner->options;
    size_t size = learner->size, snapshots = options->snapshot_count * size;
    size_t bases = options->rotate ? rotation_size(learner->net) : 0;
    size_t doubles = 1 + options->steps + 2 * size + divide_up(2 * size + snapshots + bases, 2);
    TRY(NEW(arena, learner->steps_taken, doubles));
    learner->state_bytes = doubles * sizeof(double);
    learner->loss = learner->steps_taken + 1;
    learner->mean = learner->loss + options->steps;
    learner->square = learner->mean + size;
    learner->parameters = (float *)(learner->square + size);
    learner->last_good = learner->parameters + size;
    learner->snapshots = learner->last_good + size;
    learner->bases = learner->snapshots + snapshots;
    TRY(NEW(arena, learner->move, size));
    if (bases) TRY(NEW(arena, learner->work, rotation_work_size(learner->net)));
    for (size_t i = 0; i < options->steps; i++) learner->loss[i] = NAN;
    for (size_t i = 0; i < snapshots; i++) learner->snapshots[i] = NAN;
    memcpy(learner->parameters, learner->net->parameters, size * sizeof(float));
    memcpy(learner->last_good, learner->net->parameters, size * sizeof(float));
    shard_range(options->parts, &learner->first_part, &learner->end_part);
    TRY(NEW(arena, learner->part_gradients,
            (learner->end_part - learner->first_part) * (size + 1)));
    return NEW(arena, learner->gradient, size + 1);
}

/* Leaves the batch's gradient, and after it the loss, in learner->gradient. */
static Status sum_gradient(Learner *learner, size_t update) {
    const FitOptions *options = learner->options;
    size_t size = learner->size;
    float *gradient = learner->part_gradients;
    memcpy(learner->net->parameters, learner->parameters, size * sizeof(float));
    for (size_t part = learner->first_part; part < learner->end_part; part++) {
        memset(gradient, 0, (size + 1) * sizeof(float));
        options->differentiate(options->context, update, part, gradient, gradient + size);
        gradient += size + 1;
    }
    return shard_sum(learner->part_gradients, options->parts, size + 1, learner->gradient);
}

/* Takes the gradient into the layers' own bases. */
static Status rotate_gradient(Learner *learner, size_t count) {
    const Net *net = learner->net;
    for (size_t i = 0; i < learner->size; i++) learner->move[i] = (float)learner->gradient[i];
    if (count % UPDATES_A_SAMPLE == 1)
        rotation_observe(net, learner->bases, learner->move, learner->work);
    if (count % UPDATES_A_BASIS == 1)
        TRY(rotation_refresh(net, learner->bases, count <= 1 + UPDATES_A_BASIS, learner->work));
    rotation_apply(net, learner->bases, false, learner->move, learner->work);
    for (size_t i = 0; i < learner->size; i++) learner->gradient[i] = learner->move[i];
    return OK;
}

static double find_rate(const FitOptions *options, size_t step, double count) {
    double rate = options->learning_rate / (1 - pow(0.9, count));
    double done = (double)step, all = (double)options->steps,
           warmup = (double)options->warmup_steps;
    if (options->rate_by_update) {
        done = count - 1;
        all *= (double)size_max(options->minibatches, 1);
    }
    if (options->decay) rate *= (1 + cos(M_PI * done / all)) / 2;
    return done < warmup ? rate * ((done + 1) / warmup) : rate;
}

/* This is update `count`, from 1. */
static void take_adam_step(Learner *learner, size_t step, double count) {
    const FitOptions *options = learner->options;
    const double *gradient = learner->gradient;
    double norm = 0;
    for (size_t i = 0; options->clip > 0 && i < learner->size; i++)
        norm += gradient[i] * gradient[i];
    double shrink = options->clip > 0 ? fmin(1, options->clip / sqrt(norm)) : 1;
    double rate = find_rate(options, step, count);
    double beta2 = options->beta2 > 0 ? options->beta2 : 0.999;
    AdamStep adam = {
        .shrink = shrink, .weight = 1 - beta2, .rate = rate, .unbias = 1 / (1 - pow(beta2, count))};
    float *parameters = learner->parameters, *move = learner->move;
    SIMD(adam_find_move)(adam, learner->size, gradient, learner->mean, learner->square, move);
    if (options->rotate) rotation_apply(learner->net, learner->bases, true, move, learner->work);
    for (size_t i = 0, size = learner->size; i < size; i++) parameters[i] -= move[i];
}

/* Takes the current parameters as the result of `steps` steps. */
static void accept(Learner *learner, size_t steps) {
    size_t bytes = learner->size * sizeof(float);
    memcpy(learner->last_good, learner->parameters, bytes);
    *learner->steps_taken = (double)steps;
    for (size_t i = 0; i < learner->options->snapshot_count; i++)
        if (learner->options->snapshot_steps[i] == steps)
            memcpy(learner->snapshots + i * learner->size, learner->parameters, bytes);
}

/* Without minibatches, parameters are accepted only once their own loss has proved finite, so one
 * more step, with no update, follows the last. */
static Status learn_step(void *context, size_t step, bool *last) {
    Learner *learner = context;
    const FitOptions *options = learner->options;
    size_t updates = size_max(options->minibatches, 1);
    double loss = 0;
    for (size_t i = 0; i < updates; i++) {
        TRY(sum_gradient(learner, step * updates + i));
        loss += learner->gradient[learner->size] / (double)updates;
        *last = !isfinite(loss) && !options->minibatches;
        if (!isfinite(loss)) return OK;
        if (!options->minibatches) accept(learner, step);
        if (step == options->steps) return OK;
        size_t count = (size_t)*learner->steps_taken * updates + i + 1;
        if (options->rotate) TRY(rotate_gradient(learner, count));
        take_adam_step(learner, step, (double)count);
    }
    learner->loss[step] = loss;
    if (options->minibatches) accept(learner, (size_t)*learner->steps_taken + 1);
    return OK;
}

Status net_learn(Arena *arena, Run *run, const char *stage, const FitOptions *options, Net *net,
                 FitResult *result) {
    Learner learner = {.options = options, .net = net, .size = net_size(net)};
    TRY(shard_agree(create_learner(arena, &learner)));
    Loop loop = {.steps = options->steps + !options->minibatches,
                 .state = learner.steps_taken,
                 .state_bytes = learner.state_bytes,
                 .context = &learner,
                 .step = learn_step,
                 .batched = true};
    TRY(run_loop(run, stage, &loop));
    memcpy(net->parameters, learner.last_good, learner.size * sizeof(float));
    *result = (FitResult){(size_t)*learner.steps_taken, learner.loss, learner.snapshots};
    return OK;
}
