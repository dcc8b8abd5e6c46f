/* Fitting a network by Adam, data-parallel and resumable, for any loss. */
#pragma once

#include "core/net/net.h"
#include "core/random/random.h"
#include "runtime/run/run.h"

/* Weights and biases uniform within 1 / sqrt(inputs), as PyTorch starts a linear layer. */
void net_randomise(Net *net, RandomStream stream);

/* The last layer's biases, after zeroing that layer: the network then returns them everywhere. */
float *net_flatten_output(Net *net);

typedef struct {
    size_t steps;
    size_t parts; /* a step's batch is this many parts, which are dealt to the ranks */
    /* If above 0, a step is this many updates, which no checkpoint divides, and `differentiate` is
     * told the update's number. A step that is not finite is then skipped, and learning goes on. */
    size_t minibatches;
    double learning_rate;
    bool decay;          /* by a cosine to zero */
    size_t warmup_steps; /* over which the rate rises linearly to its full value */
    bool rate_by_update; /* those two count updates, where a step is several */
    double beta2;        /* Adam's decay of the second moment; 0 for 0.999 */
    double clip;         /* on the gradient's norm; 0 for none */
    bool rotate; /* work in each layer's own basis (core/net/rotation.h); for small networks */
    /* Adds one part's share of the loss to *loss, and of its gradient to `gradient`. */
    void (*differentiate)(void *context, size_t step, size_t part, float *gradient, float *loss);
    void *context;
    const size_t *snapshot_steps; /* rising; the parameters are kept after each of these counts */
    size_t snapshot_count;
} FitOptions;

typedef struct {
    size_t steps;     /* fewer than asked if the loss or its gradient stopped being finite */
    double *loss;     /* before each step; NaN where none was taken */
    float *snapshots; /* snapshot_count x net_size; NaN where not reached */
} FitResult;

/* Collective. If learning diverges, the net keeps the last parameters whose loss was finite. */
Status net_learn(Arena *arena, Run *run, const char *stage, const FitOptions *options, Net *net,
                 FitResult *result);
