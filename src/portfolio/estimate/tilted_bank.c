/* The tilted estimator. Its adjoints are the value's own derivatives, so the shift is zero.
 *
 * One observation is a mirrored pair's mean of (V_X, V_Y). A cell has a row of those for each walk.
 * Then, for the two coarser grids and each factor, come the mean V_X of twins that start on either
 * side of the state, and the slope of V_Y between them: P's other rows, from one pair a replicate.
 *
 * Where wealth matters a row goes on: half the difference of twins in wealth, their gap, and wealth
 * over the surplus.
 */
#include <math.h>
#include <string.h>

#include "portfolio/estimate/estimate.h"
#include "portfolio/model/formulas.h"

enum { BLOCK_PAIRS = MAX_LANES / 4, TWIN_GRIDS = 2, WIDEST_ROW = 2 * MAX_COSTATES + 2 };

static const double TWIN_GAP = 1.0 / 32; /* of the critic's reach in the factor */

/* A positive factor's reach is in its logarithm. */
static double factor_gap(const Sampler *sampler, const double *state, size_t factor) {
    const Formulas *formulas = sampler->policy->model->problem->formulas;
    double gap = TWIN_GAP * sampler->policy->critic->reach[factor];
    return formulas && formulas->positive[factor] ? fmin(gap, 0.5) * state[STATE_FACTORS + factor]
                                                  : gap;
}

static void observe_twins(const Sampler *sampler) {
    const TiltedWalk *walk = sampler->tilted_walk;
    size_t m = sampler->plan->costates;
    memcpy(sampler->observed + m, walk->split, m * sizeof(DoubleField));
    for (size_t l = 0; l < walk->lanes; l++) {
        sampler->observed[2 * m][l] = walk->gap;
        sampler->observed[2 * m + 1][l] = walk->wealth / walk->surplus;
    }
}

/* Leaves each lane's (V_X, V_Y) in sampler->observed. Under twins, half of the draws start above
 * the state in that factor, and half below. */
static Status walk_block(Sampler *sampler, const Block *block, size_t steps, const size_t *twin) {
    TiltedWalk *walk = sampler->tilted_walk;
    size_t lanes = 2 * block->width, k = sampler->plan->costates - 1;
    TRY(tilted_start(walk, block->state, steps, lanes));
    for (size_t l = 0; twin && l < lanes; l++)
        walk->state[PATH_FACTORS + *twin][l] +=
            (l % block->width < MAX_REPLICATES ? 1 : -1) * factor_gap(sampler, block->state, *twin);
    SIMD(tilted_forward)(walk, &sampler->shocks);
    SIMD(tilted_backward)(walk, NULL, NULL);
    for (size_t l = 0; l < lanes; l++) {
        double all = sampler->observed[0][l] = walk->price[l];
        for (size_t j = 0; j < k; j++)
            all += sampler->observed[1 + j][l] = walk->price[l] * walk->gradient[j][l];
        block->tally->failed_paths += l % block->width < block->count && !isfinite(all);
    }
    if (walk->split) observe_twins(sampler);
    for (size_t f = 0; f < sampler->plan->tilted_width; f++)
        for (size_t l = 0; l < block->width; l++)
            sampler->observed[f][l] =
                (sampler->observed[f][l] + sampler->observed[f][block->width + l]) / 2;
    block->tally->path_steps += (double)((walk->split ? 4 : 2) * block->count * steps);
    return OK;
}

static void add_observed(const Sampler *sampler, const Block *block, size_t walk, double weight,
                         double *cells) {
    const Plan *plan = sampler->plan;
    for (size_t l = 0; l < block->count; l++) {
        double *cell = cells + sampler->draws->sequence[l] * plan->main_cell;
        cell[0] += walk == WALK_FINE;
        for (size_t f = 0; f < plan->tilted_width; f++)
            cell[1 + walk * plan->tilted_width + f] += weight * sampler->observed[f][l];
    }
}

static Status add_walk(Sampler *sampler, const Block *block, size_t walk, double weight,
                       double *cells) {
    CriticPass *pass = &sampler->tilted_walk->critic;
    pass->critic = walk == WALK_EARLIER ? sampler->earlier : sampler->policy->critic;
    TRY(walk_block(sampler, block, sampler->steps << (walk == WALK_EARLIER ? WALK_MIDDLE : walk),
                   NULL));
    add_observed(sampler, block, walk, weight, cells);
    return OK;
}

/* The two critics' walks share their grid, and differ with little noise. So of twins' many paths,
 * one block in four measures that difference for all: earlier = middle + 4 (earlier - middle). */
static double earlier_weight(const Sampler *sampler, const Block *block) {
    if (!sampler->tilted_walk->split || sampler->plan->main.count % ((size_t)4 * BLOCK_PAIRS))
        return 1;
    return block->first / BLOCK_PAIRS % 4 ? 0 : 4;
}

/* Draw l is observation `first + l % period`. */
static void draw_block(Sampler *sampler, const Block *block, size_t period, Purpose purpose) {
    Draws *draws = sampler->draws;
    size_t replicates = sampler->plan->replicates;
    for (size_t l = 0; l < block->width; l++) {
        draws->sequence[l] = (uint32_t)((block->first + l % period) % replicates);
        draws->point[l] = (uint32_t)((block->first + l % period) / replicates);
    }
    draws->lanes = block->width;
    draws->stream = sampler->stream;
    draws->stream.purpose = purpose;
    SIMD(shocks_draw)(&sampler->shocks, draws);
}

static Status add_block(Sampler *sampler, const Block *block, double *cells) {
    draw_block(sampler, block, block->width, PURPOSE_MAIN_BANK);
    TRY(add_walk(sampler, block, WALK_FINE, 1, cells));
    moments_merge(&block->tally->tails, moments_of(sampler->observed[0], block->count));
    SIMD(shocks_coarsen)(&sampler->shocks, block->width);
    double weight = sampler->earlier ? earlier_weight(sampler, block) : 1;
    if (sampler->earlier && weight > 0) TRY(add_walk(sampler, block, WALK_EARLIER, weight, cells));
    TRY(add_walk(sampler, block, WALK_MIDDLE, 1, cells));
    if (weight != 1) add_observed(sampler, block, WALK_EARLIER, 1 - weight, cells);
    SIMD(shocks_coarsen)(&sampler->shocks, block->width);
    return add_walk(sampler, block, WALK_COARSE, 1, cells);
}

static Status add_twins(Sampler *sampler, const Block *block, double *cells) {
    const Plan *plan = sampler->plan;
    size_t m = plan->costates, k = m - 1;
    draw_block(sampler, block, MAX_REPLICATES, PURPOSE_NESTED_BANK);
    for (size_t grid = TWIN_GRIDS; grid-- > 0;) {
        SIMD(shocks_coarsen)(&sampler->shocks, block->width);
        for (size_t j = 0; j < k; j++) {
            double gap = 2 * factor_gap(sampler, block->state, j);
            TRY(walk_block(sampler, block, sampler->steps << grid, &j));
            for (size_t l = 0; l < MAX_REPLICATES; l++) {
                double *row = cells + l % plan->replicates * plan->main_cell + 1 +
                              (TILTED_WALKS + grid * k + j) * plan->tilted_width;
                for (size_t f = 0; f < m; f++) {
                    double above = sampler->observed[f][l],
                           below = sampler->observed[f][MAX_REPLICATES + l];
                    row[f] += f ? (above - below) / gap : (above + below) / 2;
                }
            }
        }
    }
    return OK;
}

Status sampler_tilted_piece(Sampler *sampler, const double *state, Piece piece, double *out) {
    Block block = {.state = state, .copies = 2, .tally = (PathTally *)out};
    for (size_t done = 0; done < piece.count; done += BLOCK_PAIRS) {
        block.first = piece.first + done;
        block.count = size_min(BLOCK_PAIRS, piece.count - done);
        block.width = lanes_padded(block.count);
        TRY(add_block(sampler, &block, out + TALLY_SIZE));
    }
    if (piece.first > 0 || sampler->wealth_row_only) return OK;
    block.first = 0;
    block.count = block.width = (size_t)2 * MAX_REPLICATES;
    return add_twins(sampler, &block, out + TALLY_SIZE);
}

/* The answer is E(4N), and its distance from E(2N) bounds what is left even where the order is
 * lower than it should be. */
static void find_weights(const Sampler *sampler, EstimateLevel level, double *weights) {
    double share = tilted_extrapolation(sampler->policy->model);
    const double fine[TILTED_WALKS] = {0, 0, 1},
                 extrapolated[TILTED_WALKS] = {0, -share, 1 + share};
    const double coarser[TILTED_WALKS] = {-share, 1 + share},
                 beyond[TILTED_WALKS] = {0, -fmax(1, 2 * share), 1 + fmax(1, 2 * share)};
    bool extrapolates = sampler->plan->settings.extrapolate;
    const double *chosen = extrapolates && level != LEVEL_FINE ? extrapolated : fine;
    if (level == LEVEL_OTHER_GRID) chosen = extrapolates ? coarser : beyond;
    memcpy(weights, chosen, sizeof(fine));
    if (level != LEVEL_OTHER_POLICY || !sampler->earlier) return;
    weights[WALK_EARLIER] = 1;
    weights[WALK_MIDDLE] -= 1;
}

/* Adds (log V_X, V_Y / V_X), and then (V_XX, V_XY) / V_X, by differences that are exact for power
 * utility. With nu = V_Y / V_X and the gap h in the log of the surplus X,
 *
 *     X V_XX / V_X = diff log V_X / (2 h)
 *     X V_XY / V_X = diff nu / (2 sinh h) + nu X V_XX / V_X
 *
 * where nu is the twins' mean over cosh h. */
static void add_twin_row(const double *sums, double count, size_t m, double weight, double *row) {
    double gap = sums[2 * m] / count, leverage = sums[2 * m + 1] / count;
    double above = sums[0] + sums[m], below = sums[0] - sums[m];
    double bend = log(above / below) / (2 * gap);
    row[0] += weight * (log(above / count) + log(below / count)) / 2;
    row[m] += weight * leverage * bend;
    for (size_t f = 1; f < m; f++) {
        double high = (sums[f] + sums[m + f]) / above, low = (sums[f] - sums[m + f]) / below;
        double ratio = (high + low) / (2 * cosh(gap));
        row[f] += weight * ratio;
        row[m + f] += weight * leverage * ((high - low) / (2 * sinh(gap)) + ratio * bend);
    }
}

/* log V_X and V_Y / V_X are combined. Twins or else homogeneity give the wealth row of P. */
static void adjoints_of(const Sampler *sampler, const double *cell, const double *weights,
                        Adjoints out) {
    size_t m = sampler->plan->costates, k = m - 1, width = sampler->plan->tilted_width;
    double degree = sampler->policy->model->utility.degree, row[2 * MAX_COSTATES] = {0};
    double share = tilted_extrapolation(sampler->policy->model);
    for (size_t walk = 0; walk < TILTED_WALKS; walk++) {
        const double *sums = cell + 1 + walk * width;
        if (weights[walk] != 0 && width > m) add_twin_row(sums, cell[0], m, weights[walk], row);
        for (size_t f = 0; weights[walk] != 0 && width == m && f < m; f++)
            row[f] += weights[walk] * (f ? sums[f] / sums[0] : log(sums[0] / cell[0]));
    }
    double price = out.lambda[0] = exp(row[0]);
    out.hessian[0] = (width > m ? row[m] : degree - 1) * price;
    for (size_t i = 1; i < m; i++) {
        out.lambda[i] = price * row[i];
        out.hessian[i] = out.hessian[i * m] =
            width > m ? price * row[m + i] : degree * out.lambda[i];
        for (size_t j = 1; j < m; j++) {
            double curvature = 0;
            for (size_t grid = 0; !sampler->wealth_row_only && grid < TWIN_GRIDS; grid++) {
                const double *twins = cell + 1 + (TILTED_WALKS + grid * k - 1) * width;
                double both = twins[i * width + j] / twins[i * width] +
                              twins[j * width + i] / twins[j * width];
                curvature += (grid ? 1 + share : -share) * both / 2;
            }
            out.hessian[i * m + j] = price * curvature;
        }
    }
}

/* By the jackknife: replicate g deviates by (G - 1)(the whole estimate - that without g). */
void tilted_estimate(const Sampler *sampler, const double *cells, EstimateLevel level,
                     Estimate *estimate) {
    const Plan *plan = sampler->plan;
    size_t size = plan->costates * (1 + plan->costates);
    double weights[TILTED_WALKS], all[1 + (TILTED_WALKS + TWIN_GRIDS * MAX_FACTORS) * WIDEST_ROW],
        rest[LENGTH(all)];
    find_weights(sampler, level, weights);
    memset(all, 0, sizeof(all));
    for (size_t g = 0; g < plan->replicates; g++)
        for (size_t f = 0; f < plan->main_cell; f++) all[f] += cells[g * plan->main_cell + f];
    adjoints_of(sampler, all, weights, estimate->value);
    for (size_t g = 0; level == LEVEL_ANSWER && g < plan->replicates; g++) {
        double *deviation = estimate->deviation[g].lambda;
        for (size_t f = 0; f < plan->main_cell; f++)
            rest[f] = all[f] - cells[g * plan->main_cell + f];
        adjoints_of(sampler, rest, weights, estimate->deviation[g]);
        for (size_t i = 0; i < size; i++)
            deviation[i] =
                (double)(plan->replicates - 1) * (estimate->value.lambda[i] - deviation[i]);
    }
}
