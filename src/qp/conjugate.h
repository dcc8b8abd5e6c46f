/* The barrier's Newton system, over the weights u and the rows' activities w:
 *
 *     minimise  u.Sigma u / 2 + x.D x / 2 - b.x,   x = (u, w),   with w = A u and held items at 0
 *
 * Conjugate gradients run within the constraints, preconditioned by the Hessian's diagonal. That
 * holds all of D, so the count of iterations does not grow as the slacks vanish. */
#pragma once

#include "qp/program.h"

typedef struct {
    const Program *program;
    bool *held;        /* items; the caller fills these three */
    double *curvature; /* items: D */
    double *residual;  /* items: b, which the solve consumes */
    double *inverse, *scaled, *direction, *product, *weighted_rows, *multipliers;
    Triangle schur;
} Conjugate;

Status conjugate_create(Arena *arena, const Program *program, Conjugate *conjugate);

/* Reduces the preconditioned residual by that factor. False if the system is not finite. */
bool conjugate_solve(Conjugate *conjugate, double reduction, double *x);
