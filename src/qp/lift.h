/* The caps on weights, for faces.h: a larger problem with linear limits has the same solution.
 *
 * Gross. A weight that may have either sign becomes a long part less a short part, so the cap is a
 * row. The product of the two parts is charged. That costs nothing where one is 0, as at the
 * optimum, and it makes the larger covariance positive definite.
 *
 * Tracking. The drift is  theta V^T z + (1 - theta) Sigma b,  with the largest theta <= 1 that
 * meets the cap. On one face the tracking variance is a constant plus a multiple of theta^2. */
#pragma once

#include "qp/faces.h"

typedef struct {
    size_t assets, terms; /* n and p, as the caller has them */
    size_t *source;       /* each part's asset; the short parts come after the n others */
    double most_variance, benchmark_variance; /* the first is infinite without a benchmark */
    double *parts;                            /* work space */

    /* The larger problem. With a benchmark, Sigma b is the basis's last row. */
    Mandate mandate;
    double *covariance, *basis, home[MAX_FACE_SIZE];
    size_t size;
} Lift;

Status lift_create(Arena *arena, const double *covariance, const Mandate *mandate,
                   const double *basis, size_t size, const double *home, Lift **lift);

/* faces_solve, for faces that were made from a lift. */
void lift_solve(Faces *faces, DoubleField *z, DoubleField *out, size_t lanes, Slope *slopes,
                double *weights);
