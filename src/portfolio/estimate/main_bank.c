/* The main bank estimates lambda and P. One observation is a mirrored pair's mean. */
#include "portfolio/estimate/sampler.h"

/* In X rather than log X, at X = 1:  P_XX = d2J/dlogX2 - lambda_X */
static void walk_pairs(Sampler *sampler, const Block *block, size_t steps, DoubleField *out) {
    size_t m = sampler->plan->costates, width = block->width;
    walk_start(&sampler->walk, block->state, steps, 2 * width, sampler->tilted);
    pathwise_finish(&sampler->pathwise, WANT_HESSIAN, &sampler->walk, &sampler->shocks, width);
    for (size_t f = 0; f < m + triangle_size(m); f++) {
        const double *paths = sampler->pathwise.gradient[f];
        for (size_t l = 0; l < width; l++) out[f][l] = (paths[l] + paths[width + l]) / 2;
    }
    for (size_t l = 0; l < width; l++) out[m][l] -= out[0][l];
}

static void add_block(Sampler *sampler, const Block *block, double *cells) {
    const Plan *plan = sampler->plan;
    size_t size = (plan->main_cell - 1) / plan->levels;
    int shift = __builtin_ctzl(plan->replicates);
    for (size_t l = 0; l < block->width; l++) {
        sampler->draws->sequence[l] = (uint32_t)((block->first + l) & (plan->replicates - 1));
        sampler->draws->point[l] = (uint32_t)((block->first + l) >> shift);
    }
    sampler_observe(sampler, block, PURPOSE_MAIN_BANK, walk_pairs, size);
    for (size_t l = 0; l < block->count; l++) {
        double *cell = cells + sampler->draws->sequence[l] * plan->main_cell;
        cell[0]++;
        for (size_t f = 1; f < plan->main_cell; f++) cell[f] += sampler->observed[f - 1][l];
    }
    const double *finest = sampler->observed[plan->settings.extrapolate * size];
    moments_merge(&block->tally->tails, moments_of(finest, block->count));
}

void sampler_main_piece(Sampler *sampler, const double *state, Piece piece, double *out) {
    for (size_t done = 0; done < piece.count; done += MAX_LANES / 2) {
        size_t count = size_min(MAX_LANES / 2, piece.count - done);
        Block block = {state, piece.first + done, count, lanes_padded(count), 2, (PathTally *)out};
        add_block(sampler, &block, out + TALLY_SIZE);
    }
}
