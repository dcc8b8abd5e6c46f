#include "portfolio/train/matching.h"

#include <math.h>
#include <string.h>

#include "core/clock.h"
#include "portfolio/paths/formula_walk.h"
#include "portfolio/train/samples.h"
#include "runtime/shard/shard.h"

enum { BLOCK_LANES = 2 * LANE_MULTIPLE, MOST_BLOCKS_APART = 64, WARMUP_EPOCHS = 50 };

/* Epochs that are walked at once, where a path costs far more than fitting the critic to it. */
enum { USUAL_AHEAD = 20 };

/* An untrained critic changes fast. So its paths serve this share of the epochs so far at most. */
enum { EPOCHS_AN_EPOCH_AHEAD = 10 };

/* A round draws paths at least this often, and keeps the samples of at most so many blocks. */
enum { LEAST_DRAWS = 25, MOST_BLOCKS_KEPT = 256 };

/* A twin's samples are dear, and those of neighbouring nodes share nearly all their noise. */
enum { TWIN_STRIDE = 4 };

/* In spreads of a factor over the horizon: how far from its mean paths start. */
static const double START_SPREADS = 2.5;

/* A sample counts as no further from the critic than this, in units of its outputs. */
static const double FURTHEST = 2;
static const double FURTHEST_LOG_RATIO = 3;

/* Without consumption the price only weighs the other samples, and need not be precise. */
static const double PRICE_WEIGHT = 0.1;

StateRanges critic_ranges(const Problem *problem, const StateRanges *queries) {
    StateRanges ranges = states_default_ranges(problem);
    for (size_t j = 0; j < problem->market.factors; j++) {
        double *range = ranges.range[STATE_FACTORS + j], mean = problem->market.long_run_mean[j];
        double spread = market_factor_spread(&problem->market, j, problem->investor.horizon);
        range[0] =
            fmin(mean - START_SPREADS * spread, queries->range[STATE_FACTORS + j][0] - spread / 2);
        range[1] =
            fmax(mean + START_SPREADS * spread, queries->range[STATE_FACTORS + j][1] + spread / 2);
    }
    return ranges;
}

TrainSettings critic_settings(const Problem *problem) {
    bool twins = problem_has_twins(problem);
    size_t width = problem->market.factors > 2 ? 48 : twins ? 42 : 32;
    return (TrainSettings){.seed = problem->settings.seed,
                           .epochs = twins ? 1500 : 500,
                           .batch = 64,
                           .ahead = problem_has_dear_steps(problem) ? USUAL_AHEAD : 1,
                           .steps = 16,
                           .hidden_layers = 2,
                           .hidden_width = {width, width},
                           .activation = SILU,
                           .learning_rate = twins ? 0.015 : 0.01,
                           .clip = 1};
}

size_t critic_training_steps(const Model *model, const TrainSettings *settings,
                             const Critic *critic) {
    size_t rough = tilted_steps(model, critic, critic->horizon);
    return size_max(settings->steps, tilted_order(model) == 2 ? 2 * rough : rough);
}

/* Paths are drawn afresh at the end, and at each checkpoint. */
static bool fits_schedule(const TrainSettings *settings, size_t ahead) {
    for (size_t i = 0; i < settings->checkpoint_count; i++)
        if (settings->checkpoints[i] % ahead) return false;
    return settings->epochs % ahead == 0;
}

CriticSchedule critic_schedule(const TrainSettings *settings) {
    size_t blocks = divide_up(settings->batch, BLOCK_LANES);
    size_t ahead = size_min(size_min(settings->ahead, settings->epochs / LEAST_DRAWS),
                            MOST_BLOCKS_KEPT / blocks);
    while (ahead > 1 && !fits_schedule(settings, ahead)) ahead--;
    if (ahead > 1) return (CriticSchedule){blocks, ahead, ahead * blocks};
    return (CriticSchedule){blocks, 1, size_min(blocks, MOST_BLOCKS_APART)};
}

static size_t epochs_together(size_t ahead, size_t round, size_t first_epoch) {
    size_t count =
        round ? ahead : size_min(ahead, size_max(2, first_epoch / EPOCHS_AN_EPOCH_AHEAD));
    while (ahead % count) count--;
    return count;
}

double critic_training_ranks(const TrainSettings *settings, size_t round) {
    CriticSchedule schedule = critic_schedule(settings);
    size_t turns = 0;
    if (schedule.ahead <= 1) return (double)schedule.parts;
    for (size_t epoch = 0; epoch < settings->epochs; epoch += schedule.ahead)
        turns += schedule.ahead / epochs_together(schedule.ahead, round, epoch);
    return (double)(settings->epochs * schedule.blocks) / (double)turns;
}

Status critic_create_net(Arena *arena, const Model *model, const TrainSettings *settings,
                         Critic *critic) {
    Net *net = &critic->net;
    *net = (Net){.layers = settings->hidden_layers + 1, .activation = settings->activation};
    net->width[0] = critic_inputs(model->problem);
    memcpy(net->width + 1, settings->hidden_width, settings->hidden_layers * sizeof(size_t));
    net->width[net->layers] = critic_outputs(model->problem);
    TRY(NEW(arena, net->parameters, net_size(net)));
    net_randomise(net, (RandomStream){.seed = settings->seed, .purpose = PURPOSE_CRITIC_WEIGHTS});
    for (size_t i = 0; i < net_size(net); i++) net->parameters[i] *= sqrtf(3); /* to unit gain */
    net_flatten_output(net);
    return OK;
}

typedef struct {
    const TrainSettings *settings;
    RandomStream stream;
    TiltedWalk *walk;
    Shocks shocks;
    Draws *draws;
    CriticSchedule schedule;
    size_t steps;
    double whole[MAX_COSTATES]; /* the outputs' units at the longest horizon */
    Samples *kept, *keeping;    /* of each of this rank's parts, and of the one being walked */
    FloatField *stiffness;
    float *gradient;
    double loss, weight;
} CriticTrainer;

static double clamp(double value, double reach) {
    return value > reach ? reach : value < -reach ? -reach : value == value ? value : 0;
}

/* From the pushes on the network's outputs. */
static void add_gradient(const CriticTrainer *trainer, size_t lanes) {
    const CriticPass *pass = &trainer->walk->critic;
    if (trainer->keeping) {
        samples_keep(trainer->keeping, &pass->critic->net, &pass->net, &pass->back,
                     trainer->stiffness);
        return;
    }
    NetPass back = pass->back;
    back.value[0] = NULL;
    SIMD(net_backward)(&pass->critic->net, &pass->net, &back, lanes, trainer->gradient);
}

/* The row is a ratio of means, so a slope's sample counts by its price over the critic's, and that
 * ratio is matched to 1. Far from the critic it is capped, and the price is led by its log.
 * The pushes are the gradient of half the squared miss, in the units of the longest horizon. */
static void match_row(void *context, TiltedWalk *walk, DoubleField *sample) {
    CriticTrainer *trainer = context;
    CriticPass *pass = &walk->critic;
    const Net *net = &pass->critic->net;
    double ratios[BLOCK_LANES], beyond[BLOCK_LANES];
    for (size_t l = 0; l < BLOCK_LANES; l++) {
        double miss = sample[0][l] - pass->row[0][l], within = clamp(miss, FURTHEST_LOG_RATIO);
        ratios[l] = expf((float)within);
        beyond[l] = miss - within;
    }
    for (size_t f = 0; f < pass->model->costates; f++) {
        float *push = pass->back.value[net->layers][f];
        double per_unit = trainer->whole[f] != 0 ? 1 / trainer->whole[f] : 0, squares = 0;
        double weight =
            trainer->weight * (f || pass->model->problem->investor.consumes ? 1 : PRICE_WEIGHT);
        for (size_t l = 0; l < BLOCK_LANES; l++) {
            double miss = f ? sample[f][l] - pass->row[f][l] : ratios[l] - 1 + beyond[l];
            miss = clamp(per_unit * miss, FURTHEST);
            push[l] = (float)(-weight * pass->units[f] * per_unit * miss * (f ? ratios[l] : 1));
            squares += miss * miss;
        }
        trainer->loss += weight * squares;
        double scale = pass->units[f] * per_unit;
        for (size_t l = 0; trainer->keeping && l < BLOCK_LANES; l++)
            trainer->stiffness[f][l] = (float)(weight * scale * scale * (f ? ratios[l] : 1));
    }
    add_gradient(trainer, BLOCK_LANES);
}

/* Under formulas the samples are the heads' misses already. */
static void match_misses(void *context, TiltedWalk *walk, DoubleField *misses) {
    CriticTrainer *trainer = context;
    const Net *net = &walk->critic.critic->net;
    size_t lanes = walk->formulas->lanes;
    for (size_t f = 0; f < net_outputs(net); f++) {
        float *push = walk->critic.back.value[net->layers][f];
        double squares = 0;
        for (size_t l = 0; l < lanes; l++) {
            double miss = clamp(misses[f][l], FURTHEST);
            push[l] = (float)(-trainer->weight * miss);
            trainer->stiffness[f][l] = (float)trainer->weight;
            squares += miss * miss;
        }
        trainer->loss += trainer->weight * squares;
    }
    add_gradient(trainer, lanes);
}

/* Wealth soon leaves the edges of its range, so only starts cover those, and are needed at every
 * date. A quarter come shortly before a jump, where the policy changes fastest. */
static double draw_saver_horizon(const CriticTrainer *trainer, size_t block, double share) {
    const Problem *problem = trainer->walk->critic.model->problem;
    const Formulas *formulas = problem->formulas;
    RandomStream stream = trainer->stream;
    stream.purpose = PURPOSE_TRAINING_STATES;
    double whole = problem->investor.horizon, pick = 4 * random_uniform(stream, 2 * block);
    if (pick >= 1 || !formulas->jump_count) return whole * fmin(1.12 - 1.11 * share, 1);
    double jump = formulas->jumps[(size_t)(pick * (double)formulas->jump_count)];
    return fmin(whole - jump + whole / 8 * pow(random_uniform(stream, 2 * block + 1), 2), whole);
}

/* A block shares one horizon. Every path passes through the shorter ones, so most start early. */
static Status start_block(CriticTrainer *trainer, size_t block) {
    TiltedWalk *walk = trainer->walk;
    const Critic *critic = walk->critic.critic;
    RandomStream stream = trainer->stream;
    size_t width = BLOCK_LANES / 2;
    double share = ((double)block + random_uniform(stream, 0)) / (double)trainer->schedule.blocks;
    double state[MAX_STATE_SIZE] = {1, critic->horizon *
                                           (1 - 0.99 * pow(fmax(1.25 * share - 0.25, 0), 2))};
    if (walk->split) state[STATE_HORIZON] = draw_saver_horizon(trainer, block, share);
    TRY(tilted_start(walk, state, trainer->steps, BLOCK_LANES));
    if (walk->formulas) walk->formulas->phase = (stream.item + block) % walk->formulas->stride;
    tilted_scatter(walk, stream, block * width);
    for (size_t l = 0; l < width; l++) trainer->draws->point[l] = (uint32_t)(block * width + l);
    trainer->draws->lanes = width;
    trainer->draws->stream = stream;
    trainer->draws->stream.purpose = PURPOSE_CRITIC_SHOCKS;
    SIMD(shocks_draw)(&trainer->shocks, trainer->draws);
    return OK;
}

static void walk_block(CriticTrainer *trainer, size_t epoch, size_t block) {
    trainer->stream.item = (uint32_t)epoch;
    if (trainer->keeping) trainer->keeping->nodes = 0;
    start_block(trainer, block); /* the tape was allocated by create_trainer */
    SIMD(tilted_forward)(trainer->walk, &trainer->shocks);
    SIMD(tilted_backward)
    (trainer->walk, trainer->walk->formulas ? match_misses : match_row, trainer);
}

static void differentiate(void *context, size_t epoch, size_t part, float *gradient, float *loss) {
    CriticTrainer *trainer = context;
    trainer->gradient = gradient;
    trainer->loss = 0;
    for (size_t block = part; block < trainer->schedule.blocks; block += trainer->schedule.parts)
        walk_block(trainer, epoch, block);
    *loss += (float)trainer->loss;
}

/* A part is one block of one epoch. It is walked together with its neighbours in time, and spent in
 * its own turn. */
static void differentiate_ahead(void *context, size_t epoch, size_t part, float *gradient,
                                float *loss) {
    CriticTrainer *trainer = context;
    const CriticPass *pass = &trainer->walk->critic;
    size_t ahead = trainer->schedule.ahead, turn = epoch % ahead, own = part % ahead;
    size_t together = epochs_together(ahead, trainer->stream.variant, epoch - turn);
    trainer->keeping = &trainer->kept[part];
    trainer->loss = 0;
    if (turn == own - own % together) walk_block(trainer, epoch - turn + own, part / ahead);
    if (turn == own)
        samples_spend(trainer->keeping, &pass->critic->net, &pass->net, &pass->back, gradient);
    *loss += (float)trainer->loss;
}

static Status create_samples(Arena *arena, const Net *net, size_t stride, CriticTrainer *trainer) {
    const TiltedWalk *walk = trainer->walk;
    size_t first = 0, end = 0, lanes = walk->formulas ? walk->formulas->lanes : walk->lanes;
    TRY(NEW(arena, trainer->stiffness, net_outputs(net)));
    if (trainer->schedule.ahead == 1) return OK;
    TRY(NEW(arena, trainer->kept, trainer->schedule.parts));
    shard_range(trainer->schedule.parts, &first, &end);
    for (size_t part = first; part < end; part++)
        TRY(samples_create(arena, net, lanes, divide_up(trainer->steps, stride),
                           &trainer->kept[part]));
    return OK;
}

static Status create_trainer(Arena *arena, const Model *model, const Critic *critic,
                             CriticTrainer *trainer) {
    const TrainSettings *settings = trainer->settings;
    trainer->schedule = critic_schedule(settings);
    trainer->steps = critic_training_steps(model, settings, critic);
    size_t stride = model_has_twins(model) ? TWIN_STRIDE : 1;
    trainer->weight =
        (double)stride / (double)(trainer->schedule.blocks * BLOCK_LANES * trainer->steps);
    TRY(tilted_create(arena, model, critic, NULL, &trainer->walk));
    if (trainer->walk->formulas) trainer->walk->formulas->stride = stride;
    TRY(shocks_create(arena, trainer->steps, tilted_components(trainer->walk), false,
                      &trainer->shocks));
    TRY(NEW(arena, trainer->draws, 1));
    TRY(start_block(trainer, 0));
    TRY(create_samples(arena, &critic->net, stride, trainer));
    if (trainer->walk->formulas) return OK;
    CriticPass *pass = &trainer->walk->critic;
    SIMD(critic_forward)(pass, trainer->walk->state + PATH_FACTORS, critic->horizon, BLOCK_LANES);
    memcpy(trainer->whole, pass->units, sizeof(trainer->whole));
    return OK;
}

/* The first block finds the rows of the QP's tableau, and is not counted. */
Status critic_time_block(const Model *model, const TrainSettings *settings, const Critic *critic,
                         double *seconds) {
    SCRATCH(scratch);
    TrainSettings brief = *settings;
    brief.ahead = 1;
    brief.batch = (size_t)2 * BLOCK_LANES;
    CriticTrainer trainer = {.settings = &brief, .stream = {.purpose = PURPOSE_CRITIC_STATES}};
    TRY(create_trainer(&scratch, model, critic, &trainer));
    TRY(NEW(&scratch, trainer.gradient, net_size(&critic->net)));
    walk_block(&trainer, 0, 0);
    double start = clock_cpu_seconds();
    for (size_t block = 0; block < 2; block++) walk_block(&trainer, 1, block);
    *seconds = (clock_cpu_seconds() - start) / 2;
    return OK;
}

/* Out of the learner's steps, each of which is `ahead` epochs. */
static Status count_in_epochs(Arena *arena, size_t epochs, size_t ahead, FitResult *result) {
    const double *by_step = result->loss;
    result->steps *= ahead;
    TRY(NEW(arena, result->loss, epochs));
    for (size_t epoch = 0; epoch < epochs; epoch++) result->loss[epoch] = by_step[epoch / ahead];
    return OK;
}

Status critic_train(Arena *arena, Run *run, const char *stage, const Model *model,
                    const TrainSettings *settings, size_t round, Critic *critic,
                    FitResult *result) {
    SCRATCH(scratch);
    CriticTrainer trainer = {.settings = settings,
                             .stream = {settings->seed, PURPOSE_CRITIC_STATES, (uint8_t)round, 0}};
    TRY(shard_agree(create_trainer(&scratch, model, critic, &trainer)));
    size_t snapshots[MAX_CHECKPOINTS + 1], ahead = trainer.schedule.ahead;
    for (size_t i = 0; i < settings->checkpoint_count; i++)
        snapshots[i] = settings->checkpoints[i] / ahead;
    snapshots[settings->checkpoint_count] = settings->epochs / ahead * 3 / 5;
    FitOptions options = {.steps = settings->epochs / ahead,
                          .parts = trainer.schedule.parts,
                          .minibatches = ahead > 1 ? ahead : 0,
                          .learning_rate = settings->learning_rate,
                          .decay = true,
                          .warmup_steps = size_min(WARMUP_EPOCHS, settings->epochs / 10),
                          .rate_by_update = true,
                          .beta2 = 0.99,
                          .rotate = true,
                          .clip = settings->clip,
                          .differentiate = ahead > 1 ? differentiate_ahead : differentiate,
                          .context = &trainer,
                          .snapshot_steps = snapshots,
                          .snapshot_count = settings->checkpoint_count + 1};
    TRY(net_learn(arena, run, stage, &options, &critic->net, result));
    return shard_agree(count_in_epochs(arena, settings->epochs, ahead, result));
}

Status critic_train_copy(Arena *arena, Run *run, const char *stage, const Model *model,
                         const TrainSettings *settings, size_t round, Critic *copy) {
    const float *shared = copy->net.parameters;
    FitResult fit;
    TRY(shard_agree(NEW(arena, copy->net.parameters, net_size(&copy->net))));
    memcpy(copy->net.parameters, shared, net_size(&copy->net) * sizeof(float));
    return critic_train(arena, run, stage, model, settings, round, copy, &fit);
}
