/* Policy iteration: harvest and decode at many states, refit an actor to the decisions, repeat. */
#pragma once

#include "portfolio/train/train.h"

/* For each round; NaN for those not run. */
typedef struct {
    double moved[MAX_ROUNDS]; /* the RMS over states of the largest change in a decoded weight */
    double gain[MAX_ROUNDS], gain_error[MAX_ROUNDS]; /* in yearly certainty-equivalent return */
    double kept[MAX_ROUNDS];                         /* 1 or 0 */
    size_t rounds;
    bool has_actor; /* false if every round was dropped and the first policy has another shape */
    bool settled;
} Improvement;

/* The actor to be refitted: a copy of the problem's if that is scaled and ignores wealth. */
Status improve_create_actor(Arena *arena, const Model *model, const StateRanges *ranges,
                            Actor *actor);

/* Collective. Leaves the last actor that was kept in `actor`. */
Status improve_policy(Run *run, const Policy *first, const StateRanges *ranges, Actor *actor,
                      Improvement *improvement);
