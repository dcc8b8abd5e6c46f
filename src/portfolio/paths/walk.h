/* The kernel of Euler paths: it walks a block, and an observer sums what it needs. The nested
 * estimators and an actor's training differ only in that. dynamics_simd.c has the formulas. */
#pragma once

#include "core/random/shocks.h"
#include "portfolio/paths/dynamics.h"

typedef struct Walk Walk;

/* Both are called before the state moves; `step` may be null. At the horizon, walk->step is
 * walk->steps, there is no control, and the term is the bequest. */
typedef struct {
    void (*term)(void *context, const Walk *walk);
    void (*step)(void *context, const Walk *walk);
    void *context;
} Observer;

struct Walk {
    const Policy *policy;
    const Dynamics *dynamics;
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

static inline Step walk_present_step(const Walk *walk) {
    return (Step){.model = walk->policy->model,
                  .state = walk->state,
                  .control = walk_pass(walk)->control,
                  .noise = walk->noise,
                  .lanes = walk->lanes,
                  .dt = walk->dt,
                  .tilted = walk->tilted};
}

/* The years that remain. */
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
