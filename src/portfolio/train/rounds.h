/* Rounds of the critic's training, until the decisions at some probe states have settled. */
#pragma once

#include "portfolio/train/matching.h"

enum { PROBE_PATHS = 128 };

/* For each round after the first; NaN for those not run. */
typedef struct {
    double moved[MAX_ROUNDS]; /* the RMS over probes of the largest change in a decoded weight */
    double gain[MAX_ROUNDS], gain_error[MAX_ROUNDS]; /* in certain yearly return */
    double kept[MAX_ROUNDS];                         /* 0 if the round diverged, else 1 */
    double last_move;                                /* as `moved`, from the earlier critic */
    bool settled;
    FitResult first;
} CriticRounds;

/* Gives problem->critic and problem->earlier their scales and, but for a closed form, networks. */
Status critic_create(Arena *arena, const Model *model, const StateRanges *queries,
                     Problem *problem);

/* Of a round after the first, which is round 0. */
TrainSettings critic_round_settings(const Model *model, size_t round);

/* Collective. Trains problem->critic, whose policy is given, and leaves its state before the last
 * stretch of training in problem->earlier. The probes are read on rank 0. */
Status critic_run_rounds(Arena *arena, Run *run, Problem *problem, const Policy *policy,
                         size_t probe_count, const double *probes, CriticRounds *rounds);
