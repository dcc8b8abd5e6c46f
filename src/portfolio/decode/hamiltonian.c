#include "portfolio/decode/hamiltonian.h"

#include <cblas.h>
#include <math.h>

void shifts_from_zeta(const Model *model, double *rows, size_t count) {
    int n = (int)model->assets;
    if (cblas_dasum(n * (int)count, rows, 1) == 0) return;
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)count, n, 1,
                model->root, (int)model->brownians, rows, n);
}

Hamiltonian hamiltonian_make(const Model *model, const Costs *costs, const double *state,
                             const WealthAdjoints *reading, double *drift) {
    size_t n = model->assets, k = model->factors;
    const double *cross = model->problem->market.cross_covariance;
    double wealth = state[STATE_WEALTH], slope = -wealth * reading->hessian[0];
    double tolerance = reading->lambda / slope;
    model_drift(model, state + STATE_FACTORS, drift);
    for (size_t i = 0; i < n; i++) drift[i] *= tolerance;
    for (size_t j = 0; reading->hedging && j < k; j++)
        cblas_daxpy((int)n, reading->hessian[1 + j] / slope, cross + j, (int)k, drift, 1);
    for (size_t i = 0; reading->shift && i < n; i++) drift[i] += reading->shift[i] / slope;
    Hamiltonian local = {.terms = {.drift = drift},
                         .curvature = wealth * slope,
                         .unit = pow(wealth, 1 - model->problem->investor.risk_aversion)};
    local.price = wealth * reading->lambda / local.unit;
    if (costs && costs->holdings)
        local.terms = (QpTerms){drift, tolerance * costs->proportional / costs->holding_period,
                                costs->holdings};
    return local;
}

double hamiltonian_best_rate(const Investor *investor, const Hamiltonian *local) {
    if (!investor->consumes) return 0;
    double rate = pow(local->price, -1 / investor->risk_aversion);
    return fmin(fmax(rate, investor->min_rate), investor->max_rate);
}

double hamiltonian_value(const Investor *investor, Qp *qp, const Hamiltonian *local,
                         const double *weights, double rate) {
    double value = local->curvature * qp_objective(qp, local->terms, weights);
    if (!investor->consumes) return value;
    double power = 1 - investor->risk_aversion;
    double utility = power == 0 ? log(rate) : pow(rate, power) / power;
    return value + local->unit * (utility - local->price * rate);
}
