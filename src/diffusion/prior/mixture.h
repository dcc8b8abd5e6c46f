/* A Gaussian mixture's responsibilities and their derivative, on a block of paths. */
#pragma once

#include "core/simd/simd.h"
#include "diffusion/prior/model.h"

/* Few enough for the smallest useful batch to spread over ranks, and for a block to stay cached. */
enum { SDE_LANES = 32 };

/* One number for each path of a block. */
typedef double SdeLanes[SDE_LANES];

/* out = A in, or A^T in, for a row-major A of `rows` x `columns`. */
SIMD_DECLARE(void, mixture_multiply,
             (const double *matrix, size_t rows, size_t columns, bool transposed, SdeLanes *in,
              SdeLanes *out));

/* logit_i = log_weights_i + slope score_i - curve squares_i */
typedef struct {
    size_t count;
    const double *log_weights, *squares;
    double slope, curve;
} Logits;

/* Turns scores into the softmax of their logits. */
SIMD_DECLARE(void, mixture_softmax, (Logits logits, SdeLanes *scores));

/* g_i: the chance that x, at node k, came from component i. */
SIMD_DECLARE(void, mixture_shares,
             (const Diffusion *model, size_t k, SdeLanes *x, SdeLanes *shares));

/* out = M z, where M = dm/dx and m = sum_i g_i mu_i. `work` has a row for each component. */
SIMD_DECLARE(void, mixture_derivative,
             (const Diffusion *model, size_t k, SdeLanes *shares, SdeLanes *z, SdeLanes *work,
              SdeLanes *out));
