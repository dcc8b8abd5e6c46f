#include "diffusion/estimate/matching.h"

#include <math.h>
#include <string.h>

/* The network learns from several steps of a block of paths at once, side by side: a sheet. */
enum { STEPS_A_SHEET = STEPS_A_FIELD };

static const size_t UNUSED = SIZE_MAX;
static const double FIRST_TEMPER = 0.01;

typedef struct {
    const MatchingSettings *settings;
    const Net *net;
    Sde sde;
    const SteeringWork *steering;
    NetPass pass, back;
    size_t first_part, sheets; /* sheets: of one part in one minibatch */
    size_t sheet_rows;         /* the inputs, then the targets */
    FloatField *examples;      /* this rank's parts x minibatches x sheets x sheet_rows */
    size_t *turn;              /* each step's place in the shuffle, or UNUSED */
    size_t *order;
} Matcher;

static FloatField *sheet_at(const Matcher *matcher, size_t part, size_t minibatch, size_t sheet) {
    size_t group = (part - matcher->first_part) * matcher->settings->minibatches + minibatch;
    return matcher->examples + (group * matcher->sheets + sheet) * matcher->sheet_rows;
}

/* Fisher and Yates's shuffle, for as many places as are regressed. Returns the earliest step. */
static size_t shuffle_steps(const Matcher *matcher, size_t epoch, size_t part) {
    RandomStream stream = {matcher->settings->seed, PURPOSE_SHUFFLE, .item = (uint32_t)epoch};
    size_t steps = matcher->sde.model->steps, *order = matcher->order, earliest = steps;
    for (size_t k = 0; k < steps; k++) order[k] = k, matcher->turn[k] = UNUSED;
    for (size_t i = 0; i < matcher->settings->regressed_steps; i++) {
        size_t pick = i + (size_t)(random_uniform(stream, part * steps + i) * (double)(steps - i));
        pick = size_min(pick, steps - 1);
        matcher->turn[order[pick]] = i;
        earliest = size_min(earliest, order[pick]);
        order[pick] = order[i];
    }
    return earliest;
}

/* Geometric, from FIRST_TEMPER to 1. */
static double reward_scale(const MatchingSettings *settings, size_t epoch) {
    double span = settings->temper * (double)settings->epochs;
    return (double)epoch < span ? pow(FIRST_TEMPER, 1 - (double)epoch / span) : 1;
}

/* Scales the reward, and centres the log-weights. One failed path makes them all NaN. */
static void temper_and_centre(const Sde *sde, double scale) {
    double mean = 0;
    for (size_t l = 0; l < SDE_LANES; l++) {
        sde->log_weight[l] += (scale - 1) * sde->reward[l];
        mean += sde->log_weight[l] / SDE_LANES;
    }
    for (size_t l = 0; l < SDE_LANES; l++) sde->log_weight[l] -= mean;
    for (size_t j = 0; j < sde->model->dimension; j++)
        for (size_t l = 0; l < SDE_LANES; l++) sde->adjoint[j][l] *= scale;
}

/* The target is sigma_k lambda_{k+1}, less any skip. Under the log-variance loss it is instead the
 * move that the control should make, log(omega) xi_k / sqrt(h), whose noise vanishes at the
 * optimum. A failed path makes either one NaN, through the centred log-weights. */
static void keep_example(const Matcher *matcher, size_t part, size_t k) {
    const Sde *sde = &matcher->sde;
    size_t minibatches = matcher->settings->minibatches, turn = matcher->turn[k];
    size_t place = turn / minibatches, lane = place % STEPS_A_SHEET * SDE_LANES;
    FloatField *sheet = sheet_at(matcher, part, turn % minibatches, place / STEPS_A_SHEET);
    FloatField *target = sheet + matcher->net->width[0];
    bool matches = matcher->settings->method != MATCH_LOG_VARIANCE;
    double on_adjoint = matches ? sde->model->nodes[k].sigma : 0;
    double on_shock = matches ? 0 : 1 / sqrt(sde->model->nodes[k].step);
    size_t d = sde->model->dimension;
    SIMD(timed_net_input)(&matcher->steering->network, k, sde_state(sde, k), sheet, lane);
    for (size_t j = 0; j < d; j++) {
        const float *shock = sde->shocks[sde_shock_row(sde, k) + j];
        for (size_t l = 0; l < SDE_LANES; l++)
            target[j][lane + l] =
                (float)(on_adjoint * sde->adjoint[j][l] + on_shock * sde->log_weight[l] * shock[l]);
        for (size_t l = 0; matches && matcher->settings->skip && l < SDE_LANES; l++)
            target[j][lane + l] -= (float)matcher->steering->skips[k * d + j][l];
    }
}

static void collect_examples(const Matcher *matcher, size_t epoch, size_t part) {
    const MatchingSettings *settings = matcher->settings;
    const Sde *sde = &matcher->sde;
    RandomStream stream = {settings->seed, PURPOSE_TRAINING_SHOCKS, .item = (uint32_t)epoch};
    timed_net_refresh(&matcher->steering->network);
    sde_begin(sde, stream, part * SDE_LANES);
    sde_draw_start(sde);
    sde_simulate(sde, 0);
    temper_and_centre(sde, reward_scale(settings, epoch));
    size_t earliest = shuffle_steps(matcher, epoch, part);
    for (size_t k = sde->model->steps; k-- > earliest;) {
        if (sde->shock_effects) SIMD(sde_quiet_adjoint)(sde, k);
        if (matcher->turn[k] != UNUSED) keep_example(matcher, part, k);
        if (k > earliest && settings->method != MATCH_LOG_VARIANCE)
            SIMD(sde_step_back)(sde, k, settings->method == MATCH_BASIC);
    }
}

/* Adds share |u - target|^2 to the loss, and its gradient. Under the log-variance loss the
 * target is the wanted change of u, and so stands for the whole residual. */
static void regress(Matcher *matcher, FloatField *sheet, size_t lanes, float share, float *gradient,
                    float *loss) {
    const Net *net = matcher->net;
    FloatField *target = sheet + net->width[0], *output = matcher->pass.value[net->layers];
    FloatField *slope = matcher->back.value[net->layers];
    float kept = matcher->settings->method == MATCH_LOG_VARIANCE ? 0 : 1, squares[MAX_LANES] = {0};
    matcher->pass.value[0] = sheet;
    SIMD(net_forward)(net, &matcher->pass, lanes);
    for (size_t j = 0; j < net_outputs(net); j++)
        for (size_t l = 0; l < lanes; l++) {
            float miss = kept * output[j][l] - target[j][l];
            squares[l] += miss * miss;
            slope[j][l] = 2 * share * miss;
        }
    for (size_t l = 0; l < lanes; l++) *loss += share * squares[l];
    SIMD(net_backward)(net, &matcher->pass, &matcher->back, lanes, gradient);
}

static void differentiate(void *context, size_t update, size_t part, float *gradient, float *loss) {
    Matcher *matcher = context;
    const MatchingSettings *settings = matcher->settings;
    size_t minibatch = update % settings->minibatches;
    size_t steps = divide_up(settings->regressed_steps - minibatch, settings->minibatches);
    if (minibatch == 0) collect_examples(matcher, update / settings->minibatches, part);
    for (size_t done = 0; done < steps; done += STEPS_A_SHEET)
        regress(matcher, sheet_at(matcher, part, minibatch, done / STEPS_A_SHEET),
                size_min(steps - done, STEPS_A_SHEET) * SDE_LANES,
                1 / (float)(steps * settings->batch), gradient, loss);
}

static Status create_matcher(Arena *arena, const Diffusion *model, Steerer *steerer,
                             Matcher *matcher) {
    const MatchingSettings *settings = matcher->settings;
    Net *net = &steerer->net;
    size_t end_part = 0;
    TRY(NEW(arena, net->parameters, net_size(net)));
    net_randomise(net, (RandomStream){.seed = settings->seed, .purpose = PURPOSE_INITIAL_WEIGHTS});
    net_flatten_output(net);
    TRY(sde_create_steered(arena, model, steerer, true, &matcher->sde));
    matcher->steering = matcher->sde.steering.context;
    matcher->sde.steering.narrows = settings->skip;
    if (settings->method == MATCH_LOG_VARIANCE)
        matcher->sde.prior.keeps = matcher->sde.prior.network.keeps = false; /* it has no adjoint */
    else if (settings->skip)
        TRY(NEW(arena, matcher->sde.shock_effects, model->steps * model->dimension));
    TRY(net_pass_create(arena, net, &matcher->pass));
    TRY(net_pass_create(arena, net, &matcher->back));
    matcher->back.value[0] = NULL;
    TRY(NEW(arena, matcher->turn, model->steps));
    TRY(NEW(arena, matcher->order, model->steps));
    shard_range(settings->batch / SDE_LANES, &matcher->first_part, &end_part);
    matcher->sheets = divide_up(settings->regressed_steps, settings->minibatches * STEPS_A_SHEET);
    matcher->sheet_rows = net->width[0] + model->dimension;
    size_t groups = (end_part - matcher->first_part) * settings->minibatches;
    return NEW(arena, matcher->examples, groups * matcher->sheets * matcher->sheet_rows);
}

Status matching_train(Arena *arena, Run *run, const Diffusion *model,
                      const MatchingSettings *settings, Steerer *steerer, FitResult *fit) {
    Matcher matcher = {.settings = settings, .net = &steerer->net};
    TRY(shard_agree(create_matcher(arena, model, steerer, &matcher)));
    FitOptions options = {.steps = settings->epochs,
                          .parts = settings->batch / SDE_LANES,
                          .minibatches = settings->minibatches,
                          .learning_rate = settings->learning_rate,
                          .decay = true,
                          .differentiate = differentiate,
                          .context = &matcher};
    return net_learn(arena, run, "train", &options, &steerer->net, fit);
}
