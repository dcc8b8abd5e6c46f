/* The nested bank measures how the next state's lambda responds to the first shock.
 *
 * A quad's four lanes are (branch +, branch -) x (shocks, mirrored shocks). The published
 * estimators branch on the first increment, +-dW. The coupled estimator's twins take the first
 * normals sqrt(1 - h^2) a +- h d, where d is a row of signs; each is then compared with a replay
 * of the other, which leaves only the policy's feedback. The first step is never tilted. */
#include <math.h>

#include "portfolio/estimate/sampler.h"

static const double TWIN_GAP = 1.0 / 64; /* h */

/* The stride is odd, so each replicate meets every row in turn; and even a few quads spread over
 * all the rows, each in more than one replicate. */
static size_t design_row(const Plan *plan, size_t quad) {
    return (quad + quad / plan->replicates) % plan->design_rows;
}

static void spread_quad(const Block *block, size_t l, double common, double branch,
                        float *normals) {
    normals[l] = (float)(common + branch);
    normals[block->width + l] = (float)(-common + branch);
    normals[2 * block->width + l] = (float)(common - branch);
    normals[3 * block->width + l] = (float)(-common - branch);
}

static void branch_twins(Sampler *sampler, const Block *block) {
    const Plan *plan = sampler->plan;
    double keep = sqrt(1 - TWIN_GAP * TWIN_GAP);
    for (size_t c = 0; c < plan->regressors; c++) {
        const float *common = shocks_at(&sampler->shocks, c, 0);
        for (size_t l = 0; l < block->width; l++) {
            double sign = plan_design_sign(sampler->draws->sequence[l] % plan->design_rows, c);
            spread_quad(block, l, keep * common[l], TWIN_GAP * sign, sampler->first_step[c]);
        }
    }
}

/* The first normals are B dW / sqrt(dt). */
static void branch_increments(Sampler *sampler, const Block *block) {
    size_t q = sampler->plan->brownians, per_unit = sampler->plan->quads_per_unit;
    size_t first = block->first / per_unit,
           units = (block->first + block->width - 1) / per_unit - first + 1;
    sampler_draw_increments(sampler, first, units);
    for (size_t c = 0; c < sampler->plan->costates; c++) {
        DoubleField normal = {0};
        for (size_t i = 0; i < q; i++)
            for (size_t u = 0; u < units; u++)
                normal[u] += sampler->basis[c * q + i] * sampler->increments[i][u];
        for (size_t l = 0; l < block->width; l++)
            spread_quad(block, l, 0, normal[(block->first + l) / per_unit - first],
                        sampler->first_step[c]);
    }
}

/* Returns the variance of wealth's own first shock if that was left out, else 0. */
static double take_first_step(Sampler *sampler, const Block *block, size_t steps) {
    Walk *walk = &sampler->walk;
    size_t k = sampler->plan->costates - 1, components = sampler->shocks.components;
    walk_start(walk, block->state, steps, 4 * block->width, false);
    walk->noise = (Noise){.width = walk->lanes};
    for (size_t c = 0; c < components; c++) walk->noise.normal[c] = sampler->first_step[c];
    SIMD(walk_step)(walk, NULL);
    walk->tilted = sampler->tilted;
    return components > k ? 0 : walk->dt * walk->pass->control[control_own_variance(k)][0];
}

/* With D(S; z) the pathwise dJ/dS from the next state S under the controls of branch z:
 *     published:  (D(S+; z+) - D(S-; z-)) / 2,  over sqrt(dt)
 *     coupled:    (D(S+; z+) - D(S+; z-) + D(S-; z+) - D(S-; z-)) / 4,  over h sqrt(dt)
 * A wealth shock of variance s that no control feels multiplies X^p by exp(p^2 s / 2)
 * on average. */
static void walk_quads(Sampler *sampler, const Block *block, size_t steps, DoubleField *out) {
    bool coupled = sampler->plan->settings.estimator == COUPLED;
    const Pathwise *pathwise = &sampler->pathwise;
    Walk *walk = &sampler->walk;
    size_t width = block->width, half = 2 * width;
    double degree = sampler->policy->model->utility.degree;
    (coupled ? branch_twins : branch_increments)(sampler, block);
    double unfelt = take_first_step(sampler, block, steps);
    DoubleField per_wealth = {0};
    for (size_t l = 0; l < 2 * half; l++) per_wealth[l] = exp(-walk->state[PATH_GROWTH][l]);
    pathwise_finish(&sampler->pathwise, coupled ? WANT_REPLAY : WANT_GRADIENT, walk,
                    &sampler->shocks, width);
    for (size_t i = 0; i < sampler->plan->costates; i++) {
        double power = i ? degree : degree - 1;
        double scale =
            exp(power * power * unfelt / 2) / sqrt(walk->dt) / (coupled ? 8 * TWIN_GAP : 4);
        DoubleField lane = {0};
        for (size_t l = 0; l < 2 * half; l++) {
            lane[l] = pathwise->gradient[i][l] * (i ? 1 : per_wealth[l]);
            if (coupled)
                lane[l] +=
                    pathwise->extra[i][l] * (i ? 1 : per_wealth[l < half ? l + half : l - half]);
        }
        for (size_t l = 0; l < width; l++)
            out[i][l] =
                scale * ((lane[l] - lane[half + l]) + (lane[width + l] - lane[half + width + l]));
    }
}

/* Each replicate has a Sobol' sequence of its own for each design row; that is also its cell. */
static void add_block(Sampler *sampler, const Block *block, size_t first_unit, double *sums) {
    const Plan *plan = sampler->plan;
    size_t responses = plan->nested_cell - 1, rows = plan->design_rows;
    for (size_t l = 0; l < block->width; l++) {
        size_t quad = block->first + l;
        sampler->draws->sequence[l] =
            (uint32_t)(quad % plan->replicates * rows + design_row(plan, quad));
        sampler->draws->point[l] = (uint32_t)(quad / (plan->replicates * rows));
    }
    sampler_observe(sampler, block, PURPOSE_NESTED_BANK, walk_quads, plan->costates);
    for (size_t l = 0; l < block->count; l++) {
        double *sum = sums + ((block->first + l) / plan->quads_per_unit - first_unit) * responses;
        if (plan->settings.estimator == COUPLED) {
            sum = sums + sampler->draws->sequence[l] * plan->nested_cell;
            *sum++ += 1;
        }
        for (size_t f = 0; f < responses; f++)
            sum[f] += sampler->observed[f][l] / (double)plan->quads_per_unit;
    }
}

void sampler_nested_piece(Sampler *sampler, const double *state, Piece piece, double *out) {
    if (sampler->plan->settings.estimator != COUPLED) sampler_locate(sampler, state);
    for (size_t done = 0; done < piece.count; done += MAX_LANES / 4) {
        size_t count = size_min(MAX_LANES / 4, piece.count - done);
        Block block = {state, piece.first + done, count, lanes_padded(count), 4, (PathTally *)out};
        add_block(sampler, &block, piece.first / sampler->plan->quads_per_unit, out + TALLY_SIZE);
    }
}
