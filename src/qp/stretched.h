/* The QP of faces.h where each asset's shock is stretched by a number that differs by lane:
 *
 *     maximise  z.V v - v.Sigma v / 2,    v_i = stretch_i u_i,    u in the mandate
 *
 * Lanes then share no factorisation, so each has the general solver, at a far greater cost. */
#pragma once

#include "core/simd/lanes.h"
#include "qp/qp.h"

typedef struct Stretched Stretched;

typedef struct {
    const double *rows; /* V: size x n */
    size_t size;
    const size_t *group_of; /* assets of one group have the same stretch */
    size_t groups;
} StretchedBasis;

/* Keeps the pointers. The mandate has no caps. */
Status stretched_create(Arena *arena, const double *covariance, const Mandate *mandate,
                        StretchedBasis basis, Stretched **stretched);

/* `terms` has the fields of z and then the groups' stretches. Fills those of V v and v.Sigma v, or
 * NaN where unsolved; and unless `weights` is null, each lane's u. */
void stretched_solve(Stretched *stretched, DoubleField *terms, DoubleField *out, size_t lanes,
                     double *weights);

/* From the gradient of stretched_solve's output to that of its terms. */
void stretched_adjoint(Stretched *stretched, DoubleField *terms, DoubleField *out_gradient,
                       DoubleField *gradient, size_t lanes);
