/* Counter-based random numbers: each is a pure function of its stream and its position. */
#pragma once

#include "core/arena.h"

/* No two purposes share a number. Append only: the values are part of every result. */
typedef enum {
    PURPOSE_STATES,
    PURPOSE_MARKET,
    PURPOSE_INITIAL_WEIGHTS,
    PURPOSE_TRAINING_STATES,
    PURPOSE_TRAINING_SHOCKS,
    PURPOSE_MAIN_BANK,
    PURPOSE_NESTED_BANK,
    PURPOSE_FIRST_STEP,
    PURPOSE_IMPROVE_STATES,
    PURPOSE_SHUFFLE,
    PURPOSE_EVALUATION,
    PURPOSE_BOOTSTRAP,
    PURPOSE_SURVEY,
    PURPOSE_CRITIC_WEIGHTS,
    PURPOSE_CRITIC_STATES,
    PURPOSE_CRITIC_SHOCKS,
    PURPOSE_BOUND,
    PURPOSE_OUTCOMES,
} Purpose;

/* The seed is Philox's key, and the rest is part of its counter, so streams never overlap. */
typedef struct {
    uint64_t seed;
    Purpose purpose;
    uint8_t variant; /* tells apart the banks or rounds that have one purpose */
    uint32_t item;   /* a state or an epoch */
} RandomStream;

/* Uniform on (0, 1), and standard normal, in double precision. */
double random_uniform(RandomStream stream, uint64_t position);
double random_normal(RandomStream stream, uint64_t position);
