#include "portfolio/estimate/outcomes.h"

#include <math.h>
#include <string.h>

#include "core/stats/sort.h"
#include "portfolio/paths/real.h"

enum { MOST_DATES = 200, CHECKED_SHARE = 4 };

const double QUANTILE_LEVELS[QUANTILES] = {0.05, 0.25, 0.5, 0.75, 0.95};

/* A quantile's bias is within this share of the distance between the paths on either side. */
static const double READING_BIAS = 0.15;

/* A piece and the sum have these fields, each with every quantile and then the shortfall. */
enum { FIELD_VALUE, FIELD_SPACING, FIELD_STEP_CHANGE, PIECE_FIELDS };
enum { FIELD_SQUARES = PIECE_FIELDS, SUM_FIELDS };

static double date_spacing(double horizon) {
    return ceil(horizon / MOST_DATES);
}

size_t outcome_dates(double horizon) {
    return 1 + (size_t)ceil(horizon / date_spacing(horizon));
}

double outcome_year(double horizon, size_t date) {
    return fmin((double)date * date_spacing(horizon), horizon);
}

typedef struct {
    const OutcomeOrder *order;
    size_t dates, tracked, width, size, blocks;
    RealWalk walk;
    Shocks shocks;
    Draws *draws;
    double *rows; /* for each lane, `width` values; money is in logs */
} Forecaster;

/* False if a path has overflowed. */
static bool fill_rows(const Forecaster *forecaster) {
    const RealWalk *walk = &forecaster->walk;
    const Model *model = walk->policy->model;
    const double *rates = walk->pass.control[control_rate(model->factors)];
    double all = 0;
    for (size_t l = 0; l < MAX_LANES; l++) {
        double *row = forecaster->rows + l * forecaster->width;
        all += row[TRACK_WEALTH] = walk->state[PATH_LOG_WEALTH][l];
        if (model->problem->investor.consumes)
            all += row[TRACK_CONSUMPTION] = row[TRACK_WEALTH] + log(rates[l]);
        memcpy(row + TRACK_WEIGHTS, walk->weights + l * model->assets,
               model->assets * sizeof(double));
    }
    return isfinite(all);
}

/* Path i, in order from 0, stands for the level (i + 1/2) / paths. */
static void read_quantiles(const Forecaster *forecaster, double *values, double *spacings) {
    double failure = fill_rows(forecaster) ? 0 : NAN;
    SIMD(sort_columns)(forecaster->rows, forecaster->width);
    for (size_t q = 0; q < QUANTILES; q++) {
        double place = QUANTILE_LEVELS[q] * MAX_LANES - 0.5, share = place - floor(place);
        const double *below = forecaster->rows + (size_t)place * forecaster->width;
        for (size_t i = 0; i < forecaster->tracked; i++) {
            double spacing = below[forecaster->width + i] - below[i] + failure;
            values[q * forecaster->tracked + i] = below[i] + share * spacing;
            if (spacings) spacings[q * forecaster->tracked + i] = spacing;
        }
    }
}

static void walk_block(Forecaster *forecaster, size_t steps, double *values, double *spacings) {
    const OutcomeOrder *order = forecaster->order;
    RealWalk *walk = &forecaster->walk;
    double horizon = order->state[STATE_HORIZON], short_paths = 0, level = log(order->level);
    SIMD(real_start)(walk, order->state);
    for (size_t date = 0; date < forecaster->dates; date++) {
        size_t first = date * QUANTILES * forecaster->tracked;
        double left = horizon - outcome_year(horizon, date);
        if (date) SIMD(real_advance)(walk, &forecaster->shocks, left, steps);
        read_quantiles(forecaster, values + first, spacings ? spacings + first : NULL);
    }
    for (size_t l = 0; l < MAX_LANES; l++) {
        double wealth = walk->state[PATH_LOG_WEALTH][l];
        short_paths += isnan(wealth) ? NAN : (double)(wealth < level);
    }
    values[forecaster->size - 1] = short_paths / MAX_LANES;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    (void)item;
    Forecaster *forecaster = context;
    size_t size = forecaster->size, steps = forecaster->order->steps;
    double *change = piece + FIELD_STEP_CHANGE * size;
    memset(piece, 0, PIECE_FIELDS * size * sizeof(double));
    draws_deal(forecaster->draws, 0, MAX_LANES, 1);
    for (size_t l = 0; l < MAX_LANES; l++) forecaster->draws->sequence[l] = (uint32_t)number;
    SIMD(shocks_draw)(&forecaster->shocks, forecaster->draws);
    walk_block(forecaster, steps, piece, piece + FIELD_SPACING * size);
    if (number % CHECKED_SHARE) return OK;
    SIMD(shocks_coarsen)(&forecaster->shocks, MAX_LANES);
    walk_block(forecaster, steps / 2, change, NULL);
    for (size_t i = 0; i < size; i++) change[i] -= piece[i];
    return OK;
}

/* The value is a running mean, with Welford's sum of squares. */
static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item;
    size_t size = ((const Forecaster *)context)->size;
    for (size_t i = 0; i < size; i++) {
        double move = piece[i] - sum[i];
        sum[i] += move / (double)(number + 1);
        sum[FIELD_SQUARES * size + i] += move * (piece[i] - sum[i]);
    }
    for (size_t i = FIELD_SPACING * size; i < PIECE_FIELDS * size; i++) sum[i] += piece[i];
    return OK;
}

/* The time-step error is of first order, and so about the change. A chance that no path has met may
 * still be one in as many. */
static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    const Forecaster *forecaster = context;
    size_t size = forecaster->size;
    double blocks = (double)forecaster->blocks, *errors = output + size;
    double checked = (double)divide_up(forecaster->blocks, CHECKED_SHARE);
    for (size_t i = 0; i < size; i++) {
        bool chance = i == size - 1, money = !chance && i % forecaster->tracked < TRACK_WEIGHTS;
        double sampling = sqrt(sum[FIELD_SQUARES * size + i] / (blocks * (blocks - 1)));
        double reading = chance ? 1. / MAX_LANES : READING_BIAS * sum[FIELD_SPACING * size + i];
        double bias = hypot(reading / blocks, sum[FIELD_STEP_CHANGE * size + i] / checked);
        output[i] = money ? exp(sum[i]) : sum[i];
        errors[i] = hypot(sampling, bias) * (money ? output[i] : 1);
    }
    return OK;
}

static Status create_forecaster(Arena *arena, const OutcomeOrder *order, Forecaster *made) {
    const Model *model = order->policy->model;
    *made = (Forecaster){.order = order,
                         .dates = outcome_dates(order->state[STATE_HORIZON]),
                         .tracked = TRACK_WEIGHTS + model->assets,
                         .width = lanes_padded(TRACK_WEIGHTS + model->assets),
                         .blocks = divide_up(order->paths, MAX_LANES)};
    made->size = made->dates * QUANTILES * made->tracked + 1;
    TRY(real_create(arena, order->policy, &made->walk));
    TRY(NEW(arena, made->rows, MAX_LANES * made->width));
    TRY(NEW(arena, made->draws, 1));
    made->draws->stream = (RandomStream){model->problem->settings.seed, PURPOSE_OUTCOMES, 0, 0};
    return shocks_create(arena, (made->dates - 1) * order->steps, real_components(&made->walk),
                         true, &made->shocks);
}

Status outcomes_simulate(Arena *arena, Run *run, const char *stage, const OutcomeOrder *order,
                         Outcomes *outcomes) {
    SCRATCH(scratch);
    Forecaster forecaster;
    TRY(shard_agree(create_forecaster(&scratch, order, &forecaster)));
    size_t size = forecaster.size;
    TRY(shard_agree(NEW(arena, outcomes->values, 2 * size)));
    Farm farm = {.input_size = 1,
                 .piece_size = PIECE_FIELDS * size,
                 .sum_size = SUM_FIELDS * size,
                 .output_size = 2 * size,
                 .first_pieces = forecaster.blocks,
                 .context = &forecaster,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    TRY(run_gather(run, stage, &farm, 1, order->state, outcomes->values));
    outcomes->errors = outcomes->values + size;
    outcomes->shortfall = outcomes->values[size - 1];
    outcomes->shortfall_error = outcomes->errors[size - 1];
    return OK;
}
