#include "portfolio/train/sharpen.h"

#include <math.h>

#include "core/name.h"
#include "portfolio/train/matching.h"

enum { SHARPENING_ROUND = MAX_ROUNDS + 2 };

/* In tolerances: a critic's part of the gap that is worth more training. */
static const double LOOSE = 20;

static Status train_copy(Arena *arena, Run *run, const char *stage, const Policy *policy,
                         Critic *copy) {
    TrainSettings settings = critic_settings(policy->model->problem);
    *copy = *policy->critic;
    settings.epochs = policy->model->problem->settings.improve.epochs;
    settings.learning_rate *= 0.3;
    return critic_train_copy(arena, run, stage, policy->model, &settings, SHARPENING_ROUND, copy);
}

/* The policy's gap is that of the copy's policy, plus what it loses to that. */
Status bound_sharpen(Run *run, const char *stage, const PolicyComparison *comparison,
                     const BoundSettings *settings, DualBound *bound) {
    SCRATCH(scratch);
    const Policy *policy = comparison->policies[0];
    if (!policy->critic->net.layers || !policy->model->problem->settings.improve.rounds ||
        bound->gap - bound->step_part <= LOOSE * settings->tolerance ||
        bound->verdict != BOUND_HOLDS)
        return OK;
    Critic copy;
    Policy sharper;
    DualBound other;
    PolicyScores scores;
    PolicyComparison pair = *comparison;
    pair.count = 2;
    pair.policies[1] = &sharper;
    pair.tilts[0] = pair.tilts[1] = &copy;
    TRY(train_copy(&scratch, run, NAME("%s critic", stage), policy, &copy));
    TRY(shard_agree(policy_from_critic(&scratch, policy->model, &copy, &sharper)));
    TRY(bound_find(run, NAME("%s second", stage), &sharper, pair.state, settings, &other));
    TRY(evaluate_policies(run, NAME("%s pair", stage), &pair, &scores));
    Figure loss = scores_figure(&scores, AS_RETURN, 1, 0);
    other.gap += loss.value;
    other.gap_se = hypot(other.gap_se, loss.error);
    other.path_steps = bound->path_steps += other.path_steps + 2 * scores.path_steps;
    if (other.verdict == BOUND_HOLDS && other.gap + other.gap_se < bound->gap) *bound = other;
    return OK;
}
