/* The path kernel: it walks a block of paths, and an observer sums what it needs. Harvesting,
 * training and evaluation differ only in their observers.
 *
 * With e = (e_f, e_0) the loadings of log X on the normals z, v = |e|^2, and b = r + u.(alpha + A
 * Y)
 * - c, a step is
 *
 *     log X += (b - v / 2) dt + sqrt(dt) e.z        Y += kappa (theta - Y) dt + sqrt(dt) R z_f
 *
 * A term of the objective is its discount times exp((1 - gamma)(growth + log c)), over 1 - gamma
 * and in units of X_0^(1 - gamma). On a plain step, growth moves with log X. On a tilted step z has
 * the mean (1 - gamma) sqrt(dt) e, and the likelihood ratio cancels the shock in X^(1 - gamma), so
 * that
 *
 *     growth += (b - gamma v / 2) dt. */
#pragma once

#include "core/random/shocks.h"
#include "portfolio/policy/policy.h"

typedef struct Walk Walk;

/* Both are called before the state moves; `step` may be null. At the horizon, walk->step is
 * walk->steps, there is no control, and the term is the bequest. */
typedef struct {
    void (*term)(void *context, const Walk *walk);
    void (*step)(void *context, const Walk *walk);
    void *context;
} Observer;

/* The lanes are copies of `width` draws, and every second copy is mirrored. */
typedef struct {
    const float *normal[MAX_COSTATES]; /* the factors', then wealth's own or null */
    size_t width;
} Noise;

struct Walk {
    const Policy *policy;
    PolicyPass *pass;
    DoubleField *state;
    size_t lanes, steps, step;
    double horizon, dt;
    bool tilted;
    bool alike;          /* every lane is at the same state, so the policy need act only once */
    bool differentiated; /* the policy acts in every lane, even where they are alike */
    bool taped;          /* `pass` is an array with one for each step */
    Noise noise;
    double discount;     /* of the current term, with its dt or its bequest weight */
    double *log_amount;  /* growth + log c */
    double *term_weight; /* discount exp((1 - gamma) log_amount) */
};

Status walk_create(Arena *arena, const Policy *policy, size_t passes, Walk *walk);

/* Puts every lane at one state. */
void walk_start(Walk *walk, const double *state, size_t steps, size_t lanes, bool tilted);

/* Whether a tilted walk of this policy can do without wealth's own shock. */
static inline size_t walk_components(const Policy *policy, bool tilted) {
    return policy->model->factors + (!tilted || policy->reads_wealth);
}

static inline const PolicyPass *walk_pass(const Walk *walk) {
    return walk->pass + (walk->taped ? walk->step : 0);
}

/* What remains. */
static inline double walk_horizon(const Walk *walk) {
    return walk->horizon - walk->dt * (double)walk->step;
}

/* Points walk->noise at the present step's shocks. */
void walk_take_noise(Walk *walk, const Shocks *shocks, size_t width);

/* One step under walk->noise. Without an observer, its term is left out. */
SIMD_DECLARE(void, walk_step, (Walk * walk, const Observer *observer));

/* Every remaining step, and the bequest. */
SIMD_DECLARE(void, walk_finish,
             (Walk * walk, const Shocks *shocks, size_t width, const Observer *observer));
