/* The reward and its gradient, on a block of paths. */
#pragma once

#include "diffusion/prior/mixture.h"

typedef struct {
    const Diffusion *model;
    SdeLanes *data;  /* a row a column: the last states, in the data's units */
    SdeLanes *chart; /* a row a column, and one more */
    FormulaWork *formula;
    DoubleField *outputs;
    const double **inputs;
} RewardWork;

Status reward_work_create(Arena *arena, const Diffusion *model, RewardWork *work);

/* Sets work->data, a value for each lane, and the gradient in the state. A value is not finite if
 * any coordinate is not. */
SIMD_DECLARE(void, reward_evaluate,
             (const RewardWork *work, SdeLanes *x, double *value, SdeLanes *gradient));
