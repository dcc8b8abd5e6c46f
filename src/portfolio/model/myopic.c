#include "portfolio/model/myopic.h"

#include <cblas.h>

#include "qp/qp.h"

Status myopic_at_means(const Problem *problem, double *weights, double *growth) {
    SCRATCH(scratch);
    const Market *market = &problem->market;
    size_t k = market->factors;
    double gamma = problem->investor.risk_aversion, *drift = NULL;
    Qp *qp = NULL;
    TRY(NEW(&scratch, drift, market->assets));
    TRY(qp_create(&scratch, market->covariance, &problem->mandate, &qp));
    for (size_t i = 0; i < market->assets; i++) {
        double timing = cblas_ddot((int)k, market->loading + i * k, 1, market->long_run_mean, 1);
        drift[i] = (market->excess_return[i] + timing) / gamma;
    }
    QpTerms terms = {.drift = drift};
    if (!qp_solve(qp, terms, weights)) return FAIL(FAILED, "the myopic QP could not be solved");
    if (growth) *growth = market->rate + gamma * qp_objective(qp, terms, weights);
    return OK;
}
