#include "portfolio/decode/hamiltonian.h"

#include <cblas.h>
#include <math.h>

#include "portfolio/decode/stays.h"
#include "portfolio/model/formulas.h"

void shifts_from_zeta(const Model *model, double *rows, size_t count) {
    int n = (int)model->assets;
    if (cblas_dasum(n * (int)count, rows, 1) == 0) return;
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)count, n, 1,
                model->root, (int)model->brownians, rows, n);
}

/* Takes from the drift what will fade, and spreads each asset's costs over its holding period. */
static QpTerms charge(const Model *model, const Costs *costs, const double *state, double tolerance,
                      double *drift) {
    size_t n = model->assets;
    double *proportional = drift + n, *impact = drift + 2 * n;
    Foresight foresight = foresight_at(&model->problem->market, costs, state);
    for (size_t i = 0; i < n; i++) {
        double faded = 0, years = foresight_years(&foresight, i, &faded);
        drift[i] -= tolerance * faded;
        proportional[i] = tolerance * costs->proportional[i] / years;
        impact[i] = tolerance * costs->impact[i] / years;
    }
    return (QpTerms){.drift = drift,
                     .costs = proportional,
                     .impact = costs->has_impact ? impact : NULL,
                     .holdings = costs->holdings};
}

/* One scale for all assets goes into the curvature. Several are in the QP's own covariance. */
static Hamiltonian make_from_formulas(const Model *model, const double *state,
                                      const WealthAdjoints *adjoints, double *drift) {
    const Problem *problem = model->problem;
    const Coefficients *at = formulas_at(problem, state);
    size_t k = model->factors;
    double wealth = state[STATE_WEALTH], unit = pow(wealth, model->utility.degree);
    double slope = -wealth * adjoints->hessian[0];
    if (problem->formulas->one_scale) slope *= at->scale[0] * at->scale[0];
    for (size_t i = 0; i < model->assets; i++) {
        double hedge = adjoints->shift ? adjoints->shift[i] : 0;
        for (size_t j = 0; adjoints->hedging && j < k; j++)
            hedge += problem->market.cross_covariance[i * k + j] * at->factor_scale[j] *
                     adjoints->hessian[1 + j];
        drift[i] = (adjoints->lambda * at->excess_return[i] + at->scale[i] * hedge) / slope;
    }
    return (Hamiltonian){.terms = {.drift = drift},
                         .curvature = wealth * slope,
                         .unit = unit,
                         .price = wealth * adjoints->lambda / unit,
                         .wealth = model_has_twins(model) ? wealth : 1,
                         .rates = {at->min_rate, at->max_rate}};
}

Hamiltonian hamiltonian_make(const Model *model, const Costs *costs, const double *state,
                             const WealthAdjoints *adjoints, double *drift) {
    if (model->problem->formulas) return make_from_formulas(model, state, adjoints, drift);
    const Investor *investor = &model->problem->investor;
    size_t n = model->assets, k = model->factors;
    const double *cross = model->problem->market.cross_covariance;
    double wealth = state[STATE_WEALTH], slope = -wealth * adjoints->hessian[0];
    double tolerance = adjoints->lambda / slope;
    model_drift(model, state + STATE_FACTORS, drift);
    for (size_t i = 0; i < n; i++) drift[i] *= tolerance;
    for (size_t j = 0; adjoints->hedging && j < k; j++)
        cblas_daxpy((int)n, adjoints->hessian[1 + j] / slope, cross + j, (int)k, drift, 1);
    for (size_t i = 0; adjoints->shift && i < n; i++) drift[i] += adjoints->shift[i] / slope;
    Hamiltonian hamiltonian = {.terms = {.drift = drift},
                               .curvature = wealth * slope,
                               .unit = pow(wealth, model->utility.degree),
                               .wealth = 1,
                               .rates = {investor->min_rate, investor->max_rate}};
    hamiltonian.price = wealth * adjoints->lambda / hamiltonian.unit;
    if (costs && costs->holdings) hamiltonian.terms = charge(model, costs, state, tolerance, drift);
    return hamiltonian;
}

double hamiltonian_best_rate(const Model *model, const Hamiltonian *hamiltonian) {
    const Investor *investor = &model->problem->investor;
    if (!investor->consumes) return 0;
    double rate =
        model->utility.inverse_marginal(&model->utility, hamiltonian->price / hamiltonian->wealth);
    return fmin(fmax(rate / hamiltonian->wealth, hamiltonian->rates[0]), hamiltonian->rates[1]);
}

double hamiltonian_value(const Model *model, Qp *qp, const Hamiltonian *hamiltonian,
                         const double *weights, double rate) {
    double value = hamiltonian->curvature * qp_objective(qp, hamiltonian->terms, weights);
    if (!model->problem->investor.consumes) return value;
    double utility = model->utility.value(&model->utility, rate * hamiltonian->wealth);
    return value + hamiltonian->unit * (utility - hamiltonian->price * rate);
}
