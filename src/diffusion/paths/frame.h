/* The surrogate as a block of paths sees it at one node: orthonormal directions in the state, and
 * its curvature along each. A mixture's are the surrogate's own. A network's chart bends them, so
 * that each path has its own, from the chart's tangent near where the path is heading. */
#pragma once

#include "diffusion/prior/mixture.h"

typedef struct {
    const Diffusion *model;
    SdeLanes *curvature, *along; /* a row a direction; one with an open side narrows no shock */
    SdeLanes *directions;        /* rank x dimension rows; null unless they are bent */
    SdeLanes *levels;            /* a row a direction */
    SdeLanes *move, *point;      /* a row a coordinate */
} RewardFrame;

Status frame_create(Arena *arena, const Diffusion *model, RewardFrame *frame);

/* along = U x, and out = U^T along. */
SIMD_DECLARE(void, frame_project, (const RewardFrame *frame, SdeLanes *x));
SIMD_DECLARE(void, frame_spread, (const RewardFrame *frame, SdeLanes *along, SdeLanes *out));

/* In place, for a frame that is not bent: z becomes  scale (I + left Q)^-1 (tilt l - Q z). */
SIMD_DECLARE(void, frame_pull,
             (const RewardFrame *frame, double left, double scale, double tilt, SdeLanes *z));

/* The same with a tilt of 1, for a bent one, which it also sets. */
SIMD_DECLARE(void, frame_bend, (const RewardFrame *frame, double left, double scale, SdeLanes *z));
