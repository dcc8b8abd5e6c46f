/* What a tally says of its samples, against the exact posterior if there is one. */
#pragma once

#include "diffusion/estimate/tally.h"

typedef enum {
    SAMPLES_GOOD,
    SAMPLES_FAILED_PATHS,
    SAMPLES_LOST_MODE,
    SAMPLES_WRONG_MODE_WEIGHTS,
    SAMPLES_WRONG_MEAN,
    SAMPLES_WRONG_SPREAD,
    SAMPLES_FEW_EFFECTIVE,
} SampleStatus;

/* What samples are held to. */
typedef struct {
    bool weighted;             /* they are meant to be used with their weights */
    bool biased;               /* the schedule or the initial law is known to move their mean */
    double tolerance;          /* on the total variation */
    double variance_tolerance; /* as a share of the exact variance */
} SampleStandard;

/* Whatever needs the exact posterior is NaN without one. */
typedef struct {
    double paths, failed;
    double log_evidence, log_evidence_se, elbo, elbo_se, effective_size;
    double total_variation, weighted_total_variation, mean_error, misfit;
    double variance_ratio; /* to the exact one, where it is furthest from 1 among the probes */
    double *mode_weights, *weighted_mode_weights;
    double *mean, *variance, *weighted_mean, *weighted_variance;
    SampleStatus status;
} SampleSummary;

Status sample_summarise(Arena *arena, const Diffusion *model, const SampleTally *tally,
                        SampleStandard standard, SampleSummary *summary);
