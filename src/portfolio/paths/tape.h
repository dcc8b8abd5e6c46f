/* Backpropagation through time: a walk that keeps each step, and the pass back over it. */
#pragma once

#include "portfolio/paths/walk.h"

typedef struct {
    Walk walk;
    Shocks shocks;
    size_t state_fields;
    DoubleField *states;  /* before each step */
    DoubleField *weights; /* of each step's term, and last of the bequest */
    DoubleField *state_gradient;
    double *values; /* each lane's, as in value.h */
    PolicyPass back;
} Tape;

Status tape_create(Arena *arena, const Policy *policy, size_t steps, bool tilted, Tape *tape);

/* Walks tape->walk, which has been started, on tape->shocks: half the lanes, and their mirrors. */
void tape_record(Tape *tape);

/* Adds the parameters' gradient of scale times the lanes' total utility, in walk.h's units. */
SIMD_DECLARE(void, tape_backward, (Tape * tape, const double *scales, float *gradient));
