/* One pass over blocks of paths, shared among the ranks, that adds them up in a fixed order. */
#pragma once

#include "core/stats/moments.h"
#include "runtime/run/run.h"

/* A tally is `sums` doubles, followed by Moments up to its `size` in bytes. */
typedef struct {
    size_t size, sums, blocks;
    Status (*simulate)(void *context, size_t block, void *tally); /* which starts at zero */
    void *context;
} TallyPass;

/* Collective. */
Status tally_gather(Run *run, const char *stage, TallyPass pass, void *tally);
