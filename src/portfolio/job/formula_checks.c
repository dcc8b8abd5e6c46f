/* What must hold of a job's formulas wherever its paths may go, and what cannot go with them. */
#include "portfolio/job/parts.h"
#include "portfolio/model/formulas.h"

enum { CHECKED_TIMES = 128, CHECKED_AMOUNTS = 96 };

/* In spreads of a factor. Paths under a tilt go far, and a shortfall there would go unseen. */
static const double CHECKED_SPREADS = 5;

static Status check_inflow(Job *job, const Problem *problem, const Coefficients *at, double time) {
    const Formulas *formulas = problem->formulas;
    if (at->inflow >= -1e-9 * (fabs(at->income) + fabs(at->floor))) return OK;
    if (formulas->floor == FORMULA_ZERO)
        return JOB_FAIL(job, "investor.income",
                        "at t = %g this is %g, a liability, which could ruin the investor; give "
                        "investor.floor, at least the present value of what is still to be paid",
                        time, at->income);
    return JOB_FAIL(job, "investor.floor",
                    "income cannot keep this floor: at t = %g, with a rate of %g, wealth at the "
                    "floor falls short of it by %g a year; the floor may rise no faster than "
                    "income + rate * floor",
                    time, at->rate, -at->inflow);
}

static Status check_point(Job *job, const Problem *problem, double *state) {
    const Formulas *formulas = problem->formulas;
    double time = problem->investor.horizon - state[STATE_HORIZON];
    state[STATE_WEALTH] = INFINITY;
    if (formulas_check_state(problem, state) != OK)
        return JOB_FAIL(job, "", "%s%s", NAME("%s", error_message()),
                        problem->market.factors
                            ? "; if a factor stays above 0, list it in market.factors.positive"
                            : "");
    const Coefficients *at = formulas_at(problem, state);
    problem->formulas->allows_debt |= at->floor < -1e-9 * problem->investor.wealth;
    for (size_t j = 0; j < problem->market.factors; j++)
        if (formulas->positive[j] && state[STATE_FACTORS + j] < 1e-3 * exp(formulas->centre[j]) &&
            at->drift[j] < -1e3 * state[STATE_FACTORS + j])
            return JOB_FAIL(job, "market.factors.positive",
                            "%s cannot stay above 0: its drift there is %g",
                            problem->market.factor_names[j], at->drift[j]);
    return check_inflow(job, problem, at, time);
}

/* The centre, each factor alone at either end of its range, and all of them at each end. */
static void place_factors(const Problem *problem, size_t corner, double spreads, double *factors) {
    size_t k = problem->market.factors;
    for (size_t j = 0; j < k; j++) {
        double side = corner / 2 == j || corner / 2 == k ? (corner % 2 ? 1 : -1) : 0;
        bool to_zero = problem->formulas->positive[j] && side < 0 && spreads == CHECKED_SPREADS;
        factors[j] =
            formulas_factor_at(problem->formulas, j, side * spreads) * (to_zero ? 1e-6 : 1);
    }
}

static size_t count_corners(const Problem *problem) {
    return problem->market.factors ? 2 * problem->market.factors + 3 : 1;
}

static Status check_time(Job *job, const Problem *problem, double time) {
    double state[MAX_STATE_SIZE] = {[STATE_HORIZON] = problem->investor.horizon - time};
    for (size_t corner = count_corners(problem); corner-- > 0;) {
        place_factors(problem, corner, CHECKED_SPREADS, state + STATE_FACTORS);
        TRY(check_point(job, problem, state));
    }
    return OK;
}

static double floor_at(const Problem *problem, double time) {
    double state[MAX_STATE_SIZE];
    problem_today(problem, state);
    state[STATE_HORIZON] -= time;
    return formulas_at(problem, state)->floor;
}

static Status check_floor(Job *job, const Problem *problem) {
    SCRATCH(scratch);
    const Formulas *formulas = problem->formulas;
    const Mandate *mandate = &problem->mandate;
    double horizon = problem->investor.horizon, gap = 1e-8 * horizon;
    FormulaBreak *breaks = NULL;
    size_t count = 0;
    TRY(formula_breaks(&scratch, formulas->graph, &formulas->floor, 1, VARIABLE_TIME, 0,
                       horizon + gap, &breaks, &count));
    for (size_t i = 0; i < count; i++) {
        double before = floor_at(problem, breaks[i].at - gap);
        double after = floor_at(problem, fmin(breaks[i].at + gap, horizon));
        if (fabs(after - before) > 1e-5 * (fabs(before) + problem->investor.wealth))
            return JOB_FAIL(job, "investor.floor",
                            "this jumps from %g to %g at t = %g, and must be continuous", before,
                            after, breaks[i].at);
    }
    bool allows_cash = !mandate->caps[CAP_TRACKING].is_set;
    for (size_t i = 0; i < mandate->assets; i++)
        allows_cash &= mandate->lower[i] <= 0 && mandate->upper[i] >= 0;
    for (size_t r = 0; r < mandate->rows; r++)
        allows_cash &= mandate->row_lower[r] <= 0 && mandate->row_upper[r] >= 0;
    if (allows_cash) return OK;
    return JOB_FAIL(job, "investor.floor",
                    "the limits cannot keep this floor: at the floor all must be held in cash, "
                    "which constraints do not allow");
}

/* At amounts from a tenth of the least to ten times the most, above `base`. */
static Status check_utility(Job *job, const char *path, FormulaWork *work, double *variables,
                            double base, const double *range) {
    for (size_t i = 0; i <= CHECKED_AMOUNTS; i++) {
        double amount =
            base + range[0] / 10 * pow(100 * range[1] / range[0], (double)i / CHECKED_AMOUNTS);
        double found[UTILITY_ORDERS];
        variables[VARIABLE_WEALTH] = variables[VARIABLE_CONSUMPTION] = amount;
        formula_evaluate_point(work, variables, found);
        const char *fault = !isfinite(found[0] + found[1] + found[2]) ? "finite"
                            : !(found[UTILITY_SLOPE] > 0)             ? "rising"
                            : !(found[UTILITY_CURVATURE] < 0)         ? "strictly concave"
                                                                      : NULL;
        if (fault)
            return JOB_FAIL(job, path,
                            "this is not %s at %g; it must be finite, rising and strictly concave "
                            "from %g to %g%s",
                            fault, amount, base + range[0] / 10, base + 10 * range[1],
                            *fault == 'f' ? ", so declare any least wealth as investor.floor" : "");
    }
    return OK;
}

Status formulas_check_utilities(Job *job, const Problem *problem, const StateRanges *queries) {
    const Formulas *formulas = problem->formulas;
    const Investor *investor = &problem->investor;
    const double *asked = queries->range[STATE_WEALTH];
    if (formulas->scale_free) return OK;
    StateRanges usual = states_default_ranges(problem);
    double variables[MAX_VARIABLES] = {0}, years = 1 + investor->horizon;
    double range[2] = {fmin(asked[0], usual.range[STATE_WEALTH][0]),
                       fmax(asked[1], usual.range[STATE_WEALTH][1])};
    double spent[2] = {range[0] / years + formulas->mean_inflow / 10, range[1]};
    if (investor->consumes)
        TRY(check_utility(job, "investor.utility", formulas->utility_work, variables, 0, spent));
    size_t times = investor->bequest_at_death > 0 ? 8 : investor->bequest > 0;
    for (size_t i = 0; i < times; i++)
        for (size_t corner = 0; corner < count_corners(problem); corner++) {
            variables[VARIABLE_TIME] = investor->horizon * (1 - (double)i / 7);
            place_factors(problem, corner, 2, variables + VARIABLE_FACTORS);
            TRY(check_utility(job, "investor.terminal_utility", formulas->terminal_work, variables,
                              floor_at(problem, variables[VARIABLE_TIME]), range));
        }
    return OK;
}

Status formulas_explore(Job *job, const Problem *problem) {
    const Formulas *formulas = problem->formulas;
    double horizon = problem->investor.horizon, today[MAX_STATE_SIZE];
    problem_today(problem, today);
    JOB_TRY(job, "", formulas_check_state(problem, today));
    TRY(formulas_survey(problem));
    if (formulas->floor != FORMULA_ZERO) TRY(check_floor(job, problem));
    for (size_t i = 0; i <= CHECKED_TIMES; i++)
        TRY(check_time(job, problem, horizon * fmin((double)i / CHECKED_TIMES, 1 - 1e-8)));
    for (size_t i = 0; i < 2 * formulas->break_count; i++)
        TRY(check_time(job, problem, formulas->breaks[i / 2] + (i % 2 ? 1e-8 : -1e-8) * horizon));
    return OK;
}

Status formulas_check_settings(Job *job, const Problem *problem) {
    const Formulas *formulas = problem->formulas;
    bool scaled = !formulas->one_scale || formulas->scale[0] != FORMULA_ONE;
    bool compares = job_says(job, "decode.compare", "true");
    if (problem->actor.net.layers)
        return JOB_FAIL(job, "policy.file",
                        "an actor needs power utility and a linear market, and this job has "
                        "formulas; give a critic");
    if (problem->settings.harvest.estimator != TILTED)
        return JOB_FAIL(job, "harvest.estimator",
                        "%s needs power utility and a linear market, and this job has formulas; "
                        "use tilted",
                        job_text(job, "harvest.estimator"));
    if (compares || job_says(job, "decode.method", "barrier"))
        return JOB_FAIL(job, compares ? "decode.compare" : "decode.method",
                        "the barrier decoder needs power utility and a linear market, and this job "
                        "has formulas; use the qp alone");
    if (!formulas->one_scale && problem->mandate.caps[CAP_GROSS].is_set)
        return JOB_FAIL(job, "constraints.max_gross",
                        "this needs one market.volatility_scale for all assets");
    if (scaled && problem->mandate.caps[CAP_TRACKING].is_set)
        return JOB_FAIL(job, "constraints.benchmark",
                        "a cap on tracking error cannot go with market.volatility_scale");
    return OK;
}
