/* The stage that records a market fitted to a history: its span, its standard errors, and how far
 * they move today's weights. */
#include <math.h>

#include "history/errors.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

#define GROUP "calibration"

enum { SHOWN_ASSETS = 6, SHOWN_LOADINGS = 3 };

static Status write_span(Store *store, const Calibration *used) {
    TRY(store_set_text(store, GROUP, "first_date", used->first_date.text));
    TRY(store_set_text(store, GROUP, "last_date", used->last_date.text));
    TRY(store_set_integer(store, GROUP, "returns", (int64_t)used->window));
    TRY(store_set_number(store, GROUP, "periods_per_year", used->periods_per_year));
    TRY(store_set_number(store, GROUP, "years", used->years));
    return store_set_number(store, GROUP, "shrinkage", used->shrinkage);
}

/* Factors that the job added were not fitted, and get NaN. */
static Status pad_factors(Arena *arena, const Market *market, MarketErrors *errors) {
    size_t fitted = market->fitted->factors, k = market->factors;
    const double *known = errors->loading_se;
    TRY(NEW(arena, errors->loading_se, market->assets * k));
    for (size_t i = 0; i < market->assets * k; i++)
        errors->loading_se[i] = i % k < fitted ? known[i / k * fitted + i % k] : NAN;
    for (size_t f = fitted; f < k; f++)
        errors->mean_reversion_se[f] = errors->long_run_mean_se[f] = NAN;
    return OK;
}

static Status write_errors(Store *store, const Market *market) {
    SCRATCH(scratch);
    MarketErrors errors;
    TRY(market_errors(&scratch, market->fitted ? market->fitted : market, market->calibration,
                      &errors));
    if (market->fitted) TRY(pad_factors(&scratch, market, &errors));
    TRY(store_put(store, GROUP "/premium", "asset", errors.premium));
    TRY(store_put(store, GROUP "/premium_se", "asset", errors.premium_se));
    TRY(store_put(store, GROUP "/excess_return_se", "asset", errors.excess_return_se));
    TRY(store_put(store, GROUP "/volatility", "asset", errors.volatility));
    TRY(store_put(store, GROUP "/volatility_se", "asset", errors.volatility_se));
    TRY(store_put(store, GROUP "/loading_se", "asset,factor", errors.loading_se));
    TRY(store_put(store, GROUP "/mean_reversion_se", "factor", errors.mean_reversion_se));
    return store_put(store, GROUP "/long_run_mean_se", "factor", errors.long_run_mean_se);
}

static Status write_spread(Store *store, const Problem *problem) {
    SCRATCH(scratch);
    WeightSpread spread;
    Status status = problem->formulas || problem->market.fitted
                        ? FAIL(BAD_INPUT, "the job has formulas or factors of its own")
                        : weight_spread(&scratch, problem, problem->market.calibration, &spread);
    if (status == BAD_INPUT) {
        notice("the effect of the market's errors on the weights is not known: %s",
               error_message());
        return OK;
    }
    TRY(status);
    TRY(store_put(store, GROUP "/weights", "asset", spread.centre));
    TRY(store_put(store, GROUP "/weights_se", "asset", spread.se));
    TRY(store_put(store, GROUP "/weights_low", "asset", spread.low));
    TRY(store_put(store, GROUP "/weights_high", "asset", spread.high));
    TRY(store_set_integer(store, GROUP, "draws", (int64_t)spread.draws));
    TRY(store_set_integer(store, GROUP, "hedged", spread.hedged));
    return store_set_number(store, GROUP, "weights_error", spread.largest);
}

/* All is known before any path is simulated. */
static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    if (!problem->market.calibration) return OK;
    TRY(write_errors(session->store, &problem->market));
    TRY(write_span(session->store, problem->market.calibration));
    return problem->investor.risk_aversion > 0 ? write_spread(session->store, problem) : OK;
}

static Status print_span(Session *session) {
    char *first = NULL, *last = NULL;
    double returns = 0, per_year = 0;
    TRY(store_get_text(session->store, session->arena, GROUP, "first_date", &first));
    TRY(store_get_text(session->store, session->arena, GROUP, "last_date", &last));
    TRY(store_get_number(session->store, GROUP, "returns", &returns));
    TRY(store_get_number(session->store, GROUP, "periods_per_year", &per_year));
    fprintf(session->summary,
            "\nMarket fitted to %.0f returns, %s to %s, at %g a year; +- is a standard error.\n",
            returns, first, last, per_year);
    return OK;
}

/* NaN if the result lacks it. */
static Status read_values(Session *session, const char *member, size_t count, double **values) {
    const char *name = NAME(GROUP "/%s", member);
    TRY(NEW(session->arena, *values, count));
    for (size_t i = 0; i < count; i++) (*values)[i] = NAN;
    return store_has(session->store, name) ? store_read(session->store, name, count, *values) : OK;
}

/* The largest holdings first. `shown` gets their indices. */
static Status print_assets(Session *session, const Market *market, size_t *shown) {
    enum { PREMIUM, PREMIUM_SE, VOLATILITY, VOLATILITY_SE, WEIGHT, LOW, HIGH, MEMBERS };
    static const char *const members[MEMBERS] = {"premium",       "premium_se", "volatility",
                                                 "volatility_se", "weights",    "weights_low",
                                                 "weights_high"};
    double *values[MEMBERS];
    bool *taken = NULL;
    size_t n = market->assets;
    TRY(NEW(session->arena, taken, n));
    for (size_t m = 0; m < MEMBERS; m++) TRY(read_values(session, members[m], n, &values[m]));
    bool weighed = !isnan(values[WEIGHT][0]);
    fprintf(session->summary, "  %-16s %20s %20s%s\n", "Asset", "premium today", "volatility",
            weighed ? "    weight  its 95% range" : "");
    for (size_t s = 0; s < size_min(SHOWN_ASSETS, n); s++) {
        size_t i = n;
        for (size_t j = 0; j < n; j++)
            if (!taken[j] && (i == n || fabs(values[WEIGHT][j]) > fabs(values[WEIGHT][i]))) i = j;
        taken[shown[s] = i] = true;
        fprintf(session->summary, "  %-16.24s %8.2f%% +- %6.2f%% %8.2f%% +- %6.2f%%%s\n",
                market->asset_names[i], 100 * values[PREMIUM][i], 100 * values[PREMIUM_SE][i],
                100 * values[VOLATILITY][i], 100 * values[VOLATILITY_SE][i],
                weighed ? NAME(" %8.1f%%  %.1f%% to %.1f%%", 100 * values[WEIGHT][i],
                               100 * values[LOW][i], 100 * values[HIGH][i])
                        : "");
    }
    if (n > SHOWN_ASSETS)
        fprintf(session->summary, "  and %zu more in /" GROUP "\n", n - SHOWN_ASSETS);
    return OK;
}

static Status print_factors(Session *session, const Market *market, const size_t *shown) {
    size_t n = market->assets, k = market->factors;
    double *loading_se = NULL, *speed_se = NULL, *mean_se = NULL;
    TRY(read_values(session, "loading_se", n * k, &loading_se));
    TRY(read_values(session, "mean_reversion_se", k, &speed_se));
    TRY(read_values(session, "long_run_mean_se", k, &mean_se));
    for (size_t f = 0; f < k && !isnan(speed_se[f]); f++) {
        fprintf(session->summary,
                "  %.40s: today %.4g, long-run mean %.4g +- %.2g, mean reversion %.3g +- %.2g\n    "
                "slopes:",
                market->factor_names[f], market->initial[f], market->long_run_mean[f], mean_se[f],
                market->mean_reversion[f], speed_se[f]);
        for (size_t s = 0; s < size_min(SHOWN_LOADINGS, n); s++)
            fprintf(session->summary, "%s %.24s %.3g +- %.2g", s ? "," : "",
                    market->asset_names[shown[s]], market->loading[shown[s] * k + f],
                    loading_se[shown[s] * k + f]);
        fprintf(session->summary, "\n");
    }
    return OK;
}

static Status detail(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    size_t shown[SHOWN_ASSETS] = {0};
    double largest = 0, hedged = 0;
    TRY(print_span(session));
    TRY(print_assets(session, &problem->market, shown));
    TRY(print_factors(session, &problem->market, shown));
    if (!store_has(session->store, GROUP "/weights")) return OK;
    TRY(store_get_number(session->store, GROUP, "weights_error", &largest));
    TRY(store_get_number(session->store, GROUP, "hedged", &hedged));
    fprintf(session->summary,
            "The market's errors move today's weights by up to %.2g (95%% bound, %s%s).\n"
            "The solver's errors leave that out, and no number of paths reduces it.\n",
            largest,
            !problem->market.factors ? "for the largest move"
            : hedged != 0            ? "with the hedging demand"
                                     : "without the hedging demand",
            problem->costs.holdings ? ", before trading costs" : "");
    return OK;
}

static Status summarise(Session *session) {
    char *first = NULL, *last = NULL;
    double largest = NAN, returns = 0;
    TRY(store_get_number(session->store, GROUP, "returns", &returns));
    TRY(store_get_text(session->store, session->arena, GROUP, "first_date", &first));
    TRY(store_get_text(session->store, session->arena, GROUP, "last_date", &last));
    if (store_has(session->store, GROUP "/weights"))
        TRY(store_get_number(session->store, GROUP, "weights_error", &largest));
    paragraph(session->summary,
              "All this takes as true a market fitted to %.0f returns, %s to %s.%s", returns, first,
              last,
              isnan(largest) ? ""
                             : NAME(" The errors of that fit move a weight by up to %s of wealth "
                                    "(95%% bound).",
                                    bound_text(largest).text));
    return OK;
}

const Stage CALIBRATION_STAGE = {
    .lay_out = lay_out, .group = GROUP, .summarise = summarise, .detail = detail};
