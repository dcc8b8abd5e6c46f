/* What paths need of a prior: m, from which its denoiser is  D = (alpha x + beta^2 m) / v  for
 * components of variance 1. For a mixture, m is the mean mu of the component that x came from. */
#pragma once

#include "diffusion/paths/base_pass.h"
#include "diffusion/paths/timed_net.h"

enum { STEPS_A_FIELD = MAX_LANES / SDE_LANES };

typedef struct PriorWork PriorWork;

struct PriorWork {
    /* Sets out = m(x) at node k. */
    void (*denoise)(const PriorWork *work, size_t k, SdeLanes *x, SdeLanes *out);
    /* Sets out = (dm/dx)^T z at node k, which was the last to be denoised unless the work keeps
     * them all. `out` is not z. */
    void (*pull_back)(const PriorWork *work, size_t k, SdeLanes *z, SdeLanes *out);

    const Diffusion *model;
    bool keeps;
    SdeLanes *shares, *scores; /* a mixture's: a row a component */
    TimedNet network;
    BasePass base;
    FloatField *base_terms; /* those of STEPS_A_FIELD steps lie side by side */
};

Status prior_work_create(Arena *arena, const Diffusion *model, bool keeps, PriorWork *work);

/* For each step that is kept. */
size_t prior_work_bytes(const Diffusion *model);

SIMD_DECLARE(void, prior_denoise_mixture,
             (const PriorWork *work, size_t k, SdeLanes *x, SdeLanes *out));
SIMD_DECLARE(void, prior_pull_back_mixture,
             (const PriorWork *work, size_t k, SdeLanes *z, SdeLanes *out));
SIMD_DECLARE(void, prior_denoise_network,
             (const PriorWork *work, size_t k, SdeLanes *x, SdeLanes *out));
SIMD_DECLARE(void, prior_pull_back_network,
             (const PriorWork *work, size_t k, SdeLanes *z, SdeLanes *out));
