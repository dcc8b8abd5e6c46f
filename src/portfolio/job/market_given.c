/* A market whose numbers the job gives, inline or in files. */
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
    return names_numbered(arena, labels.noun, labels.count, names);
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

static Status read_factors(Arena *arena, Job *job, const Table *speed, Market *market) {
    Table loading;
    TRY(job_raw_matrix(job, "market.factors.loading", market->assets, market->factors, &loading));
    TRY(name_factors(arena, job, speed, &loading, market));
    Labels assets = asset_labels(market), factors = factor_labels(market);
    TRY(job_arrange(job, "market.factors.mean_reversion", speed, factors, JOB_ONE_COLUMN,
                    market->mean_reversion));
    for (size_t f = 0; f < factors.count; f++)
        if (market->mean_reversion[f] < 0)
            return JOB_FAIL(job, "market.factors.mean_reversion", "must be at least 0 for %s",
                            factors.names[f]);
    TRY(job_vector(job, "market.factors.long_run_mean", factors, 0, market->long_run_mean));
    TRY(job_arrange(job, "market.factors.loading", &loading, assets, factors, market->loading));
    TRY(job_matrix(job, "market.factors.asset_covariance", assets, factors,
                   market->cross_covariance));
    TRY(job_matrix(job, "market.factors.covariance", factors, factors, market->factor_covariance));
    return symmetrise(job, "market.factors.covariance", factors, market->factor_covariance);
}

Status market_read_given(Arena *arena, Job *job, Market *market) {
    Table speed;
    if (!job_has(job, "market.factors")) return read_assets(arena, job, market);
    TRY(job_names(job, "market.factors.names", &market->factor_names, &market->factors));
    TRY(job_raw_vector(job, "market.factors.mean_reversion", market->factors, &speed));
    if (!market->factor_names) market->factors = speed.rows;
    TRY(check_count(job, "market.factors", market->factors, MAX_FACTORS, "factor"));
    TRY(read_assets(arena, job, market));
    return read_factors(arena, job, &speed, market);
}
