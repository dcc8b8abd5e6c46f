#include "diffusion/estimate/tally.h"

#include <math.h>

size_t sample_tally_probes(const Diffusion *model) {
    return model->columns + (diffusion_has_posterior(model) ? model->surrogate.rank : 0);
}

TallySums sample_tally_sums(const Diffusion *model, const SampleTally *tally) {
    size_t probes = sample_tally_probes(model);
    Moments *weighted = (Moments *)tally->probes + probes;
    double *shares = (double *)(weighted + probes);
    return (TallySums){weighted, shares, shares + model->components};
}

size_t sample_tally_size(const Diffusion *model) {
    size_t bytes = sizeof(SampleTally) + 2 * sample_tally_probes(model) * sizeof(Moments);
    return bytes / sizeof(double) + 2 * model->components;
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

static Moments weighted_moments(const Survivors *survivors, double weight, const double *values) {
    if (survivors->count == 0) return (Moments){0};
    Moments moments = {.count = weight, .mean = weighted_sum(survivors, values) / weight};
    for (size_t i = 0; i < survivors->count; i++) {
        double gap = values[survivors->lane[i]] - moments.mean;
        moments.squares += survivors->weight[i] * gap * gap;
    }
    return moments;
}

static Survivors find_survivors(const Sde *sde, size_t lanes, SdeLanes *x) {
    Survivors survivors = {0};
    for (size_t l = 0; l < lanes; l++) {
        if (isfinite(sde->log_weight[l])) {
            survivors.lane[survivors.count++] = l;
            continue;
        }
        sde->log_weight[l] = -INFINITY;
        for (size_t j = 0; j < sde->model->columns; j++) x[j][l] = NAN;
    }
    return survivors;
}

void sample_tally_block(const Sde *sde, size_t lanes, SampleTally *tally) {
    const Diffusion *model = sde->model;
    SdeLanes *x = sde->payoff.data;
    Survivors survivors = find_survivors(sde, lanes, x);
    TallySums sums = sample_tally_sums(model, tally);
    *tally = (SampleTally){(double)lanes, (double)(lanes - survivors.count),
                           surviving_moments(&survivors, sde->log_weight),
                           .reward = surviving_moments(&survivors, sde->reward)};
    for (size_t i = 0; i < survivors.count; i++) {
        survivors.weight[i] = exp(sde->log_weight[survivors.lane[i]] - tally->log_weight.most);
        tally->weight += survivors.weight[i];
        tally->square += survivors.weight[i] * survivors.weight[i];
    }
    size_t columns = model->columns, probes = sample_tally_probes(model);
    const double *directions = model->surrogate.directions;
    SIMD(mixture_multiply)(directions, probes - columns, columns, false, x, sde->frame.along);
    for (size_t j = 0; j < probes; j++) {
        const double *values = j < columns ? x[j] : sde->frame.along[j - columns];
        tally->probes[j] = surviving_moments(&survivors, values);
        sums.weighted[j] = weighted_moments(&survivors, tally->weight, values);
    }
    if (diffusion_has_network(model)) return;
    SIMD(mixture_shares)(model, model->steps, x, sde->scores);
    for (size_t i = 0; i < model->components; i++) {
        Moments share = surviving_moments(&survivors, sde->scores[i]);
        sums.shares[i] = share.mean * share.count;
        sums.weighted_shares[i] = weighted_sum(&survivors, sde->scores[i]);
    }
}

static double rescaling(Moments part, Moments whole) {
    return part.count > 0 ? exp(part.most - whole.most) : 0;
}

static Moments reweighted(Moments moments, double scale) {
    moments.count *= scale;
    moments.squares *= scale;
    return moments;
}

void sample_tally_merge(const Diffusion *model, SampleTally *into, const SampleTally *other) {
    TallySums sums = sample_tally_sums(model, into), added = sample_tally_sums(model, other);
    Moments before = into->log_weight;
    moments_merge(&into->log_weight, other->log_weight);
    moments_merge(&into->reward, other->reward);
    double ours = rescaling(before, into->log_weight);
    double theirs = rescaling(other->log_weight, into->log_weight);
    into->paths += other->paths;
    into->failed += other->failed;
    into->weight = ours * into->weight + theirs * other->weight;
    into->square = ours * ours * into->square + theirs * theirs * other->square;
    for (size_t j = 0; j < sample_tally_probes(model); j++) {
        moments_merge(&into->probes[j], other->probes[j]);
        sums.weighted[j] = reweighted(sums.weighted[j], ours);
        moments_merge(&sums.weighted[j], reweighted(added.weighted[j], theirs));
    }
    for (size_t i = 0; i < model->components; i++) sums.shares[i] += added.shares[i];
    for (size_t i = 0; i < model->components; i++)
        sums.weighted_shares[i] =
            ours * sums.weighted_shares[i] + theirs * added.weighted_shares[i];
}
