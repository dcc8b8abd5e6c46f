/* Fits an actor to actions that were decoded at many states. */
#pragma once

#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

typedef struct {
    size_t count;
    const double *states;  /* count records */
    const double *actions; /* for each: n weights and the consumption rate; NaN if it has none */
} Examples;

/* Collective. The policy is the actor's own; `round` picks the random numbers. */
Status actor_refit(Run *run, const char *stage, const Policy *policy, const Examples *examples,
                   size_t epochs, uint8_t round, Actor *actor);
