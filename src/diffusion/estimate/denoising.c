#include "diffusion/estimate/denoising.h"

#include <math.h>
#include <string.h>

#include "core/random/normals.h"
#include "core/random/philox.h"
#include "core/stats/moments.h"
#include "runtime/learn.h"

enum { SNAPSHOTS = 40, CHOOSING_BLOCKS = 64, JUDGING_BLOCKS = 512, WORDS_A_DRAW = 4 };

/* Each has its own random numbers. */
typedef enum { ROWS_TO_LEARN, ROWS_TO_CHOOSE, ROWS_TO_JUDGE } RowUse;

typedef struct {
    const TrainingSet *set;
    const DenoisingSettings *settings;
    Net *net;
    NetPass pass, back; /* the target stands where the output's gradient will */
    BasePass base;
    DenoisingBlock block;
    Draws *draws;
    float **noise_rows, *squares, *base_squares;
    size_t picked[MAX_LANES]; /* each lane's row, among those of its use */
    float *averages;          /* for each snapshot */
} PriorLearner;

static Status create_prior_learner(Arena *arena, const GaussianBase *base, PriorLearner *learner) {
    Net *net = learner->net;
    TRY(base_pass_create(arena, base, &learner->base));
    TRY(net_pass_create(arena, net, &learner->pass));
    TRY(net_pass_create(arena, net, &learner->back));
    learner->back.value[0] = NULL;
    TRY(NEW(arena, learner->draws, 1));
    learner->draws->lanes = MAX_LANES;
    TRY(NEW(arena, learner->squares, MAX_LANES));
    TRY(NEW(arena, learner->base_squares, MAX_LANES));
    TRY(NEW(arena, learner->noise_rows, net_outputs(net)));
    for (size_t j = 0; j < net_outputs(net); j++)
        learner->noise_rows[j] = learner->back.value[net->layers][j];
    learner->block = (DenoisingBlock){.dimension = net_outputs(net),
                                      .input = learner->pass.value[0],
                                      .target = learner->back.value[net->layers]};
    return NEW(arena, learner->block.gaussian_squares, MAX_LANES);
}

/* Draws rows, times and noise, and runs the network on them. */
static void predict_block(PriorLearner *learner, RowUse use, size_t batch, size_t block) {
    const TrainingSet *set = learner->set;
    const Net *net = learner->net;
    RandomStream stream = {.seed = learner->settings->seed,
                           .purpose = PURPOSE_TRAINING_STATES,
                           .variant = (uint8_t)use,
                           .item = (uint32_t)batch};
    size_t learned = set->rows - set->held_rows, first = use == ROWS_TO_LEARN ? 0 : learned;
    uint64_t choices = (use == ROWS_TO_LEARN ? learned : set->held_rows) * set->copies;
    const float **points = learner->block.points;
    for (size_t l = 0; l < MAX_LANES; l += WORDS_A_DRAW) {
        philox4x32_ctr_t words = philox_words(stream, (uint32_t)(block * MAX_LANES + l), 1, 0);
        for (size_t i = 0; i < WORDS_A_DRAW; i++) {
            size_t choice = (words.v[i] * choices) >> 32;
            learner->picked[l + i] = choice;
            points[l + i] = set->points + (first * set->copies + choice) * set->dimension;
            __builtin_prefetch(points[l + i]);
            __builtin_prefetch(points[l + i] + set->dimension - 1);
            learner->draws->point[l + i] = (uint32_t)(block * MAX_LANES + l + i);
        }
    }
    learner->block.offset = (float)philox_words(stream, (uint32_t)block, 2, 0).v[0] * 0x1p-32F;
    learner->draws->stream = stream;
    SIMD(normals_draw)(learner->draws, set->dimension, learner->noise_rows);
    SIMD(denoising_examples)(&learner->block, &learner->base);
    SIMD(net_forward)(net, &learner->pass, MAX_LANES);
}

/* The sum of the lanes' squared errors. */
static float compare_block(const PriorLearner *learner, float scale) {
    size_t last = learner->net->layers, d = learner->set->dimension;
    FloatField *output = learner->pass.value[last], *target = learner->back.value[last];
    SIMD(denoising_residual)(output, d, scale, target, learner->squares, learner->base_squares);
    float sum = 0;
    for (size_t l = 0; l < MAX_LANES; l++) sum += learner->squares[l];
    return sum;
}

static void differentiate(void *context, size_t update, size_t part, float *gradient, float *loss) {
    PriorLearner *learner = context;
    float share = 1 / (float)(learner->settings->batch * learner->set->dimension);
    predict_block(learner, ROWS_TO_LEARN, update, part);
    *loss += share * compare_block(learner, 2 * share);
    SIMD(net_backward)(learner->net, &learner->pass, &learner->back, MAX_LANES, gradient);
}

/* The held-out loss of one average, on the same draws as every other. */
static Status try_average(void *context, FarmItem item, const double *sum, size_t *pieces,
                          double *loss) {
    (void)sum, (void)pieces;
    PriorLearner *learner = context;
    size_t size = net_size(learner->net);
    memcpy(learner->net->parameters, learner->averages + item.index * size, size * sizeof(float));
    *loss = 0;
    for (size_t block = 0; block < CHOOSING_BLOCKS; block++) {
        predict_block(learner, ROWS_TO_CHOOSE, 0, block);
        *loss += compare_block(learner, 1);
    }
    return OK;
}

/* They lie closer together at the start, where a small table's best is. The first is the start. */
static size_t plan_snapshots(size_t updates, size_t *steps) {
    size_t count = 0;
    for (size_t i = 0; i < SNAPSHOTS; i++) {
        size_t step = (size_t)llround((double)updates * pow((double)i / (SNAPSHOTS - 1), 2.5));
        if (count == 0 || step > steps[count - 1]) steps[count++] = step;
    }
    return count;
}

static Status choose_average(Run *run, PriorLearner *learner, size_t count, size_t *best) {
    size_t size = net_size(learner->net);
    float *averages = learner->averages;
    for (size_t i = size; i < count * size; i++)
        averages[i] = (averages[i] + averages[i - size]) / 2;
    double losses[SNAPSHOTS];
    Farm farm = {.output_size = 1, .context = learner, .conclude = try_average};
    TRY(run_gather(run, "choose the prior", &farm, count, NULL, losses));
    *best = 0;
    for (size_t i = 1; i < count; i++)
        if (losses[i] < losses[*best]) *best = i;
    memcpy(learner->net->parameters, averages + *best * size, size * sizeof(float));
    return OK;
}

/* Sums of squared errors. */
typedef struct {
    double draws, gaussian, base, network;
} RowLoss;

static void score_held_rows(PriorLearner *learner, RowLoss *rows) {
    for (size_t block = 0; block < JUDGING_BLOCKS; block++) {
        predict_block(learner, ROWS_TO_JUDGE, 0, block);
        compare_block(learner, 1);
        for (size_t l = 0; l < MAX_LANES; l++) {
            RowLoss *row = &rows[learner->picked[l] / learner->set->copies];
            row->draws++;
            row->gaussian += learner->block.gaussian_squares[l];
            row->base += learner->base_squares[l];
            row->network += learner->squares[l];
        }
    }
}

static bool network_helps(const RowLoss *rows, size_t count) {
    Moments gain = {0};
    for (const RowLoss *row = rows; row < rows + count; row++)
        if (row->draws > 0)
            moments_merge(&gain, moments_of(&(double){(row->base - row->network) / row->draws}, 1));
    return gain.mean > 2 * moments_error(gain);
}

static Status judge_fit(PriorLearner *learner, DenoisingFit *fit) {
    SCRATCH(scratch);
    const TrainingSet *set = learner->set;
    double d = (double)set->dimension, draws = JUDGING_BLOCKS * MAX_LANES;
    RowLoss *rows = NULL;
    TRY(NEW(&scratch, rows, set->held_rows));
    score_held_rows(learner, rows);
    bool helps = network_helps(rows, set->held_rows);
    if (!helps) fit->updates = 0, net_flatten_output(learner->net);
    Moments gain = {0};
    for (const RowLoss *row = rows; row < rows + set->held_rows; row++) {
        double loss = (helps ? row->network : row->base) / d, gaussian = row->gaussian / d;
        fit->loss += loss / draws;
        fit->gaussian_loss += gaussian / draws;
        if (row->draws > 0)
            moments_merge(&gain, moments_of(&(double){(gaussian - loss) / row->draws}, 1));
    }
    fit->gain_se = moments_error(gain);
    return OK;
}

Status denoising_train(Run *run, const TrainingSet *set, const DenoisingSettings *settings,
                       NetworkPrior *prior, DenoisingFit *fit) {
    SCRATCH(scratch);
    Net *net = &prior->net;
    PriorLearner learner = {.set = set, .settings = settings, .net = net};
    TRY(shard_agree(create_prior_learner(&scratch, &prior->base, &learner)));
    RandomStream stream = {
        .seed = settings->seed, .purpose = PURPOSE_INITIAL_WEIGHTS, .variant = 1};
    net_randomise(net, stream);
    net_flatten_output(net);
    size_t steps[SNAPSHOTS], best = 0;
    FitOptions options = {.steps = settings->updates,
                          .parts = settings->batch / MAX_LANES,
                          .learning_rate = settings->learning_rate,
                          .decay = true,
                          .differentiate = differentiate,
                          .context = &learner,
                          .snapshot_steps = steps,
                          .snapshot_count = plan_snapshots(settings->updates, steps)};
    FitResult result;
    TRY(net_learn(&scratch, run, "learn the prior", &options, net, &result));
    if (result.steps < settings->updates)
        return FAIL(BAD_INPUT,
                    "the prior's loss was not finite after %zu updates; lower "
                    "diffusion.prior.train.learning_rate",
                    result.steps);
    learner.averages = result.snapshots;
    TRY(choose_average(run, &learner, options.snapshot_count, &best));
    *fit = (DenoisingFit){.updates = (double)steps[best]};
    return shard_agree(judge_fit(&learner, fit));
}
