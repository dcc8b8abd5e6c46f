/* The exact solver of the scaled decision problem, for many drifts and one covariance:
 *
 *     maximise  drift.u - u.Sigma u / 2 - sum_i (cost_i |x_i| + impact_i x_i^2 / 2)
 *     over the mandate,  where x = u - holdings
 *
 * Only qp_create allocates. A solution's bits depend on its terms and on the start alone, never on
 * earlier solves, so states may be dealt to ranks in any order. */
#pragma once

#include "qp/mandate.h"

typedef struct Qp Qp;

typedef struct {
    const double *drift;
    double cost;
    const double *costs;    /* by asset, in place of `cost`; may be null */
    const double *impact;   /* by asset; may be null */
    const double *holdings; /* null if trading is free, and not capped either */
    double gross_price;     /* charged on |u|_1; the solver's own */
} QpTerms;

/* Keeps the two pointers. The covariance is symmetric positive definite. */
Status qp_create(Arena *arena, const double *covariance, const Mandate *mandate, Qp **qp);

/* Makes the last solution the start of every later qp_solve. */
void qp_keep_start(Qp *qp);

/* Makes these weights the start of every later qp_solve. They need not be feasible. A backtest
 * passes yesterday's solution, or with a cost today's holdings. */
void qp_start_from(Qp *qp, const double *weights);

/* After qp_start_from: the caps' prices, from qp_cap_prices, at which the search for
 * them starts. */
void qp_start_cap_prices(Qp *qp, const double prices[CAPS]);

/* Call after changing the covariance or the mandate's numbers in place. Forgets the start. An asset
 * outside the universe may have both bounds 0, and any finite covariances. */
void qp_reload(Qp *qp);

/* False if unsolved, as when the limits conflict. A weight at a bound or at its holding equals it
 * exactly. */
bool qp_solve(Qp *qp, QpTerms terms, double *weights);

/* Solves a nearby problem from the last qp_solve's solution, which stays the last solution. */
bool qp_solve_nearby(Qp *qp, QpTerms terms, double *weights);

/* The last solution's shadow prices: the objective's gain per unit rise in the limit that binds,
 * so positive at an upper limit, negative at a lower one, and zero where neither binds. */
void qp_prices(const Qp *qp, double *bound_prices, double *row_prices);

/* The same for the caps. */
void qp_cap_prices(const Qp *qp, double prices[CAPS]);

/* In the last solution's working set, of the assets and then the rows: -1 or 1 for an item pinned
 * at its lower or upper limit, else 0. The pinned limits are independent. Not for a solve with a
 * cost. */
int qp_pin(const Qp *qp, size_t item);

double qp_objective(Qp *qp, QpTerms terms, const double *weights);

/* The KKT residual of any portfolio, l max|u - prox(u + (drift - Sigma u) / l)|, where l is the
 * largest eigenvalue of Sigma, and prox is the projection on the mandate if there is no cost. Caps
 * enter as charges, at the last solution's prices. */
double qp_residual(Qp *qp, QpTerms terms, const double *weights);
