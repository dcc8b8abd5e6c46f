/* How a file's forecasts fade: each name's is an AR(1) about its own mean, at one speed for all. */
#pragma once

#include "backtest/backtest.h"
#include "core/simd/simd.h"

typedef struct {
    double persistence;    /* autocorrelation over a period */
    double *mean, *spread; /* by name; the second is the stationary standard deviation */
    double *counts, *squares, *pairs;
    size_t rows; /* that the fit saw, of the name with the most */
} Decay;

Status decay_create(Arena *arena, size_t assets, Decay *decay);

/* From the rows first <= t < end of `values`, which has NaN in gaps. A half-life of NaN is
 * estimated. */
void decay_fit(Decay *decay, const double *values, size_t assets, Window rows, double half_life);

/* Leaves each name's mean, and its sums of squared deviations and (in `spread`) of
 * squared steps. */
SIMD_DECLARE(void, decay_add_up, (Decay * decay, const double *values, size_t n, Window rows));
