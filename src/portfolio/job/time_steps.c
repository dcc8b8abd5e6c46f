/* An Euler step multiplies a factor's distance from its mean by 1 - kappa dt, so it overshoots once
 * kappa dt exceeds 1. */
#include "portfolio/job/parts.h"

static const double DEFAULT_REVERSION_A_STEP = 0.25;

static size_t fastest_factor(const Market *market) {
    size_t fastest = 0;
    for (size_t f = 1; f < market->factors; f++)
        if (market->mean_reversion[f] > market->mean_reversion[fastest]) fastest = f;
    return fastest;
}

static double reversion_over(const Market *market, double years) {
    return market->factors ? market->mean_reversion[fastest_factor(market)] * years : 0;
}

size_t steps_default(const Market *market, double years, size_t usual) {
    double needed = ceil(reversion_over(market, years) / DEFAULT_REVERSION_A_STEP);
    return (size_t)fmin(fmax(needed, (double)usual), MAX_STEPS);
}

Status steps_check(const Market *market, double years, size_t steps) {
    double reversion = reversion_over(market, years);
    if (reversion <= (double)steps) return OK;
    size_t f = fastest_factor(market);
    return FAIL(BAD_INPUT,
                "the mean reversion of %s, %g a year, is too fast for %zu steps over %g "
                "years; it needs at least %.15g steps, and %.15g are better (the limit is %d)",
                market->factor_names[f], market->mean_reversion[f], steps, years, ceil(reversion),
                ceil(reversion / DEFAULT_REVERSION_A_STEP), MAX_STEPS);
}
