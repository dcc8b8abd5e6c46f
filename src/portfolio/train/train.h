/* Direct policy optimisation: making an actor, and training it on simulated utility. */
#pragma once

#include "portfolio/model/states.h"
#include "portfolio/policy/policy.h"
#include "runtime/learn.h"

/* Where paths start: the settings' wealth, any horizon, and factors well around their long-run
 * means. The ranges also cover the factors of `queries`, unless that is null. */
StateRanges train_ranges(const Problem *problem, const TrainSettings *settings,
                         const StateRanges *queries);

/* An untrained actor, whose inputs are scaled to the ranges. */
Status actor_create(Arena *arena, const Model *model, const TrainSettings *settings,
                    const StateRanges *ranges, Actor *actor);

/* How many ranks can share an epoch. */
size_t actor_training_parts(const TrainSettings *settings);

/* Collective. Trains the actor from its present parameters. The loss is the log of the factor on
 * wealth that the actor would need to match a myopic investor in a market that stands still. */
Status actor_train(Arena *arena, Run *run, const char *stage, const Model *model,
                   const TrainSettings *settings, const StateRanges *ranges, Actor *actor,
                   FitResult *learned);
