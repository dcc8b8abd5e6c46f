/* The factors of a working set, with F its free assets and A its pinned rows on F:
 *
 *     Sigma_FF = U^T U        U^-T A^T = Q R
 *
 * Every change of one item is an orthogonal update that costs about as much as a solve. */
#pragma once

#include "qp/program.h"

typedef struct {
    const Program *program;
    const double *impact;  /* its owner's, which adds to Sigma's diagonal */
    size_t *assets, *rows; /* risk.size free assets, and schur.size pinned rows */
    Triangle risk, schur;  /* U, which has no entries for the identity, and R */
    double *basis;         /* the columns of Q and a spare one, risk.stride apart */
    double *spare_row, *overlap, spare_length;
    Rotation *rotations;
} Factor;

Status factor_create(Arena *arena, const Program *program, const double *impact, Factor *factor);
void factor_copy(Factor *to, const Factor *from);

/* Starts again with the assets that are not pinned, and no rows. */
void factor_rebuild(Factor *factor, const int64_t *pinned);

void factor_release(Factor *factor, size_t item);

/* The sine of the angle between a free item and the pinned ones, in the metric of Sigma^-1. */
double factor_independence(Factor *factor, size_t item);
#define CLEARLY_INDEPENDENT 1e-5

/* Follows factor_independence of the same item, with no change between. */
void factor_pin(Factor *factor, size_t item);

/* Solves  Sigma_FF x + A^T y = p,  A x = q,  leaving x in p and y in q. */
void factor_solve(const Factor *factor, double *p, double *q);
