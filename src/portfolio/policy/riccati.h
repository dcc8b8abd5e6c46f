/* Without constraints or consumption the value is X^(1-gamma) / (1-gamma) exp(a + b.Y + Y.DY / 2).
 * Its log's slope in the factors, b + D Y, is kept as the k x (1 + k) matrix (b D). */
#pragma once

#include "portfolio/model/model.h"

typedef struct {
    size_t size, intervals;
    double interval;
    double *knots; /* at each end of an interval, (b D) and then its derivative in the horizon */
} Riccati;

/* `products` is V^T Sigma^-1 V for the 1 + 2k columns V = (alpha A C). */
Status riccati_solve(Arena *arena, const Problem *problem, const double *products,
                     Riccati *riccati);

void riccati_at(const Riccati *riccati, double horizon, double *slope);
