/* Training the critic by adjoint matching: every node of every path is a sample of its row. */
#pragma once

#include "portfolio/policy/critic.h"
#include "runtime/learn.h"

/* Where paths start: any horizon, and factors well around their long-run means and the queries'. */
StateRanges critic_ranges(const Problem *problem, const StateRanges *queries);

/* Gives a scaled critic a network whose outputs are zero, and which is so the myopic policy. */
Status critic_create_net(Arena *arena, const Model *model, const TrainSettings *settings,
                         Critic *critic);

/* The default settings of a critic's first round. */
TrainSettings critic_settings(const Problem *problem);

/* The settings' steps, or as many more as the critic's time scales need. */
size_t critic_training_steps(const Model *model, const TrainSettings *settings,
                             const Critic *critic);

/* An epoch's batch is `blocks` blocks of paths. Those of `ahead` epochs are walked at once, under
 * the critic as it is before the first of them, so that `parts` ranks can share the work. */
typedef struct {
    size_t blocks, ahead, parts;
} CriticSchedule;

CriticSchedule critic_schedule(const TrainSettings *settings);

/* How many times faster any number of ranks can walk a round's paths. */
double critic_training_ranks(const TrainSettings *settings, size_t round);

/* The processor time of one block of the settings' paths, with its gradient. */
Status critic_time_block(const Model *model, const TrainSettings *settings, const Critic *critic,
                         double *seconds);

/* Collective. Trains the critic from its present parameters, under its own QP. `round` picks the
 * random numbers. The loss is the mean squared miss of the row's samples, in the critic's units.
 * One more snapshot follows the settings' checkpoints: the critic part of the way through. */
Status critic_train(Arena *arena, Run *run, const char *stage, const Model *model,
                    const TrainSettings *settings, size_t round, Critic *critic, FitResult *result);

/* The same for a critic that shares its parameters with another, and first gets its own. */
Status critic_train_copy(Arena *arena, Run *run, const char *stage, const Model *model,
                         const TrainSettings *settings, size_t round, Critic *copy);
