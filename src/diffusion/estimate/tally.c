#include "diffusion/estimate/tally.h"

#include <math.h>

static const double LEAST_MODE = 0.01, LOST_SHARE = 0.25, MEAN_TOLERANCE = 0.25;

/* Fewer expected paths than this may fall short of LOST_SHARE by chance. */
static const double LEAST_EXPECTED_PATHS = 20;

/* The two weighted arrays are adjacent. */
typedef struct {
    double *shares, *weighted_shares, *weighted_x;
} Sums;

static Sums tally_sums(const Diffusion *model, const SampleTally *tally) {
    double *first = (double *)(tally->coordinate + model->dimension);
    return (Sums){first, first + model->components, first + 2 * model->components};
}

size_t sample_tally_size(const Diffusion *model) {
    size_t bytes = sizeof(SampleTally) + model->dimension * sizeof(Moments);
    return bytes / sizeof(double) + 2 * model->components + model->dimension;
}

typedef struct {
    size_t count, lane[SDE_LANES];
    double weight[SDE_LANES];
} Survivors;

static Moments surviving_moments(const Survivors *survivors, const double *values) {
    double kept[SDE_LANES] = {0};
    for (size_t i = 0; i < survivors->count; i++) kept[i] = values[survivors->lane[i]];
    return moments_of(kept, survivors->count);
}

static double weighted_sum(const Survivors *survivors, const double *values) {
    double sum = 0;
    for (size_t i = 0; i < survivors->count; i++)
        sum += survivors->weight[i] * values[survivors->lane[i]];
    return sum;
}

static Survivors find_survivors(const Sde *sde, size_t lanes, SdeLanes *x) {
    Survivors survivors = {0};
    for (size_t l = 0; l < lanes; l++) {
        if (isfinite(sde->log_weight[l])) {
            survivors.lane[survivors.count++] = l;
            continue;
        }
        sde->log_weight[l] = -INFINITY;
        for (size_t j = 0; j < sde->model->dimension; j++) x[j][l] = NAN;
    }
    return survivors;
}

void sample_tally_block(const Sde *sde, size_t lanes, SampleTally *tally) {
    const Diffusion *model = sde->model;
    SdeLanes *x = sde_state(sde, model->process.steps);
    Survivors survivors = find_survivors(sde, lanes, x);
    Sums sums = tally_sums(model, tally);
    *tally = (SampleTally){(double)lanes, (double)(lanes - survivors.count),
                           surviving_moments(&survivors, sde->log_weight),
                           .reward = surviving_moments(&survivors, sde->reward)};
    for (size_t i = 0; i < survivors.count; i++) {
        survivors.weight[i] = exp(sde->log_weight[survivors.lane[i]] - tally->log_weight.most);
        tally->weight += survivors.weight[i];
        tally->square += survivors.weight[i] * survivors.weight[i];
    }
    for (size_t j = 0; j < model->dimension; j++) {
        tally->coordinate[j] = surviving_moments(&survivors, x[j]);
        sums.weighted_x[j] = weighted_sum(&survivors, x[j]);
    }
    SIMD(mixture_shares)(model, model->process.steps, x, sde->scores);
    for (size_t i = 0; i < model->components; i++) {
        Moments share = surviving_moments(&survivors, sde->scores[i]);
        sums.shares[i] = share.mean * share.count;
        sums.weighted_shares[i] = weighted_sum(&survivors, sde->scores[i]);
    }
}

static double rescaling(Moments part, Moments whole) {
    return part.count > 0 ? exp(part.most - whole.most) : 0;
}

void sample_tally_merge(const Diffusion *model, SampleTally *into, const SampleTally *other) {
    Sums sums = tally_sums(model, into), added = tally_sums(model, other);
    Moments before = into->log_weight;
    moments_merge(&into->log_weight, other->log_weight);
    moments_merge(&into->reward, other->reward);
    double ours = rescaling(before, into->log_weight);
    double theirs = rescaling(other->log_weight, into->log_weight);
    into->paths += other->paths;
    into->failed += other->failed;
    into->weight = ours * into->weight + theirs * other->weight;
    into->square = ours * ours * into->square + theirs * theirs * other->square;
    for (size_t j = 0; j < model->dimension; j++)
        moments_merge(&into->coordinate[j], other->coordinate[j]);
    for (size_t i = 0; i < model->components; i++) sums.shares[i] += added.shares[i];
    for (size_t i = 0; i < model->components + model->dimension; i++)
        sums.weighted_shares[i] =
            ours * sums.weighted_shares[i] + theirs * added.weighted_shares[i];
}

static double mean_or_nan(Moments moments) {
    return moments.count > 0 ? moments.mean : NAN;
}

/* ESS = (sum omega)^2 / sum omega^2,  log Z = log(sum omega / n),  its error^2 = 1/ESS - 1/n. */
static SampleSummary summarise_weights(const Diffusion *model, const SampleTally *tally) {
    double effective = tally->weight > 0 ? tally->weight * tally->weight / tally->square : 0;
    return (SampleSummary){.paths = tally->paths,
                           .failed = tally->failed,
                           .log_evidence =
                               tally->log_weight.most + log(tally->weight / tally->paths),
                           .log_evidence_se = sqrt(fmax(0, 1 / effective - 1 / tally->paths)),
                           .elbo = mean_or_nan(tally->log_weight),
                           .elbo_se = moments_error(tally->log_weight),
                           .effective_size = effective,
                           .misfit = (model->perfect_fit - mean_or_nan(tally->reward)) /
                                     (model->perfect_fit - model->posterior.mean_reward)};
}

static void summarise_places(const Diffusion *model, const SampleTally *tally, bool weighted,
                             SampleSummary *summary) {
    const Posterior *exact = &model->posterior;
    Sums sums = tally_sums(model, tally);
    for (size_t i = 0; i < model->components; i++) {
        summary->mode_weights[i] = sums.shares[i] / (tally->paths - tally->failed);
        summary->weighted_mode_weights[i] = sums.weighted_shares[i] / tally->weight;
        summary->total_variation += fabs(summary->mode_weights[i] - exact->weights[i]) / 2;
        summary->weighted_total_variation +=
            fabs(summary->weighted_mode_weights[i] - exact->weights[i]) / 2;
    }
    for (size_t j = 0; j < model->dimension; j++) {
        Moments moments = tally->coordinate[j];
        summary->mean[j] = mean_or_nan(moments);
        summary->variance[j] = moments.count > 1 ? moments.squares / (moments.count - 1) : NAN;
        summary->weighted_mean[j] = sums.weighted_x[j] / tally->weight;
        double mean = weighted ? summary->weighted_mean[j] : summary->mean[j];
        double error = fabs(mean - exact->mean[j]) / sqrt(exact->variance[j]);
        if (!(error <= summary->mean_error)) summary->mean_error = error;
    }
}

/* The allowance for chance is that of so many exact samples. The effective size has no part in it,
 * or the worst weights would be excused the most. */
static SampleStatus judge(const Diffusion *model, SampleStandard standard,
                          const SampleSummary *summary) {
    const double *found =
        standard.weighted ? summary->weighted_mode_weights : summary->mode_weights;
    double variation =
        standard.weighted ? summary->weighted_total_variation : summary->total_variation;
    double n = summary->paths, chance = 0;
    if (summary->failed > 0) return SAMPLES_FAILED_PATHS;
    for (size_t i = 0; i < model->components; i++) {
        double exact = model->posterior.weights[i];
        if (exact >= fmax(LEAST_MODE, LEAST_EXPECTED_PATHS / n) && found[i] < LOST_SHARE * exact)
            return SAMPLES_LOST_MODE;
        chance += sqrt(exact * (1 - exact) / n);
    }
    if (!(variation <= standard.tolerance + chance)) return SAMPLES_WRONG_MODE_WEIGHTS;
    bool near = summary->mean_error <= MEAN_TOLERANCE + 5 / sqrt(n);
    return near || standard.biased ? SAMPLES_GOOD : SAMPLES_WRONG_MEAN;
}

Status sample_summarise(Arena *arena, const Diffusion *model, const SampleTally *tally,
                        SampleStandard standard, SampleSummary *summary) {
    *summary = summarise_weights(model, tally);
    TRY(NEW(arena, summary->mode_weights, model->components));
    TRY(NEW(arena, summary->weighted_mode_weights, model->components));
    TRY(NEW(arena, summary->mean, model->dimension));
    TRY(NEW(arena, summary->variance, model->dimension));
    TRY(NEW(arena, summary->weighted_mean, model->dimension));
    summarise_places(model, tally, standard.weighted, summary);
    summary->status = judge(model, standard, summary);
    return OK;
}
