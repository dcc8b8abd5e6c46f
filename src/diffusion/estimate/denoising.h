/* Learning a prior by denoising score matching. With alpha = sin(pi t / 2), beta = cos(pi t / 2)
 * and x = alpha z + beta eps, the network F(x, t) is regressed on beta z - alpha eps. The base's
 * answer is added to the network's, which starts at 0 and learns what the base lacks. */
#pragma once

#include "diffusion/paths/base_pass.h"
#include "diffusion/paths/timed_net.h"
#include "runtime/run/run.h"

typedef struct {
    uint64_t seed;
    size_t components; /* of the base, at most */
    size_t updates, batch;
    size_t hidden_layers, hidden[MAX_LAYERS - 1];
    Activation activation;
    double learning_rate;
    double holdout; /* the share of the rows that only judge the fit */
} DenoisingSettings;

/* The losses are of held-out rows, for each coordinate. */
typedef struct {
    double updates; /* after which the weights were kept; 0 if none beat the base */
    double loss, gaussian_loss;
    double gain_se; /* of their difference, over rows */
} DenoisingFit;

/* Collective. A small table is soon memorised, so of the running averages of the weights along the
 * way, the network gets the one that does best on the held-out rows. Unless that beats the base by
 * two standard errors, it is taken for noise, and the network stays 0. */
Status denoising_train(Run *run, const TrainingSet *set, const DenoisingSettings *settings,
                       NetworkPrior *prior, DenoisingFit *fit);

/* MAX_LANES examples. */
typedef struct {
    size_t dimension;
    const float *points[MAX_LANES];
    float offset;               /* of the evenly spread times */
    FloatField *input, *target; /* the target starts as the normals */
    float *gaussian_squares;    /* each lane's squared error under the standard normal */
} DenoisingBlock;

/* Fills the input, and the target that the base leaves for the network. */
SIMD_DECLARE(void, denoising_examples, (const DenoisingBlock *block, const BasePass *base));

/* target becomes scale (output - target), and squares[l] that difference's squared length.
 * base_squares[l] is the same for an output of 0. */
SIMD_DECLARE(void, denoising_residual,
             (FloatField * output, size_t dimension, float scale, FloatField *target,
              float *squares, float *base_squares));
