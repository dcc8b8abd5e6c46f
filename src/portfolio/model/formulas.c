#include "portfolio/model/formulas.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/name.h"
#include "runtime/shard/shard.h"

enum { OUT_RATE, OUT_INCOME, OUT_FLOOR, OUT_INFLOW, OUT_MORTALITY, OUT_SINGLES };

static Status compile(Arena *arena, const Formulas *formulas, const Formula *outputs, size_t count,
                      FormulaWork **work) {
    const FormulaProgram *program = NULL;
    TRY(formula_compile(arena, formulas->graph, outputs, count, NULL, 0, &program));
    return formula_work_new(arena, program, work);
}

Status formulas_compile(Arena *arena, Problem *problem) {
    Formulas *formulas = problem->formulas;
    size_t n = problem->market.assets, k = problem->market.factors;
    size_t count = OUT_SINGLES + 2 * (k + n);
    Formula *outputs = NULL;
    TRY(NEW(arena, outputs, count));
    TRY(NEW(arena, formulas->outputs, count));
    outputs[OUT_RATE] = formulas->rate;
    outputs[OUT_INCOME] = formulas->income;
    outputs[OUT_FLOOR] = formulas->floor;
    outputs[OUT_INFLOW] = formulas->inflow;
    outputs[OUT_MORTALITY] = formulas->mortality;
    memcpy(outputs + OUT_SINGLES, formulas->drift, k * sizeof(Formula));
    memcpy(outputs + OUT_SINGLES + k, formulas->factor_scale, k * sizeof(Formula));
    memcpy(outputs + OUT_SINGLES + 2 * k, formulas->premium, n * sizeof(Formula));
    memcpy(outputs + OUT_SINGLES + 2 * k + n, formulas->scale, n * sizeof(Formula));
    double *lists = formulas->outputs + OUT_SINGLES;
    formulas->at = (Coefficients){.drift = lists,
                                  .factor_scale = lists + k,
                                  .excess_return = lists + 2 * k,
                                  .scale = lists + 2 * k + n};
    TRY(compile(arena, formulas, outputs, count, &formulas->coefficient_work));
    TRY(compile(arena, formulas, &formulas->mortality, 1, &formulas->mortality_work));
    TRY(compile(arena, formulas, formulas->utility, UTILITY_ORDERS, &formulas->utility_work));
    return compile(arena, formulas, formulas->terminal, UTILITY_ORDERS, &formulas->terminal_work);
}

Status formulas_share(Arena *arena, Problem *problem) {
    TRY(SHARE(arena, problem->formulas, 1));
    Formulas *formulas = problem->formulas;
    TRY(shard_share_new(arena, &formulas->graph, 1, formula_graph_bytes()));
    TRY(SHARE(arena, formulas->premium, problem->market.assets));
    TRY(SHARE(arena, formulas->scale, problem->market.assets));
    return shard_agree(formulas_compile(arena, problem));
}

/* The graph's variables at a state. Its time is just after the state's, to be past any jump. */
static void place_variables(const Problem *problem, const double *state, double *variables) {
    variables[VARIABLE_TIME] = problem->investor.horizon - state[STATE_HORIZON] * (1 - 1e-10);
    variables[VARIABLE_WEALTH] = variables[VARIABLE_CONSUMPTION] = state[STATE_WEALTH];
    memcpy(variables + VARIABLE_FACTORS, state + STATE_FACTORS,
           problem->market.factors * sizeof(double));
}

const Coefficients *formulas_at(const Problem *problem, const double *state) {
    const Market *market = &problem->market;
    Formulas *formulas = problem->formulas;
    Coefficients *at = &formulas->at;
    double variables[MAX_VARIABLES], wealth = state[STATE_WEALTH];
    size_t k = market->factors;
    place_variables(problem, state, variables);
    formula_evaluate_point(formulas->coefficient_work, variables, formulas->outputs);
    at->rate = formulas->outputs[OUT_RATE];
    at->income = formulas->outputs[OUT_INCOME];
    at->floor = formulas->outputs[OUT_FLOOR];
    at->inflow = formulas->outputs[OUT_INFLOW];
    at->mortality = formulas->outputs[OUT_MORTALITY];
    double surplus = 1 - at->floor / wealth;
    at->min_rate = problem->investor.min_rate * surplus;
    at->max_rate = problem->investor.max_rate * surplus;
    if (problem->investor.consumes) at->max_rate += fmax(at->income, 0) / wealth;
    for (size_t i = 0; i < market->assets; i++)
        at->excess_return[i] +=
            market->excess_return[i] +
            cblas_ddot((int)k, market->loading + i * k, 1, state + STATE_FACTORS, 1);
    return at;
}

double formulas_mortality(const Formulas *formulas, double time) {
    double hazard = 0;
    formula_evaluate_point(formulas->mortality_work, &time, &hazard);
    return hazard;
}

static double utility_at(const Utility *utility, double amount, size_t order) {
    const Formulas *formulas = utility->self;
    double variables[MAX_VARIABLES] = {[VARIABLE_CONSUMPTION] = amount}, found[UTILITY_ORDERS];
    formula_evaluate_point(formulas->utility_work, variables, found);
    return found[order];
}

static double utility_value(const Utility *utility, double amount) {
    return utility_at(utility, amount, UTILITY_VALUE);
}

/* Bisection in the logarithm. Where the marginal is not a number, the amount is too small. */
static double utility_inverse_marginal(const Utility *utility, double marginal) {
    double low = -60, high = 60;
    for (int turn = 0; turn < 56; turn++) {
        double middle = (low + high) / 2;
        *(utility_at(utility, exp(middle), UTILITY_SLOPE) < marginal ? &high : &low) = middle;
    }
    return exp(high);
}

Utility formulas_utility(const Formulas *formulas) {
    return (Utility){
        .value = utility_value, .inverse_marginal = utility_inverse_marginal, .self = formulas};
}

/* Names the first coefficient that is not a finite number, or a volatility that is not positive. */
static Status check_coefficients(const Problem *problem, const Coefficients *at) {
    const Market *market = &problem->market;
    const struct {
        const char *key;
        const double *values;
        size_t count;
        char **names;
    } lists[] = {{"market.rate", &at->rate, 1, NULL},
                 {"investor.income", &at->income, 1, NULL},
                 {"investor.floor", &at->floor, 1, NULL},
                 {"the slope of investor.floor", &at->inflow, 1, NULL},
                 {"investor.mortality", &at->mortality, 1, NULL},
                 {"market.excess_return", at->excess_return, market->assets, market->asset_names},
                 {"market.volatility_scale", at->scale, market->assets, market->asset_names},
                 {"market.factors.drift", at->drift, market->factors, market->factor_names},
                 {"market.factors.volatility_scale", at->factor_scale, market->factors,
                  market->factor_names}};
    for (size_t l = 0; l < LENGTH(lists); l++)
        for (size_t i = 0; i < lists[l].count; i++) {
            double value = lists[l].values[i];
            const char *due = !isfinite(value)                                 ? "finite"
                              : lists[l].values == at->scale && value <= 0     ? "above 0"
                              : lists[l].values == &at->mortality && value < 0 ? "at least 0"
                                                                               : NULL;
            if (due)
                return FAIL(BAD_INPUT, "%s%s must be %s, but is %s", lists[l].key,
                            lists[l].names ? NAME(" of %s", lists[l].names[i]) : "", due,
                            isnan(value) ? "not a number" : NAME("%g", value));
        }
    return OK;
}

Status formulas_check_state(const Problem *problem, const double *state) {
    const Market *market = &problem->market;
    if (!problem->formulas) return OK;
    for (size_t j = 0; j < market->factors; j++)
        if (problem->formulas->positive[j] && !(state[STATE_FACTORS + j] > 0))
            return FAIL(BAD_INPUT, "the factor %s is listed as positive, but is %g",
                        market->factor_names[j], state[STATE_FACTORS + j]);
    const Coefficients *at = formulas_at(problem, state);
    Status status = check_coefficients(problem, at);
    if (status == OK && !(state[STATE_WEALTH] > at->floor))
        status = FAIL(BAD_INPUT, "wealth %.10g is not above investor.floor, %.10g",
                      state[STATE_WEALTH], at->floor);
    if (status == OK) return OK;
    char place[NAME_CAPACITY] = "";
    for (size_t j = 0; j < market->factors; j++)
        name_format(place, "%s, %s = %g", NAME("%s", place), market->factor_names[j],
                    state[STATE_FACTORS + j]);
    error_prefix("at t = %g%s", problem->investor.horizon - state[STATE_HORIZON], place);
    return status;
}

void formulas_add_floor(const Problem *problem, double *state) {
    if (problem->formulas) state[STATE_WEALTH] += fmax(formulas_at(problem, state)->floor, 0);
}

double formulas_factor_at(const Formulas *formulas, size_t factor, double spreads) {
    double place = formulas->centre[factor] + spreads * formulas->spread[factor];
    return formulas->positive[factor] ? exp(place) : place;
}

/* A saver's wealth comes to a good part of all that they earn. The factors' ends are rounded, so
 * that they are the same on any processor. */
void formulas_default_ranges(const Problem *problem, double (*ranges)[2]) {
    const Formulas *formulas = problem->formulas;
    double today[STATE_FACTORS + MAX_FACTORS];
    problem_today(problem, today);
    double surplus = problem->investor.wealth - formulas_at(problem, today)->floor;
    if (!formulas->scale_free) {
        ranges[STATE_WEALTH][0] = 0.3 * surplus;
        ranges[STATE_WEALTH][1] = 3 * surplus + formulas->mean_inflow * today[STATE_HORIZON] / 4;
    }
    for (size_t j = 0; j < problem->market.factors; j++)
        for (size_t end = 0; end < 2; end++)
            ranges[STATE_FACTORS + j][end] =
                strtod(NAME("%.6g", formulas_factor_at(formulas, j, end ? 2 : -2)), NULL);
}
