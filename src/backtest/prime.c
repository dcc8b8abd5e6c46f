#include "backtest/prime.h"

#include "portfolio/train/refit.h"

enum { EXAMPLES = 1024 };

typedef struct {
    Policy myopic;
    double *states, *actions;
    char *solving, *fitting;
} Primer;

static Status create(Arena *arena, const char *stage, const Model *model, const StateRanges *ranges,
                     Primer *primer) {
    RandomStream stream = {.seed = model->problem->settings.seed,
                           .purpose = PURPOSE_IMPROVE_STATES};
    TRY(policy_myopic(arena, model, &primer->myopic));
    TRY(NEW(arena, primer->states, EXAMPLES * ranges->size));
    TRY(NEW(arena, primer->actions, EXAMPLES * (model->assets + 1)));
    for (size_t s = 0; s < EXAMPLES; s++)
        states_draw(stream, s, ranges, primer->states + s * ranges->size);
    TRY(arena_format(arena, &primer->solving, "%s: examples", stage));
    return arena_format(arena, &primer->fitting, "%s: fit", stage);
}

static Status solve(void *context, FarmItem item, const double *sum, size_t *pieces,
                    double *action) {
    (void)sum, (void)pieces;
    const Policy *myopic = context;
    policy_action(myopic, NULL, item.input, action, action + myopic->model->assets);
    return OK;
}

Status actor_prime(Run *run, const char *stage, const Policy *policy, const StateRanges *ranges,
                   size_t epochs, Actor *actor) {
    SCRATCH(scratch);
    Primer primer = {0};
    Farm farm = {.input_size = ranges->size,
                 .output_size = policy->model->assets + 1,
                 .context = &primer.myopic,
                 .conclude = solve};
    TRY(shard_agree(create(&scratch, stage, policy->model, ranges, &primer)));
    TRY(run_gather(run, primer.solving, &farm, EXAMPLES, primer.states, primer.actions));
    Examples examples = {EXAMPLES, primer.states, primer.actions};
    return actor_refit(run, primer.fitting, policy, &examples, epochs, 0, actor);
}
