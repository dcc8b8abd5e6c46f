/* history_market KEY=VALUE...: calibrates with the keys of market.history, and prints the market
 * with a name and its values, between tabs, on each line. `asset` and `column` may be repeated.
 * Unless asked otherwise, the estimates are those that scikit-learn and least squares give. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "history/errors.h"

static void print_notice(const char *text) {
    fprintf(stderr, "notice: %s\n", text);
}

static void print_values(const char *name, const double *values, size_t count) {
    printf("%s", name);
    for (size_t i = 0; i < count; i++) printf("\t%.17g", values[i]);
    printf("\n");
}

static void print_market(const Market *market, const Calibration *calibration,
                         const MarketErrors *errors) {
    size_t n = market->assets, k = market->factors;
    printf("names");
    for (size_t i = 0; i < n; i++) printf("\t%s", market->asset_names[i]);
    printf("\ndates\t%s\t%s\n", calibration->first_date.text, calibration->last_date.text);
    printf("window\t%zu\n", calibration->window);
    print_values("periods_per_year", &calibration->periods_per_year, 1);
    print_values("shrinkage", &calibration->shrinkage, 1);
    print_values("excess_return", market->excess_return, n);
    print_values("covariance", market->covariance, n * n);
    print_values("loading", market->loading, n * k);
    print_values("cross_covariance", market->cross_covariance, n * k);
    print_values("factor_covariance", market->factor_covariance, k * k);
    print_values("mean_reversion", market->mean_reversion, k);
    print_values("long_run_mean", market->long_run_mean, k);
    print_values("loading_se", errors->loading_se, n * k);
    print_values("mean_reversion_se", errors->mean_reversion_se, k);
    print_values("latest_factors", calibration->latest_factors, k);
}

static int choice(const char *value, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(value, names[i]) == 0) return (int)i + 1;
    return 0;
}

static void set_key(HistorySettings *settings, const char *key, char *value) {
    static const char *const UNITS[] = {HISTORY_UNIT_NAMES}, *const ORDERS[] = {DATE_ORDER_NAMES};
    static const char *const METHODS[] = {COVARIANCE_METHOD_NAMES};
    static char *assets[MAX_ASSETS], *columns[MAX_FACTORS];
    settings->assets = assets;
    settings->predictors.columns = columns;
    if (!strcmp(key, "prices")) settings->prices = value;
    if (!strcmp(key, "returns")) settings->returns = value;
    if (!strcmp(key, "unit")) settings->unit = choice(value, UNITS, LENGTH(UNITS));
    if (!strcmp(key, "date_order")) settings->date_order = choice(value, ORDERS, LENGTH(ORDERS));
    if (!strcmp(key, "window")) settings->window = strtoul(value, NULL, 10);
    if (!strcmp(key, "periods_per_year")) settings->periods_per_year = strtod(value, NULL);
    if (!strcmp(key, "last_date")) settings->last_date = value;
    if (!strcmp(key, "excess")) settings->excess = true;
    if (!strcmp(key, "verified_jumps")) settings->verified_jumps = true;
    if (!strcmp(key, "mean_shrinkage")) settings->mean_shrinkage = strtod(value, NULL);
    if (!strcmp(key, "predictors")) settings->predictors.file = value;
    if (!strcmp(key, "lag")) settings->predictors.lags[0] = strtoul(value, NULL, 10);
    if (!strcmp(key, "correct_bias")) settings->predictors.correct_bias = true;
    if (!strcmp(key, "estimator"))
        settings->estimator = choice(value, METHODS, LENGTH(METHODS)) - 1;
    if (!strcmp(key, "asset")) assets[settings->asset_count++] = value;
    if (!strcmp(key, "column")) columns[settings->predictors.count++] = value;
}

int main(int count, char **words) {
    HistorySettings settings = {.estimator = LEDOIT_WOLF};
    double rate = 0;
    for (int i = 1; i < count; i++) {
        char *value = words[i], *key = strsep(&value, "=");
        if (!value) return FAILED;
        if (!strcmp(key, "rate")) rate = strtod(value, NULL);
        set_key(&settings, key, value);
    }
    SCRATCH(arena);
    Market market;
    Calibration calibration;
    notice_set_handler(print_notice);
    Status status = history_calibrate(&arena, &settings, rate, &market, &calibration);
    MarketErrors errors;
    if (status == OK) status = market_errors(&arena, &market, &calibration, &errors);
    if (status == OK)
        print_market(&market, &calibration, &errors);
    else
        fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
