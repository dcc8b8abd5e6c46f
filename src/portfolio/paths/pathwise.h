/* Each path's derivatives of the objective in its start (log X, Y), in units of X_0^(1 - gamma). */
#pragma once

#include "portfolio/paths/walk.h"

typedef enum {
    WANT_GRADIENT,
    WANT_HESSIAN, /* and the gradient */
    WANT_REPLAY,  /* the gradient, and that of the same controls from the twin's start */
} Want;

typedef struct {
    size_t costates;
    Graph graph;
    Want want;
    DoubleField *gradient; /* m */
    DoubleField *extra;    /* the Hessian's upper triangle by rows, or the replayed gradient */
    /* On the fixed-latent graph: */
    DoubleField *sensitivity;  /* (1, G): the derivatives of log X */
    DoubleField *gap;          /* the twin's start less this lane's */
    double decay[MAX_FACTORS]; /* the derivative of each factor in its own start */
    /* On the feedback graph, along each axis and each sum of two: */
    DoubleField *jets;
    PolicyPass first, second;
} Pathwise;

static inline size_t triangle_size(size_t side) {
    return side * (side + 1) / 2;
}

Status pathwise_create(Arena *arena, const Policy *policy, Graph graph, Pathwise *pathwise);

/* Takes the walk's present states as the start, and walks on to the horizon. Under WANT_REPLAY,
 * the two halves of the lanes are twins. */
void pathwise_finish(Pathwise *pathwise, Want want, Walk *walk, const Shocks *shocks, size_t width);

enum { JET_SPEED, JET_ACCELERATION, JET_SLOPE, JET_CURVATURE, JET_SIZE };

SIMD_DECLARE(Observer, latent_begin, (Pathwise * pathwise, const Walk *walk));
SIMD_DECLARE(Observer, feedback_begin, (Pathwise * pathwise, const Walk *walk));
SIMD_DECLARE(void, feedback_end, (Pathwise * pathwise, size_t lanes));
