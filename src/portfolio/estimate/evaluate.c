#include "portfolio/estimate/evaluate.h"

#include <string.h>

#include "portfolio/paths/value.h"

enum { BLOCK_PAIRS = MAX_LANES / 2, SCORES_SIZE = sizeof(PolicyValues) / sizeof(double) };

typedef struct {
    const PolicyComparison *comparison;
    Walk walks[MAX_COMPARED];
    Shocks shocks;
    Draws *draws;
} Evaluator;

static void add_term(void *context, const Walk *walk) {
    value_add_term(walk, context);
}

/* Each policy is simulated under its own tilt of the same normals. */
static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    Evaluator *evaluator = context;
    const PolicyComparison *comparison = evaluator->comparison;
    Draws *draws = evaluator->draws;
    PolicyValues *sums = memset(piece, 0, sizeof(PolicyValues));
    size_t first = number * BLOCK_PAIRS,
           count = size_min(BLOCK_PAIRS, comparison->paths / 2 - first);
    size_t width = draws->lanes = lanes_padded(count),
           replicates = comparison_replicates(comparison);
    draws->stream.item = (uint32_t)item.index;
    for (size_t l = 0; l < width; l++) {
        draws->sequence[l] = (uint32_t)((first + l) % replicates);
        draws->point[l] = (uint32_t)((first + l) / replicates);
    }
    SIMD(shocks_draw)(&evaluator->shocks, draws);
    for (size_t p = 0; p < comparison->count; p++) {
        DoubleField values = {0};
        Observer observer = {.term = add_term, .context = values};
        walk_start(&evaluator->walks[p], item.input, comparison->steps, 2 * width, true);
        SIMD(walk_finish)(&evaluator->walks[p], &evaluator->shocks, width, &observer);
        for (size_t l = 0; l < count; l++)
            sums->value[p][draws->sequence[l]] += (values[l] + values[width + l]) / 2;
    }
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)context, (void)item, (void)number;
    for (size_t i = 0; i < SCORES_SIZE; i++) sum[i] += piece[i];
    return OK;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    const PolicyComparison *comparison = ((const Evaluator *)context)->comparison;
    PolicyValues *scores = memcpy(output, sum, sizeof(PolicyValues));
    size_t replicates = comparison_replicates(comparison);
    for (size_t p = 0; p < comparison->count; p++)
        for (size_t g = 0; g < replicates; g++)
            scores->value[p][g] /= (double)divide_up(comparison->paths / 2 - g, replicates);
    return OK;
}

static Status create_evaluator(Arena *arena, Evaluator *evaluator) {
    const PolicyComparison *comparison = evaluator->comparison;
    size_t components = 0;
    for (size_t p = 0; p < comparison->count; p++) {
        TRY(walk_create(arena, comparison->policies[p], 1, &evaluator->walks[p]));
        components = size_max(components, walk_components(comparison->policies[p], true));
    }
    TRY(NEW(arena, evaluator->draws, 1));
    evaluator->draws->stream =
        (RandomStream){comparison->policies[0]->model->problem->settings.seed, PURPOSE_EVALUATION,
                       comparison->variant, 0};
    return shocks_create(arena, comparison->steps, components, true, &evaluator->shocks);
}

Status evaluate_policies(Run *run, const char *stage, const PolicyComparison *comparison,
                         size_t state_count, const double *states, PolicyValues *scores) {
    SCRATCH(scratch);
    Evaluator evaluator = {.comparison = comparison};
    TRY(shard_agree(create_evaluator(&scratch, &evaluator)));
    Farm farm = {.input_size = state_size(&comparison->policies[0]->model->problem->market),
                 .piece_size = SCORES_SIZE,
                 .sum_size = SCORES_SIZE,
                 .output_size = SCORES_SIZE,
                 .first_pieces = divide_up(comparison->paths / 2, BLOCK_PAIRS),
                 .context = &evaluator,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    return run_gather(run, stage, &farm, state_count, states, (double *)scores);
}
