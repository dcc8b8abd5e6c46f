/* The decision problem at one state, from the wealth rows of its adjoints:
 *
 *     H(u, c) = g.u - u.Q u / 2 - X lambda_X sum_i cost_i(u_i - holdings_i) / T_i
 *               + U(c X) - lambda_X c X
 *     g = X (lambda_X (alpha + A Y) + C P_XY + L zeta_X)         Q = -X^2 P_XX Sigma
 *
 * With costs, T_i is a holding period, and A Y counts only as far as it lasts that long: stays.h.
 * The QP sees it divided by the curvature -X^2 P_XX, so no tolerance depends on the unit
 * of wealth. */
#pragma once

#include "portfolio/model/model.h"
#include "qp/qp.h"

typedef struct {
    double lambda, hessian[MAX_COSTATES];
    const double *shift; /* L zeta_X; null to leave it out */
    bool hedging;
} WealthAdjoints;

enum { HAMILTONIAN_VECTORS = 3 };

typedef struct {
    QpTerms terms;
    double curvature;
    double unit, price; /* X^(1 - gamma), and X lambda_X in that unit */
    double wealth;      /* as the utility sees it: 1 under power utility, whose unit holds it */
    double rates[2];    /* the least and the greatest rate of consumption */
} Hamiltonian;

/* Replaces each of `count` rows of n values by L times it. */
void shifts_from_zeta(const Model *model, double *rows, size_t count);

/* Keeps `drift`: work space of n values, or with costs HAMILTONIAN_VECTORS n. `costs` may
 * be null. */
Hamiltonian hamiltonian_make(const Model *model, const Costs *costs, const double *state,
                             const WealthAdjoints *adjoints, double *drift);

/* clip(inverse U'(lambda_X) / X), or 0 without consumption */
double hamiltonian_best_rate(const Model *model, const Hamiltonian *hamiltonian);

double hamiltonian_value(const Model *model, Qp *qp, const Hamiltonian *hamiltonian,
                         const double *weights, double rate);
