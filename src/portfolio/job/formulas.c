/* Reading a job's formulas. What turns out constant or linear goes into the problem's numbers. */
#include "portfolio/model/formulas.h"

#include <string.h>

#include "portfolio/job/parts.h"

static const Key formula_keys[] = {
    {"define.*", KEY_DEFINITION,
     .help = "a name for a formula, or for {file, column}: a table in t"},
    {"market.volatility_scale", KEY_FORMULAS,
     .help = "a formula that multiplies the assets' shocks: one, or one an asset"},
    {"market.factors.drift", KEY_FORMULAS,
     .help = "each factor's drift as a formula, in place of mean reversion"},
    {"market.factors.volatility_scale", KEY_FORMULAS,
     .help = "a formula that multiplies each factor's shock"},
    {"market.factors.positive", KEY_NAMES, .help = "the factors that stay above 0",
     .capacity = MAX_FACTORS},
    {"investor.income", KEY_NUMBER, .flags = KEY_OR_FORMULA,
     .help = "money a year, negative for a liability; a formula of t and the factors"},
    {"investor.mortality", KEY_NUMBER, .flags = KEY_OR_FORMULA,
     .help = "yearly hazard of death; a formula of t"},
    {"investor.floor", KEY_NUMBER, .flags = KEY_OR_FORMULA,
     .help = "the least wealth allowed; a formula of t"},
    {"investor.utility", KEY_NUMBER, .flags = KEY_OR_FORMULA,
     .help = "a formula of consumption (default power utility)"},
    {"investor.terminal_utility", KEY_NUMBER, .flags = KEY_OR_FORMULA,
     .help = "a formula of wealth, t and the factors (default power utility)"},
};
const KeyGroup FORMULA_KEYS = KEY_GROUP("", formula_keys);

enum { READS_TIME = 1, READS_WEALTH = 2, READS_CONSUMPTION = 4, READS_FACTORS = 8 };
enum { READS_MARKET = READS_TIME | READS_FACTORS };

typedef struct {
    Arena *arena;
    Job *job;
    Store *source;
    Problem *problem;
    Formulas *formulas;
    FormulaGraph *graph;
    Market spare; /* takes the numbers of a restored problem, whose market has them already */
    Market *market;
    size_t factors[MAX_FACTORS]; /* their variables */
    bool linear;                 /* so far */
} FormulaReader;

bool formulas_are_given(const Job *job) {
    for (size_t i = 0; i < LENGTH(formula_keys); i++)
        if (job_has(job, formula_keys[i].path)) return true;
    return job_has(job, "define") || job_has_formula(job, "market.rate") ||
           job_has_formula(job, "market.excess_return");
}

static Status add_names(FormulaReader *reader) {
    static const char *const own[VARIABLE_FACTORS] = {"t", "wealth", "consumption"};
    Problem *problem = reader->problem;
    char **names = NULL;
    size_t variable = 0, count = 0;
    for (size_t i = 0; i < LENGTH(own); i++)
        TRY(formula_add_variable(reader->graph, own[i], &variable));
    for (size_t j = 0; j < problem->market.factors; j++)
        JOB_TRY(reader->job, "market.factors.names",
                formula_add_variable(reader->graph, problem->market.factor_names[j],
                                     &reader->factors[j]));
    TRY(job_names(reader->job, "define", &names, &count));
    TRY(NEW(reader->arena, problem->tables, count));
    for (size_t i = 0; i < count; i++) {
        const char *path = NAME("define.%s", names[i]), *text = job_text(reader->job, path);
        TimeTable *table = &problem->tables[problem->table_count];
        table->name = names[i];
        if (!text) TRY(time_table_load(reader->arena, reader->job, reader->source, table));
        problem->table_count += !text;
        JOB_TRY(reader->job, path,
                text ? formula_define(reader->graph, names[i], text)
                     : formula_define_table(reader->graph, names[i], VARIABLE_TIME, table->time,
                                            table->value, table->rows));
    }
    JOB_TRY(reader->job, "define", formula_check_definitions(reader->graph));
    return OK;
}

/* A null text leaves the formula as it is. */
static Status parse(const FormulaReader *reader, const char *path, const char *text, unsigned reads,
                    Formula *formula) {
    bool used[MAX_VARIABLES];
    double value = 0;
    if (!text) return OK;
    JOB_TRY(reader->job, path, formula_parse(reader->graph, text, formula));
    formula_dependencies(reader->graph, *formula, used);
    for (size_t v = 0; v < formula_variable_count(reader->graph); v++)
        if (used[v] && !(reads >> size_min(v, VARIABLE_FACTORS) & 1))
            return JOB_FAIL(reader->job, path, "this may not depend on %s",
                            formula_variable_name(reader->graph, v));
    if (formula_is_constant(reader->graph, *formula, &value) && !isfinite(value))
        return JOB_FAIL(reader->job, path, "'%.60s' is not a finite number", text);
    return OK;
}

static Status read_one(const FormulaReader *reader, const char *path, unsigned reads,
                       Formula *formula) {
    return parse(reader, path, job_text(reader->job, path), reads, formula);
}

/* Each label's formula, or `absent`. */
static Status read_each(const FormulaReader *reader, const char *path, Labels labels,
                        Formula absent, Formula *formulas) {
    SCRATCH(scratch);
    const char **texts = NULL;
    bool one = job_text(reader->job, path);
    if (!labels.count && job_has(reader->job, path))
        return JOB_FAIL(reader->job, path, "the market has no factors");
    TRY(NEW(&scratch, texts, labels.count));
    TRY(job_formulas(reader->job, path, labels, texts));
    for (size_t i = 0; i < labels.count; i++) {
        formulas[i] = absent;
        TRY(parse(reader, one ? path : NAME("%s.%s", path, labels.names[i]), texts[i], READS_MARKET,
                  &formulas[i]));
    }
    return OK;
}

static Status read_returns(FormulaReader *reader) {
    Formulas *formulas = reader->formulas;
    Market *market = reader->market;
    size_t k = market->factors;
    formulas->rate = formula_constant(reader->graph, reader->problem->market.rate);
    if (job_has_formula(reader->job, "market.rate"))
        TRY(read_one(reader, "market.rate", READS_MARKET, &formulas->rate));
    reader->linear &= formula_is_constant(reader->graph, formulas->rate, &market->rate);
    TRY(read_each(reader, "market.excess_return", asset_labels(market), FORMULA_ZERO,
                  formulas->premium));
    for (size_t i = 0; i < market->assets; i++) {
        double slopes[MAX_FACTORS], level = 0;
        bool affine = false;
        Formula *rest = &formulas->premium[i];
        if (*rest == FORMULA_ZERO) continue;
        TRY(formula_affine(reader->graph, *rest, reader->factors, k, &affine, slopes, rest));
        for (size_t j = 0; affine && j < k; j++) market->loading[i * k + j] += slopes[j];
        if (formula_is_constant(reader->graph, *rest, &level)) *rest = FORMULA_ZERO;
        market->excess_return[i] += level;
        reader->linear &= *rest == FORMULA_ZERO;
    }
    return OK;
}

/* A drift of kappa (theta - Y), or of 0, is mean reversion. Any other leaves those two unknown. */
static Status read_drift(FormulaReader *reader, size_t j, Formula given) {
    const Market *known = &reader->problem->market;
    FormulaGraph *graph = reader->graph;
    Formula *drift = &reader->formulas->drift[j], rest = FORMULA_ZERO;
    double slope = 0, level = 0;
    bool affine = false;
    if (given == UINT32_MAX) {
        if (isnan(known->mean_reversion[j] + known->long_run_mean[j]))
            return JOB_FAIL(reader->job, "market.factors.drift",
                            "%s needs a drift, or else mean_reversion and long_run_mean",
                            known->factor_names[j]);
        Formula gap = formula_binary(graph, FORMULA_SUBTRACT,
                                     formula_constant(graph, known->long_run_mean[j]),
                                     formula_variable(graph, reader->factors[j]));
        *drift = formula_binary(graph, FORMULA_MULTIPLY,
                                formula_constant(graph, known->mean_reversion[j]), gap);
        return OK;
    }
    *drift = given;
    TRY(formula_affine(graph, given, &reader->factors[j], 1, &affine, &slope, &rest));
    bool reverts =
        affine && formula_is_constant(graph, rest, &level) && (slope < 0 || given == FORMULA_ZERO);
    reader->market->mean_reversion[j] = reverts ? fabs(slope) : 0;
    reader->market->long_run_mean[j] = reverts && slope < 0 ? -level / slope : NAN;
    reader->linear &= reverts;
    return OK;
}

static Status read_factors(FormulaReader *reader) {
    Labels factors = factor_labels(reader->market);
    Formula given[MAX_FACTORS];
    char **names = NULL;
    size_t count = 0, position[MAX_FACTORS];
    TRY(read_each(reader, "market.factors.drift", factors, UINT32_MAX, given));
    for (size_t j = 0; j < factors.count; j++) TRY(read_drift(reader, j, given[j]));
    TRY(job_names(reader->job, "market.factors.positive", &names, &count));
    if (!count) return OK;
    JOB_TRY(reader->job, "market.factors.positive",
            table_match_labels(names, count, factors.names, factors.count, "factor",
                               TABLE_ALLOW_MISSING, position));
    for (size_t j = 0; j < factors.count; j++)
        reader->formulas->positive[j] = position[j] != TABLE_ABSENT;
    reader->linear = false;
    return OK;
}

/* Positive constants go into the covariances. */
static Status read_scales(FormulaReader *reader) {
    SCRATCH(scratch);
    Formulas *formulas = reader->formulas;
    Market *market = reader->market;
    size_t n = market->assets, k = market->factors;
    double *by = NULL;
    TRY(NEW(&scratch, by, n + k));
    TRY(read_each(reader, "market.volatility_scale", asset_labels(market), FORMULA_ONE,
                  formulas->scale));
    TRY(read_each(reader, "market.factors.volatility_scale", factor_labels(market), FORMULA_ONE,
                  formulas->factor_scale));
    formulas->one_scale = true;
    for (size_t i = 0; i < n + k; i++) {
        Formula *scale = i < n ? &formulas->scale[i] : &formulas->factor_scale[i - n];
        bool folds = formula_is_constant(reader->graph, *scale, &by[i]) && by[i] > 0;
        by[i] = folds ? by[i] : 1;
        if (folds) *scale = FORMULA_ONE;
        reader->linear &= folds;
        formulas->one_scale &= i >= n || *scale == formulas->scale[0];
    }
    for (size_t i = 0; i < n * n; i++) market->covariance[i] *= by[i / n] * by[i % n];
    for (size_t i = 0; i < n * k; i++) market->cross_covariance[i] *= by[i / k] * by[n + i % k];
    for (size_t i = 0; i < k * k; i++)
        market->factor_covariance[i] *= by[n + i / k] * by[n + i % k];
    return OK;
}

static Status read_flows(FormulaReader *reader) {
    Formulas *formulas = reader->formulas;
    Investor *investor = &reader->problem->investor;
    FormulaGraph *graph = reader->graph;
    Formula rise = FORMULA_ZERO;
    double hazard = 0;
    TRY(read_one(reader, "investor.income", READS_MARKET, &formulas->income));
    TRY(read_one(reader, "investor.floor", READS_TIME, &formulas->floor));
    TRY(read_one(reader, "investor.mortality", READS_TIME, &formulas->mortality));
    TRY(formula_derivative(graph, formulas->floor, VARIABLE_TIME, &rise));
    Formula interest = formula_binary(graph, FORMULA_MULTIPLY, formulas->rate, formulas->floor);
    formulas->inflow = formula_binary(graph, FORMULA_ADD, formulas->income,
                                      formula_binary(graph, FORMULA_SUBTRACT, interest, rise));
    if (formula_is_constant(graph, formulas->mortality, &hazard) && hazard >= 0 &&
        investor->bequest_at_death == 0) {
        investor->discount += hazard;
        formulas->mortality = FORMULA_ZERO;
    }
    reader->linear &= formulas->mortality == FORMULA_ZERO;
    return OK;
}

static Status read_utility(const FormulaReader *reader, const char *path, size_t variable,
                           bool needed, Formula *orders) {
    FormulaGraph *graph = reader->graph;
    double degree = 1 - reader->problem->investor.risk_aversion;
    Formula amount = formula_variable(graph, variable), power = formula_constant(graph, degree);
    if (needed && degree == 1 && !job_has(reader->job, path))
        return JOB_FAIL(reader->job, "investor.risk_aversion", "this key is required without %s",
                        path);
    orders[0] = degree == 0
                    ? formula_unary(graph, FORMULA_LOG, amount)
                    : formula_binary(graph, FORMULA_DIVIDE,
                                     formula_binary(graph, FORMULA_POWER, amount, power), power);
    TRY(read_one(reader, path,
                 variable == VARIABLE_WEALTH ? READS_WEALTH | READS_MARKET : READS_CONSUMPTION,
                 orders));
    for (size_t i = 1; i < UTILITY_ORDERS; i++)
        TRY(formula_derivative(graph, orders[i - 1], variable, &orders[i]));
    return OK;
}

/* Whether a utility is `weight` times power utility, by its values over twelve powers of ten. */
static Status find_power(const FormulaReader *reader, const Formula *orders, double *aversion,
                         double *weight, bool *is_power) {
    double variables[MAX_VARIABLES] = {0, 1, 1}, value = 0;
    bool used[MAX_VARIABLES] = {0};
    formula_dependencies(reader->graph, orders[0], used);
    TRY(formula_value(reader->graph, orders[UTILITY_SLOPE], variables, weight));
    TRY(formula_value(reader->graph, orders[UTILITY_CURVATURE], variables, &value));
    *aversion = -value / *weight;
    *is_power = *aversion > 0 && *weight > 0 && !used[VARIABLE_TIME];
    for (size_t v = VARIABLE_FACTORS; v < MAX_VARIABLES; v++) *is_power &= !used[v];
    Utility power = utility_power(*aversion);
    for (int i = -24; *is_power && i <= 24; i++) {
        double amount = pow(10, i / 4.0), due = *weight * power.value(&power, amount);
        variables[VARIABLE_WEALTH] = variables[VARIABLE_CONSUMPTION] = amount;
        TRY(formula_value(reader->graph, orders[0], variables, &value));
        *is_power = value == due || fabs(value - due) <= 1e-11 * fabs(due);
    }
    return OK;
}

static Status read_utilities(FormulaReader *reader) {
    Formulas *formulas = reader->formulas;
    Investor *investor = &reader->problem->investor;
    bool bequeaths = investor->bequest + investor->bequest_at_death > 0, power[2];
    double aversion[2], weight[2];
    if (!investor->consumes && job_has(reader->job, "investor.utility"))
        return JOB_FAIL(reader->job, "investor.utility",
                        "this is the utility of consumption, and needs investor.consumption; for "
                        "that of final wealth, give terminal_utility");
    TRY(read_utility(reader, "investor.utility", VARIABLE_CONSUMPTION, investor->consumes,
                     formulas->utility));
    TRY(read_utility(reader, "investor.terminal_utility", VARIABLE_WEALTH, bequeaths,
                     formulas->terminal));
    TRY(find_power(reader, formulas->utility, &aversion[0], &weight[0], &power[0]));
    TRY(find_power(reader, formulas->terminal, &aversion[1], &weight[1], &power[1]));
    double gamma = aversion[!investor->consumes];
    formulas->scale_free = (!investor->consumes || (power[0] && fabs(weight[0] - 1) < 1e-12)) &&
                           (!bequeaths || (power[1] && fabs(aversion[1] - gamma) < 1e-12)) &&
                           formulas->income == FORMULA_ZERO && formulas->floor == FORMULA_ZERO;
    reader->linear &= formulas->scale_free;
    if (!formulas->scale_free) return OK;
    if (fabs(gamma - investor->risk_aversion) > 1e-12) investor->risk_aversion = gamma;
    if (!bequeaths || fabs(weight[1] - 1) < 1e-12) return OK;
    investor->bequest *= weight[1];
    investor->bequest_at_death *= weight[1];
    return OK;
}

static Status find_breaks(const FormulaReader *reader) {
    SCRATCH(scratch);
    Formulas *formulas = reader->formulas;
    size_t n = reader->market->assets, k = reader->market->factors, count = 0, jumps = 0;
    Formula *all = NULL;
    Formula singles[] = {formulas->rate, formulas->income, formulas->inflow, formulas->mortality,
                         formulas->terminal[0]};
    FormulaBreak *breaks = NULL;
    TRY(NEW(&scratch, all, 2 * (n + k) + LENGTH(singles)));
    memcpy(all, formulas->premium, n * sizeof(Formula));
    memcpy(all + n, formulas->scale, n * sizeof(Formula));
    memcpy(all + 2 * n, formulas->drift, k * sizeof(Formula));
    memcpy(all + 2 * n + k, formulas->factor_scale, k * sizeof(Formula));
    memcpy(all + 2 * (n + k), singles, sizeof(singles));
    TRY(formula_breaks(&scratch, reader->graph, all, 2 * (n + k) + LENGTH(singles), VARIABLE_TIME,
                       0, reader->problem->investor.horizon, &breaks, &count));
    for (size_t i = 0; i < count; i++) jumps += breaks[i].jump;
    if (jumps > MAX_JUMPS)
        return JOB_FAIL(reader->job, "define",
                        "the formulas jump at %zu times, and the limit is %d; smooth them", jumps,
                        MAX_JUMPS);
    for (size_t i = 0; i < count; i++) {
        if (breaks[i].jump || count <= MAX_FLAGGED_JUMPS)
            formulas->breaks[formulas->break_count++] = breaks[i].at;
        if (breaks[i].jump && jumps <= MAX_FLAGGED_JUMPS)
            formulas->jumps[formulas->jump_count++] = breaks[i].at;
    }
    return OK;
}

Status formulas_load(Arena *arena, Job *job, Store *source, Problem *problem) {
    if (!formulas_are_given(job)) return OK;
    FormulaReader reader = {.arena = arena,
                            .job = job,
                            .source = source,
                            .problem = problem,
                            .spare = problem->market,
                            .linear = true};
    reader.market = source ? &reader.spare : &problem->market;
    if (source) TRY(market_allocate(arena, &reader.spare));
    TRY(formula_graph_new(arena, &reader.graph));
    TRY(NEW(arena, reader.formulas, 1));
    TRY(NEW(arena, reader.formulas->premium, problem->market.assets));
    TRY(NEW(arena, reader.formulas->scale, problem->market.assets));
    reader.formulas->graph = reader.graph;
    TRY(add_names(&reader));
    TRY(read_returns(&reader));
    TRY(read_factors(&reader));
    TRY(read_scales(&reader));
    TRY(read_flows(&reader));
    TRY(read_utilities(&reader));
    if (reader.linear) return OK;
    TRY(find_breaks(&reader));
    problem->formulas = reader.formulas;
    return formulas_compile(arena, problem);
}
