#pragma once

#include "core/simd/vector.h"
#include "portfolio/paths/walk.h"

/* A vector of lanes, the draws that it copies, and sqrt(dt) with the copy's sign. */
typedef struct {
    size_t lane, draw;
    double root_dt;
} Cursor;

INLINE Cursor cursor_next(Cursor at, size_t width) {
    at.lane += DOUBLE_LANES;
    at.draw += DOUBLE_LANES;
    return at.draw < width ? at : (Cursor){at.lane, 0, -at.root_dt};
}

#define EACH_CURSOR(at, lanes, width, dt)                                                          \
    for (Cursor at = {0, 0, sqrt(dt)}; (at).lane < (lanes); (at) = cursor_next(at, width))

/* sqrt(dt) z */
INLINE Doubles brownian_at(const float *normal, Cursor at) {
    return normal ? at.root_dt * doubles_load(normal + at.draw) : doubles_of(0);
}
