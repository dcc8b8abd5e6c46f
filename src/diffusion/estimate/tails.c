#include "diffusion/estimate/tails.h"

#include <math.h>
#include <stdlib.h>

#include "core/order.h"
#include "core/stats/moments.h"

enum { ITEM_PATHS = 16 * SDE_LANES, MOST_ITEMS = 64, MOST_VALUES = 1 << 21 };
enum { TAIL_MEAN, TAIL_STD, TAIL_KURTOSIS, TAIL_QUANTILES };

static const struct {
    double level, normal; /* and the standard normal's quantile there */
} LEVELS[] = {
    {0.001, -3.090232306}, {0.01, -2.326347874}, {0.99, 2.326347874}, {0.999, 3.090232306}};

typedef struct {
    Sde sde;
    uint64_t seed;
} PriorSampler;

size_t tails_paths(size_t columns) {
    return ITEM_PATHS * size_min(MOST_ITEMS, MOST_VALUES / ITEM_PATHS / columns);
}

static Status draw_item(void *context, FarmItem item, const double *sum, size_t *pieces,
                        double *rows) {
    (void)sum, (void)pieces;
    const PriorSampler *sampler = context;
    const Sde *sde = &sampler->sde;
    size_t columns = sde->model->columns;
    RandomStream stream = {.seed = sampler->seed, .purpose = PURPOSE_EVALUATION, .variant = 2};
    for (size_t done = 0; done < ITEM_PATHS; done += SDE_LANES) {
        sde_begin(sde, stream, item.index * ITEM_PATHS + done);
        sde_draw_start(sde);
        sde_simulate(sde, 0);
        sde_copy_data(sde, rows + done * columns);
    }
    return OK;
}

/* Sorts at least the fiftieth of the values at each end, which is all that the quantiles read. */
static void sort_ends(double *values, size_t count, double mean, double deviation) {
    size_t low = 0, high = count;
    for (size_t i = 0; i < high;) {
        double value = values[i];
        size_t place = value < mean - deviation ? low++ : value > mean + deviation ? --high : i;
        values[i] = values[place];
        values[place] = value;
        i += place <= i;
    }
    if (size_min(low, count - high) < count / 50 + 2) low = high = count;
    qsort(values, low, sizeof(double), compare_doubles);
    qsort(values + high, count - high, sizeof(double), compare_doubles);
}

/* Between the order statistics, as NumPy's default has it. */
static double quantile(const double *sorted, size_t count, double level) {
    if (fmin(level, 1 - level) * (double)count < 1) return NAN;
    double place = level * (double)(count - 1), below = floor(place);
    const double *pair = sorted + (size_t)below;
    return pair[0] + (place - below) * (pair[1] - pair[0]);
}

/* `work` has room for a value a row. */
static void describe(const double *table, size_t rows, size_t columns, size_t series, double *work,
                     double *statistics) {
    size_t count = 0;
    for (const double *row = table; row < table + rows * columns; row += columns) {
        double value = series < columns ? row[series] : 0;
        for (size_t j = 0; series == columns && j < columns; j++) value += row[j] / (double)columns;
        if (isfinite(value)) work[count++] = value;
    }
    Moments moments = moments_of(work, count);
    double variance = moments.squares / moments.count, fourth = 0;
    for (size_t i = 0; i < count; i++) {
        double square = (work[i] - moments.mean) * (work[i] - moments.mean) / variance;
        fourth += square * square;
    }
    statistics[TAIL_MEAN] = moments.mean;
    statistics[TAIL_STD] = sqrt(variance);
    statistics[TAIL_KURTOSIS] = fourth / moments.count;
    sort_ends(work, count, moments.mean, sqrt(variance));
    for (size_t i = 0; i < LENGTH(LEVELS); i++)
        statistics[TAIL_QUANTILES + i] = quantile(work, count, LEVELS[i].level);
}

static Status describe_all(const TrainingSet *set, const double *draws, SeriesTails *tails) {
    SCRATCH(scratch);
    size_t columns = set->columns, learned = set->rows - set->held_rows;
    const struct {
        const double *values;
        size_t rows;
    } sources[] = {
        [TAILS_HELD_OUT] = {set->values + learned * columns, set->held_rows},
        [TAILS_ALL_ROWS] = {set->values, set->rows},
        [TAILS_GAUSSIAN] = {set->values, learned},
        [TAILS_LEARNED] = {draws, tails_paths(columns)},
    };
    double *work = NULL;
    TRY(NEW(&scratch, work, size_max(set->rows, tails_paths(columns))));
    for (size_t series = 0; series <= columns; series++) {
        for (size_t i = 0; i < TAIL_SOURCES; i++)
            describe(sources[i].values, sources[i].rows, columns, series, work, tails[series][i]);
        double *gaussian = tails[series][TAILS_GAUSSIAN];
        gaussian[TAIL_KURTOSIS] = 3;
        for (size_t i = 0; i < LENGTH(LEVELS); i++)
            gaussian[TAIL_QUANTILES + i] =
                gaussian[TAIL_MEAN] + LEVELS[i].normal * gaussian[TAIL_STD];
    }
    return OK;
}

Status tails_measure(Run *run, const Diffusion *model, const TrainingSet *set, uint64_t seed,
                     SeriesTails *tails) {
    SCRATCH(scratch);
    PriorSampler sampler = {.seed = seed};
    size_t paths = tails_paths(set->columns);
    double *draws = NULL;
    TRY(shard_agree(sde_create(&scratch, model, (Steering){0}, false, &sampler.sde)));
    TRY(shard_agree(NEW(&scratch, draws, paths * set->columns)));
    Farm farm = {
        .output_size = ITEM_PATHS * set->columns, .context = &sampler, .conclude = draw_item};
    TRY(run_gather(run, "check the prior", &farm, paths / ITEM_PATHS, NULL, draws));
    return ON_ROOT(describe_all(set, draws, tails));
}
