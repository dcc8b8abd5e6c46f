#include "runtime/learn.h"

#include <math.h>
#include <string.h>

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
    const FitOptions *lesson;
    Run *run;
    Net *net;
    size_t size, first_part, end_part, state_bytes;
    double *steps_taken, *loss, *mean, *square;
    float *parameters, *last_good, *snapshots;
    float *part_gradients; /* each is followed by its loss */
    double *gradient;
} Learner;

static Status create_learner(Arena *arena, Learner *learner) {
    const FitOptions *lesson = learner->lesson;
    size_t size = learner->size, snapshots = lesson->snapshot_count * size;
    size_t doubles = 1 + lesson->steps + 2 * size + divide_up(2 * size + snapshots, 2);
    TRY(NEW(arena, learner->steps_taken, doubles));
    learner->state_bytes = doubles * sizeof(double);
    learner->loss = learner->steps_taken + 1;
    learner->mean = learner->loss + lesson->steps;
    learner->square = learner->mean + size;
    learner->parameters = (float *)(learner->square + size);
    learner->last_good = learner->parameters + size;
    learner->snapshots = learner->last_good + size;
    for (size_t i = 0; i < lesson->steps; i++) learner->loss[i] = NAN;
    for (size_t i = 0; i < snapshots; i++) learner->snapshots[i] = NAN;
    memcpy(learner->parameters, learner->net->parameters, size * sizeof(float));
    memcpy(learner->last_good, learner->net->parameters, size * sizeof(float));
    shard_range(lesson->parts, &learner->first_part, &learner->end_part);
    TRY(NEW(arena, learner->part_gradients,
            (learner->end_part - learner->first_part) * (size + 1)));
    return NEW(arena, learner->gradient, size + 1);
}

static Status sum_gradient(Learner *learner, size_t step) {
    size_t size = learner->size, parts = learner->end_part - learner->first_part;
    for (size_t part = 0; part < parts; part++) {
        float *gradient = learner->part_gradients + part * (size + 1);
        memset(gradient, 0, (size + 1) * sizeof(float));
        learner->lesson->differentiate(learner->lesson->context, step, learner->first_part + part,
                                       gradient, gradient + size);
    }
    return shard_sum(learner->part_gradients, parts, size + 1, learner->gradient);
}

/* Kingma and Ba:  m += 0.1 (g - m),  v += 0.001 (g^2 - v),  w -= rate m^ / (sqrt(v^) + 1e-8),
 * where the hats undo the bias of starting from zero. */
static void take_adam_step(Learner *learner, size_t step, double count) {
    const FitOptions *lesson = learner->lesson;
    const double *gradient = learner->gradient;
    double *mean = learner->mean, *square = learner->square, norm = 0;
    for (size_t i = 0; lesson->clip > 0 && i < learner->size; i++)
        norm += gradient[i] * gradient[i];
    double shrink = lesson->clip > 0 ? fmin(1, lesson->clip / sqrt(norm)) : 1;
    double rate = lesson->learning_rate / (1 - pow(0.9, count));
    if (lesson->decay) rate *= (1 + cos(M_PI * (double)step / (double)lesson->steps)) / 2;
    double unbias = 1 / (1 - pow(0.999, count));
    float *parameters = learner->parameters;
    for (size_t i = 0, size = learner->size; i < size; i++) {
        double g = shrink * gradient[i];
        mean[i] += 0.1 * (g - mean[i]);
        square[i] += 0.001 * (g * g - square[i]);
        parameters[i] -= (float)(rate * mean[i]) / (sqrtf((float)(unbias * square[i])) + 1e-8F);
    }
}

/* The step after the last only checks that the final parameters are sound. */
static Status learn_step(void *context, size_t step, bool *last) {
    Learner *learner = context;
    const FitOptions *lesson = learner->lesson;
    size_t size = learner->size, bytes = size * sizeof(float);
    memcpy(learner->net->parameters, learner->parameters, bytes);
    TRY(sum_gradient(learner, step));
    *last = !isfinite(learner->gradient[size]);
    if (*last) return OK;
    memcpy(learner->last_good, learner->parameters, bytes);
    *learner->steps_taken = (double)step;
    for (size_t i = 0; i < lesson->snapshot_count; i++)
        if (lesson->snapshot_steps[i] == step)
            memcpy(learner->snapshots + i * size, learner->parameters, bytes);
    if (step == lesson->steps) return OK;
    learner->loss[step] = learner->gradient[size];
    take_adam_step(learner, step, (double)step + 1);
    return OK;
}

static Status learn_minibatches(void *context, size_t step, bool *last) {
    Learner *learner = context;
    size_t count = learner->lesson->minibatches, bytes = learner->size * sizeof(float);
    double loss = 0;
    *last = step + 1 == learner->lesson->steps;
    for (size_t i = 0; i < count; i++) {
        memcpy(learner->net->parameters, learner->parameters, bytes);
        TRY(sum_gradient(learner, step * count + i));
        loss += learner->gradient[learner->size] / (double)count;
        if (!isfinite(loss)) return OK;
        take_adam_step(learner, step, *learner->steps_taken * (double)count + (double)i + 1);
    }
    memcpy(learner->last_good, learner->parameters, bytes);
    learner->loss[step] = loss;
    ++*learner->steps_taken;
    return OK;
}

Status net_learn(Arena *arena, Run *run, const char *stage, const FitOptions *lesson, Net *net,
                 FitResult *learned) {
    Learner learner = {.lesson = lesson, .run = run, .net = net, .size = net_size(net)};
    TRY(shard_agree(create_learner(arena, &learner)));
    Loop loop = {lesson->steps + 1, learner.steps_taken, learner.state_bytes, &learner, learn_step};
    if (lesson->minibatches) loop.steps = lesson->steps, loop.step = learn_minibatches;
    TRY(run_loop(run, stage, &loop));
    memcpy(net->parameters, learner.last_good, learner.size * sizeof(float));
    *learned = (FitResult){(size_t)*learner.steps_taken, learner.loss, learner.snapshots};
    return OK;
}
