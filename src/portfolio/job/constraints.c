/* The job's constraints as a mandate. Its rows are the total, the groups, and the linear limits. */
#include <stdlib.h>
#include <string.h>

#include "portfolio/job/parts.h"

typedef struct {
    bool long_only;
    double min_total, max_total;
} Totals;

static const Key constraint_keys[] = {
    {"long_only", KEY_FLAG, offsetof(Totals, long_only), "false", .help = "no short sales"},
    {"min_total", KEY_NUMBER, offsetof(Totals, min_total), .help = "least sum of weights"},
    {"max_total", KEY_NUMBER, offsetof(Totals, max_total),
     .help = "greatest sum of weights; 1 forbids borrowing"},
    {"min_weight", KEY_DATA, .help = "least weight, for all assets or for each"},
    {"max_weight", KEY_DATA, .help = "greatest weight, for all assets or for each"},
    {"groups.file", KEY_FILE, .help = "a table of assets and their groups"},
    {"groups.min", KEY_DATA, .help = "least sum of weights, for all groups or by name"},
    {"groups.max", KEY_DATA, .help = "greatest sum of weights, for all groups or by name"},
    {"linear.file", KEY_FILE,
     .help = "a table of limits: name, min, max and a column for each asset"},
    {"linear.*.weights", KEY_DATA, .help = "a named limit's coefficients; a name left out has 0"},
    {"linear.*.min", KEY_NUMBER, .help = "least value of that combination"},
    {"linear.*.max", KEY_NUMBER, .help = "greatest value of that combination"},
};
const KeyGroup CONSTRAINT_KEYS = KEY_GROUP("constraints", constraint_keys);
const KeyGroup BACKTEST_LIMIT_KEYS = KEY_GROUP("backtest", constraint_keys);

Status limits_add(Limits *limits, const char *name, LimitRow **limit) {
    if (limits->count == MAX_LIMIT_ROWS)
        return FAIL(BAD_INPUT, "more than %d limits", MAX_LIMIT_ROWS);
    for (size_t i = 0; i < limits->count; i++)
        if (strcmp(limits->items[i].name, name) == 0)
            return FAIL(BAD_INPUT, "two limits are named '%s'; rename one", name);
    *limit = &limits->items[limits->count++];
    **limit = (LimitRow){.lower = -INFINITY, .upper = INFINITY};
    TRY(arena_format(limits->arena, &(*limit)->name, "%s", name));
    return NEW(limits->arena, (*limit)->weights, limits->assets.count);
}

static Status add_total(const Totals *totals, Limits *limits) {
    LimitRow *limit = NULL;
    if (isinf(totals->min_total) && isinf(totals->max_total)) return OK;
    TRY(limits_add(limits, "total", &limit));
    limit->lower = totals->min_total, limit->upper = totals->max_total;
    for (size_t i = 0; i < limits->assets.count; i++) limit->weights[i] = 1;
    return OK;
}

static Status add_inline(Job *job, const char *name, Limits *limits) {
    static const Key ends[] = {{"min", KEY_NUMBER, .offset = offsetof(LimitRow, lower)},
                               {"max", KEY_NUMBER, .offset = offsetof(LimitRow, upper)}};
    char *path = NULL, *weights = NULL;
    LimitRow *limit = NULL;
    TRY(arena_format(limits->arena, &path, "%s.linear.%s", limits->section, name));
    TRY(arena_format(limits->arena, &weights, "%s.weights", path));
    JOB_TRY(job, path, limits_add(limits, name, &limit));
    TRY(job_fill(job, &(KeyGroup)KEY_GROUP(path, ends), limit));
    if (!job_has(job, weights) || (isinf(limit->lower) && isinf(limit->upper)))
        return JOB_FAIL(job, path, "a limit needs weights, and min or max");
    return job_vector(job, weights, limits->assets, JOB_OPTIONAL | JOB_SPARSE_FILE, limit->weights);
}

static Status add_linear(Job *job, Limits *limits) {
    char **names = NULL;
    size_t count = 0;
    const char *file = NULL, *file_key = NAME("%s.linear.file", limits->section);
    TRY(job_names(job, NAME("%s.linear", limits->section), &names, &count));
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], "file") != 0) TRY(add_inline(job, names[i], limits));
    if (!job_has(job, file_key)) return OK;
    TRY(job_file(job, file_key, &file));
    JOB_TRY(job, file_key, limits_add_file(file, limits));
    return OK;
}

static int compare_limits(const void *a, const void *b) {
    return strcmp(((const LimitRow *)a)->name, ((const LimitRow *)b)->name);
}

static void sort_from(Limits *limits, size_t first) {
    qsort(limits->items + first, limits->count - first, sizeof(LimitRow), compare_limits);
}

/* Each kind is sorted by name, so that the order in which they are written changes nothing. */
static Status gather_limits(Job *job, const Totals *totals, Limits *limits) {
    TRY(add_total(totals, limits));
    size_t first = limits->count;
    if (job_has(job, NAME("%s.groups", limits->section))) TRY(limits_add_groups(job, limits));
    sort_from(limits, first);
    first = limits->count;
    TRY(add_linear(job, limits));
    sort_from(limits, first);
    return OK;
}

static Status store_rows(Arena *arena, const Limits *limits, Mandate *mandate) {
    size_t n = mandate->assets, rows = mandate->rows = limits->count;
    TRY(NEW(arena, mandate->matrix, rows * n));
    TRY(NEW(arena, mandate->row_lower, rows));
    TRY(NEW(arena, mandate->row_upper, rows));
    TRY(NEW(arena, mandate->row_names, rows));
    for (size_t r = 0; r < rows; r++) {
        const LimitRow *limit = &limits->items[r];
        memcpy(mandate->matrix + r * n, limit->weights, n * sizeof(double));
        mandate->row_lower[r] = limit->lower, mandate->row_upper[r] = limit->upper;
        TRY(arena_format(arena, &mandate->row_names[r], "%s", limit->name));
    }
    return OK;
}

static Status read_bounds(Arena *arena, Job *job, const Limits *limits, bool long_only,
                          Mandate *mandate) {
    Labels assets = limits->assets;
    TRY(NEW(arena, mandate->lower, assets.count));
    TRY(NEW(arena, mandate->upper, assets.count));
    for (size_t i = 0; i < assets.count; i++)
        mandate->lower[i] = -INFINITY, mandate->upper[i] = INFINITY;
    TRY(job_vector(job, NAME("%s.min_weight", limits->section), assets,
                   JOB_OPTIONAL | JOB_ONE_FOR_ALL, mandate->lower));
    TRY(job_vector(job, NAME("%s.max_weight", limits->section), assets,
                   JOB_OPTIONAL | JOB_ONE_FOR_ALL, mandate->upper));
    for (size_t i = 0; long_only && i < assets.count; i++)
        mandate->lower[i] = fmax(mandate->lower[i], 0);
    return OK;
}

Status limits_load(Arena *arena, Job *job, const KeyGroup *keys, Labels assets, Mandate *mandate) {
    SCRATCH(scratch);
    Totals totals = {.min_total = -INFINITY, .max_total = INFINITY};
    Limits *limits = NULL;
    TRY(NEW(&scratch, limits, 1));
    limits->arena = &scratch, limits->assets = assets, limits->section = keys->section;
    *mandate = (Mandate){.assets = assets.count};
    TRY(job_fill(job, keys, &totals));
    TRY(read_bounds(arena, job, limits, totals.long_only, mandate));
    TRY(gather_limits(job, &totals, limits));
    TRY(store_rows(arena, limits, mandate));
    JOB_TRY(job, keys->section, mandate_check(mandate, assets.names));
    return OK;
}
