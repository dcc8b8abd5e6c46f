/* Percent given where fractions are due. */
#include "portfolio/job/parts.h"

/* A premium above 100% a year is believed only with a volatility to match, and one above 20% only
 * below a Sharpe ratio that no market has. A volatility above 500% is a variance in percent. */
static bool is_incredible(double premium, double volatility) {
    double size = fabs(premium);
    if (size >= 1) return size > 2 * volatility || volatility > 5;
    return size >= 0.2 && size > 10 * volatility;
}

Status premia_check_unit(Job *job, const Market *market) {
    size_t n = market->assets, k = market->factors;
    for (size_t i = 0; i < n; i++) {
        double premium = market->excess_return[i],
               volatility = sqrt(market->covariance[i * (n + 1)]);
        for (size_t f = 0; f < k; f++)
            premium += market->loading[i * k + f] * market->long_run_mean[f];
        if (is_incredible(premium, volatility) &&
            is_incredible(market->excess_return[i], volatility))
            return JOB_FAIL(
                job, "market.excess_return",
                "%s would earn %.0f%% a year over cash, at a volatility of %.3g%%; that "
                "looks like percent, but yearly fractions are due: 0.05 for 5%%",
                market->asset_names[i], 100 * premium, 100 * volatility);
    }
    return OK;
}

/* The greatest total that the limits allow, by the bounds or by a row over all assets. */
static double greatest_total(const Mandate *mandate) {
    double most = 0;
    for (size_t i = 0; i < mandate->assets; i++) most += mandate->upper[i];
    return fmin(most, mandate_max_total(mandate));
}

/* Holdings drift past their limits, but not to several times them. Without a limit, percent shows
 * as a total of 20 or more. */
Status holdings_check_unit(Job *job, const Problem *problem) {
    double total = 0, most = greatest_total(&problem->mandate);
    for (size_t i = 0; i < problem->market.assets; i++) total += problem->costs.holdings[i];
    if (total < (isfinite(most) ? 3 * fmax(most, 1) : 20)) return OK;
    return JOB_FAIL(job, "costs.holdings",
                    "they sum to %g, which is %.0f%% of wealth; that looks like percent or money, "
                    "but fractions of wealth are due: 0.42 for 42%%",
                    total, 100 * total);
}
