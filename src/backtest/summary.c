/* The summary of a finished backtest. */
#include <math.h>
#include <string.h>

#include "backtest/load.h"
#include "backtest/metrics.h"
#include "backtest/stages.h"

/* Ratios are printed as they are, and the rest in percent. */
static const bool IS_RATIO[METRICS] = {[2] = true, [3] = true, [4] = true};

/* A larger sweep is summarised by its table alone. */
enum { MOST_IN_FULL = 4 };

static void print_metrics(FILE *out, const double *figures) {
    for (size_t m = 0; m < METRICS; m++)
        fprintf(out, IS_RATIO[m] ? " %10.2f" : " %9.2f%%",
                IS_RATIO[m] ? figures[m] : 100 * figures[m]);
}

static Status read_figures(Store *store, const char *name, size_t variants, size_t variant,
                           size_t size, double *values) {
    TRY(store_check_rows(store, name, variants, size / sizeof(double)));
    return store_read_rows(store, name, variant, 1, values);
}

/* A text with a line for each variant. Results of format 1 may lack it, and all lines are then "".
 */
static Status read_lines(Arena *arena, Store *store, const char *key, size_t count, char ***lines) {
    char *text = "";
    TRY(NEW(arena, *lines, count));
    if (store_has_attribute(store, "backtest/variants", key))
        TRY(store_get_text(store, arena, "backtest/variants", key, &text));
    for (size_t line = 0; line < count; line++) {
        (*lines)[line] = text;
        text += strcspn(text, "\n");
        if (*text) *text++ = 0;
    }
    return OK;
}

/* What the summary reads once. */
typedef struct {
    FILE *out;
    Store *store;
    size_t variants;
    bool closed;
    char **names;  /* of the strategies */
    char **limits; /* by variant */
    char **swept;  /* the keys, and then each variant's values, with tabs between */
} BacktestSummary;

typedef struct {
    double value[STRATEGIES][METRICS], gap[STRATEGIES - 1][METRICS], error[STRATEGIES - 1][METRICS];
    double fallbacks[STRATEGIES], invested[STRATEGIES];
} VariantFigures;

static Status read_variant(const BacktestSummary *summary, size_t v, VariantFigures *all) {
    Store *store = summary->store;
    size_t count = summary->variants;
    TRY(read_figures(store, "backtest/metrics", count, v, sizeof(all->value), all->value[0]));
    TRY(read_figures(store, "backtest/difference", count, v, sizeof(all->gap), all->gap[0]));
    TRY(read_figures(store, "backtest/difference_se", count, v, sizeof(all->error), all->error[0]));
    TRY(read_figures(store, "backtest/fallbacks", count, v, sizeof(all->fallbacks),
                     all->fallbacks));
    for (size_t s = 0; s < STRATEGIES; s++) all->invested[s] = NAN;
    if (!store_has(store, "backtest/invested")) return OK;
    return read_figures(store, "backtest/invested", count, v, sizeof(all->invested), all->invested);
}

static void print_headings(FILE *out) {
    for (size_t m = 0; m < METRICS; m++) fprintf(out, " %10s", METRIC_NAMES[m]);
    fprintf(out, " %10s %10s", "invested", "fallbacks");
}

static void print_strategy(FILE *out, const VariantFigures *figures, size_t s) {
    print_metrics(out, figures->value[s]);
    if (isnan(figures->invested[s]))
        fprintf(out, " %10s", "");
    else
        fprintf(out, " %9.1f%%", 100 * figures->invested[s]);
    fprintf(out, " %10.0f", figures->fallbacks[s]);
}

static Status print_keys(const BacktestSummary *summary, size_t variant) {
    FILE *out = summary->out;
    double value = 0;
    fprintf(out, "\nVariant %zu:", variant);
    for (size_t k = 0; k < VARIANT_SIZE; k++) {
        const char *key = VARIANT_KEYS.keys[k].path;
        TRY(read_figures(summary->store, NAME("backtest/variants/%s", key), summary->variants,
                         variant, sizeof(value), &value));
        fprintf(out, "%s %s ", k ? "," : "", key);
        fprintf(out, isnan(value) ? "derived" : "%g", value);
    }
    if (store_has(summary->store, "backtest/rebalances")) {
        TRY(read_figures(summary->store, "backtest/rebalances", summary->variants, variant,
                         sizeof(value), &value));
        fprintf(out, "; %.0f rebalances\nLimits: %s.", value, summary->limits[variant]);
    }
    fprintf(out, "\n%20s", "");
    print_headings(out);
    return OK;
}

static Status print_variant(const BacktestSummary *summary, size_t variant) {
    FILE *out = summary->out;
    VariantFigures figures;
    TRY(read_variant(summary, variant, &figures));
    TRY(print_keys(summary, variant));
    for (size_t s = 0; s < STRATEGIES; s++) {
        fprintf(out, "\n%-20s", summary->names[s]);
        print_strategy(out, &figures, s);
        if (isnan(figures.value[s][0])) fputs("  (lost all its capital)", out);
    }
    fputs("\nThe decoder, less", out);
    for (size_t s = 1; s < STRATEGIES; s++) {
        if (summary->closed && (s == MYOPIC || s == ACTOR)) continue;
        fprintf(out, "\n  %-18s", summary->names[s]);
        print_metrics(out, figures.gap[s - 1]);
        fprintf(out, "\n    %-16s", "standard error");
        print_metrics(out, figures.error[s - 1]);
    }
    fputc('\n', out);
    return OK;
}

/* One line of `swept`, with each cell as wide as its column's widest. */
static void print_cells(const BacktestSummary *summary, size_t line) {
    size_t widths[JOB_MAX_AXES] = {0};
    for (size_t row = 0; row <= summary->variants; row++) {
        const char *cell = summary->swept[row];
        for (size_t c = 0; *cell && c < JOB_MAX_AXES; c++, cell += *cell == '\t') {
            widths[c] = size_max(widths[c], strcspn(cell, "\t"));
            cell += strcspn(cell, "\t");
        }
    }
    const char *cell = summary->swept[line];
    for (size_t c = 0; *cell && c < JOB_MAX_AXES; c++, cell += *cell == '\t') {
        fprintf(summary->out, "  %*.*s", (int)widths[c], (int)strcspn(cell, "\t"), cell);
        cell += strcspn(cell, "\t");
    }
}

static Status print_table(const BacktestSummary *summary) {
    FILE *out = summary->out;
    fputs("\nThe decoder, by variant. The last two columns are its return less equal_weight's.\n"
          "variant",
          out);
    print_cells(summary, 0);
    print_headings(out);
    fprintf(out, " %10s %10s\n", "edge", "its error");
    for (size_t v = 0; v < summary->variants; v++) {
        VariantFigures figures;
        TRY(read_variant(summary, v, &figures));
        fprintf(out, "%7zu", v);
        print_cells(summary, 1 + v);
        print_strategy(out, &figures, DECODER);
        fprintf(out, " %9.2f%% %9.2f%%\n", 100 * figures.gap[EQUAL_WEIGHT - 1][0],
                100 * figures.error[EQUAL_WEIGHT - 1][0]);
    }
    for (size_t v = 0; summary->variants > MOST_IN_FULL && v < summary->variants; v++)
        if (!v || strcmp(summary->limits[v], summary->limits[v - 1]) != 0)
            fprintf(out, "Limits from variant %zu: %s.\n", v, summary->limits[v]);
    fputs("The errors do not allow for choosing the best of a sweep.\n", out);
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

static Status print_refits(FILE *out, Store *store) {
    SCRATCH(scratch);
    Shape shape;
    double *predicts = NULL;
    char **dates = NULL;
    size_t count = 0, first = 0;
    TRY(store_shape(store, "backtest/adjoints/predicts", &shape));
    size_t refits = shape.extent[1];
    if (shape.rank != 2 || !refits) return FAIL(BAD_INPUT, "%s holds no refits", store_path(store));
    TRY(NEW(&scratch, predicts, shape.count));
    TRY(store_read(store, "backtest/adjoints/predicts", shape.count, predicts));
    TRY(store_read_labels(store, &scratch, "backtest/adjoints/refit", refits, &dates));
    for (size_t r = 0; r < refits; r++) {
        bool lacks = false;
        for (size_t at = r; at < shape.count; at += refits) lacks |= predicts[at] == 0;
        if (lacks && !count++) first = r;
    }
    if (count)
        fprintf(
            out,
            "At %zu of %zu refits, first at %s, the predictors could not be fitted, as when one "
            "does not revert.\nUntil the next refit the market then had constant expected "
            "returns.\n",
            count, refits, dates[first]);
    return OK;
}

static Status print_harvest(FILE *out, Store *store) {
    double steps = 0, size = 0, error = 0;
    TRY(find_largest(store, "backtest/adjoints/steps", &steps));
    TRY(find_largest(store, "backtest/adjoints/hedge_size", &size));
    TRY(find_largest(store, "backtest/adjoints/step_error", &error));
    fprintf(out,
            "Harvested route, on %.0f time steps. On the refit dates the hedging term reaches %.2g "
            "a year,\nand is within %.2g of a harvest on a finer grid.\n",
            steps, size, error);
    return store_has(store, "backtest/adjoints/predicts") ? print_refits(out, store) : OK;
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
    fprintf(out, "Backtest of %zu names: %zu periods from %s to %s.\n", prices.extent[1], days,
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
    Shape shape;
    TRY(store_shape(store, "backtest/status", &shape));
    BacktestSummary summary = {.out = out,
                               .store = store,
                               .variants = shape.count,
                               .closed = !store_has(store, "backtest/adjoints")};
    TRY(print_heading(out, store, summary.closed));
    TRY(store_read_labels(store, session->arena, "backtest/strategy", STRATEGIES, &summary.names));
    TRY(read_lines(session->arena, store, "limits", summary.variants, &summary.limits));
    TRY(read_lines(session->arena, store, "swept", summary.variants + 1, &summary.swept));
    bool has_table = *summary.swept[0] && summary.variants > 1;
    for (size_t v = 0; v < summary.variants && (!has_table || summary.variants <= MOST_IN_FULL);
         v++)
        TRY(print_variant(&summary, v));
    if (has_table) TRY(print_table(&summary));
    fprintf(
        out,
        "\nTurnover is one-way, a period. A difference within two standard errors is no evidence "
        "of an edge.\n");
    return OK;
}
