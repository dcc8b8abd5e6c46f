#include "diffusion/estimate/base_fit.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "diffusion/paths/base_pass.h"

enum { ITERATIONS = 25, MOST_ROWS = 1 << 14, PATIENCE = 3 };

/* About what the last of 100 steps leaves in any case. Columns of a few values need some floor. */
static const double LEAST_VARIANCE = 2.5e-4;

/* The mean of half a standard normal. */
static const double HALF_NORMAL_MEAN = 0.8;

/* Rows of the table, MAX_LANES to a block of `dimension` fields. */
typedef struct {
    size_t rows;
    FloatField *blocks;
    float *weights; /* their mean is 1, and the last block's spare lanes have 0 */
} RowBlocks;

typedef struct {
    size_t dimension;
    bool tilted;
    double *tilt; /* a row's weight is exp(tilt.z) */
    RowBlocks learned, held;
    GaussianBase base, candidate; /* of the weighted rows, and the same without the tilt */
    BasePass pass;
    float *block_sums;
    double *sums;   /* of r z z^T and r z for each component, and then of r z and r */
    double *pooled; /* the components' mean covariance */
} BaseLearner;

static Status lay_out_rows(Arena *arena, const TrainingSet *set, const double *tilt, size_t first,
                           size_t count, RowBlocks *out) {
    size_t d = set->dimension;
    out->rows = size_min(count, MOST_ROWS);
    TRY(NEW(arena, out->blocks, divide_up(out->rows, MAX_LANES) * d));
    TRY(NEW(arena, out->weights, divide_up(out->rows, MAX_LANES) * MAX_LANES));
    double mean = 0;
    for (size_t i = 0; i < out->rows; i++) {
        const float *z = set->points + (first + i) * set->copies * d;
        double exponent = 0;
        for (size_t j = 0; j < d; j++) {
            out->blocks[i / MAX_LANES * d + j][i % MAX_LANES] = z[j];
            exponent += tilt[j] * z[j];
        }
        out->weights[i] = (float)exp(exponent);
        mean += out->weights[i] / (double)out->rows;
    }
    for (size_t i = 0; i < out->rows; i++) out->weights[i] /= (float)mean;
    return OK;
}

/* Its base starts as the standard normal. */
static Status create_base_learner(Arena *arena, const TrainingSet *set, const NetworkPrior *prior,
                                  BaseLearner *learner) {
    size_t d = set->dimension, room = prior->base.room, learned = set->rows - set->held_rows;
    *learner = (BaseLearner){.dimension = d, .tilted = d > set->columns};
    TRY(NEW(arena, learner->tilt, d));
    cblas_daxpy((int)d, 2, prior->chart.matrix + set->columns * d, 1, learner->tilt, 1);
    TRY(lay_out_rows(arena, set, learner->tilt, 0, learned, &learner->learned));
    TRY(lay_out_rows(arena, set, learner->tilt, learned, set->held_rows, &learner->held));
    TRY(NEW(arena, learner->block_sums, room * (d + 1) * (d + 1)));
    TRY(NEW(arena, learner->sums, room * (d + 1) * (d + 1)));
    TRY(NEW(arena, learner->pooled, d * d));
    TRY(base_create(arena, room, d, &learner->candidate));
    TRY(base_create(arena, room, d, &learner->base));
    learner->base.weights[0] = 1;
    for (size_t j = 0; j < d; j++) learner->base.covariances[j * d + j] = 1;
    TRY(base_pass_create(arena, &learner->base, &learner->pass));
    base_pass_set_time(&learner->pass, 1, 0, MAX_LANES);
    return OK;
}

static void sum_statistics(const BaseLearner *learner) {
    const BasePass *pass = &learner->pass;
    size_t d = learner->dimension, rows = base_pass_rows(pass), size = rows * (d + 1);
    memset(learner->sums, 0, size * sizeof(double));
    for (size_t first = 0; first < learner->learned.rows; first += MAX_LANES) {
        FloatField *z = learner->learned.blocks + first / MAX_LANES * d;
        SIMD(base_weigh)(pass, z, MAX_LANES);
        for (size_t i = 0; i < pass->components; i++) {
            float *share = pass->shares[i];
            FloatField *own = pass->rows + i * (d + 1);
            for (size_t l = 0; l < MAX_LANES; l++) share[l] *= learner->learned.weights[first + l];
            for (size_t j = 0; j < d; j++)
                for (size_t l = 0; l < MAX_LANES; l++) own[j][l] = share[l] * z[j][l];
            memcpy(own[d], share, sizeof(FloatField));
        }
        memset(learner->block_sums, 0, size * sizeof(float));
        SIMD(dense_add_products)(pass->rows, rows, z, d, MAX_LANES, learner->block_sums);
        for (size_t i = 0; i < size; i++) learner->sums[i] += learner->block_sums[i];
    }
}

/* Each covariance also counts d + 1 rows of the pooled one, so that none collapses on a few. */
static void maximise(const BaseLearner *learner) {
    const GaussianBase *base = &learner->base;
    size_t d = learner->dimension, count = learner->pass.components;
    const double *totals = learner->sums + base_pass_rows(&learner->pass) * d;
    double rows = (double)learner->learned.rows, lent = (double)(d + 1);
    memset(learner->pooled, 0, d * d * sizeof(double));
    for (size_t i = 0; i < count; i++) {
        const double *own = learner->sums + i * (d + 1) * d;
        double total = totals[i * (d + 1) + d], *mean = base->means + i * d;
        double *scatter = base->covariances + i * d * d;
        base->weights[i] = total / rows;
        for (size_t j = 0; j < d; j++) mean[j] = own[d * d + j] / total;
        for (size_t a = 0; a < d; a++)
            for (size_t b = 0; b < d; b++) {
                scatter[a * d + b] =
                    (own[a * d + b] + own[b * d + a]) / 2 - total * (mean[a] * mean[b]);
                learner->pooled[a * d + b] += scatter[a * d + b] / rows;
            }
    }
    for (size_t i = 0; i < count; i++) {
        double *covariance = base->covariances + i * d * d, total = base->weights[i] * rows;
        for (size_t j = 0; j < d * d; j++)
            covariance[j] = (covariance[j] + lent * learner->pooled[j]) / (total + lent);
        /* The second term covers the rounding of float32 sums, far from the centre. */
        double least = LEAST_VARIANCE + 1e-6 * pow(cblas_dnrm2((int)d, base->means + i * d, 1), 2);
        for (size_t j = 0; j < d; j++) covariance[j * d + j] += least;
    }
}

/* Halves the component that has the most variance along one axis, across that axis. */
static Status split_widest(BaseLearner *learner) {
    const GaussianBase *base = &learner->base;
    BasePass *pass = &learner->pass;
    TRY(base_pass_refresh(base, pass));
    size_t d = learner->dimension, added = pass->components, widest = 0;
    double most = 0;
    for (size_t i = 0; i < added; i++) {
        double width = base->weights[i] * pass->spread[i * (d + 1) + d - 1];
        if (width > most) widest = i;
        most = fmax(most, width);
    }
    TRY(base_pass_find_axes(base, widest, pass));
    const double *axis = pass->axes + (d - 1) * d;
    double move = HALF_NORMAL_MEAN * sqrt(pass->variances[d - 1]);
    double *mean = base->means + widest * d, *covariance = base->covariances + widest * d * d;
    base->weights[widest] /= 2;
    base->weights[added] = base->weights[widest];
    for (size_t j = 0; j < d; j++) {
        base->means[added * d + j] = mean[j] + move * axis[j];
        mean[j] -= move * axis[j];
    }
    cblas_dger(CblasRowMajor, (int)d, (int)d, -move * move, axis, 1, axis, 1, covariance, (int)d);
    memcpy(base->covariances + added * d * d, covariance, d * d * sizeof(double));
    return OK;
}

/* Leaves the next candidate in the pass. */
static Status add_component(BaseLearner *learner, bool splits) {
    if (splits) TRY(split_widest(learner));
    for (size_t i = 0; i < (splits ? ITERATIONS : 1); i++) {
        TRY(base_pass_refresh(&learner->base, &learner->pass));
        sum_statistics(learner);
        maximise(learner);
    }
    base_copy(&learner->base, &learner->candidate);
    base_tilt(&learner->candidate, learner->tilt, -1, 0);
    return base_pass_refresh(&learner->candidate, &learner->pass);
}

static double held_log_likelihood(const BaseLearner *learner) {
    double sum = 0;
    for (size_t i = 0; i < learner->held.rows; i++) {
        FloatField *block = learner->held.blocks + i / MAX_LANES * learner->dimension;
        if (i % MAX_LANES == 0) SIMD(base_weigh)(&learner->pass, block, MAX_LANES);
        sum += learner->pass.log_density[0][i % MAX_LANES];
    }
    return sum;
}

/* Without a tilt, one Gaussian is the standard normal, which is kept as none. */
static Status grow_base(void *context, FarmItem item, const double *sum, size_t *pieces,
                        double *kept) {
    (void)item, (void)sum, (void)pieces;
    BaseLearner *learner = context;
    size_t bytes = base_size(&learner->base) * sizeof(double), best = 1;
    double most = -INFINITY;
    memset(kept, 0, bytes);
    for (size_t count = 1; count <= size_min(learner->base.room, best + PATIENCE); count++) {
        TRY(add_component(learner, count > 1));
        double likelihood = held_log_likelihood(learner);
        if (!(likelihood > most)) continue;
        best = count;
        most = likelihood;
        if (count > 1 || learner->tilted) memcpy(kept, learner->candidate.weights, bytes);
    }
    return OK;
}

Status base_fit(Run *run, const TrainingSet *set, NetworkPrior *prior) {
    GaussianBase *base = &prior->base;
    SCRATCH(scratch);
    BaseLearner learner;
    TRY(shard_agree(create_base_learner(&scratch, set, prior, &learner)));
    Farm farm = {.output_size = base_size(base), .context = &learner, .conclude = grow_base};
    return run_gather(run, "fit the prior's Gaussians", &farm, 1, NULL, base->weights);
}
