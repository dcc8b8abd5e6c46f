/* The nearest portfolio: minimise |u - drift|^2 / 2 and the terms' penalties, within the bounds
 * and rows. It takes neither impact nor caps. */
#pragma once

#include "qp/pivot.h"

typedef struct {
    Program program; /* its limits may be changed between projections */
    Point point;
    Pivots pivots;
    double *row_prices, *shifted;
} Projection;

/* Shares the program's arrays. */
Status projection_create(Arena *arena, const Program *program, Projection *projection);

PivotOutcome projection_solve(Projection *projection, QpTerms terms, double *weights);

/* A projection on the mandate with arrays of its own, and the mandate's portfolio nearest to 0. */
Status projection_of_zero(Arena *arena, const Mandate *mandate, Projection *projection,
                          double **weights, PivotOutcome *outcome);
