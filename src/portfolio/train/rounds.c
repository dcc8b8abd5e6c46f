#include "portfolio/train/rounds.h"

#include <math.h>
#include <string.h>

#include "core/name.h"
#include "portfolio/estimate/extract.h"
#include "portfolio/model/consumption.h"
#include "portfolio/model/finite.h"
#include "portfolio/paths/formula_walk.h"
#include "runtime/shard/shard.h"

/* Later rounds start from this share of the first's learning rate. */
static const double LATER_RATE = 0.3;

Status critic_create(Arena *arena, const Model *model, const StateRanges *queries,
                     Problem *problem) {
    Critic *critic = &problem->critic;
    StateRanges usual = states_default_ranges(problem),
                ranges = critic_ranges(problem, critic->exact ? &usual : queries);
    if (!problem->formulas) TRY(model_check_finite(model));
    TRY(problem->formulas ? formula_critic_scale(model, queries, critic)
                          : critic_scale(model, &ranges, critic));
    if (critic->exact) return OK;
    TRY(critic_create_net(arena, model, &problem->settings.critic, critic));
    problem->earlier = *critic;
    return NEW(arena, problem->earlier.net.parameters, net_size(&critic->net));
}

enum { MOST_STEPS = 1024 };
enum { PROBE_MOVE, PROBE_ERROR, PROBE_GAIN, PROBE_SIZE };

/* An error that is near the target, and lost in the noise, does not count against settling. */
static void take_probe(void *context, const Harvester *harvester, const double *record,
                       double *probe) {
    (void)context;
    const StateRecord *row = &harvester->row;
    const Model *model = harvester->decider.model;
    const Investor *investor = &model->problem->investor;
    double horizon = record[STATE_HORIZON],
           unit = pow(record[STATE_WEALTH], investor->risk_aversion);
    probe[PROBE_MOVE] = record[row->error_parts[DECIDED_WEIGHTS] + CAUSE_POLICY];
    probe[PROBE_ERROR] = status_has_weights(record[row->status]) ? 0 : NAN;
    for (size_t d = 0; d < DECIDED; d++) {
        const double *parts = record + row->error_parts[d];
        bool noise = parts[CAUSE_POLICY] < fmin(parts[CAUSE_SAMPLING] / 2,
                                                1.5 * model->problem->settings.improve.tolerance);
        if (!noise && parts[CAUSE_POLICY] > probe[PROBE_ERROR])
            probe[PROBE_ERROR] = parts[CAUSE_POLICY];
    }
    probe[PROBE_GAIN] =
        model->problem->formulas ? NAN
        : model->utility.degree == 0
            ? 0
            : certain_growth(investor, log(unit * record[row->value.lambda]), horizon) -
                  certain_growth(investor, log(unit * record[row->other_policy.lambda]), horizon);
}

typedef struct {
    Run *run;
    Problem *problem;
    const Policy *policy;
    size_t count;
    const double *probes;
    double *found, *column;
} RoundRunner;

static Moments moments_over_probes(const RoundRunner *runner, size_t figure) {
    size_t usable = 0;
    for (size_t s = 0; s < runner->count; s++)
        if (isfinite(runner->found[s * PROBE_SIZE + figure]))
            runner->column[usable++] = runner->found[s * PROBE_SIZE + figure];
    return moments_of(runner->column, usable);
}

/* Decodes the probes under the critic and under its earlier self, on the same paths. */
static Status judge_round(const RoundRunner *runner, size_t round, CriticRounds *rounds) {
    HarvestOrder order = harvest_best_order(runner->policy);
    order.decode = (DecodeSettings){.shift = true, .hedging = true};
    order.costs = NULL;
    order.stream = STREAM_IMPROVEMENT;
    order.brief = order.wealth_row_only = order.probes = true;
    order.harvest.holdout = false;
    order.harvest.paths = PROBE_PATHS;
    TRY(harvest_extract(runner->run, NAME("probe %zu", round), &order,
                        (Extract){.size = PROBE_SIZE, .take = take_probe}, runner->count,
                        runner->probes, runner->found));
    Moments move = moments_over_probes(runner, PROBE_MOVE),
            error = moments_over_probes(runner, PROBE_ERROR);
    rounds->last_move = sqrt(move.mean * move.mean + move.squares / move.count);
    rounds->settled = error.count == (double)runner->count &&
                      error.most <= runner->problem->settings.improve.tolerance;
    if (round == 0) return OK;
    Moments gain = moments_over_probes(runner, PROBE_GAIN);
    rounds->moved[round - 1] = rounds->last_move;
    rounds->gain[round - 1] = gain.mean;
    rounds->gain_error[round - 1] = moments_error(gain);
    return OK;
}

/* Each round has twice the work of the last: by turns finer steps, a larger batch, more epochs.
 * Under formulas the step biases the critic more, and there is one more turn of steps first. */
TrainSettings critic_round_settings(const Model *model, size_t round) {
    const Problem *problem = model->problem;
    size_t extra = problem->formulas != NULL;
    TrainSettings settings = problem->settings.critic;
    size_t steps = critic_training_steps(model, &settings, &problem->critic);
    round -= extra;
    settings.steps = size_max(steps, size_min(steps << (extra + (round + 2) / 3), MOST_STEPS));
    settings.batch <<= (round + 1) / 3;
    settings.epochs = size_min(problem->settings.improve.epochs << round / 3, MAX_EPOCHS);
    settings.learning_rate *= LATER_RATE;
    settings.checkpoint_count = 0;
    return settings;
}

static Status run_later_round(const RoundRunner *runner, size_t round, CriticRounds *rounds) {
    SCRATCH(scratch);
    Problem *problem = runner->problem;
    Net *net = &problem->critic.net;
    size_t bytes = net_size(net) * sizeof(float);
    TrainSettings settings = critic_round_settings(runner->policy->model, round);
    FitResult fit;
    float *before = NULL;
    TRY(shard_agree(NEW(&scratch, before, net_size(net))));
    memcpy(before, net->parameters, bytes);
    TRY(critic_train(&scratch, runner->run, NAME("round %zu", round), runner->policy->model,
                     &settings, round, &problem->critic, &fit));
    bool kept = fit.steps == settings.epochs;
    rounds->kept[round - 1] = kept;
    memcpy(kept ? problem->earlier.net.parameters : net->parameters, before, bytes);
    return kept ? judge_round(runner, round, rounds) : OK;
}

Status critic_run_rounds(Arena *arena, Run *run, Problem *problem, const Policy *policy,
                         size_t probe_count, const double *probes, CriticRounds *rounds) {
    SCRATCH(scratch);
    const TrainSettings *settings = &problem->settings.critic;
    RoundRunner runner = {
        .run = run, .problem = problem, .policy = policy, .count = probe_count, .probes = probes};
    size_t size = net_size(&problem->critic.net);
    *rounds = (CriticRounds){.last_move = NAN};
    for (size_t i = 0; i < MAX_ROUNDS; i++)
        rounds->moved[i] = rounds->gain[i] = rounds->gain_error[i] = rounds->kept[i] = NAN;
    TRY(critic_train(arena, run, "critic", policy->model, settings, 0, &problem->critic,
                     &rounds->first));
    if (rounds->first.steps < settings->epochs) return OK;
    memcpy(problem->earlier.net.parameters,
           rounds->first.snapshots + settings->checkpoint_count * size, size * sizeof(float));
    TRY(shard_agree(NEW(&scratch, runner.found, probe_count * (PROBE_SIZE + 1))));
    runner.column = runner.found + probe_count * PROBE_SIZE;
    /* The step's bias shows only beside a round with more steps. */
    if (!problem->formulas || !problem->settings.improve.rounds)
        TRY(judge_round(&runner, 0, rounds));
    for (size_t round = 1; round <= problem->settings.improve.rounds && !rounds->settled; round++)
        TRY(run_later_round(&runner, round, rounds));
    return OK;
}
