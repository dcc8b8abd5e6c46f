/* A market from any of its three sources, and the check that it is one. */
#include <lapacke.h>
#include <string.h>

#include "portfolio/job/parts.h"

/* The least share of a variance that the assets and factors before it may leave unexplained. */
static const double LEAST_OWN_VARIANCE = 1e-10;

static const Key market_keys[] = {
    {"rate", KEY_NUMBER, offsetof(Market, rate), "0", "risk-free rate, or a formula", .low = -1,
     .high = 1, .flags = KEY_OR_FORMULA},
    {"assets", KEY_NAMES, .help = "asset names, in the order of unlabelled data",
     .capacity = MAX_ASSETS},
    {"excess_return", KEY_DATA,
     .help =
         "each asset's expected return over the rate; in a list or mapping, each may be a formula",
     .flags = KEY_OR_FORMULA},
    {"covariance", KEY_DATA, .help = "covariance of returns, assets x assets"},
};
const KeyGroup MARKET_KEYS = KEY_GROUP("market", market_keys);

static Status refuse_covariance(Job *job, const char *source, const Market *market, size_t index,
                                const char *why) {
    size_t n = market->assets;
    if (index < n)
        return JOB_FAIL(job, source ? source : "market.covariance",
                        "the covariance is not positive definite: asset %s %s",
                        market->asset_names[index], why);
    return JOB_FAIL(job, source ? source : "market.factors",
                    "the joint covariance of assets and factors "
                    "is not positive definite: factor %s %s",
                    market->factor_names[index - n], why);
}

/* `source` is the key to blame, if the covariance was not given itself. The joint matrix is checked
 * from row `first` on. The whole of it may be singular, where assets span a factor. */
static Status check_definite(Job *job, const char *source, const Market *market, size_t first) {
    SCRATCH(scratch);
    size_t q = market->assets + market->factors;
    double *joint = NULL, *variance = NULL;
    TRY(NEW(&scratch, joint, q * q));
    TRY(NEW(&scratch, variance, q));
    market_joint_covariance(market, joint);
    for (size_t i = 0; i < q; i++) {
        variance[i] = joint[i * (q + 1)];
        if (!(variance[i] > 0))
            return refuse_covariance(job, source, market, i, "has no positive variance");
        if (!first && i >= market->assets) joint[i * (q + 1)] *= 1 + 2 * LEAST_OWN_VARIANCE;
    }
    lapack_int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)(q - first),
                                            joint + first * (q + 1), (lapack_int)q);
    if (failed < 0) return FAIL(FAILED, "LAPACK refused argument %d of dpotrf", (int)-failed);
    for (size_t i = first; i < q; i++) {
        double pivot = joint[i * (q + 1)];
        if (i + 1 == first + (size_t)failed)
            return refuse_covariance(
                job, source, market, i,
                "has covariances with those before it that "
                "leave it no variance of its own; check them, or drop it if it is a copy");
        if (!(pivot * pivot > LEAST_OWN_VARIANCE * variance[i]))
            return refuse_covariance(
                job, source, market, i,
                "is, to rounding, a combination of those before "
                "it, so the matrix is numerically singular; drop it, or shrink the covariance");
    }
    return OK;
}

static Status refuse_second_source(Job *job, const char *source) {
    static const char *const others[] = {"market.excess_return", "market.assets",
                                         "market.covariance"};
    if (job_has(job, "market.history") && job_has(job, "market.generate"))
        return JOB_FAIL(job, "market.generate", "this cannot go with market.history; keep one");
    for (size_t i = job_has(job, "market.history"); i < LENGTH(others); i++)
        if (job_has(job, others[i]))
            return JOB_FAIL(job, others[i], "this cannot go with %s, which gives it; keep one",
                            source);
    for (size_t i = 0; !job_has(job, "market.factors.names") && i < FACTOR_KEYS.count; i++) {
        const char *name = FACTOR_KEYS.keys[i].path, *path = NAME("market.factors.%s", name);
        if (strcmp(name, "initial") != 0 && job_has(job, path))
            return JOB_FAIL(job, path, "this cannot go with %s, which gives it; keep one", source);
    }
    return OK;
}

static Status market_read_initial(Job *job, const double *latest, Market *market) {
    if (!market->factors)
        return job_has(job, "market.factors.initial")
                   ? JOB_FAIL(job, "market.factors.initial", "the market has no factors")
                   : OK;
    memcpy(market->initial, latest ? latest : market->long_run_mean,
           market->factors * sizeof(double));
    for (size_t f = 0; f < market->factors; f++)
        if (isnan(market->initial[f])) market->initial[f] = market->long_run_mean[f];
    TRY(job_vector(job, "market.factors.initial", factor_labels(market), JOB_OPTIONAL,
                   market->initial));
    for (size_t f = 0; f < market->factors; f++)
        if (isnan(market->initial[f]))
            return JOB_FAIL(job, "market.factors.initial",
                            "give today's value of %s, whose drift has no long-run mean",
                            market->factor_names[f]);
    for (size_t f = 0; f < market->factors; f++)
        if (isnan(market->long_run_mean[f])) market->long_run_mean[f] = market->initial[f];
    return job_default_numbers(job, "market.factors.initial", market->initial, market->factors, 1);
}

static const char *source_of(const Job *job) {
    if (job_has(job, "market.history")) return "market.history";
    return job_has(job, "market.generate") ? "market.generate" : NULL;
}

Status market_load(Arena *arena, Job *job, uint64_t seed, Market *market, double **latest) {
    bool history = job_has(job, "market.history"), generated = job_has(job, "market.generate");
    const char *source = source_of(job);
    if (!job_has(job, "market"))
        return JOB_FAIL(job, "market",
                        "this key is required: give excess_return and covariance, or "
                        "history, or generate");
    if (source) TRY(refuse_second_source(job, source));
    if (generated) TRY(job_default(job, "market.rate", "0.03"));
    TRY(history ? market_from_history(arena, job, market, latest)
                : job_fill(job, &MARKET_KEYS, market));
    if (generated) TRY(market_generate(arena, job, seed, market));
    if (!source) return market_read_given(arena, job, market);
    if (!job_has(job, "market.factors.names")) return OK;
    TRY(check_definite(job, source, market, 0));
    return market_add_factors(arena, job, market, latest);
}

Status market_complete(Job *job, const double *latest, Market *market) {
    const char *source = job_has(job, "market.factors.names") ? NULL : source_of(job);
    TRY(market_read_initial(job, latest, market));
    if (market->fitted) memcpy(market->fitted->initial, market->initial, sizeof(market->initial));
    TRY(check_definite(job, source, market, 0));
    if (market->factors) TRY(check_definite(job, source, market, market->assets));
    return job_has(job, "market.excess_return") ? premia_check_unit(job, market) : OK;
}
