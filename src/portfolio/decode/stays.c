#include "portfolio/decode/stays.h"

#include <math.h>

#include "portfolio/decode/look_ahead.h"
#include "portfolio/model/myopic.h"

/* A factor that never reverts has no stationary law, but one this slow acts like it. */
static double reversion_of(const Market *market, size_t factor) {
    return fmax(market->mean_reversion[factor], 1e-6);
}

Status stays_of_problem(Problem *problem) {
    SCRATCH(scratch);
    const Market *market = &problem->market;
    Costs *costs = &problem->costs;
    size_t n = market->assets, k = market->factors;
    double *work = NULL, *weights = NULL;
    Signals signals = {.count = k, .loading = market->loading};
    for (size_t f = 0; f < k; f++) {
        signals.persistence[f] = exp(-reversion_of(market, f) * costs->period);
        for (size_t g = 0; g < k; g++)
            signals.covariance[f * k + g] = market->factor_covariance[f * k + g] /
                                            (reversion_of(market, f) + reversion_of(market, g));
    }
    TRY(NEW(&scratch, work, n * (n + 1)));
    TRY(NEW(&scratch, weights, n));
    TRY(myopic_at_means(problem, weights, NULL));
    TradingTerms terms = {.assets = n,
                          .risk_aversion = problem->investor.risk_aversion,
                          .period = costs->period,
                          .covariance = market->covariance,
                          .weights = weights,
                          .lower = problem->mandate.lower,
                          .upper = problem->mandate.upper,
                          .cost = costs->proportional,
                          .impact = costs->has_impact ? costs->impact : NULL,
                          .signals = &signals};
    if (look_ahead_stays(&terms, work, costs->stays)) return OK;
    return FAIL(BAD_INPUT, "the covariance is too nearly singular to derive holding periods");
}

Foresight foresight_at(const Market *market, const Costs *costs, const double *state) {
    Foresight foresight = {.market = market, .costs = costs, .horizon = state[STATE_HORIZON]};
    for (size_t f = 0; costs->stays && f < market->factors; f++) {
        foresight.gap[f] = state[STATE_FACTORS + f] - market->long_run_mean[f];
        foresight.persistence[f] = exp(-reversion_of(market, f) * costs->period);
        foresight.lasting[f] =
            exp(-reversion_of(market, f) * fmax(foresight.horizon, costs->period));
    }
    return foresight;
}

double foresight_years(const Foresight *foresight, size_t asset, double *faded) {
    const Costs *costs = foresight->costs;
    size_t k = foresight->market->factors;
    *faded = 0;
    if (!costs->stays) return costs->holding_period;
    Holding holding = look_ahead_holding(costs->stays[asset], foresight->horizon / costs->period);
    for (size_t f = 0; f < k; f++)
        *faded += foresight->market->loading[asset * k + f] * foresight->gap[f] *
                  (1 - look_ahead_share(holding, foresight->persistence[f], foresight->lasting[f]));
    return fmin(costs->period * holding.periods, foresight->horizon);
}
