#include "portfolio/paths/tape.h"

#include <string.h>

#include "portfolio/paths/value.h"

Status tape_create(Arena *arena, const Policy *policy, size_t steps, bool tilted, Tape *tape) {
    *tape = (Tape){.state_fields = PATH_FACTORS + policy->model->factors};
    TRY(walk_create(arena, policy, steps, &tape->walk));
    tape->walk.taped = tape->walk.differentiated = true;
    TRY(shocks_create(arena, steps, walk_components(policy, tilted), false, &tape->shocks));
    TRY(NEW(arena, tape->states, steps * tape->state_fields));
    TRY(NEW(arena, tape->weights, steps + 1));
    TRY(NEW(arena, tape->state_gradient, tape->state_fields));
    TRY(NEW(arena, tape->values, LANE_STRIDE));
    return policy_pass_create(arena, policy, &tape->back);
}

static void keep_term(void *context, const Walk *walk) {
    Tape *tape = context;
    memcpy(tape->weights[walk->step], walk->term_weight, walk->lanes * sizeof(double));
    value_add_term(walk, tape->values);
}

static void keep_state(void *context, const Walk *walk) {
    Tape *tape = context;
    memcpy(tape->states + walk->step * tape->state_fields, walk->state,
           tape->state_fields * sizeof(DoubleField));
}

void tape_record(Tape *tape) {
    Observer observer = {keep_term, keep_state, tape};
    memset(tape->values, 0, sizeof(DoubleField));
    SIMD(walk_finish)(&tape->walk, &tape->shocks, tape->walk.lanes / 2, &observer);
}
