/* A comparison of policies that first finds each one's tilt, and the steps that they need.
 *
 * A policy's best tilt is the slope of its own value. The critic's serves policies near the
 * optimum. For the rest the myopic policy's is tried too: Riccati's, or a short fit with no
 * hedging. */
#pragma once

#include "portfolio/estimate/evaluate.h"

typedef struct {
    PolicyComparison comparison; /* its tilts are filled in, and its steps may rise */
    const Critic *critic;
    size_t myopic;     /* its place among the policies */
    double tolerance;  /* for the time-step error of a return; 0 keeps the steps */
    size_t most_paths; /* the paths rise to this while a gain over policy 0 is unclear */
    Critic myopic_tilt;
    PolicyScores scores; /* with the path steps of every pass */
} Contest;

/* Collective. Its passes are the run's stages `stage`, and others that begin so. */
Status contest_run(Arena *arena, Run *run, const char *stage, Contest *contest);
