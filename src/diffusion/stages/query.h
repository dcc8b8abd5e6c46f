/* Harvesting conditional lean adjoints at query states, and decoding controls from them. */
#pragma once

#include "diffusion/paths/steering.h"
#include "runtime/run/run.h"

typedef enum { QUERY_GOOD, QUERY_FAILED_PATHS, QUERY_HEAVY_TAILS = 4 } QueryStatus;

typedef struct {
    uint64_t seed;
    size_t states, paths;
} QuerySettings;

/* Defines what query_harvest writes, along the axes "state" and "coordinate". */
Status query_define(const Diffusion *model, Store *store);

/* Collective. Reads states/time and states/x from the run's output. */
Status query_harvest(Run *run, const Diffusion *model, const Steerer *steerer,
                     QuerySettings settings);
