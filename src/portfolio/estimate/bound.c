#include "portfolio/estimate/bound.h"

#include <math.h>

#include "core/name.h"
#include "core/stats/replicates.h"
#include "portfolio/estimate/tally.h"
#include "portfolio/model/worth.h"
#include "portfolio/paths/ledger.h"

/* Each path is walked again at a quarter of the steps. */
enum { GRIDS = 2, COARSENING = 4 };
enum { REPLICATES = 16, BLOCK_PATHS = 64, PILOT_PATHS = 128, MOST_PATH_GROWTH = 16 };

/* A lane's gap below this share of the value is rounding. */
static const double ROUNDING = 1e-11;

/* The steps stop rising once they are to blame for no more than this share of the gap. */
static const double STEP_SHARE = 0.1;

typedef struct {
    double sums[GRIDS][LEDGERS][REPLICATES];
    Moments duals, gaps;
} LedgerTally;

typedef struct {
    const double *state;
    size_t piece_paths;
    LedgerWalk walk;
    Shocks shocks;
    Draws *draws;
} Bounder;

static void record_tails(const LedgerWalk *walk, size_t paths, LedgerTally *tally) {
    double gaps[BLOCK_PATHS];
    tally->duals = moments_of(walk->total[LEDGER_DUAL], paths);
    for (size_t l = 0; l < paths; l++)
        gaps[l] = fabs(ledger_lane_gap(walk, tally->duals.mean, l)) + ROUNDING;
    tally->gaps = moments_of(gaps, paths);
}

/* A gap is nearly even in the shocks, so mirrored paths would only repeat one another. */
static Status simulate(void *context, size_t number, void *piece) {
    Bounder *bounder = context;
    LedgerWalk *walk = &bounder->walk;
    Shocks *shocks = &bounder->shocks;
    LedgerTally *tally = piece;
    size_t paths = bounder->piece_paths;
    draws_deal(bounder->draws, number * paths, paths, REPLICATES);
    SIMD(shocks_draw)(shocks, bounder->draws);
    for (size_t grid = 0; grid < GRIDS; grid++) {
        size_t coarsening = grid ? COARSENING : 1;
        for (size_t by = 1; by < coarsening; by *= 2) SIMD(shocks_coarsen)(shocks, paths);
        SIMD(ledger_walk)(walk, bounder->state, shocks, shocks->steps / coarsening, paths);
        if (grid == 0) record_tails(walk, paths, tally);
        for (size_t f = 0; f < LEDGERS; f++)
            for (size_t l = 0; l < paths; l++)
                tally->sums[grid][f][bounder->draws->sequence[l]] += walk->total[f][l];
    }
    return OK;
}

/* Returns the gap. */
static double find_rates(const Model *model, const Worth *worth, const LedgerTally *tally,
                         size_t grid, size_t left_out, double *upper) {
    double means[LEDGERS], own = 0;
    for (size_t f = 0; f < LEDGERS; f++)
        means[f] = replicates_mean(tally->sums[grid][f], REPLICATES, left_out) * REPLICATES /
                   tally->duals.count;
    ledger_values(model, means, upper, &own);
    *upper = worth_rate(worth, *upper);
    return *upper - worth_rate(worth, own);
}

void bound_judge(Moments gaps, bool heavy, DualBound *bound) {
    bound->tail_share = gaps.most / (gaps.mean * gaps.count);
    bound->verdict = heavy ? BOUND_HEAVY_TAILS : BOUND_HOLDS;
    if (!isfinite(bound->gap + bound->gap_se + bound->step_part))
        bound->verdict = BOUND_FAILED_PATHS;
}

/* The steps' part of the gap is of first order. */
static void read_tally(const Model *model, const double *state, const LedgerTally *tally,
                       DualBound *bound) {
    Worth worth = worth_at(&model->problem->investor, state);
    double uppers[REPLICATES], gaps[REPLICATES];
    double coarse = find_rates(model, &worth, tally, 1, REPLICATES, uppers);
    bound->gap = find_rates(model, &worth, tally, 0, REPLICATES, &bound->upper);
    for (size_t g = 0; g < REPLICATES; g++)
        gaps[g] = find_rates(model, &worth, tally, 0, g, &uppers[g]);
    bound->upper_se = replicates_error(uppers, REPLICATES);
    bound->gap_se = replicates_error(gaps, REPLICATES);
    bound->step_part = (coarse - bound->gap) / (COARSENING - 1);
    bool heavy = sum_is_dominated(tally->gaps) || sum_is_dominated(tally->duals);
    bound_judge(tally->gaps, heavy, bound);
}

static Status run_pass(Run *run, const char *stage, Bounder *bounder, DualBound *bound) {
    SCRATCH(scratch);
    const Model *model = bounder->walk.critic.model;
    LedgerTally tally;
    TallyPass pass = {sizeof(tally), sizeof(tally.sums) / sizeof(double),
                      bound->paths / bounder->piece_paths, simulate, bounder};
    TRY(shard_agree(shocks_create(&scratch, bound->steps, model->factors, true, &bounder->shocks)));
    TRY(tally_gather(run, NAME("%s bound %u", stage, ++bounder->draws->stream.item), pass, &tally));
    read_tally(model, bounder->state, &tally, bound);
    bound->path_steps += (double)bound->paths * (double)bound->steps * (1 + 1. / COARSENING);
    return OK;
}

size_t bound_steps_needed(const BoundSettings *settings, const DualBound *pilot) {
    double part = fabs(pilot->step_part), rest = pilot->gap - pilot->step_part;
    double steps = (double)pilot->steps * part / fmax(settings->tolerance, STEP_SHARE * rest);
    return size_max(pilot->steps, (size_t)fmin(steps, (double)settings->max_steps));
}

static size_t round_up(size_t count, size_t multiple) {
    return divide_up(count, multiple) * multiple;
}

/* Under log utility the QP ignores the critic, and is the optimum. */
Status bound_find(Run *run, const char *stage, const Policy *policy, const double *state,
                  const BoundSettings *settings, DualBound *bound) {
    SCRATCH(scratch);
    const Model *model = policy->model;
    Bounder bounder = {.state = state, .piece_paths = tally_draws(model->problem, BLOCK_PATHS)};
    size_t most_steps = size_max(settings->steps, settings->max_steps) + COARSENING;
    *bound = (DualBound){.upper = NAN, .upper_se = NAN};
    if (model->utility.degree == 0) return OK;
    TRY(shard_agree(ledger_create(&scratch, model, policy->critic, most_steps, &bounder.walk)));
    TRY(shard_agree(NEW(&scratch, bounder.draws, 1)));
    bounder.draws->stream = (RandomStream){model->problem->settings.seed, PURPOSE_BOUND, 0, 0};
    bound->paths = PILOT_PATHS;
    bound->steps = round_up(settings->steps, COARSENING);
    TRY(run_pass(run, stage, &bounder, bound));
    bound->steps = round_up(bound_steps_needed(settings, bound), COARSENING);
    bound->paths = round_up(model->factors ? settings->paths : 1, BLOCK_PATHS);
    TRY(run_pass(run, stage, &bounder, bound));
    while (bound->verdict == BOUND_HEAVY_TAILS &&
           bound->paths < MOST_PATH_GROWTH * settings->paths) {
        bound->paths *= 4;
        TRY(run_pass(run, stage, &bounder, bound));
    }
    return OK;
}
