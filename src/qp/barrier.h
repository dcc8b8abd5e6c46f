/* Points of a mandate's central path: epsilon times the log of every slack joins the objective. */
#pragma once

#include "qp/mandate.h"

typedef struct Barrier Barrier;

/* Keeps the two pointers. A null covariance is the identity. */
Status barrier_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      Barrier **barrier);

/* The same, with every solve started from this interior's centre as it is now. */
Status barrier_create_at(Arena *arena, const double *covariance, const Mandate *mandate,
                         const Interior *interior, Barrier **barrier);

/* Maximises drift.u - u.Sigma u / 2 + epsilon sum log slack by Newton-CG. False if unsolved. */
bool barrier_solve(Barrier *barrier, const double *drift, double epsilon, double *weights);

/* The rate c that maximises U(c) - price c + epsilon (log(c - low) + log(high - c)), where
 * U'(c) = c^-risk_aversion. */
double barrier_consumption(double risk_aversion, double price, double low, double high,
                           double epsilon);
