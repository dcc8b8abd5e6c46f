#include "portfolio/train/train.h"

#include <math.h>

#include "portfolio/model/myopic.h"
#include "portfolio/paths/tape.h"
#include "portfolio/paths/value.h"

enum { LEAST_LANES = 2 * LANE_MULTIPLE, USUAL_PARTS = 8, MOST_PARTS = 64 };

/* A batch is blocks of mirrored pairs, and a part is one block or, in a huge batch, several. */
typedef struct {
    const TrainSettings *settings;
    const StateRanges *ranges;
    Policy policy;
    Tape tape;
    Draws *draws;
    size_t lanes, blocks, parts;
    double growth;     /* of the steady investor that the loss is measured from */
    double worst_loss; /* beyond this, training has diverged */
} Trainer;

static size_t block_lanes(const TrainSettings *settings) {
    size_t lanes = LEAST_LANES;
    while (lanes < MAX_LANES && 2 * lanes * USUAL_PARTS <= settings->batch) lanes *= 2;
    return lanes;
}

size_t actor_training_parts(const TrainSettings *settings) {
    return size_min(divide_up(settings->batch, block_lanes(settings)), MOST_PARTS);
}

static RandomStream stream_of(const Trainer *trainer, Purpose purpose, size_t epoch) {
    return (RandomStream){
        .seed = trainer->settings->seed, .purpose = purpose, .item = (uint32_t)epoch};
}

/* A block shares one horizon; an epoch's are evenly spread. Every path passes through the shorter
 * horizons, so a third of them start from the longest. */
static double draw_horizon(const Trainer *trainer, size_t epoch, size_t block) {
    double offset = random_uniform(stream_of(trainer, PURPOSE_SHUFFLE, epoch), 0);
    double share = ((double)block + offset) / (double)trainer->blocks;
    return trainer->policy.actor->horizon * fmin(1, trainer->settings->plain ? share : 1.5 * share);
}

/* The plain objective keeps each path's X_0^(1 - gamma), measured from the middle of the range. */
static void start_block(Trainer *trainer, size_t epoch, size_t block, double horizon) {
    const TrainSettings *settings = trainer->settings;
    Walk *walk = &trainer->tape.walk;
    size_t width = trainer->lanes / 2;
    double state[MAX_STATE_SIZE] = {1, horizon};
    double middle = (log(settings->wealth[0]) + log(settings->wealth[1])) / 2;
    walk_start(walk, state, settings->steps, trainer->lanes, !settings->plain);
    for (size_t l = 0; l < width; l++) {
        states_draw(stream_of(trainer, PURPOSE_TRAINING_STATES, epoch), block * width + l,
                    trainer->ranges, state);
        walk->state[PATH_LOG_WEALTH][l] = log(state[STATE_WEALTH]);
        if (settings->plain) walk->state[PATH_GROWTH][l] = log(state[STATE_WEALTH]) - middle;
        for (size_t j = 0; j < walk->policy->model->factors; j++)
            walk->state[PATH_FACTORS + j][l] = state[STATE_FACTORS + j];
        for (size_t f = 0; f < trainer->tape.state_fields; f++)
            walk->state[f][width + l] = walk->state[f][l];
        trainer->draws->point[l] = (uint32_t)(block * width + l);
    }
    trainer->draws->lanes = width;
    trainer->draws->stream = stream_of(trainer, PURPOSE_TRAINING_SHOCKS, epoch);
    SIMD(shocks_draw)(&trainer->tape.shocks, trainer->draws);
}

/* Returns the block's loss, for starts of unit wealth, and sets the size that its utility is to be
 * divided by. That size must not follow the paths' luck, or the gradient would be biased; it does
 * so only for an actor so poor that float32 would overflow. */
static double walk_block(Trainer *trainer, size_t epoch, size_t block, double horizon,
                         double *size) {
    const Investor *investor = &trainer->policy.model->problem->investor;
    CertainValue steady =
        value_steady(investor, trainer->growth, horizon, trainer->settings->steps);
    double mean = 0, power = 1 - investor->risk_aversion;
    start_block(trainer, epoch, block, horizon);
    tape_record(&trainer->tape);
    for (size_t l = 0; l < trainer->lanes; l++) {
        double value = trainer->tape.values[l], start = trainer->tape.states[PATH_GROWTH][l];
        value = power == 0 ? value - steady.mass * start : value * exp(-power * start);
        mean += value / (double)trainer->lanes;
    }
    *size = power == 0 ? steady.mass : fmax(steady.mass, mean / 10);
    return -value_log_gain(investor, steady, mean);
}

static void differentiate(void *context, size_t epoch, size_t part, float *gradient, float *loss) {
    Trainer *trainer = context;
    double blocks = (double)trainer->blocks;
    for (size_t block = part; block < trainer->blocks; block += trainer->parts) {
        _Alignas(64) DoubleField scales;
        double size = 0;
        double block_loss =
            walk_block(trainer, epoch, block, draw_horizon(trainer, epoch, block), &size);
        *loss += block_loss <= trainer->worst_loss ? (float)(block_loss / blocks) : NAN;
        for (size_t l = 0; l < trainer->lanes; l++)
            scales[l] = -1 / (size * (double)trainer->lanes * blocks);
        SIMD(tape_backward)(&trainer->tape, scales, gradient);
    }
}

static Status create_trainer(Arena *arena, const Model *model, const Actor *actor,
                             Trainer *trainer) {
    const TrainSettings *settings = trainer->settings;
    double *weights = NULL, size = 0;
    trainer->lanes = block_lanes(settings);
    trainer->blocks = divide_up(settings->batch, trainer->lanes);
    trainer->parts = actor_training_parts(settings);
    TRY(NEW(arena, weights, model->assets));
    TRY(NEW(arena, trainer->draws, 1));
    TRY(myopic_at_means(model->problem, weights, &trainer->growth));
    TRY(policy_from_actor(arena, model, actor, &trainer->policy));
    TRY(tape_create(arena, &trainer->policy, settings->steps, !settings->plain, &trainer->tape));
    trainer->worst_loss = 3 + 3 * fabs(walk_block(trainer, 0, 0, actor->horizon, &size));
    return OK;
}

Status actor_train(Arena *arena, Run *run, const char *stage, const Model *model,
                   const TrainSettings *settings, const StateRanges *ranges, Actor *actor,
                   FitResult *learned) {
    SCRATCH(scratch);
    Trainer trainer = {.settings = settings, .ranges = ranges};
    TRY(shard_agree(create_trainer(&scratch, model, actor, &trainer)));
    FitOptions options = {.steps = settings->epochs,
                          .parts = trainer.parts,
                          .learning_rate = settings->learning_rate,
                          .decay = !settings->plain,
                          .clip = settings->clip,
                          .differentiate = differentiate,
                          .context = &trainer,
                          .snapshot_steps = settings->checkpoints,
                          .snapshot_count = settings->checkpoint_count};
    return net_learn(arena, run, stage, &options, &actor->net, learned);
}
