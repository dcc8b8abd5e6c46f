#include "portfolio/estimate/evaluate.h"

#include <math.h>
#include <string.h>

#include "core/stats/replicates.h"
#include "portfolio/estimate/tally.h"
#include "portfolio/paths/tilted.h"

enum { BLOCK_PAIRS = MAX_LANES / 2, CHECKED_SHARE = 8, LEAST_CHECKED_PAIRS = 2 * BLOCK_PAIRS };

/* No return is known better than this, since shocks and networks are in float32. */
static const double ROUNDING = 1e-9;

/* All the paths on the fine grid, and then the checked ones on each grid. */
enum { BANK_ALL, BANK_FINE, BANK_MIDDLE, BANK_COARSE, BANKS };

typedef struct {
    double sums[BANKS][EVALUATION_REPLICATES];
    Moments pairs, logs;
} ValueTally;

typedef struct {
    const PolicyComparison *comparison;
    size_t pairs, checked_pairs, piece_pairs, replicates;
    TiltedWalk *walks[MAX_COMPARED];
    Shocks shocks;
    Draws *draws;
} Evaluator;

static Status walk_policy(Evaluator *evaluator, size_t policy, size_t bank, size_t count,
                          ValueTally *tally) {
    const PolicyComparison *comparison = evaluator->comparison;
    TiltedWalk *walk = evaluator->walks[policy];
    size_t width = evaluator->draws->lanes, halvings = bank > BANK_FINE ? bank - BANK_FINE : 0;
    double pairs[BLOCK_PAIRS], logs[MAX_LANES];
    TRY(tilted_start(walk, comparison->state, comparison->steps >> halvings, 2 * width));
    SIMD(tilted_forward)(walk, &evaluator->shocks);
    for (size_t l = 0; l < count; l++) {
        pairs[l] = (walk->value[l] + walk->value[width + l]) / 2;
        tally->sums[bank][evaluator->draws->sequence[l]] += pairs[l];
    }
    if (halvings) return OK;
    tally->pairs = moments_of(pairs, count);
    if (bank == BANK_ALL) return OK;
    memcpy(tally->sums[BANK_ALL], tally->sums[BANK_FINE], sizeof(tally->sums[0]));
    for (size_t l = 0; l < 2 * count; l++) logs[l] = log(walk->price[l / 2 + l % 2 * width]);
    tally->logs = moments_of(logs, 2 * count);
    return OK;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    (void)item;
    Evaluator *evaluator = context;
    Draws *draws = evaluator->draws;
    size_t policies = evaluator->comparison->count, first = number * evaluator->piece_pairs;
    size_t count = size_min(evaluator->piece_pairs, evaluator->pairs - first);
    ValueTally *tallies = memset(piece, 0, policies * sizeof(ValueTally));
    draws_deal(draws, first, lanes_padded(count), evaluator->replicates);
    SIMD(shocks_draw)(&evaluator->shocks, draws);
    bool checked = first < evaluator->checked_pairs;
    for (size_t bank = checked; bank < (checked ? BANKS : BANK_FINE); bank++) {
        if (bank > BANK_FINE) SIMD(shocks_coarsen)(&evaluator->shocks, draws->lanes);
        for (size_t p = 0; p < policies; p++)
            TRY(walk_policy(evaluator, p, bank, count, &tallies[p]));
    }
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item, (void)number;
    for (size_t p = 0; p < ((const Evaluator *)context)->comparison->count; p++) {
        const ValueTally *part = (const ValueTally *)piece + p;
        ValueTally *whole = (ValueTally *)sum + p;
        for (size_t bank = 0; bank < BANKS; bank++)
            for (size_t g = 0; g < EVALUATION_REPLICATES; g++)
                whole->sums[bank][g] += part->sums[bank][g];
        moments_merge(&whole->pairs, part->pairs);
        moments_merge(&whole->logs, part->logs);
    }
    return OK;
}

/* The sums become means. */
static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    const Evaluator *evaluator = context;
    size_t count = evaluator->comparison->count, replicates = evaluator->replicates;
    ValueTally *tallies = memcpy(output, sum, count * sizeof(ValueTally));
    for (size_t p = 0; p < count; p++)
        for (size_t bank = 0; bank < BANKS; bank++) {
            size_t pairs = bank == BANK_ALL ? evaluator->pairs : evaluator->checked_pairs;
            for (size_t g = 0; g < replicates; g++)
                tallies[p].sums[bank][g] /= (double)divide_up(pairs - g, replicates);
        }
    return OK;
}

static Status create_evaluator(Arena *arena, const PolicyComparison *comparison,
                               Evaluator *evaluator) {
    const Model *model = comparison->policies[0]->model;
    size_t components = 0, pairs = comparison->paths / 2;
    size_t checked = BLOCK_PAIRS * divide_up(pairs, (size_t)CHECKED_SHARE * BLOCK_PAIRS);
    *evaluator =
        (Evaluator){.comparison = comparison,
                    .pairs = pairs,
                    .checked_pairs = size_min(size_max(checked, LEAST_CHECKED_PAIRS), pairs),
                    .piece_pairs = tally_draws(model->problem, BLOCK_PAIRS),
                    .replicates = comparison_replicates(comparison->paths)};
    for (size_t p = 0; p < comparison->count; p++) {
        TRY(tilted_create(arena, model, comparison->tilts[p], comparison->policies[p],
                          &evaluator->walks[p]));
        components = size_max(components, tilted_components(evaluator->walks[p]));
    }
    TRY(NEW(arena, evaluator->draws, 1));
    evaluator->draws->stream =
        (RandomStream){model->problem->settings.seed, PURPOSE_EVALUATION, comparison->variant, 0};
    return shocks_create(arena, comparison->steps, components, true, &evaluator->shocks);
}

/* The error of f(N) is c / N^2 to leading order, so (4 f(N) - f(N / 2)) / 3 cancels it. The same
 * from the two coarser grids differs from that by more than what is left. */
static double extrapolate(const PolicyScores *scores, const ValueTally *tally, size_t left_out,
                          size_t finer) {
    double rates[BANKS];
    for (size_t bank = 0; bank < BANKS; bank++)
        rates[bank] = worth_rate(&scores->worth,
                                 replicates_mean(tally->sums[bank], scores->replicates, left_out));
    return rates[BANK_ALL] - rates[BANK_FINE] + (4 * rates[finer] - rates[finer + 1]) / 3;
}

/* Under log utility a value has either sign, so one pair's share of the variance is judged. */
static bool has_heavy_tails(const Investor *investor, Moments pairs) {
    if (investor->risk_aversion != 1) return sum_is_dominated(pairs);
    return pairs.count >= LEAST_CHECKED_PAIRS && moments_error(pairs) > ROUNDING &&
           moments_largest_share(pairs) > 0.8;
}

static PolicyScore score(const PolicyScores *scores, const ValueTally *tally) {
    size_t all = scores->replicates;
    PolicyScore made = {.rate = extrapolate(scores, tally, all, BANK_FINE),
                        .on_coarser_grids = extrapolate(scores, tally, all, BANK_MIDDLE),
                        .spread = sqrt(tally->logs.squares / tally->logs.count)};
    for (size_t g = 0; g < all; g++) made.without[g] = extrapolate(scores, tally, g, BANK_FINE);
    made.heavy = !isfinite(made.rate + made.on_coarser_grids) ||
                 has_heavy_tails(scores->worth.investor, tally->pairs);
    return made;
}

Status evaluate_policies(Run *run, const char *stage, const PolicyComparison *comparison,
                         PolicyScores *scores) {
    SCRATCH(scratch);
    Evaluator evaluator;
    ValueTally tallies[MAX_COMPARED];
    size_t size = comparison->count * sizeof(ValueTally) / sizeof(double);
    TRY(shard_agree(create_evaluator(&scratch, comparison, &evaluator)));
    Farm farm = {.input_size = 1,
                 .piece_size = size,
                 .sum_size = size,
                 .output_size = size,
                 .first_pieces = divide_up(evaluator.pairs, evaluator.piece_pairs),
                 .context = &evaluator,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    TRY(run_gather(run, stage, &farm, 1, comparison->state, (double *)tallies));
    const Investor *investor = &comparison->policies[0]->model->problem->investor;
    double walks = (double)comparison->paths + 1.5 * (double)evaluator.checked_pairs;
    *scores = (PolicyScores){.worth = worth_at(investor, comparison->state),
                             .replicates = evaluator.replicates,
                             .path_steps = walks * (double)comparison->steps};
    for (size_t p = 0; p < comparison->count; p++) scores->of[p] = score(scores, &tallies[p]);
    return OK;
}

static double in_measure(const PolicyScores *scores, Measure measure, double rate) {
    return measure == AS_RETURN ? rate : worth_utility(&scores->worth, rate);
}

Figure scores_figure(const PolicyScores *scores, Measure measure, size_t policy, size_t other) {
    double without[EVALUATION_REPLICATES] = {0}, coarser = 0, rounding = 0;
    Figure figure = {0};
    bool heavy = false;
    for (size_t side = 0; policy != other && side < (other < MAX_COMPARED ? 2 : 1); side++) {
        const PolicyScore *own = &scores->of[side ? other : policy];
        double sign = side ? -1 : 1, value = in_measure(scores, measure, own->rate);
        figure.value += sign * value;
        coarser += sign * in_measure(scores, measure, own->on_coarser_grids);
        for (size_t g = 0; g < scores->replicates; g++)
            without[g] += sign * in_measure(scores, measure, own->without[g]);
        rounding = in_measure(scores, measure, own->rate + ROUNDING) - value;
        heavy |= own->heavy;
    }
    figure.sampling = hypot(replicates_error(without, scores->replicates), rounding);
    figure.time_step = fabs(figure.value - coarser);
    figure.error = heavy ? INFINITY : hypot(figure.sampling, figure.time_step);
    return figure;
}
