#include "diffusion/estimate/verdict.h"

#include <cblas.h>
#include <math.h>

static const double LEAST_MODE = 0.01, LOST_SHARE = 0.25, MEAN_TOLERANCE = 0.25;

/* Fewer expected paths than this may fall short of LOST_SHARE by chance. */
static const double LEAST_EXPECTED_PATHS = 20;

/* A variance that is within so many standard errors is never held to be wrong. */
static const double CHANCE_ERRORS = 4.5;

/* Below this effective size, the weights cannot be trusted to state their own error. */
static const double LEAST_EFFECTIVE = 200;

static double mean_or_nan(Moments moments) {
    return moments.count > 0 ? moments.mean : NAN;
}

static double variance_or_nan(Moments moments) {
    return moments.count > 1 ? moments.squares / (moments.count - 1) : NAN;
}

/* ESS = (sum omega)^2 / sum omega^2,  log Z = log(sum omega / n),  its error^2 = 1/ESS - 1/n. */
static SampleSummary summarise_weights(const SampleTally *tally) {
    double effective = tally->weight > 0 ? tally->weight * tally->weight / tally->square : 0;
    return (SampleSummary){.paths = tally->paths,
                           .failed = tally->failed,
                           .log_evidence =
                               tally->log_weight.most + log(tally->weight / tally->paths),
                           .log_evidence_se = sqrt(fmax(0, 1 / effective - 1 / tally->paths)),
                           .elbo = mean_or_nan(tally->log_weight),
                           .elbo_se = moments_error(tally->log_weight),
                           .effective_size = effective,
                           .total_variation = NAN,
                           .weighted_total_variation = NAN,
                           .mean_error = NAN,
                           .misfit = NAN,
                           .variance_ratio = NAN};
}

static void summarise_places(const Diffusion *model, const SampleTally *tally,
                             SampleSummary *summary) {
    TallySums sums = sample_tally_sums(model, tally);
    for (size_t i = 0; i < model->components; i++) {
        summary->mode_weights[i] = sums.shares[i] / (tally->paths - tally->failed);
        summary->weighted_mode_weights[i] = sums.weighted_shares[i] / tally->weight;
    }
    for (size_t j = 0; j < model->columns; j++) {
        summary->mean[j] = mean_or_nan(tally->probes[j]);
        summary->variance[j] = variance_or_nan(tally->probes[j]);
        summary->weighted_mean[j] = mean_or_nan(sums.weighted[j]);
        summary->weighted_variance[j] = sums.weighted[j].squares / sums.weighted[j].count;
    }
}

typedef struct {
    double mean, variance, kurtosis;
} ProbeLaw;

static double component_at_probe(const Diffusion *model, size_t component, size_t probe) {
    size_t d = model->dimension;
    const double *nu = model->posterior.means + component * d;
    if (probe < d) return nu[probe];
    return cblas_ddot((int)d, nu, 1, model->surrogate.directions + (probe - d) * d, 1);
}

/* The exact posterior along a probe. */
static ProbeLaw probe_law(const Diffusion *model, size_t probe) {
    size_t d = model->dimension;
    const Posterior *exact = &model->posterior;
    double v = model->nodes[model->steps].variance;
    double own = probe < d ? exact->covariance[probe * d + probe]
                           : v / (1 + v * model->surrogate.curvature[probe - d]);
    ProbeLaw law = {0};
    for (size_t i = 0; i < model->components; i++)
        law.mean += exact->weights[i] * component_at_probe(model, i, probe);
    for (size_t i = 0; i < model->components; i++) {
        double square = pow(component_at_probe(model, i, probe) - law.mean, 2);
        law.variance += exact->weights[i] * (square + own);
        law.kurtosis += exact->weights[i] * (square * (square + 6 * own) + 3 * own * own);
    }
    law.kurtosis /= law.variance * law.variance;
    return law;
}

/* The share by which the best control's variance exceeds the posterior's, as in find_bias. */
static double excess_from_memory(const Diffusion *model) {
    double v = model->nodes[model->steps].variance, free = model->nodes->left, most = 0;
    for (size_t i = 0; i < model->surrogate.rank; i++) {
        double q = model->surrogate.curvature[i], shrink = 1 / (1 + q * free);
        most = fmax(most, fabs(shrink * (shrink * (v - free) + free) * (1 / v + q) - 1));
    }
    return most;
}

/* Returns whether every probe has the right spread. */
static bool compare_probes(const Diffusion *model, const SampleTally *tally,
                           SampleStandard standard, SampleSummary *summary) {
    const Moments *weighted = sample_tally_sums(model, tally).weighted;
    double allowed = standard.variance_tolerance;
    if (standard.biased) allowed += model->initial_mean ? INFINITY : excess_from_memory(model);
    bool right = true;
    summary->mean_error = 0;
    summary->variance_ratio = 1;
    for (size_t j = 0; j < sample_tally_probes(model); j++) {
        ProbeLaw exact = probe_law(model, j);
        Moments found = standard.weighted ? weighted[j] : tally->probes[j];
        double error = fabs(mean_or_nan(found) - exact.mean) / sqrt(exact.variance);
        double ratio = (standard.weighted ? found.squares / found.count : variance_or_nan(found)) /
                       exact.variance;
        double chance = CHANCE_ERRORS * sqrt((exact.kurtosis - 1) / tally->paths);
        if (!(error <= summary->mean_error)) summary->mean_error = error;
        if (!(fabs(ratio - 1) <= fabs(summary->variance_ratio - 1)))
            summary->variance_ratio = ratio;
        if (fabs(ratio - 1) > fmax(allowed, chance)) right = false;
    }
    return right;
}

/* The allowance for chance is that of so many exact samples. The effective size has no part in it,
 * or the worst weights would be excused the most. */
static SampleStatus compare_with_posterior(const Diffusion *model, const SampleTally *tally,
                                           SampleStandard standard, SampleSummary *summary) {
    const double *found =
        standard.weighted ? summary->weighted_mode_weights : summary->mode_weights;
    double n = summary->paths, chance = 0;
    bool spread = compare_probes(model, tally, standard, summary), lost = false;
    summary->misfit = (model->perfect_fit - mean_or_nan(tally->reward)) /
                      (model->perfect_fit - model->posterior.mean_reward);
    summary->total_variation = summary->weighted_total_variation = 0;
    for (size_t i = 0; i < model->components; i++) {
        double exact = model->posterior.weights[i];
        summary->total_variation += fabs(summary->mode_weights[i] - exact) / 2;
        summary->weighted_total_variation += fabs(summary->weighted_mode_weights[i] - exact) / 2;
        lost |=
            exact >= fmax(LEAST_MODE, LEAST_EXPECTED_PATHS / n) && found[i] < LOST_SHARE * exact;
        chance += sqrt(exact * (1 - exact) / n);
    }
    double variation =
        standard.weighted ? summary->weighted_total_variation : summary->total_variation;
    if (lost) return SAMPLES_LOST_MODE;
    if (!(variation <= standard.tolerance + chance)) return SAMPLES_WRONG_MODE_WEIGHTS;
    if (!standard.biased && !(summary->mean_error <= MEAN_TOLERANCE + 5 / sqrt(n)))
        return SAMPLES_WRONG_MEAN;
    return spread ? SAMPLES_GOOD : SAMPLES_WRONG_SPREAD;
}

Status sample_summarise(Arena *arena, const Diffusion *model, const SampleTally *tally,
                        SampleStandard standard, SampleSummary *summary) {
    *summary = summarise_weights(tally);
    TRY(NEW(arena, summary->mode_weights, model->components));
    TRY(NEW(arena, summary->weighted_mode_weights, model->components));
    TRY(NEW(arena, summary->mean, model->columns));
    TRY(NEW(arena, summary->variance, model->columns));
    TRY(NEW(arena, summary->weighted_mean, model->columns));
    TRY(NEW(arena, summary->weighted_variance, model->columns));
    summarise_places(model, tally, summary);
    if (diffusion_has_posterior(model))
        summary->status = compare_with_posterior(model, tally, standard, summary);
    else if (standard.weighted && summary->effective_size < LEAST_EFFECTIVE)
        summary->status = SAMPLES_FEW_EFFECTIVE;
    if (summary->failed > 0) summary->status = SAMPLES_FAILED_PATHS;
    return OK;
}
