/* The result file of a diffusion job. All of this is for rank 0. */
#pragma once

#include "diffusion/job/plan.h"
#include "diffusion/stages/tally.h"

/* A RunIdentity's lay_out, whose context is the plan. */
Status diffusion_lay_out(void *plan, Store *store);

SampleStandard diffusion_standard(const DiffusionPlan *plan);

Status diffusion_write_training(const DiffusionPlan *plan, const FitResult *learned, Store *store);
Status diffusion_write_samples(const DiffusionPlan *plan, const SampleSummary *summary,
                               Store *store);

/* What the harvest of a result came to. */
typedef struct {
    double states, with_failures, heavy_tailed, path_steps;
} QueryCount;

Status diffusion_count_queries(Store *store, QueryCount *count);

/* OK, or FLAGGED with the reason, from a result whose stages are all written. */
Status diffusion_verdict(Store *store);
