#include "portfolio/decode/look_ahead.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 100 };

static const double LONGEST_STAY = 1e6, TINY = 1e-300;

/* What one name's stay depends on. */
typedef struct {
    size_t asset;
    double residual; /* D = 1 / (R^-1)_ii, the curvature left once other names hedge it */
    double wander;   /* a period's variance in R_ii u_i as prices move the weight */
} NameRisk;

/* Of the signals' worth over a stay of N periods: its variance, and that of its news
 * each period. */
typedef struct {
    double level, news;
} SignalWorth;

/* With b_k = loading_k / (N - (N - 1) rho_k):  level = b.S b,  news = b.(S - rho S rho) b. */
static SignalWorth signal_worth(const Signals *signals, size_t asset, double stay) {
    size_t count = signals->count;
    const double *rho = signals->persistence;
    double worth[MAX_SIGNALS];
    SignalWorth total = {0};
    for (size_t k = 0; k < count; k++)
        worth[k] = signals->loading[asset * count + k] / (stay - (stay - 1) * rho[k]);
    for (size_t j = 0; j < count; j++)
        for (size_t k = 0; k < count; k++) {
            double term = worth[j] * signals->covariance[j * count + k] * worth[k];
            total.level += term;
            total.news += term * (1 - rho[j] * rho[k]);
        }
    return (SignalWorth){fmax(total.level, 0), fmax(total.news, 0)};
}

/* P: the chance that the name's target lies within its bounds. */
static double chance_inside(const TradingTerms *terms, const NameRisk *risk, double level) {
    size_t i = risk->asset;
    double reach = 2 * risk->residual / sqrt(2 * (level + TINY));
    return (erf((terms->upper[i] - terms->weights[i]) * reach) -
            erf((terms->lower[i] - terms->weights[i]) * reach)) /
           2;
}

/* N = 1/2 + sqrt(1/4 + (impact P / D + sqrt(2 / pi) cost sqrt((2 N - 1) / V)) / period) */
static double stay_of(const TradingTerms *terms, const NameRisk *risk) {
    size_t i = risk->asset;
    double stay = 1, impact = terms->impact ? terms->impact[i] : 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        SignalWorth worth = signal_worth(terms->signals, i, stay);
        double friction =
            terms->cost[i] * sqrt(M_2_PI * (2 * stay - 1) / (risk->wander + worth.news + TINY));
        if (impact > 0)
            friction += impact * chance_inside(terms, risk, worth.level) / risk->residual;
        double before = stay;
        stay = fmin(0.5 + sqrt(0.25 + friction / terms->period), LONGEST_STAY);
        if (fabs(stay - before) <= 1e-12 * stay) break;
    }
    return stay;
}

/* Leaves in row i, from the diagonal on, a vector whose squared length is (Sigma^-1)_ii. */
static bool invert_root(const double *covariance, size_t assets, double *rows) {
    int n = (int)assets;
    memcpy(rows, covariance, assets * assets * sizeof(double));
    return !LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, rows, n) &&
           !LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', n, rows, n);
}

bool look_ahead_stays(const TradingTerms *terms, double *work, double *stays) {
    size_t assets = terms->assets;
    int n = (int)assets;
    const double *u = terms->weights;
    double *exposure = work + assets * assets, gamma = terms->risk_aversion;
    if (terms->impact && !invert_root(terms->covariance, assets, work)) return false;
    cblas_dsymv(CblasRowMajor, CblasLower, n, 1, terms->covariance, n, u, 1, 0, exposure, 1);
    double variance = cblas_ddot(n, u, 1, exposure, 1);
    for (size_t i = 0; i < assets; i++) {
        const double *row = work + i * (assets + 1);
        double own = terms->covariance[i * (assets + 1)], force = gamma * own * u[i];
        NameRisk risk = {.asset = i};
        risk.wander = terms->period * force * force * fmax(own - 2 * exposure[i] + variance, 0);
        if (terms->impact) risk.residual = gamma / cblas_ddot(n - (int)i, row, 1, row, 1);
        stays[i] = stay_of(terms, &risk);
    }
    return true;
}

/* With z = 1 - 1/N and M periods left, a unit is held for N (1 - z^M) of them. */
Holding look_ahead_holding(double stay, double periods_left) {
    double gone = -expm1(fmax(periods_left, 1) * log1p(-1 / stay));
    return (Holding){.kept = 1 - 1 / stay, .survival = 1 - gone, .periods = stay * gone};
}
