#include "portfolio/estimate/estimate.h"

#include <math.h>
#include <string.h>

static size_t adjoints_size(const Plan *plan) {
    return plan->costates * (1 + plan->costates + 2 * plan->brownians);
}

static Adjoints adjoints_at(const Plan *plan, double *block) {
    size_t m = plan->costates;
    double *z = block + m + m * m;
    return (Adjoints){block, block + m, z, z + m * plan->brownians};
}

Status estimate_create(Arena *arena, const Plan *plan, Estimate *estimate) {
    size_t size = adjoints_size(plan);
    double *block = NULL;
    TRY(NEW(arena, block, (2 + plan->replicates) * size));
    estimate->value = adjoints_at(plan, block);
    estimate->error = adjoints_at(plan, block + size);
    for (size_t g = 0; g < plan->replicates; g++)
        estimate->deviation[g] = adjoints_at(plan, block + (2 + g) * size);
    return OK;
}

/* The published nested sum holds these, and then the responses that await the next fit. */
static RegressionSums regression_sums(const Plan *plan, double *nested) {
    size_t size = plan->levels * plan->costates * plan->brownians;
    return (RegressionSums){nested, nested + size, nested + 2 * size};
}

static Status merge_units(Sampler *sampler, Piece piece, const double *values, double *nested) {
    const Plan *plan = sampler->plan;
    size_t responses = plan->nested_cell - 1, units = plan->nested.count / plan->quads_per_unit;
    RegressionSums sums = regression_sums(plan, nested);
    double *waiting = sums.deviations + plan->replicates * plan->brownians;
    for (size_t u = 0; u < piece.count / plan->quads_per_unit; u++) {
        size_t unit = piece.first / plan->quads_per_unit + u, within = unit % units;
        size_t fit = within * plan->fits / units,
               place = within - divide_up(fit * units, plan->fits);
        memcpy(waiting + place * responses, values + u * responses, responses * sizeof(double));
        if ((within + 1) * plan->fits / units > fit)
            TRY(regression_add(&sampler->regression, unit - place, place + 1, waiting, sums));
    }
    return OK;
}

Status estimate_merge(Sampler *sampler, Piece piece, const double *values, double *sum) {
    const Plan *plan = sampler->plan;
    PathTally *tally = (PathTally *)sum;
    const PathTally *more = (const PathTally *)values;
    if (piece.attempt && !piece.nested && piece.first == 0) {
        double spent = tally->path_steps;
        memset(sum, 0, plan->bank_size * sizeof(double));
        tally->path_steps = spent;
    }
    tally->failed_paths += more->failed_paths;
    tally->path_steps += more->path_steps;
    moments_merge(&tally->tails, more->tails);
    values += TALLY_SIZE;
    sum += TALLY_SIZE + (piece.nested ? plan->main_size : 0);
    if (piece.nested && plan->settings.estimator != COUPLED)
        return merge_units(sampler, piece, values, sum);
    for (size_t i = 0; i < (piece.nested ? plan->nested_size : plan->main_size); i++)
        sum[i] += values[i];
    return OK;
}

/* Puts a main-bank mean at `offset` from lambda. Replicate g deviates by (sum_g - n_g mean) G / n.
 */
static void estimate_mean(const Plan *plan, const double *cells, size_t field, size_t offset,
                          Estimate *estimate) {
    double count = 0, mean = 0;
    for (size_t g = 0; g < plan->replicates; g++) {
        count += cells[g * plan->main_cell];
        mean += cells[g * plan->main_cell + field];
    }
    estimate->value.lambda[offset] = mean /= count;
    for (size_t g = 0; g < plan->replicates; g++) {
        const double *cell = cells + g * plan->main_cell;
        estimate->deviation[g].lambda[offset] =
            (cell[field] - cell[0] * mean) * ((double)plan->replicates / count);
    }
}

static void estimate_main(const Plan *plan, const double *cells, size_t level, Estimate *estimate) {
    size_t m = plan->costates, field = 1 + level * (m + triangle_size(m));
    for (size_t i = 0; i < m; i++) estimate_mean(plan, cells, field++, i, estimate);
    for (size_t i = 0; i < m; i++)
        for (size_t j = i; j < m; j++, field++) {
            estimate_mean(plan, cells, field, m + i * m + j, estimate);
            if (j > i) estimate_mean(plan, cells, field, m + j * m + i, estimate);
        }
}

/* zeta = slopes B and Z = P sigma + zeta; without slopes, P sigma alone. */
static void expand(const Sampler *sampler, Slopes slopes, Adjoints adjoints) {
    size_t m = sampler->plan->costates, q = sampler->plan->brownians;
    memset(adjoints.z, 0, 2 * m * q * sizeof(double));
    for (size_t i = 0; i < m; i++)
        for (size_t c = 0; c < m; c++) {
            double slope = slopes ? slopes[i][c] : 0, total = slope;
            for (size_t j = 0; j < m; j++)
                total += adjoints.hessian[i * m + j] * sampler->loading[j][c];
            for (size_t b = 0; b < q; b++) {
                adjoints.z[i * q + b] += total * sampler->basis[c * q + b];
                adjoints.zeta[i * q + b] += slope * sampler->basis[c * q + b];
            }
        }
}

static void find_errors(const Plan *plan, Estimate *estimate) {
    size_t size = adjoints_size(plan), count = plan->replicates;
    double *error = estimate->error.lambda;
    memset(error, 0, size * sizeof(double));
    for (size_t g = 0; g < count; g++) {
        const double *deviation = estimate->deviation[g].lambda;
        for (size_t i = 0; i < size; i++) error[i] += deviation[i] * deviation[i];
    }
    for (size_t i = 0; i < size; i++) error[i] = sqrt(error[i] / (double)(count * (count - 1)));
}

/* The regression estimates Z, so zeta = Z - P sigma carries the errors of both banks. On entry
 * every z holds the anchor P sigma. */
static void subtract_anchor(const Plan *plan, double *nested, double units, size_t level,
                            Estimate *estimate) {
    size_t q = plan->brownians, size = plan->costates * q;
    RegressionSums sums = regression_sums(plan, nested);
    for (size_t i = 0; i < size; i++) {
        double z = sums.slopes[level * size + i] / units;
        double error = sqrt(sums.variances[level * size + i]) / units;
        estimate->value.zeta[i] = z - estimate->value.z[i];
        estimate->value.z[i] = z;
        estimate->error.zeta[i] = hypot(error, estimate->error.z[i]);
        estimate->error.z[i] = error;
    }
    for (size_t g = 0; g < plan->replicates; g++)
        for (size_t b = 0; b < q; b++)
            estimate->deviation[g].zeta[b] =
                sums.deviations[g * q + b] / units - estimate->deviation[g].z[b];
}

void estimate_adjoints(const Sampler *sampler, const double *sum, EstimateLevel which,
                       Estimate *estimate) {
    const Plan *plan = sampler->plan;
    size_t level = which != LEVEL_ANSWER;
    const double *nested = sum + TALLY_SIZE + plan->main_size;
    bool coupled = plan->settings.estimator == COUPLED;
    Slopes slopes, deviations[MAX_REPLICATES];
    if (sampler->tilted_walk)
        tilted_estimate(sampler, sum + TALLY_SIZE, which, estimate);
    else
        estimate_main(plan, sum + TALLY_SIZE, level, estimate);
    if (coupled) coupled_regress(plan, nested, level, slopes, deviations);
    expand(sampler, coupled ? slopes : NULL, estimate->value);
    for (size_t g = 0; g < plan->replicates; g++)
        expand(sampler, coupled ? deviations[g] : NULL, estimate->deviation[g]);
    find_errors(plan, estimate);
    if (sampler->tilted) return;
    double rounds = ((const PathTally *)sum)->tails.count / (double)plan->main.count;
    subtract_anchor(plan, (double *)nested, rounds * (double)plan->settings.outer_paths / 2, level,
                    estimate);
}
