/* What a policy's values, derivatives and gradients share. */
#pragma once

#include "core/simd/vector.h"
#include "portfolio/policy/policy.h"

static inline double input_slope(InputScaling scaling, double value) {
    return value < scaling.low || value > scaling.high ? 0 : scaling.scale;
}

static inline void find_wealth(DoubleField *state, double *wealth, size_t lanes) {
    EACH_DOUBLES (l, lanes) DOUBLES(wealth, l) = doubles_exp(DOUBLES(state[PATH_LOG_WEALTH], l));
}

/* Every field of the control but e_0^2 is linear in the action, so this serves derivatives too. */
static inline void expose(const Policy *policy, const PolicyPass *pass, size_t lanes) {
    size_t linear = policy->loadings.rows;
    SIMD(dense_apply)(policy->loadings, pass->chart.action, pass->exposure, lanes);
    SIMD(dense_apply)(policy->own_root, pass->chart.action, pass->exposure + linear, lanes);
    for (size_t f = 0; f < linear; f++)
        EACH_DOUBLES (l, lanes) DOUBLES(pass->control[f], l) = doubles_load(pass->exposure[f] + l);
    if (!policy->model->problem->investor.consumes) return;
    EACH_DOUBLES (l, lanes)
        DOUBLES(pass->control[control_rate(policy->model->factors)], l) =
            doubles_load(pass->chart.action[policy->chart.outputs - 1] + l);
}

/* result = keep result + scale a.b, over the parts of e_0 */
static inline void multiply_own(const Policy *policy, const PolicyPass *a, const PolicyPass *b,
                                double scale, bool keep, const PolicyPass *result, size_t lanes) {
    _Alignas(64) FloatField sum = {0};
    for (size_t i = 0, f = policy->loadings.rows; i < policy->own_root.rows; i++, f++)
        EACH_FLOATS (l, lanes)
            FLOATS(sum, l) += FLOATS(a->exposure[f], l) * FLOATS(b->exposure[f], l);
    double *own = result->control[control_own_variance(policy->model->factors)];
    EACH_DOUBLES (l, lanes)
        DOUBLES(own, l) = (keep ? DOUBLES(own, l) : doubles_of(0)) + scale * doubles_load(sum + l);
}

INLINE Doubles linear_row(const double *row, DoubleField *state, size_t k, size_t l) {
    Doubles value = doubles_of(row[0]);
    for (size_t j = 0; j < k; j++) value += row[1 + j] * DOUBLES(state[PATH_FACTORS + j], l);
    return value;
}
