/* What a diffusion job will cost, roughly. */
#pragma once

#include "diffusion/job/plan.h"

/* Times one block of paths on this processor. */
Status diffusion_core_seconds(const DiffusionPlan *plan, double *seconds);

double diffusion_rank_bytes(const DiffusionPlan *plan);
double diffusion_file_bytes(const DiffusionPlan *plan);
