/* Blocks of standard normals in float32, pseudo-random or from scrambled Sobol' points. */
#pragma once

#include "core/random/random.h"
#include "core/simd/lanes.h"

enum { SOBOL_DIMENSIONS = 256, SOBOL_BITS = 32 };

/* Direction numbers, each with its bits reversed. */
typedef struct {
    uint32_t direction[SOBOL_DIMENSIONS][SOBOL_BITS];
} Sobol;

Status sobol_create(Arena *arena, const Sobol **sobol);

/* Lane l draws point `point[l]` of sequence `sequence[l]`. Sequences are independent: each is its
 * own scrambling, or its own run of Philox's output. */
typedef struct {
    _Alignas(64) uint32_t sequence[MAX_LANES], point[MAX_LANES];
    size_t lanes; /* a multiple of LANE_MULTIPLE */
    RandomStream stream;
    const Sobol *sobol; /* null for pseudo-random points; dimensions past the table's always are */
} Draws;

/* Deals draws `first` and onwards to the lanes, each to the next of the sequences in turn. */
static inline void draws_deal(Draws *draws, size_t first, size_t lanes, size_t sequences) {
    draws->lanes = lanes;
    for (size_t l = 0; l < lanes; l++) {
        draws->sequence[l] = (uint32_t)((first + l) % sequences);
        draws->point[l] = (uint32_t)((first + l) / sequences);
    }
}

/* Writes dimension d to the field rows[d], for d < dimensions <= 2^20. */
SIMD_DECLARE(void, normals_draw, (const Draws *draws, size_t dimensions, float *const *rows));
