/* Paths are worked in blocks, laid out by field: field f of lane l is at [f * LANE_STRIDE + l]. */
#pragma once

#include "core/arena.h"
#include "core/simd/simd.h"

enum {
    MAX_LANES = 128,
    /* An odd number of cache lines, so that one lane's fields spread over all the cache's sets. */
    LANE_STRIDE = MAX_LANES + 16,
    /* The widest vector. Kernels round a count of lanes up, so spare lanes hold harmless values. */
    LANE_MULTIPLE = 16,
};

typedef float FloatField[LANE_STRIDE];
typedef double DoubleField[LANE_STRIDE];

static inline size_t lanes_padded(size_t lanes) {
    return divide_up(lanes, LANE_MULTIPLE) * LANE_MULTIPLE;
}
