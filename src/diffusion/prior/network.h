/* A prior that is a network: the denoiser of coordinates z that are roughly standard normal, and a
 * chart from those to the data's own columns. */
#pragma once

#include "core/net/net.h"
#include "core/random/random.h"
#include "diffusion/prior/base.h"

enum { MAX_COLUMNS = 256 };

/* Given x = alpha z + beta eps, with v = alpha^2 + beta^2, the network estimates
 *   residual   (beta z - alpha eps) / sqrt(v), which is what a Gaussian's denoiser leaves
 *   noise      eps
 *   data       z
 *   velocity   z - eps, under the flow process */
typedef enum { PREDICTS_RESIDUAL, PREDICTS_NOISE, PREDICTS_DATA, PREDICTS_VELOCITY } Prediction;

#define PREDICTION_NAMES "residual", "noise", "data", "velocity"

/* With (w, s) = matrix (z + offset), the data is centre + exp(s) w. Unless z has a coordinate more
 * than the data, s and the offset are zero. */
typedef struct {
    double *matrix; /* (columns + 1) x dimension */
    double *offset; /* dimension */
    double *centre; /* columns */
} DataChart;

typedef struct {
    Net net;           /* no layers if the prior is a mixture */
    GaussianBase base; /* no room if the network was imported */
    Prediction predicts;
    DataChart chart;
} NetworkPrior;

/* A table, ready to be learned. Its rows are shuffled, and the held-out ones come last. */
typedef struct {
    size_t rows, held_rows, columns;
    double *values; /* rows x columns, in the data's units; on rank 0 only */
    size_t dimension, copies;
    float *points; /* rows x copies x dimension: z, each copy with its own jitter */
} TrainingSet;

/* Takes a set's sizes and values. Shuffles them, and fits the chart to the rows not held out.
 * BAD_INPUT if a column is constant, or a combination of others. */
Status chart_fit(Arena *arena, uint64_t seed, char *const *names, TrainingSet *set,
                 DataChart *chart);
