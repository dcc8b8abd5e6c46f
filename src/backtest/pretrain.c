#include "backtest/pretrain.h"

#include "portfolio/train/refit.h"

enum { EXAMPLES = 1024 };

typedef struct {
    Policy myopic;
    double *states, *actions;
    char *solving, *fitting;
} Pretraining;

static Status create(Arena *arena, const char *stage, const Model *model, const StateRanges *ranges,
                     Pretraining *pretraining) {
    RandomStream stream = {.seed = model->problem->settings.seed,
                           .purpose = PURPOSE_IMPROVE_STATES};
    TRY(policy_myopic(arena, model, &pretraining->myopic));
    TRY(NEW(arena, pretraining->states, EXAMPLES * ranges->size));
    TRY(NEW(arena, pretraining->actions, EXAMPLES * (model->assets + 1)));
    for (size_t s = 0; s < EXAMPLES; s++)
        states_draw(stream, s, ranges, pretraining->states + s * ranges->size);
    TRY(arena_format(arena, &pretraining->solving, "%s: examples", stage));
    return arena_format(arena, &pretraining->fitting, "%s: fit", stage);
}

static Status solve(void *context, FarmItem item, const double *sum, size_t *pieces,
                    double *action) {
    (void)sum, (void)pieces;
    const Policy *myopic = context;
    myopic->act(myopic, NULL, item.input, action, action + myopic->model->assets);
    return OK;
}

Status actor_pretrain(Run *run, const char *stage, const Policy *policy, const StateRanges *ranges,
                      size_t epochs, Actor *actor) {
    SCRATCH(scratch);
    Pretraining pretraining = {0};
    Farm farm = {.input_size = ranges->size,
                 .output_size = policy->model->assets + 1,
                 .context = &pretraining.myopic,
                 .conclude = solve};
    TRY(shard_agree(create(&scratch, stage, policy->model, ranges, &pretraining)));
    TRY(run_gather(run, pretraining.solving, &farm, EXAMPLES, pretraining.states,
                   pretraining.actions));
    Examples examples = {EXAMPLES, pretraining.states, pretraining.actions};
    return actor_refit(run, pretraining.fitting, policy, &examples, epochs, 0, actor);
}
