/* Under tight limits the best action swaps whole positions as the factors move, which simulated
 * utility teaches slowly. So each training starts by fitting the actor to the myopic QP. */
#include "backtest/adjoints.h"
#include "portfolio/train/refit.h"

enum { EXAMPLES = 1024 };

static Status create(Arena *arena, const Model *model, const StateRanges *ranges, Policy *myopic,
                     double **states, double **actions) {
    RandomStream stream = {.seed = model->problem->settings.seed,
                           .purpose = PURPOSE_IMPROVE_STATES};
    TRY(policy_myopic(arena, model, myopic));
    TRY(NEW(arena, *states, EXAMPLES * ranges->size));
    TRY(NEW(arena, *actions, EXAMPLES * (model->assets + 1)));
    for (size_t s = 0; s < EXAMPLES; s++)
        states_draw(stream, s, ranges, *states + s * ranges->size);
    return OK;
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
    Policy myopic = {0};
    double *states = NULL, *actions = NULL;
    Farm farm = {.input_size = ranges->size,
                 .output_size = policy->model->assets + 1,
                 .context = &myopic,
                 .conclude = solve};
    TRY(shard_agree(create(&scratch, policy->model, ranges, &myopic, &states, &actions)));
    TRY(run_gather(run, NAME("%s: examples", stage), &farm, EXAMPLES, states, actions));
    Examples examples = {EXAMPLES, states, actions};
    return actor_refit(run, NAME("%s: fit", stage), policy, &examples, epochs, 0, actor);
}
