/* A time grid that is fine where the problem changes fast. With h the horizon at its start, its
 * nodes are evenly spaced in
 *
 *     s(tau) = tau / middle + log(1 + tau / end) + log((h + start) / (h + start - tau)).
 *
 * That is smooth, so a grid of twice the steps holds the same nodes, and errors extrapolate. */
#pragma once

#include "portfolio/model/problem.h"

/* About s(h): the steps that a rough answer needs. */
size_t grid_steps(TimeScales scales, double horizon);

/* Fills steps + 1 remaining horizons, from `horizon` down to 0. */
void grid_fill(TimeScales scales, double horizon, size_t steps, double *nodes);

static inline size_t grid_least_steps(size_t breaks) {
    return breaks + 8;
}

/* The same with a node on each of `count` rising horizons, of which those beyond the start are left
 * out. It takes at least grid_least_steps. Grids of N, 2N and 4N steps still hold the
 * same nodes. */
void grid_fill_broken(TimeScales scales, double horizon, const double *breaks, size_t count,
                      size_t steps, double *nodes);
