/* An actor as a policy: a network, and a chart that makes its outputs feasible. */
#pragma once

#include "core/net/fold.h"
#include "portfolio/policy/chart.h"
#include "portfolio/policy/exposure.h"
#include "portfolio/policy/policy.h"

typedef struct {
    Chart chart;
    Exposure exposure;
    /* A leaky network's derivatives along every curve follow from its outputs' in each input of the
     * state, which cost one pass each. Null for other networks. */
    FloatField *jacobian;
} ActorPolicy;

typedef struct {
    NetPass net;
    Fold fold;
    ChartPass chart;
    FloatField *parts; /* of the exposure */
} ActorPass;

/* Fills the chart's action for each lane's own remaining horizon. */
SIMD_DECLARE(void, actor_act,
             (const Policy *policy, const ActorPass *pass, DoubleField *state,
              const double *horizons, size_t lanes, bool differentiated));

SIMD_DECLARE(void, actor_control,
             (const Policy *policy, const PolicyPass *pass, DoubleField *state, double horizon,
              size_t lanes, bool differentiated));
SIMD_DECLARE(void, actor_tangent,
             (const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
              size_t lanes));
SIMD_DECLARE(void, actor_adjoint,
             (const Policy *policy, const PolicyPass *pass, const PolicyPass *back,
              DoubleField *state, DoubleField *state_gradient, size_t lanes, float *gradient));
