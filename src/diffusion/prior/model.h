/* A Gaussian-mixture prior, the process that noises it, and a quadratic reward. Time runs from
 * noise (0) to data (1), and the noised prior is  p_t = sum_i w_i N(alpha mu_i, v I). */
#pragma once

#include "core/arena.h"

enum {
    MAX_DIMENSION = 1024,
    MAX_COMPONENTS = 4096,
    MAX_OBSERVATIONS = 4096,
    MAX_PATH_VALUES = 1 << 21, /* steps x (dimension + components) */
};

typedef enum { PROCESS_FLOW, PROCESS_OU, PROCESS_BROWNIAN, PROCESS_VP } ProcessKind;
typedef enum { NOISE_MEMORYLESS, NOISE_ZERO, NOISE_CONSTANT } NoiseKind;

#define PROCESS_NAMES "flow", "ou", "brownian", "vp"

typedef struct {
    ProcessKind kind;
    double horizon, gamma, theta, b0, b1;
    NoiseKind noise;
    double sigma; /* of constant noise */
    double stop;
    size_t steps;
} Process;

/* X_{k+1} = carry X_k + pull m(X_k) + sigma (h u + sqrt(h) xi), with m the mixture's mean mu. */
typedef struct {
    double time, alpha, variance;
    double carry, pull, sigma; /* the last node has none */
} TimeNode;

/* The target sum_i W_i N(nu_i, C), where C = U diag(spread) U^T. */
typedef struct {
    double *weights, *log_weights, *means, *covariance;
    double *basis, *spread, *rotated_means; /* U, and the rows U^T nu_i */
    double *mean, *variance;                /* of the whole mixture */
    double *biased_mean, *biased_variance;  /* NaN where there is no closed form */
    double log_evidence, mean_reward;
} Posterior;

typedef struct {
    size_t dimension, components;
    double *weights, *means, std;
    Process process;
    double *initial_mean, initial_std; /* a null mean starts from p_0 */
    /* r(x) = constant + linear.x - x.quadratic x / 2 */
    double constant, *linear, *quadratic;
    double perfect_fit; /* an observation's r at zero residual; NaN for a plain reward */

    /* diffusion_prepare derives the rest. */
    TimeNode *nodes;
    double step, memory; /* h, and R: the correlation of a path's ends within a component */
    double *log_weights, *mean_squares;
    Posterior posterior;
} Diffusion;

/* BAD_INPUT if the schedule overflows or the posterior is improper. */
Status diffusion_prepare(Arena *arena, Diffusion *model);

/* Its two parts, in order. */
Status diffusion_plan_steps(Arena *arena, Diffusion *model);
Status diffusion_solve_posterior(Arena *arena, Diffusion *model);

/* The component of the prior in whose share of (0, 1) a uniform number falls. */
size_t diffusion_pick_component(const Diffusion *model, double uniform);

bool diffusion_has_reward(const Diffusion *model);

/* Whether no chain of hops, each of at most so many standard deviations, joins all components. */
bool diffusion_is_separated(const Diffusion *model, double deviations);
