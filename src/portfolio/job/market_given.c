/* A market whose numbers the job gives, inline or in files. */
#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "portfolio/job/parts.h"

/* Mirrored covariances may differ by this much of a correlation, as rounding makes them. */
static const double ASYMMETRY = 1e-8;

static const Key factor_keys[] = {
    {"names", KEY_NAMES, .help = "factor names, in the order of unlabelled data",
     .capacity = MAX_FACTORS},
    {"mean_reversion", KEY_DATA, .help = "each factor's yearly speed of mean reversion",
     .high = INFINITY},
    {"long_run_mean", KEY_DATA, .help = "each factor's long-run mean"},
    {"initial", KEY_DATA,
     .help = "today's factors (default the latest predictors, or the long-run means)"},
    {"covariance", KEY_DATA, .help = "covariance of factor shocks, factors x factors"},
    {"loading", KEY_DATA, .help = "excess return for a unit of each factor, assets x factors"},
    {"asset_covariance", KEY_DATA,
     .help = "covariance of returns with factor shocks, assets x factors"},
};
const KeyGroup FACTOR_KEYS = KEY_GROUP("market.factors", factor_keys);

typedef struct {
    const Table *table;
    char **labels;
} NameSource;

/* Unless there are names already, takes the first labels that there are, or else numbers. Labels of
 * an inline mapping go into the job, whose resolved form keeps no order in mappings. */
static Status adopt_names(Arena *arena, Job *job, const char *path, const NameSource *sources,
                          size_t source_count, Labels labels, char ***names) {
    if (*names) return OK;
    for (size_t i = 0; i < source_count; i++) {
        if (!sources[i].labels) continue;
        *names = sources[i].labels;
        return sources[i].table->path ? OK : job_default_names(job, path, *names, labels.count);
    }
    return table_number_labels(arena, labels.noun, labels.count, names);
}

static Status check_count(Job *job, const char *path, size_t count, int most, const char *noun) {
    if (count >= 1 && count <= (size_t)most) return OK;
    return JOB_FAIL(job, path, "there must be 1 to %d %ss, not %zu", most, noun, count);
}

static Status symmetrise(Job *job, const char *path, Labels labels, double *matrix) {
    size_t n = labels.count;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) {
            double below = matrix[i * n + j], above = matrix[j * n + i];
            if (below == above) continue;
            if (!(fabs(below - above) <=
                  ASYMMETRY * sqrt(fabs(matrix[i * n + i] * matrix[j * n + j]))))
                return JOB_FAIL(job, path,
                                "not symmetric: row %s, column %s is %.12g, but row %s, column "
                                "%s is %.12g",
                                labels.names[i], labels.names[j], below, labels.names[j],
                                labels.names[i], above);
            matrix[i * n + j] = matrix[j * n + i] = (below + above) / 2;
        }
    return OK;
}

static Status read_assets(Arena *arena, Job *job, Market *market) {
    Table mean, covariance;
    TRY(job_names(job, "market.assets", &market->asset_names, &market->assets));
    TRY(job_raw_vector(job, "market.excess_return", market->assets, &mean));
    bool named = market->asset_names;
    size_t n = market->assets = named ? market->assets : mean.rows;
    TRY(check_count(job, named ? "market.assets" : "market.excess_return", n, MAX_ASSETS, "asset"));
    TRY(job_raw_matrix(job, "market.covariance", n, n, &covariance));
    NameSource sources[] = {
        {&mean, mean.row_labels},
        {&covariance, covariance.rows == n ? covariance.row_labels : NULL},
        {&covariance, covariance.columns == n ? covariance.column_labels : NULL}};
    TRY(adopt_names(arena, job, "market.assets", sources, LENGTH(sources), asset_labels(market),
                    &market->asset_names));
    Labels assets = asset_labels(market);
    TRY(market_allocate(arena, market));
    TRY(job_arrange(job, "market.excess_return", &mean, assets, JOB_ONE_COLUMN,
                    market->excess_return));
    TRY(job_arrange(job, "market.covariance", &covariance, assets, assets, market->covariance));
    return symmetrise(job, "market.covariance", assets, market->covariance);
}

static Status name_factors(Arena *arena, Job *job, const Table *speed, const Table *loading,
                           Market *market) {
    size_t k = market->factors;
    char **header = loading->columns == k ? loading->column_labels : NULL;
    if (header && table_same_heading(header[0], "loading")) header = NULL;
    NameSource sources[] = {{speed, speed->row_labels}, {loading, header}};
    return adopt_names(arena, job, "market.factors.names", sources, LENGTH(sources),
                       factor_labels(market), &market->factor_names);
}

/* A factor that has a drift needs neither number, and keeps NaN until that is read. */
static Status read_reversion(Job *job, const Table *speed, Market *market) {
    Labels factors = factor_labels(market);
    unsigned flags = job_has(job, "market.factors.drift") ? JOB_OPTIONAL : 0;
    for (size_t f = 0; f < factors.count; f++)
        market->mean_reversion[f] = market->long_run_mean[f] = NAN;
    TRY(flags ? job_vector(job, "market.factors.mean_reversion", factors, flags,
                           market->mean_reversion)
              : job_arrange(job, "market.factors.mean_reversion", speed, factors, JOB_ONE_COLUMN,
                            market->mean_reversion));
    for (size_t f = 0; f < factors.count; f++)
        if (market->mean_reversion[f] < 0)
            return JOB_FAIL(job, "market.factors.mean_reversion", "must be at least 0 for %s",
                            factors.names[f]);
    return job_vector(job, "market.factors.long_run_mean", factors, flags, market->long_run_mean);
}

static Status read_factors(Arena *arena, Job *job, const Table *speed, Market *market) {
    const char *cross = "market.factors.asset_covariance";
    Table loading = {0};
    bool loads = job_has(job, "market.factors.loading") || !formulas_are_given(job);
    if (loads)
        TRY(job_raw_matrix(job, "market.factors.loading", market->assets, market->factors,
                           &loading));
    TRY(name_factors(arena, job, speed, &loading, market));
    Labels assets = asset_labels(market), factors = factor_labels(market);
    TRY(read_reversion(job, speed, market));
    if (loads)
        TRY(job_arrange(job, "market.factors.loading", &loading, assets, factors, market->loading));
    TRY(factors.count == 1 && job_text(job, cross) && job_has(job, "market.history")
            ? job_vector(job, cross, assets, JOB_ONE_FOR_ALL, market->cross_covariance)
            : job_matrix(job, cross, assets, factors, market->cross_covariance));
    TRY(job_matrix(job, "market.factors.covariance", factors, factors, market->factor_covariance));
    return symmetrise(job, "market.factors.covariance", factors, market->factor_covariance);
}

static Status count_factors(Job *job, Market *market, Table *speed) {
    TRY(job_names(job, "market.factors.names", &market->factor_names, &market->factors));
    if (!job_has(job, "market.factors.drift"))
        TRY(job_raw_vector(job, "market.factors.mean_reversion", market->factors, speed));
    else if (!market->factor_names)
        return JOB_FAIL(job, "market.factors.names", "this key is required beside drift");
    if (!market->factor_names) market->factors = speed->rows;
    return check_count(job, "market.factors", market->factors, MAX_FACTORS, "factor");
}

Status market_read_given(Arena *arena, Job *job, Market *market) {
    Table speed = {0};
    if (!job_has(job, "market.factors")) return read_assets(arena, job, market);
    TRY(count_factors(job, market, &speed));
    TRY(read_assets(arena, job, market));
    return read_factors(arena, job, &speed, market);
}

/* Copies a part's factors to those of the whole from `first` on. */
static void place_factors(const Market *part, size_t first, Market *whole) {
    size_t k = part->factors, all = whole->factors, bytes = k * sizeof(double);
    for (size_t i = 0; i < part->assets; i++) {
        memcpy(whole->loading + i * all + first, part->loading + i * k, bytes);
        memcpy(whole->cross_covariance + i * all + first, part->cross_covariance + i * k, bytes);
    }
    for (size_t f = 0; f < k; f++) {
        memcpy(whole->factor_covariance + (first + f) * all + first,
               part->factor_covariance + f * k, bytes);
        whole->factor_names[first + f] = part->factor_names[f];
        whole->mean_reversion[first + f] = part->mean_reversion[f];
        whole->long_run_mean[first + f] = part->long_run_mean[f];
    }
}

/* The two sets of factors move together only through the assets: C_1^T Sigma^-1 C_2. */
static Status link_factors(size_t first, Market *market) {
    SCRATCH(scratch);
    size_t n = market->assets, k = market->factors;
    double *root = NULL, *slopes = NULL;
    TRY(NEW(&scratch, root, n * n));
    TRY(NEW(&scratch, slopes, n * k));
    memcpy(root, market->covariance, n * n * sizeof(double));
    memcpy(slopes, market->cross_covariance, n * k * sizeof(double));
    if (LAPACKE_dposv(LAPACK_ROW_MAJOR, 'L', (int)n, (int)k, root, (int)n, slopes, (int)k))
        return FAIL(FAILED, "the covariance of returns could not be factorised");
    for (size_t f = 0; f < first; f++)
        for (size_t g = first; g < k; g++)
            market->factor_covariance[f * k + g] = market->factor_covariance[g * k + f] =
                cblas_ddot((int)n, market->cross_covariance + f, (int)k, slopes + g, (int)k);
    return OK;
}

Status market_add_factors(Arena *arena, Job *job, Market *market, double **latest) {
    Table speed = {0};
    Market before = *market, more = {.assets = market->assets, .asset_names = market->asset_names};
    TRY(count_factors(job, &more, &speed));
    TRY(NEW(arena, market->fitted, 1));
    *market->fitted = before;
    market->factors += more.factors;
    TRY(check_count(job, "market.factors.names", market->factors, MAX_FACTORS, "factor"));
    TRY(NEW(arena, more.loading, more.assets * more.factors));
    TRY(NEW(arena, more.cross_covariance, more.assets * more.factors));
    TRY(read_factors(arena, job, &speed, &more));
    TRY(NEW(arena, market->loading, market->assets * market->factors));
    TRY(NEW(arena, market->cross_covariance, market->assets * market->factors));
    TRY(NEW(arena, market->factor_names, market->factors));
    place_factors(&before, 0, market);
    place_factors(&more, before.factors, market);
    JOB_TRY(job, "market.factors.names",
            table_match_labels(market->factor_names, market->factors, NULL, 0, "factor",
                               TABLE_ALLOW_EXTRA, NULL));
    for (size_t f = before.factors; *latest && f < market->factors; f++) (*latest)[f] = NAN;
    return link_factors(before.factors, market);
}
