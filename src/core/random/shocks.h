/* Whole paths of independent standard normal shocks, for a block of lanes.
 *
 * Sobol' points are most even in their first dimensions, so those are spent on a path's broadest
 * movements: its leading principal components, then ever finer splits of a Brownian bridge. */
#pragma once

#include "core/random/normals.h"

enum { PRINCIPAL_COMPONENTS = 8 };

/* The sum S held at step `start` is split:  left = share S + spread z,  right = S - left. */
typedef struct {
    size_t start, middle, end;
    float share, spread;
} BridgeSplit;

typedef struct {
    size_t steps, components;
    FloatField *values; /* components x steps */
    const Sobol *sobol; /* null for pseudo-random shocks */
    float **rows;       /* where each dimension is drawn to */
    BridgeSplit *splits;
    size_t leading; /* the bridge's first normals, which are a rotation of principal components */
    float rotation[PRINCIPAL_COMPONENTS][PRINCIPAL_COMPONENTS];
} Shocks;

Status shocks_create(Arena *arena, size_t steps, size_t components, bool sobol, Shocks *shocks);

static inline float *shocks_at(const Shocks *shocks, size_t component, size_t step) {
    return shocks->values[component * shocks->steps + step];
}

/* Sets draws->sobol. */
SIMD_DECLARE(void, shocks_draw, (const Shocks *shocks, Draws *draws));

/* Turns the first steps / 2 shocks into those of the same Brownian path at twice the time step. */
SIMD_DECLARE(void, shocks_coarsen, (const Shocks *shocks, size_t lanes));
