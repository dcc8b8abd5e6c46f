#include "history/errors.h"

#include <math.h>

/* The standard error of alpha + A y for one asset. The mean return and the slopes have independent
 * errors about the sample's mean factors; a mean that the job gave has none at the long-run ones.
 */
static double premium_error(const Market *market, const Calibration *calibration, size_t asset,
                            const double *y, double mean_variance) {
    size_t k = market->factors;
    const double *pivot =
        calibration->means_given ? market->long_run_mean : calibration->mean_factors;
    double variance = calibration->means_given ? 0 : mean_variance / calibration->years;
    for (size_t f = 0; f < k; f++) {
        double doubt = CORRECTION_DOUBT * loading_correction(market, calibration, asset, f) *
                       (y[f] - pivot[f]);
        variance += doubt * doubt;
        for (size_t g = 0; g < k; g++)
            variance += market->covariance[asset * (market->assets + 1)] * (y[f] - pivot[f]) *
                        calibration->precision[f * k + g] * (y[g] - pivot[g]);
    }
    return sqrt(variance);
}

static Status allocate(Arena *arena, const Market *market, MarketErrors *errors) {
    double **vectors[] = {&errors->premium, &errors->premium_se, &errors->excess_return_se,
                          &errors->volatility, &errors->volatility_se};
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], market->assets));
    return NEW(arena, errors->loading_se, market->assets * market->factors);
}

/* A sample variance's relative variance is (2 + excess kurtosis) / T. The mean's error is that of
 * the sample mean even under shrinkage, which trades noise for bias. */
Status market_errors(Arena *arena, const Market *market, const Calibration *calibration,
                     MarketErrors *errors) {
    static const double ORIGIN[MAX_FACTORS] = {0};
    size_t n = market->assets, k = market->factors;
    TRY(allocate(arena, market, errors));
    for (size_t i = 0; i < n; i++) {
        double variance = market->covariance[i * (n + 1)];
        double noise = 2 / (double)calibration->periods +
                       fmax(calibration->kurtosis[i], 0) / (double)calibration->window;
        errors->volatility[i] = sqrt(variance);
        errors->volatility_se[i] = sqrt(variance * noise) / 2;
        errors->premium[i] = market->excess_return[i];
        errors->premium_se[i] = premium_error(market, calibration, i, market->initial, variance);
        errors->excess_return_se[i] = premium_error(market, calibration, i, ORIGIN, variance);
        for (size_t f = 0; f < k; f++) {
            errors->premium[i] += market->loading[i * k + f] * market->initial[f];
            errors->loading_se[i * k + f] =
                hypot(sqrt(variance * calibration->precision[f * (k + 1)]),
                      CORRECTION_DOUBT * loading_correction(market, calibration, i, f));
        }
    }
    for (size_t f = 0; f < k; f++) {
        errors->mean_reversion_se[f] =
            hypot(calibration->reversion_se[f], CORRECTION_DOUBT * calibration->reversion_bias[f]);
        errors->long_run_mean_se[f] =
            sqrt(market->factor_covariance[f * (k + 1)] / calibration->years) /
            market->mean_reversion[f];
    }
    return OK;
}
