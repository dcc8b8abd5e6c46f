/* Policies that are linear in the factors: the closed forms, and the myopic policy where nothing is
 * constrained. Their weights are combinations of 1 + 2k fixed portfolios,
 *
 *     u = portfolios^T (1, Y, b + D Y),
 *
 * so a path step costs the same however many assets there are. */
#pragma once

#include "portfolio/policy/policy.h"
#include "portfolio/policy/riccati.h"

typedef struct {
    const Model *model;
    size_t columns;     /* 1 + 2k */
    size_t rows;        /* the control's linear fields, then some whose squares add up to e_0^2 */
    double *portfolios; /* columns x n */
    double *fields;     /* columns x rows: what each portfolio adds */
    bool hedges;
    Riccati riccati;
    double products[(1 + 2 * MAX_FACTORS) * (1 + 2 * MAX_FACTORS)]; /* as in riccati.h */
    double growth; /* without factors: r + u.alpha - gamma u.Sigma u / 2 */
} LinearPolicy;

/* The market has no factors, or the mandate no limits. */
Status policy_linear(Arena *arena, const Model *model, bool hedges, Policy *policy);

/* Makes policy->riccati that of the myopic policy's own value. BAD_INPUT if that is infinite. */
Status linear_value_myopic(Arena *arena, LinearPolicy *policy);

/* Each row's intercept and slopes in the factors, at a remaining horizon. */
typedef double LinearTable[2 * (1 + 2 * MAX_FACTORS)][MAX_COSTATES];

void linear_tabulate(const LinearPolicy *policy, double horizon, LinearTable table);

SIMD_DECLARE(void, linear_control,
             (const Policy *policy, const PolicyPass *pass, DoubleField *state, double horizon,
              size_t lanes, bool differentiated));
SIMD_DECLARE(void, linear_tangent,
             (const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
              size_t lanes));
