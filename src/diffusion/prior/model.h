/* A prior, the process that noises it, and a reward. Time runs from noise (0) to data (1), and a
 * noised mixture is  p_t = sum_i w_i N(alpha mu_i, v I). A network's mixture is the one standard
 * normal that the network corrects. */
#pragma once

#include "diffusion/prior/network.h"
#include "formula/formula.h"

enum {
    MAX_DIMENSION = 1024,
    MAX_COMPONENTS = 4096,
    MAX_OBSERVATIONS = 4096,
    MAX_PATH_VALUES = 1 << 21, /* steps x (dimension + components) */
};

typedef enum { PROCESS_FLOW, PROCESS_OU, PROCESS_BROWNIAN, PROCESS_VP, PROCESS_COSINE } ProcessKind;
typedef enum { NOISE_MEMORYLESS, NOISE_ZERO, NOISE_CONSTANT } NoiseKind;

#define PROCESS_NAMES "flow", "ou", "brownian", "vp", "cosine"

typedef struct {
    ProcessKind kind;
    double horizon, gamma, theta, b0, b1;
    NoiseKind noise;
    double sigma; /* of constant noise */
    double stop;
    size_t steps; /* equal ones, which are split where the posterior narrows */
} Process;

/* X_{k+1} = carry X_k + pull m(X_k) + sigma (h u + sqrt(h) xi), with m the mixture's mean mu,
 * or what a network has in its place. */
typedef struct {
    double time, alpha, beta, variance;
    double step, carry, pull, sigma; /* the last node has none; the step is h */
    double reach; /* dX_N / dX_k, with m held: the product of the carries from here */
    double left;  /* Var[X_N | X_k], likewise */
} TimeNode;

/* The target sum_i W_i N(nu_i, C), where C = U diag(spread) U^T. */
typedef struct {
    double *weights, *log_weights, *means, *covariance;
    double *basis, *spread, *rotated_means; /* U, and the rows U^T nu_i */
    double *mean, *variance;                /* of the whole mixture */
    double *biased_mean, *biased_variance;  /* NaN where there is no closed form */
    double log_evidence, mean_reward;
} Posterior;

/* A quadratic that stands in for the reward: itself if it is one, or else a fit. Along each of a
 * few orthonormal directions U_j it is  slope_j y - curvature_j y^2 / 2,  and across them it is
 * rest.x. Under a Gaussian prior its optimal control and noise are known, and both help
 * any other. */
typedef struct {
    size_t rank;
    double *directions; /* rank x dimension */
    double *curvature, *slope, *rest;
    double *open; /* of a direction: 1 or -1 if, past its peak on that side, it is flat; else 0 */
    size_t open_sides;
    double narrowing; /* the prior's variance over the posterior's, where that is greatest */
    double misfit;    /* the share of the variance of the reward's gradient that it leaves */
} Surrogate;

typedef struct {
    size_t dimension, components;
    size_t columns; /* of the data; a network may have one coordinate more */
    NetworkPrior network;
    double *weights, *means, std;
    Process process;
    double *initial_mean, initial_std; /* a null mean starts from p_0 */
    /* r(x) = constant + linear.x - x.quadratic x / 2 */
    double constant, *linear, *quadratic;
    double perfect_fit; /* an observation's r at zero residual; NaN for a plain reward */
    /* Unless the graph is null, r is instead this formula of the data's columns. */
    FormulaGraph *graph;
    Formula formula;

    /* diffusion_prepare derives the rest. */
    const FormulaProgram *program; /* r, and then its gradient */
    Surrogate surrogate;
    size_t steps;
    TimeNode *nodes;
    size_t *whole_nodes; /* the node at which each equal step starts */
    double memory;       /* R: the correlation of a path's ends within a component */
    double *log_weights, *mean_squares;
    Posterior posterior; /* if diffusion_has_posterior */
} Diffusion;

/* BAD_INPUT if the schedule overflows or the posterior is improper. */
Status diffusion_prepare(Arena *arena, Diffusion *model);

/* Its parts, in order. */
Status diffusion_compile_reward(Arena *arena, Diffusion *model);
Status diffusion_fit_surrogate(Arena *arena, Diffusion *model);
Status diffusion_plan_steps(Arena *arena, Diffusion *model);
Status diffusion_solve_posterior(Arena *arena, Diffusion *model);

/* Its time, alpha, beta and variance. */
TimeNode diffusion_node_at(const Diffusion *model, double time);

/* The node at which the nearest equal step starts. */
size_t diffusion_node_near(const Diffusion *model, double time);

static inline bool diffusion_has_network(const Diffusion *model) {
    return model->network.net.layers;
}

static inline bool diffusion_has_posterior(const Diffusion *model) {
    return !model->graph;
}

/* The component in whose share of (0, 1) a uniform number falls. */
size_t diffusion_pick_component(const double *weights, size_t count, double uniform);

bool diffusion_has_reward(const Diffusion *model);

/* Whether no chain of hops, each of at most so many standard deviations, joins all components. */
bool diffusion_is_separated(const Diffusion *model, double deviations);
