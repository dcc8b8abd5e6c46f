/* What weighted samples add up to, and how they compare with the exact posterior. */
#pragma once

#include "core/stats/moments.h"
#include "diffusion/paths/sde.h"

/* All doubles, so that it can travel in a farm's record. All zeros is the empty sample. */
typedef struct {
    double paths, failed;
    Moments log_weight, reward; /* of the survivors, as is all below */
    double weight, square;      /* sums of omega and omega^2, in units of the largest omega */
    Moments coordinate[];       /* and after them, see tally_sums */
} SampleTally;

/* In doubles. */
size_t sample_tally_size(const Diffusion *model);

/* Overwrites `tally` with that of the first `lanes` finished paths. A failed path's state becomes
 * NaN, and its log-weight -inf. */
void sample_tally_block(const Sde *sde, size_t lanes, SampleTally *tally);
void sample_tally_merge(const Diffusion *model, SampleTally *into, const SampleTally *other);

typedef enum {
    SAMPLES_GOOD,
    SAMPLES_FAILED_PATHS,
    SAMPLES_LOST_MODE,
    SAMPLES_WRONG_MODE_WEIGHTS,
    SAMPLES_WRONG_MEAN,
} SampleStatus;

/* What samples are held to. */
typedef struct {
    bool weighted;    /* they are meant to be used with their weights */
    bool biased;      /* the schedule or the initial law is known to move their mean */
    double tolerance; /* on the total variation */
} SampleStandard;

typedef struct {
    double paths, failed;
    double log_evidence, log_evidence_se, elbo, elbo_se, effective_size;
    double total_variation, weighted_total_variation, mean_error, misfit;
    double *mode_weights, *weighted_mode_weights, *mean, *variance, *weighted_mean;
    SampleStatus status;
} SampleSummary;

Status sample_summarise(Arena *arena, const Diffusion *model, const SampleTally *tally,
                        SampleStandard standard, SampleSummary *summary);
