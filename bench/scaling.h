/* What stands in for the clock, the disk and five MPI calls under SimGrid SMPI. */
#pragma once

#include "core/arena.h"

/* Seconds that one write to a dataset takes, and that each row adds. */
typedef struct {
    double call, row;
} WriteCost;

extern WriteCost scaling_write_cost;

/* Collective, before the first message. */
Status scaling_start(Arena *arena);
