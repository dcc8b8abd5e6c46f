/* The variants in words and numbers, as a result holds them. */
#include <stdlib.h>
#include <string.h>

#include "backtest/load.h"
#include "backtest/stages.h"

/* Appends "; WHAT from 1% to 2%", or the like. */
static Status add_range(Arena *arena, char **text, const char *what, double low, double high) {
    if (isinf(low) && isinf(high)) return OK;
    const char *range = low == high   ? NAME("exactly %g%%", 100 * low)
                        : isinf(low)  ? NAME("at most %g%%", 100 * high)
                        : isinf(high) ? NAME("at least %g%%", 100 * low)
                                      : NAME("from %g%% to %g%%", 100 * low, 100 * high);
    return arena_format(arena, text, "%s; %s %s", *text, what, range);
}

/* The widest of the ranges, and whether any is narrower. */
static bool envelope(const double *lower, const double *upper, size_t count, double range[2]) {
    bool differ = false;
    range[0] = INFINITY;
    range[1] = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        range[0] = fmin(range[0], lower[i]);
        range[1] = fmax(range[1], upper[i]);
        differ |= lower[i] != lower[0] || upper[i] != upper[0];
    }
    return differ;
}

static Status describe_limits(Arena *arena, const Mandate *mandate, char **text) {
    static const char *const caps[CAPS] = {"gross", "trades a rebalance", "tracking error"};
    double range[2];
    bool differ = envelope(mandate->lower, mandate->upper, mandate->assets, range);
    *text = range[0] >= 0 ? "long only" : "short sales allowed";
    TRY(add_range(arena, text, "each name", range[0] == 0 ? -INFINITY : range[0], range[1]));
    if (differ) TRY(arena_format(arena, text, "%s; bounds by name", *text));
    size_t total = mandate->rows && strcmp(mandate->row_names[0], "total") == 0;
    if (total) TRY(add_range(arena, text, "total", mandate->row_lower[0], mandate->row_upper[0]));
    if (mandate->rows > total) {
        const char *rows = NAME("%zu group or linear limit(s)", mandate->rows - total);
        if (envelope(mandate->row_lower + total, mandate->row_upper + total, mandate->rows - total,
                     range))
            TRY(arena_format(arena, text, "%s; %s", *text, rows));
        else
            TRY(add_range(arena, text, NAME("%s, each", rows), range[0], range[1]));
    }
    for (CapKind k = 0; k < CAPS; k++)
        if (mandate->caps[k].is_set)
            TRY(add_range(arena, text, caps[k], -INFINITY, mandate->caps[k].most));
    return OK;
}

static Status write_limits(const Study *study, Store *store) {
    SCRATCH(scratch);
    char *lines = "", *limits = NULL;
    for (size_t v = 0; v < study->variants; v++) {
        TRY(describe_limits(&scratch, &study_backtest(study, v)->mandate, &limits));
        TRY(arena_format(&scratch, &lines, "%s%s\n", lines, limits));
    }
    return store_set_text(store, "backtest/variants", "limits", lines);
}

static const char *short_name(const JobAxis *axis) {
    return strstr(axis->path, "backtest.") == axis->path ? strchr(axis->path, '.') + 1 : axis->path;
}

/* A line of the swept keys, and then one of each variant's values, with tabs between. */
static Status write_swept(const JobSweep *sweep, Store *store) {
    SCRATCH(scratch);
    char *lines = "";
    for (size_t line = 0; line <= sweep->variants; line++) {
        char *cells = "";
        for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
            TRY(arena_format(&scratch, &cells, "%s%s%s", cells, axis > sweep->axes ? "\t" : "",
                             line ? job_axis_label(axis, line - 1) : short_name(axis)));
        TRY(arena_format(&scratch, &lines, "%s%s\n", lines, cells));
    }
    return store_set_text(store, "backtest/variants", "swept", lines);
}

/* A key whose values are numbers, or null, is a dataset too. */
static Status write_numbers(const JobSweep *sweep, const JobAxis *axis, Store *store) {
    double values[MAX_VARIANTS];
    const char *name = NAME("backtest/variants/%s", short_name(axis));
    if (store_has(store, name) || strchr(axis->path, '/')) return OK;
    for (size_t v = 0; v < sweep->variants; v++) {
        const char *label = job_axis_label(axis, v);
        char *end = NULL;
        values[v] = strtod(strcmp(label, "null") == 0 ? "nan" : label, &end);
        if (*end) return OK;
    }
    return store_put(store, name, "variant", values);
}

Status study_describe(const Study *study, Store *store) {
    double values[MAX_VARIANTS];
    for (const Key *key = VARIANT_KEYS.keys; key < VARIANT_KEYS.keys + VARIANT_SIZE; key++) {
        for (size_t v = 0; v < study->variants; v++)
            values[v] = ((const double *)study_variant(study, v))[key->offset / sizeof(double)];
        TRY(store_put(store, NAME("backtest/variants/%s", key->path), "variant", values));
    }
    for (size_t a = 0; a < study->sweep->axis_count; a++)
        TRY(write_numbers(study->sweep, &study->sweep->axes[a], store));
    for (size_t v = 0; v < study->variants; v++)
        values[v] = (double)backtest_rebalances(study_backtest(study, v));
    TRY(store_put(store, "backtest/rebalances", "variant", values));
    TRY(write_swept(study->sweep, store));
    return write_limits(study, store);
}
