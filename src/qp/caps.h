/* The caps on norms, by their Lagrange multipliers g, t and v. For given multipliers the problem
 *
 *     maximise  objective - g |u|_1 - t |u - holdings|_1 - v (u - b).Sigma (u - b) / 2
 *
 * is, once divided by 1 + v, a QP with the same Sigma and a kink at 0. Newton's method finds the
 * multipliers: the dual is convex and smooth, and on one face it is quadratic in g and t. */
#pragma once

#include "qp/point.h"

typedef struct {
    double of[CAPS];
} Multipliers;

/* Solves the charged problem, from the point's working set. */
typedef bool ChargedSolver(void *context, Point *point, QpTerms terms);

typedef struct {
    const Program *program;
    const Mandate *mandate;
    ChargedSolver *solve;
    void *context;
    double *drift, *costs, *impact; /* of the charged problem */
    double *benchmark_risk;         /* Sigma b */
    double *weights, *active_risk;  /* u, and Sigma (u - b) */
    double *normals[CAPS];          /* the norms' gradients, on the free assets */
} CapSearch;

Status caps_create(Arena *arena, const Program *program, const Mandate *mandate,
                   ChargedSolver *solve, void *context, CapSearch *search);

/* After the covariance or the benchmark has changed. */
void caps_reload(CapSearch *search);

static inline bool caps_apply(const Mandate *mandate, QpTerms terms) {
    return mandate_caps_weights(mandate) || (terms.holdings && mandate->caps[CAP_TURNOVER].is_set);
}

/* What the charged problem is multiplied by. */
static inline double caps_scale(const Multipliers *multipliers) {
    return 1 / (1 + multipliers->of[CAP_TRACKING]);
}

/* A cap's shadow price over its multiplier. */
static inline double caps_unit(const Mandate *mandate, CapKind kind) {
    return kind == CAP_TRACKING && mandate->caps[kind].is_set ? mandate->caps[kind].most : 1;
}

/* The charged problem, which lasts until the next call. Zeroes the multipliers of absent caps. */
QpTerms caps_charge(CapSearch *search, QpTerms terms, Multipliers *multipliers);

/* Moves the point and the multipliers to the optimum. False if the limits conflict: the multipliers
 * of the caps to blame have then grown huge. */
bool caps_solve(CapSearch *search, Point *point, QpTerms terms, Multipliers *multipliers);
