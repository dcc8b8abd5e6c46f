/* The radial chart's second stage, from `squashed` to `action`; chart.h describes it. */
#pragma once

#include "portfolio/policy/chart.h"

SIMD_DECLARE(void, radial_forward, (const Chart *chart, const ChartPass *pass, size_t lanes));
SIMD_DECLARE(void, radial_backward,
             (const Chart *chart, const ChartPass *pass, const ChartPass *back, size_t lanes));
SIMD_DECLARE(void, radial_tangent,
             (const Chart *chart, const ChartPass *const pass[3], size_t lanes));
