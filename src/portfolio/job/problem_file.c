#include "portfolio/job/problem_file.h"

#include "portfolio/decode/stays.h"
#include "portfolio/job/parts.h"

typedef struct {
    const char *name, *axes;
    size_t count;
    double *values;
} Array;

/* Ends at the first item without a name. */
typedef struct {
    Array items[8];
} Arrays;

static Arrays market_arrays(Market *market) {
    size_t n = market->assets, k = market->factors;
    return (Arrays){{
        {"excess_return", "asset", n, market->excess_return},
        {"covariance", "asset,asset_2", n * n, market->covariance},
        {"loading", "asset,factor", n * k, market->loading},
        {"cross_covariance", "asset,factor", n * k, market->cross_covariance},
        {"mean_reversion", "factor", k, market->mean_reversion},
        {"long_run_mean", "factor", k, market->long_run_mean},
        {"factor_covariance", "factor,factor_2", k * k, market->factor_covariance},
    }};
}

static Arrays mandate_arrays(const Mandate *mandate) {
    size_t n = mandate->assets, rows = mandate->rows;
    return (Arrays){{
        {"lower", "asset", n, mandate->lower},
        {"upper", "asset", n, mandate->upper},
        {"matrix", "limit,asset", rows * n, mandate->matrix},
        {"row_lower", "limit", rows, mandate->row_lower},
        {"row_upper", "limit", rows, mandate->row_upper},
    }};
}

static Status write_arrays(Store *store, const char *group, Arrays arrays) {
    for (const Array *array = arrays.items; array->name; array++)
        TRY(store_put(store, NAME("%s/%s", group, array->name), array->axes, array->values));
    return OK;
}

static Status read_arrays(Store *store, const char *group, Arrays arrays) {
    for (const Array *array = arrays.items; array->name; array++) {
        const char *name = NAME("%s/%s", group, array->name);
        TRY(store_read(store, name, array->count, array->values));
        for (size_t i = 0; i < array->count; i++)
            if (isnan(array->values[i]))
                return FAIL(BAD_INPUT, "%s: /%s holds NaN", store_path(store), name);
    }
    return OK;
}

static Status declare_axes(const Problem *problem, Store *store) {
    const Market *market = &problem->market;
    size_t n = market->assets, k = market->factors;
    char *costates[1 + MAX_FACTORS] = {"wealth"};
    for (size_t f = 0; f < k; f++) costates[1 + f] = market->factor_names[f];
    TRY(store_axis(store, "state", problem->settings.states, NULL));
    TRY(store_axis(store, "asset", n, market->asset_names));
    TRY(store_axis(store, "asset_2", n, market->asset_names));
    TRY(store_axis(store, "factor", k, market->factor_names));
    TRY(store_axis(store, "factor_2", k, market->factor_names));
    TRY(store_axis(store, "brownian", n + k, NULL));
    TRY(store_axis(store, "brownian_2", n + k, NULL));
    TRY(store_axis(store, "costate", 1 + k, costates));
    TRY(store_axis(store, "costate_2", 1 + k, costates));
    return store_axis(store, "limit", problem->mandate.rows, problem->mandate.row_names);
}

Status mandate_write(Store *store, const char *group, const Mandate *mandate) {
    return write_arrays(store, group, mandate_arrays(mandate));
}

static Status write_market(Store *store, Market market) {
    SCRATCH(scratch);
    size_t q = market.assets + market.factors;
    double *joint = NULL;
    TRY(NEW(&scratch, joint, q * q));
    market_joint_covariance(&market, joint);
    TRY(write_arrays(store, "market", market_arrays(&market)));
    TRY(store_put(store, "market/initial", "factor", market.initial));
    TRY(store_put(store, "market/joint_covariance", "brownian,brownian_2", joint));
    return store_set_number(store, "market", "rate", market.rate);
}

static Status write_investor(Store *store, const Investor *investor) {
    TRY(store_set_number(store, "investor", "risk_aversion", investor->risk_aversion));
    TRY(store_set_number(store, "investor", "horizon", investor->horizon));
    TRY(store_set_number(store, "investor", "discount", investor->discount));
    TRY(store_set_number(store, "investor", "bequest", investor->bequest));
    if (!investor->consumes) return OK;
    TRY(store_set_number(store, "investor", "min_rate", investor->min_rate));
    return store_set_number(store, "investor", "max_rate", investor->max_rate);
}

static Status write_caps(Store *store, const Mandate *mandate) {
    double most[CAPS];
    if (!mandate_has_caps(mandate)) return OK;
    for (CapKind k = 0; k < CAPS; k++)
        most[k] = mandate->caps[k].is_set ? mandate->caps[k].most : INFINITY;
    TRY(store_axis(store, "cap", CAPS, CAP_NAMES));
    TRY(store_put(store, "constraints/caps", "cap", most));
    return mandate->benchmark
               ? store_put(store, "constraints/benchmark", "asset", mandate->benchmark)
               : OK;
}

/* The attributes are means over the assets, and the holding periods those of today's state. */
static Status write_costs(Store *store, const Problem *problem) {
    SCRATCH(scratch);
    const Costs *costs = &problem->costs;
    size_t n = problem->market.assets;
    double *years = NULL, state[STATE_FACTORS + MAX_FACTORS], faded = 0, cost = 0, period = 0;
    TRY(NEW(&scratch, years, n));
    problem_today(problem, state);
    Foresight foresight = foresight_at(&problem->market, costs, state);
    for (size_t i = 0; i < n; i++) {
        years[i] = foresight_years(&foresight, i, &faded);
        period += (years[i] - period) / (double)(i + 1);
        cost += (costs->proportional[i] - cost) / (double)(i + 1);
    }
    TRY(store_put(store, "costs/holdings", "asset", costs->holdings));
    TRY(store_put(store, "costs/proportional", "asset", costs->proportional));
    TRY(store_put(store, "costs/impact", "asset", costs->impact));
    TRY(store_put(store, "costs/holding_period", "asset", years));
    TRY(store_set_number(store, "costs", "proportional", cost));
    return store_set_number(store, "costs", "holding_period", period);
}

Status problem_write(const Problem *problem, Store *store) {
    TRY(declare_axes(problem, store));
    TRY(write_market(store, problem->market));
    TRY(write_investor(store, &problem->investor));
    TRY(store_set_number(store, "investor", "wealth", problem->investor.wealth));
    TRY(time_tables_write(store, problem));
    TRY(mandate_write(store, "constraints", &problem->mandate));
    TRY(write_caps(store, &problem->mandate));
    return problem->costs.holdings ? write_costs(store, problem) : OK;
}

/* The length of a dataset along an axis, and that axis's labels. */
static Status read_axis(Arena *arena, Store *store, const char *group, const char *dataset,
                        const char *axis, size_t most, size_t *count, char ***labels) {
    Shape shape;
    const char *name = NAME("%s/%s", group, dataset);
    TRY(store_shape(store, name, &shape));
    if (shape.count > most)
        return FAIL(BAD_INPUT, "%s: /%s has more than %zu values", store_path(store), name, most);
    *count = shape.count;
    return *count ? store_read_labels(store, arena, NAME("%s/%s", group, axis), *count, labels)
                  : OK;
}

Status mandate_read(Arena *arena, Store *store, const char *group, size_t assets,
                    Mandate *mandate) {
    *mandate = (Mandate){.assets = assets};
    TRY(read_axis(arena, store, group, "row_lower", "limit", MAX_LIMIT_ROWS, &mandate->rows,
                  &mandate->row_names));
    TRY(NEW(arena, mandate->lower, assets));
    TRY(NEW(arena, mandate->upper, assets));
    TRY(NEW(arena, mandate->matrix, mandate->rows * assets));
    TRY(NEW(arena, mandate->row_lower, mandate->rows));
    TRY(NEW(arena, mandate->row_upper, mandate->rows));
    return read_arrays(store, group, mandate_arrays(mandate));
}

static Status read_if_stored(Arena *arena, Store *store, const char *group, const char *name,
                             size_t assets, double **values) {
    if (!store_has(store, NAME("%s/%s", group, name))) return OK;
    TRY(NEW(arena, *values, assets));
    return read_arrays(store, group, (Arrays){{{name, "asset", assets, *values}}});
}

Status problem_read(Arena *arena, Store *store, Problem *problem) {
    Market *market = &problem->market;
    TRY(read_axis(arena, store, "market", "excess_return", "asset", MAX_ASSETS, &market->assets,
                  &market->asset_names));
    TRY(read_axis(arena, store, "market", "mean_reversion", "factor", MAX_FACTORS, &market->factors,
                  &market->factor_names));
    if (!market->assets) return FAIL(BAD_INPUT, "%s: the market has no assets", store_path(store));
    TRY(market_allocate(arena, market));
    TRY(read_arrays(store, "market", market_arrays(market)));
    TRY(store_get_number(store, "market", "rate", &market->rate));
    TRY(mandate_read(arena, store, "constraints", market->assets, &problem->mandate));
    size_t n = market->assets;
    TRY(read_if_stored(arena, store, "constraints", "benchmark", n, &problem->mandate.benchmark));
    TRY(read_if_stored(arena, store, "costs", "proportional", n, &problem->costs.proportional));
    TRY(read_if_stored(arena, store, "costs", "impact", n, &problem->costs.impact));
    return read_if_stored(arena, store, "costs", "holdings", n, &problem->costs.holdings);
}
