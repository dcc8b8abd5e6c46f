#include "portfolio/decode/holding_period.h"

#include <cblas.h>
#include <math.h>

#include "portfolio/model/myopic.h"

/* With nothing held, all assets count alike. */
static const double LEAST_SHARE = 1e-9;

/* The gap between asset i's holding and its target diffuses with the variance
 *
 *     v = u_i^2 (e_i - u).Sigma (e_i - u) + drift_variance_i / (gamma Sigma_ii)^2,
 *
 * for which the best half-width is (3 cost v / (2 gamma Sigma_ii))^(1/3). The QP's half-width is
 * cost / (gamma Sigma_ii years). The two are matched on average over the portfolio. */
double holding_period_of_band(const BandTerms *terms, double *work) {
    int n = (int)terms->assets;
    const double *u = terms->weights;
    cblas_dsymv(CblasRowMajor, CblasLower, n, 1, terms->covariance, n, u, 1, 0, work, 1);
    double risk = cblas_ddot(n, u, 1, work, 1), shares = 0, threshold = 0;
    for (size_t i = 0; i < terms->assets; i++) {
        double own = terms->covariance[i * (terms->assets + 1)];
        double curvature = terms->risk_aversion * own, share = fabs(u[i]) + LEAST_SHARE;
        double variance = u[i] * u[i] * fmax(own - 2 * work[i] + risk, 0) +
                          terms->drift_variance[i] / (curvature * curvature);
        threshold += share * curvature * cbrt(1.5 * terms->cost * variance / curvature);
        shares += share;
    }
    return threshold > 0 ? fmin(terms->cost * shares / threshold, terms->horizon) : terms->horizon;
}

/* (A F A^T)_ii */
static double drift_variance(const Market *market, size_t asset) {
    size_t k = market->factors;
    const double *loading = market->loading + asset * k;
    double variance = 0;
    for (size_t f = 0; f < k; f++)
        for (size_t g = 0; g < k; g++)
            variance += loading[f] * market->factor_covariance[f * k + g] * loading[g];
    return fmax(variance, 0);
}

Status holding_period_of_problem(const Problem *problem, double *years) {
    SCRATCH(scratch);
    const Market *market = &problem->market;
    size_t n = market->assets;
    double *work = NULL, *weights = NULL, *moves = NULL;
    TRY(NEW(&scratch, work, n));
    TRY(NEW(&scratch, weights, n));
    TRY(NEW(&scratch, moves, n));
    for (size_t i = 0; i < n; i++) moves[i] = drift_variance(market, i);
    TRY(myopic_at_means(problem, weights, NULL));
    BandTerms terms = {.assets = n,
                       .covariance = market->covariance,
                       .weights = weights,
                       .drift_variance = moves,
                       .risk_aversion = problem->investor.risk_aversion,
                       .cost = problem->costs.proportional,
                       .horizon = problem->investor.horizon};
    *years = holding_period_of_band(&terms, work);
    return OK;
}
