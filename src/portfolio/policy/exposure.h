/* From a block's weights, in float32, to its control. */
#pragma once

#include "core/net/dense.h"
#include "portfolio/model/model.h"

typedef struct {
    size_t factors;
    Dense loadings, own_root; /* to the control's linear fields, and to e_0's parts */
} Exposure;

Status exposure_create(Arena *arena, const Model *model, Exposure *exposure);

/* Fills `parts` with the linear fields and then e_0's parts, and the control's linear fields. All
 * are linear in the weights, so this serves their derivatives too. */
SIMD_DECLARE(void, exposure_apply,
             (const Exposure *exposure, FloatField *weights, FloatField *parts,
              DoubleField *control, size_t lanes));

/* e_0^2 = keep e_0^2 + scale a.b, over e_0's parts */
SIMD_DECLARE(void, exposure_multiply,
             (const Exposure *exposure, FloatField *a, FloatField *b, double scale, bool keep,
              DoubleField *control, size_t lanes));
