#include "portfolio/estimate/formula_bound.h"

#include <math.h>

#include "core/name.h"
#include "core/stats/replicates.h"
#include "portfolio/estimate/tally.h"
#include "portfolio/paths/formula_walk.h"
#include "runtime/shard/shard.h"

enum { GRIDS = 3, REPLICATES = 16, BLOCK_PAIRS = 32, MOST_PATH_GROWTH = 16 };

/* No utility is known better than this share of it, since shocks and networks are in float32. */
static const double ROUNDING = 1e-7;

/* The share of the extrapolation that is counted beside its own check, which can vanish
 * by chance. */
static const double CORRECTION_SHARE = 0.1;

/* A value whose noise is below this share of X V_X has no tails worth judging. */
static const double NEGLIGIBLE_NOISE = 1e-4;

/* Nor has a gap below this yearly return. */
static const double NEGLIGIBLE_GAP = 1e-8;

/* A row for each policy's value on each grid, from the finest; and one more. In the first pass that
 * is the critic's X V_X. In the second the values are the gaps, and it is the worth of a return. */
enum { ROW_EXTRA = BOUND_POLICIES, ROWS };

typedef struct {
    double sums[ROWS][GRIDS][REPLICATES];
    Moments tails[BOUND_POLICIES];
} BoundTally;

typedef struct {
    double state[MAX_STATE_SIZE];
    TiltedWalk *walks[BOUND_POLICIES];
    size_t count, pairs, width; /* the last counts a piece's pairs */
    Shocks shocks;
    Draws *draws;
} BoundSampler;

static Moments add_pairs(const BoundSampler *sampler, const double *lanes, double *sums) {
    double pairs[BLOCK_PAIRS];
    for (size_t l = 0; l < sampler->width; l++) {
        pairs[l] = (lanes[l] + lanes[sampler->width + l]) / 2;
        sums[sampler->draws->sequence[l]] += pairs[l] * REPLICATES / (double)sampler->pairs;
    }
    return moments_of(pairs, sampler->width);
}

static Status walk_policy(const BoundSampler *sampler, size_t p, size_t grid, BoundTally *tally) {
    TiltedWalk *walk = sampler->walks[p];
    const Model *model = walk->critic.model;
    FormulaWalk *own = walk->formulas;
    own->valuing = true;
    TRY(tilted_start(walk, sampler->state, sampler->shocks.steps >> grid, 2 * sampler->width));
    SIMD(tilted_forward)(walk, &sampler->shocks);
    Moments tails = add_pairs(sampler, walk->value, tally->sums[p][grid]);
    if (grid == 0) tally->tails[p] = tails;
    if (own->scheme.kind == SCHEME_LEDGER)
        add_pairs(sampler, formula_walk_node(own, walk->steps)[model->costates + SCHEME_WORTH],
                  tally->sums[ROW_EXTRA][grid]);
    if (own->scheme.kind == SCHEME_LEDGER || p > 0 || grid + 1 == GRIDS) return OK;
    SIMD(tilted_backward)(walk, NULL, NULL);
    add_pairs(sampler, walk->price, tally->sums[ROW_EXTRA][grid]);
    return OK;
}

static Status simulate(void *context, size_t number, void *piece) {
    BoundSampler *sampler = context;
    BoundTally *tally = piece;
    draws_deal(sampler->draws, number * sampler->width, sampler->width, REPLICATES);
    SIMD(shocks_draw)(&sampler->shocks, sampler->draws);
    for (size_t grid = 0; grid < GRIDS; grid++) {
        if (grid) SIMD(shocks_coarsen)(&sampler->shocks, sampler->width);
        if (grid == 1 && sampler->walks[0]->formulas->scheme.kind == SCHEME_LEDGER) continue;
        for (size_t p = 0; p < sampler->count; p++) TRY(walk_policy(sampler, p, grid, tally));
    }
    return OK;
}

static Status run_pass(Run *run, const char *stage, BoundSampler *sampler, size_t steps,
                       BoundTally *tally, DualBound *bound) {
    SCRATCH(scratch);
    TallyPass pass = {sizeof(*tally), sizeof(tally->sums) / sizeof(double),
                      sampler->pairs / sampler->width, simulate, sampler};
    bool ledger = sampler->walks[0]->formulas->scheme.kind == SCHEME_LEDGER;
    TRY(shard_agree(shocks_create(&scratch, steps,
                                  sampler->walks[0]->formulas->scheme.count[GROUP_NORMALS], true,
                                  &sampler->shocks)));
    bound->path_steps += (ledger ? 2.5 : 3.5) * (double)(sampler->pairs * steps * sampler->count);
    return tally_gather(run, NAME("%s bound %u", stage, ++sampler->draws->stream.item), pass,
                        tally);
}

/* From the grid `finer` and the next. */
static double extrapolate(const Model *model, const double (*grids)[REPLICATES], size_t finer,
                          size_t left_out) {
    double fine = replicates_mean(grids[finer], REPLICATES, left_out);
    return fine + tilted_extrapolation(model) *
                      (fine - replicates_mean(grids[finer + 1], REPLICATES, left_out));
}

typedef struct {
    double value, sampling, error;
} GridFigure;

static GridFigure read_row(const Model *model, const double (*grids)[REPLICATES]) {
    double value = extrapolate(model, grids, 0, REPLICATES), without[REPLICATES];
    for (size_t g = 0; g < REPLICATES; g++) without[g] = extrapolate(model, grids, 0, g);
    double correction = value - replicates_mean(grids[0], REPLICATES, REPLICATES);
    double step = fabs(value - extrapolate(model, grids, 1, REPLICATES)) +
                  CORRECTION_SHARE * fabs(correction);
    double sampling = replicates_error(without, REPLICATES);
    return (GridFigure){value, sampling, hypot(hypot(sampling, step), ROUNDING * value)};
}

/* Policies share their shocks and grids, so most of their errors cancel from a difference. */
static double loss_error(const Model *model, const BoundTally *tally, size_t p) {
    double losses[GRIDS][REPLICATES];
    for (size_t grid = 0; grid < GRIDS; grid++)
        for (size_t g = 0; g < REPLICATES; g++)
            losses[grid][g] = tally->sums[0][grid][g] - tally->sums[p][grid][g];
    return hypot(read_row(model, losses).error,
                 ROUNDING * replicates_mean(tally->sums[p][0], REPLICATES, REPLICATES));
}

/* A scale-free walk starts from a wealth of 1. Returns today's V_X. */
static double read_values(const BoundSampler *sampler, const BoundTally *tally,
                          FormulaBound *found) {
    const Model *model = sampler->walks[0]->critic.model;
    double wealth = sampler->state[STATE_WEALTH], unit = pow(wealth, model->utility.degree);
    double price = extrapolate(model, tally->sums[ROW_EXTRA], 0, REPLICATES);
    double offset = !model_has_twins(model) && model->utility.degree == 0 ? price * log(wealth) : 0;
    for (size_t p = 0; p < sampler->count; p++) {
        GridFigure figure = read_row(model, tally->sums[p]);
        bool dominated = moments_largest_share(tally->tails[p]) > 0.8;
        found->heavy[p] = !isfinite(figure.error) ||
                          (dominated && figure.sampling > NEGLIGIBLE_NOISE * fabs(price));
        found->utility[p] = found->heavy[p] ? NAN : unit * figure.value + offset;
        found->utility_se[p] = found->heavy[p] ? NAN : unit * figure.error;
        found->loss_se[p] = found->heavy[p] ? NAN : unit * loss_error(model, tally, p);
    }
    return unit * price / wealth;
}

/* The steps' part of the gap is of first order. Returns the worth of a unit of return. */
static double read_gap(const BoundTally *tally, DualBound *bound) {
    double worth = replicates_mean(tally->sums[ROW_EXTRA][0], REPLICATES, REPLICATES);
    double without[REPLICATES];
    for (size_t g = 0; g < REPLICATES; g++)
        without[g] = replicates_mean(tally->sums[0][0], REPLICATES, g) /
                     replicates_mean(tally->sums[ROW_EXTRA][0], REPLICATES, g);
    bound->gap = replicates_mean(tally->sums[0][0], REPLICATES, REPLICATES) / worth;
    bound->gap_se = replicates_error(without, REPLICATES);
    bound->step_part =
        (replicates_mean(tally->sums[0][2], REPLICATES, REPLICATES) / worth - bound->gap) / 3;
    Moments gaps = tally->tails[0];
    bool heavy = bound->gap > NEGLIGIBLE_GAP && sum_is_dominated(gaps);
    bound_judge(gaps, heavy, bound);
    return worth;
}

/* A gap that falls with the time step still bounds the continuous one, so only a rise is
 * an error. */
static void fill_gaps(size_t count, double worth, FormulaBound *found) {
    const DualBound *bound = &found->bound;
    bool holds = bound->verdict == BOUND_HOLDS && !found->heavy[0];
    found->gap[0] = holds ? bound->gap : NAN;
    found->gap_se[0] = holds ? hypot(bound->gap_se, 2 * fmin(bound->step_part, 0)) : NAN;
    found->upper = found->utility[0] + worth * found->gap[0];
    found->upper_se = hypot(found->utility_se[0], worth * found->gap_se[0]);
    for (size_t p = 1; p < count; p++) {
        double gap = (found->upper - found->utility[p]) / worth;
        found->gap[p] = gap < 0 ? 0 : gap;
        found->gap_se[p] = hypot(found->gap_se[0], found->loss_se[p] / worth);
    }
}

static Status create_sampler(Arena *arena, const Model *model, const Critic *const *critics,
                             BoundSampler *sampler) {
    problem_today(model->problem, sampler->state);
    sampler->width = tally_draws(model->problem, BLOCK_PAIRS);
    for (; sampler->count < BOUND_POLICIES && critics[sampler->count]; sampler->count++)
        TRY(tilted_create(arena, model, critics[sampler->count], NULL,
                          &sampler->walks[sampler->count]));
    TRY(NEW(arena, sampler->draws, 1));
    sampler->draws->stream = (RandomStream){model->problem->settings.seed, PURPOSE_BOUND, 0, 0};
    return OK;
}

Status formula_bound_find(Run *run, const char *stage, const Policy *critic, const Critic *rival,
                          const BoundSettings *settings, FormulaBound *found) {
    SCRATCH(scratch);
    const Model *model = critic->model;
    Critic myopic = *critic->critic;
    myopic.only_tilts = !model_has_twins(model);
    if (!myopic.only_tilts) myopic.net = (Net){0};
    const Critic *critics[BOUND_POLICIES] = {critic->critic, &myopic, rival};
    BoundSampler sampler = {.pairs =
                                BLOCK_PAIRS * divide_up(settings->paths, (size_t)2 * BLOCK_PAIRS)};
    BoundTally tally;
    DualBound *bound = &found->bound;
    *found = (FormulaBound){.bound = {.upper = NAN, .upper_se = NAN}};
    TRY(shard_agree(create_sampler(&scratch, model, critics, &sampler)));
    size_t count = sampler.count,
           rough = tilted_steps(model, critic->critic, sampler.state[STATE_HORIZON]);
    size_t steps = 4 * size_max(divide_up(settings->steps, 4), 2 * rough);
    size_t first_pairs = sampler.pairs;
    double marginal = NAN, worth = NAN;
    for (;; sampler.pairs *= 4) {
        TRY(run_pass(run, stage, &sampler, steps, &tally, bound));
        marginal = read_values(&sampler, &tally, found);
        if (!found->heavy[0] || sampler.pairs >= MOST_PATH_GROWTH * first_pairs) break;
    }
    sampler.pairs = first_pairs;
    TRY(shard_agree(
        tilted_create_of_kind(&scratch, model, critic->critic, SCHEME_LEDGER, &sampler.walks[0])));
    sampler.count = 1;
    sampler.walks[0]->formulas->deflator = marginal;
    bound->steps = steps;
    TRY(run_pass(run, stage, &sampler, steps, &tally, bound));
    read_gap(&tally, bound);
    bound->steps = 4 * divide_up(bound_steps_needed(settings, bound), 4);
    for (;; sampler.pairs *= 4) {
        bound->paths = 2 * sampler.pairs;
        TRY(run_pass(run, stage, &sampler, bound->steps, &tally, bound));
        worth = read_gap(&tally, bound);
        if (bound->verdict != BOUND_HEAVY_TAILS ||
            bound->paths >= MOST_PATH_GROWTH * settings->paths)
            break;
    }
    fill_gaps(count, worth, found);
    return OK;
}
