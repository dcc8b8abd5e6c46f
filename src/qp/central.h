/* Points of a mandate's central path, by a primal-dual Newton method. */
#pragma once

#include "qp/mandate.h"

typedef struct Central Central;

/* A null covariance is the identity. Every solve starts from the interior's centre as it is now. */
Status central_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      const Interior *interior, Central **central);

/* Maximises drift.u - u.Sigma u / 2 + epsilon sum log slack. False if unsolved. */
bool central_solve(Central *central, const double *drift, double epsilon, double *weights);
