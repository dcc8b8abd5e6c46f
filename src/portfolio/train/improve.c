#include "portfolio/train/improve.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "portfolio/estimate/evaluate.h"
#include "portfolio/estimate/extract.h"
#include "portfolio/paths/value.h"
#include "portfolio/train/refit.h"

/* The refit averages over states, so each needs few paths. */
enum { HARVEST_PATHS = 128, HARVEST_OUTER_PATHS = 32, TRIAL_STATES = 256, TRIAL_PATHS = 32 };

/* A loss of return below this, a thousandth of a basis point, is rounding. */
static const double NEGLIGIBLE_LOSS = 1e-7;

static bool can_continue_from(const Actor *actor, const Problem *problem) {
    return actor->net.layers > 0 && !actor->reads_wealth && actor->chart == problem_chart(problem);
}

static Status copy_actor(Arena *arena, const Actor *from, Actor *to) {
    *to = *from;
    TRY(NEW(arena, to->net.parameters, net_size(&to->net)));
    memcpy(to->net.parameters, from->net.parameters, net_size(&to->net) * sizeof(float));
    return OK;
}

Status improve_create_actor(Arena *arena, const Model *model, const StateRanges *ranges,
                            Actor *actor) {
    const Problem *problem = model->problem;
    if (can_continue_from(&problem->actor, problem))
        return copy_actor(arena, &problem->actor, actor);
    TrainSettings settings = {.seed = problem->settings.seed,
                              .hidden_layers = 2,
                              .hidden_width = {64, 64},
                              .activation = SILU,
                              .start = START_MYOPIC};
    return actor_create(arena, model, &settings, ranges, actor);
}

typedef struct {
    Run *run;
    const Problem *problem;
    const Policy *best;
    Actor trial;
    Policy trial_policy, kept_policy;
    double *states, *actions, *trial_actions;
    PolicyValues *scores;
    char stage[64];
} Improver;

static const char *name_stage(Improver *improver, size_t round, const char *work) {
    snprintf(improver->stage, sizeof(improver->stage), "improve %zu: %s", round, work);
    return improver->stage;
}

static void take_action(void *context, const Harvester *harvester, const double *record,
                        double *action) {
    (void)context;
    size_t n = harvester->decider.model->assets;
    memcpy(action, record + harvester->row.qp.weights, n * sizeof(double));
    action[n] = record[harvester->row.qp.rate];
    if (record[harvester->row.status] != STATE_GOOD) action[0] = NAN;
}

/* Every round has the same states and random numbers, so a decision moves only with the actor. */
static Status decode_states(Improver *improver, size_t round, const Policy *policy,
                            double *actions) {
    const Settings *settings = &improver->problem->settings;
    HarvestOrder order = {.harvest = {.steps = settings->harvest.steps,
                                      .paths = HARVEST_PATHS,
                                      .outer_paths = HARVEST_OUTER_PATHS,
                                      .inner_paths = 4 * divide_up(policy->model->costates, 4),
                                      .extrapolate = settings->harvest.extrapolate},
                          .decode = {.shift = true, .hedging = true},
                          .stream = STREAM_IMPROVEMENT,
                          .brief = true};
    Extract extract = {.size = policy->model->assets + 1, .take = take_action};
    return harvest_extract(improver->run, name_stage(improver, round, "harvest"), policy, &order,
                           extract, settings->improve.states, improver->states, actions);
}

static double decision_moved(const Improver *improver) {
    size_t n = improver->problem->market.assets;
    double squares = 0, count = 0;
    for (size_t s = 0; s < improver->problem->settings.improve.states; s++) {
        const double *before = improver->actions + s * (n + 1),
                     *after = improver->trial_actions + s * (n + 1);
        double largest = 0;
        if (isnan(before[0] + after[0])) continue;
        for (size_t i = 0; i < n; i++) largest = fmax(largest, fabs(after[i] - before[i]));
        squares += largest * largest;
        count++;
    }
    return sqrt(squares / count);
}

/* The trial actor's gain over the best so far, across states. A state where only the best fails
 * says nothing against the trial; one where the trial fails makes the gain NaN. */
static Status try_actor(Improver *improver, size_t round, Moments *gain) {
    const Problem *problem = improver->problem;
    size_t count = size_min(TRIAL_STATES, problem->settings.improve.states), usable = 0;
    PolicyComparison comparison = {{improver->best, &improver->trial_policy},
                                   2,
                                   TRIAL_PATHS,
                                   problem->settings.evaluate.steps,
                                   (uint8_t)round};
    TRY(evaluate_policies(improver->run, name_stage(improver, round, "evaluate"), &comparison,
                          count, improver->states, improver->scores));
    double gains[TRIAL_STATES];
    for (size_t s = 0; s < count; s++) {
        double horizon = improver->states[s * state_size(&problem->market) + STATE_HORIZON],
               rates[2];
        for (size_t p = 0; p < 2; p++) {
            Moments value =
                moments_of(improver->scores[s].value[p], comparison_replicates(&comparison));
            rates[p] =
                value_certain_rate(&problem->investor, value.mean, horizon, comparison.steps);
        }
        if (isfinite(rates[0])) gains[usable++] = rates[1] - rates[0];
    }
    *gain = moments_of(gains, usable);
    return OK;
}

static Status run_round(Improver *improver, Actor *kept, Improvement *improvement) {
    const ImproveSettings *settings = &improver->problem->settings.improve;
    size_t index = improvement->rounds, round = ++improvement->rounds;
    Examples examples = {settings->states, improver->states, improver->actions};
    Moments gain;
    TRY(actor_refit(improver->run, name_stage(improver, round, "refit"), &improver->trial_policy,
                    &examples, settings->epochs, (uint8_t)round, &improver->trial));
    TRY(try_actor(improver, round, &gain));
    TRY(decode_states(improver, round, &improver->trial_policy, improver->trial_actions));
    improvement->moved[index] = decision_moved(improver);
    improvement->gain[index] = gain.mean;
    improvement->gain_error[index] = moments_error(gain);
    improvement->kept[index] = gain.mean > -NEGLIGIBLE_LOSS - 2 * fmax(moments_error(gain), 0);
    improvement->settled = improvement->moved[index] < settings->tolerance;
    if (!improvement->kept[index]) return OK;
    memcpy(kept->net.parameters, improver->trial.net.parameters,
           net_size(&kept->net) * sizeof(float));
    double *spare = improver->actions;
    improver->actions = improver->trial_actions;
    improver->trial_actions = spare;
    improver->best = &improver->kept_policy;
    improvement->has_actor = true;
    return OK;
}

static Status create_improver(Arena *arena, const StateRanges *ranges, const Actor *kept,
                              Improver *improver) {
    const Model *model = improver->best->model;
    const Settings *settings = &improver->problem->settings;
    size_t count = settings->improve.states;
    TRY(copy_actor(arena, kept, &improver->trial));
    TRY(policy_from_actor(arena, model, &improver->trial, &improver->trial_policy));
    improver->kept_policy = improver->trial_policy;
    improver->kept_policy.actor = kept;
    TRY(NEW(arena, improver->states, count * ranges->size));
    TRY(NEW(arena, improver->actions, count * (model->assets + 1)));
    TRY(NEW(arena, improver->trial_actions, count * (model->assets + 1)));
    for (size_t s = 0; s < count; s++)
        states_draw((RandomStream){.seed = settings->seed, .purpose = PURPOSE_IMPROVE_STATES}, s,
                    ranges, improver->states + s * ranges->size);
    return NEW(arena, improver->scores, TRIAL_STATES);
}

/* After a dropped round the trial actor goes on learning the same decisions; two in a row end it.
 */
Status improve_policy(Run *run, const Policy *first, const StateRanges *ranges, Actor *actor,
                      Improvement *improvement) {
    SCRATCH(scratch);
    const Problem *problem = first->model->problem;
    Improver improver = {.run = run, .problem = problem, .best = first};
    *improvement = (Improvement){.has_actor = can_continue_from(&problem->actor, problem)};
    if (improvement->has_actor)
        memcpy(actor->net.parameters, problem->actor.net.parameters,
               net_size(&actor->net) * sizeof(float));
    for (size_t i = 0; i < MAX_ROUNDS; i++)
        improvement->moved[i] = improvement->gain[i] = improvement->gain_error[i] =
            improvement->kept[i] = NAN;
    TRY(shard_agree(create_improver(&scratch, ranges, actor, &improver)));
    TRY(decode_states(&improver, 0, first, improver.actions));
    for (size_t dropped = 0;
         improvement->rounds < problem->settings.improve.rounds && dropped < 2;) {
        TRY(run_round(&improver, actor, improvement));
        dropped = improvement->kept[improvement->rounds - 1] ? 0 : dropped + 1;
        if (improvement->settled && improvement->has_actor) break;
    }
    return OK;
}
