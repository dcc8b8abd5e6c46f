/* Learning a prior by denoising score matching. With alpha = sin(pi t / 2), beta = cos(pi t / 2)
 * and x = alpha z + beta eps, the network F(x, t) is regressed on beta z - alpha eps. A Gaussian's
 * best answer is 0, so the network starts as the Gaussian and learns what that lacks. */
#pragma once

#include "diffusion/paths/timed_net.h"
#include "runtime/run/run.h"

typedef struct {
    uint64_t seed;
    size_t updates, batch;
    size_t hidden_layers, hidden[MAX_LAYERS - 1];
    Activation activation;
    double learning_rate;
    double holdout; /* the share of the rows that only judge the fit */
} DenoisingSettings;

/* The losses are of held-out rows, for each coordinate. */
typedef struct {
    double updates; /* after which the weights were kept; 0 if none beat the Gaussian */
    double loss, gaussian_loss;
    double gain_se; /* of their difference, over rows */
} DenoisingFit;

/* Collective. A small table is soon memorised, so of the running averages of the weights along the
 * way, the network gets the one that does best on the held-out rows. */
Status denoising_train(Run *run, const TrainingSet *set, const DenoisingSettings *settings,
                       Net *net, DenoisingFit *fit);

/* Fills a batch's input and target: MAX_LANES points at evenly spread times. `noise` holds the
 * normals, and becomes the target. */
SIMD_DECLARE(void, denoising_examples,
             (const float *const *points, size_t dimension, float offset, FloatField *noise,
              FloatField *input));

/* target becomes scale (output - target), and squares[l] that difference's squared length. */
SIMD_DECLARE(void, denoising_residual,
             (FloatField * output, size_t dimension, float scale, FloatField *target,
              float *squares));
