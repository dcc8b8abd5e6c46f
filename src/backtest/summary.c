/* The summary of a finished backtest. */
#include <math.h>
#include <string.h>

#include "backtest/load.h"
#include "backtest/metrics.h"
#include "backtest/stages.h"

/* Ratios are printed as they are, and the rest in percent. */
static const bool IS_RATIO[METRICS] = {[2] = true, [3] = true, [4] = true};

static void print_row(FILE *out, const char *lead, const char *name, const double *figures,
                      const char *end) {
    fprintf(out, "%s%-*s", lead, 20 - (int)strlen(lead), name);
    for (size_t m = 0; m < METRICS; m++)
        fprintf(out, IS_RATIO[m] ? " %10.2f" : " %9.2f%%",
                IS_RATIO[m] ? figures[m] : 100 * figures[m]);
    fputs(end, out);
}

static Status read_figures(Store *store, const char *name, size_t variants, size_t variant,
                           size_t size, double *values) {
    TRY(store_check_rows(store, name, variants, size / sizeof(double)));
    return store_read_rows(store, name, variant, 1, values);
}

static Status print_keys(FILE *out, Store *store, size_t variants, size_t variant) {
    fprintf(out, "\nVariant %zu:", variant);
    for (size_t k = 0; k < VARIANT_SIZE; k++) {
        const char *key = SWEEP_KEYS.keys[k].path;
        double value = 0;
        TRY(read_figures(store, NAME("backtest/variants/%s", key), variants, variant, sizeof(value),
                         &value));
        fprintf(out, "%s %s ", k ? "," : "", key);
        fprintf(out, isnan(value) ? "derived" : "%g", value);
    }
    fprintf(out, "\n%20s", "");
    for (size_t m = 0; m < METRICS; m++) fprintf(out, " %10s", METRIC_NAMES[m]);
    fprintf(out, " %10s\n", "fallbacks");
    return OK;
}

static Status print_variant(FILE *out, Store *store, char *const *names, bool closed,
                            size_t variants, size_t variant) {
    double value[STRATEGIES][METRICS], fallbacks[STRATEGIES];
    double gap[STRATEGIES - 1][METRICS], error[STRATEGIES - 1][METRICS];
    TRY(read_figures(store, "backtest/metrics", variants, variant, sizeof(value), value[0]));
    TRY(read_figures(store, "backtest/difference", variants, variant, sizeof(gap), gap[0]));
    TRY(read_figures(store, "backtest/difference_se", variants, variant, sizeof(gap), error[0]));
    TRY(read_figures(store, "backtest/fallbacks", variants, variant, sizeof(fallbacks), fallbacks));
    TRY(print_keys(out, store, variants, variant));
    for (size_t s = 0; s < STRATEGIES; s++) {
        print_row(out, "", names[s], value[s], "");
        fprintf(out, " %10.0f%s\n", fallbacks[s],
                isnan(value[s][0]) ? "  (lost all its capital)" : "");
    }
    fprintf(out, "The decoder, less\n");
    for (size_t s = 1; s < STRATEGIES; s++) {
        if (closed && (s == MYOPIC || s == ACTOR)) continue;
        print_row(out, "  ", names[s], gap[s - 1], "\n");
        print_row(out, "    ", "standard error", error[s - 1], "\n");
    }
    return OK;
}

static Status find_largest(Store *store, const char *name, double *largest) {
    SCRATCH(scratch);
    Shape shape;
    double *values = NULL;
    TRY(store_shape(store, name, &shape));
    TRY(NEW(&scratch, values, shape.count));
    TRY(store_read(store, name, shape.count, values));
    *largest = NAN;
    for (size_t i = 0; i < shape.count; i++) *largest = fmax(*largest, values[i]);
    return OK;
}

static Status print_harvest(FILE *out, Store *store) {
    double steps = 0, size = 0, error = 0;
    TRY(find_largest(store, "backtest/adjoints/steps", &steps));
    TRY(find_largest(store, "backtest/adjoints/hedge_size", &size));
    TRY(find_largest(store, "backtest/adjoints/step_error", &error));
    fprintf(out,
            "Harvested route, on %.0f time steps. On the refit dates the hedging term reaches %.2g "
            "a year,\nand is within %.2g of a harvest with a step for each period.\n",
            steps, size, error);
    return OK;
}

static Status print_heading(FILE *out, Store *store, bool closed) {
    SCRATCH(scratch);
    Shape prices;
    char **dates = NULL;
    double delistings = 0;
    TRY(store_shape(store, "backtest/price", &prices));
    if (prices.rank != 2 || !prices.count)
        return FAIL(BAD_INPUT, "%s holds no prices", store_path(store));
    size_t days = prices.extent[0] - 1;
    TRY(store_read_labels(store, &scratch, "backtest/date", days + 1, &dates));
    TRY(store_get_number(store, "backtest", "delistings", &delistings));
    fprintf(out, "Backtest of %zu names: %zu rebalances from %s to %s.\n", prices.extent[1], days,
            dates[0], dates[days]);
    if (delistings == 0)
        fprintf(
            out,
            "No name delists. If the history holds only survivors, every return below is biased "
            "upward.\n");
    if (!closed) return print_harvest(out, store);
    fprintf(out,
            "Closed-form route: without factors the decoder is the myopic QP, and the actor the "
            "cost-blind QP.\n");
    return OK;
}

Status backtest_summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    Shape variants;
    char **names = NULL;
    bool closed = !store_has(store, "backtest/adjoints");
    TRY(print_heading(out, store, closed));
    TRY(store_shape(store, "backtest/status", &variants));
    TRY(store_read_labels(store, session->arena, "backtest/strategy", STRATEGIES, &names));
    for (size_t v = 0; v < variants.count; v++)
        TRY(print_variant(out, store, names, closed, variants.count, v));
    fprintf(
        out,
        "\nTurnover is one-way, a period. A difference within two standard errors is no evidence "
        "of an edge.\n");
    return OK;
}
