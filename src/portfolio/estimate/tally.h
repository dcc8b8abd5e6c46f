/* One pass over blocks of paths, shared among the ranks, that adds them up in a fixed order. */
#pragma once

#include "core/simd/lanes.h"
#include "core/stats/moments.h"
#include "portfolio/model/problem.h"
#include "runtime/run/run.h"

/* The draws in one piece of a simulation from today: `usual`, or fewer where steps are dear. */
static inline size_t tally_draws(const Problem *problem, size_t usual) {
    return problem_has_dear_steps(problem) ? LANE_MULTIPLE : usual;
}

/* A tally is `sums` doubles, followed by Moments up to its `size` in bytes. */
typedef struct {
    size_t size, sums, blocks;
    Status (*simulate)(void *context, size_t block, void *tally); /* which starts at zero */
    void *context;
} TallyPass;

/* Collective. */
Status tally_gather(Run *run, const char *stage, TallyPass pass, void *tally);
