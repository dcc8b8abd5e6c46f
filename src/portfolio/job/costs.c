/* The job's trading costs. */
#include "portfolio/decode/stays.h"
#include "portfolio/job/parts.h"

enum { MOST_IMPACT = 1000000 };

static const Key cost_keys[] = {
    {"proportional", KEY_DATA,
     .help = "cost of a unit of weight traded, for all assets or for each", .high = 1},
    {"impact", KEY_DATA,
     .help = "trading x of wealth costs impact x^2 / 2, for all assets or for each",
     .high = MOST_IMPACT},
    {"period", KEY_NUMBER, offsetof(Costs, period),
     .help = "years between trades (default a trading day, 1/252)", .low = 1e-6, .high = 1000},
    {"holding_period", KEY_NUMBER, offsetof(Costs, holding_period),
     .help = "years over which a trade must earn its cost (default: derived for each asset)",
     POSITIVE},
    {"holdings", KEY_DATA, .help = "current weights; a name left out holds 0"},
};
const KeyGroup COST_KEYS = KEY_GROUP("costs", cost_keys);

/* The keys' own ranges cover only numbers in the job, and not those in a file. */
Status charges_load(Arena *arena, Job *job, const char *path, Labels assets, double most,
                    double **values) {
    bool any = false;
    *values = NULL;
    if (!job_has(job, path)) return OK;
    TRY(NEW(arena, *values, assets.count));
    TRY(job_vector(job, path, assets, JOB_ONE_FOR_ALL, *values));
    for (size_t i = 0; i < assets.count; i++) {
        if (!((*values)[i] >= 0 && (*values)[i] <= most))
            return JOB_FAIL(job, path, "%s has %g, but a cost is a fraction from 0 to %g",
                            assets.names[i], (*values)[i], most);
        any |= (*values)[i] > 0;
    }
    if (!any) *values = NULL;
    return OK;
}

/* Unless a result has supplied the values already. Absent, they are 0. */
static Status read_charge(Arena *arena, Job *job, const char *path, Labels assets, double most,
                          double **values, bool *any) {
    if (!*values) TRY(charges_load(arena, job, path, assets, most, values));
    if (!*values) TRY(NEW(arena, *values, assets.count));
    for (size_t i = 0; i < assets.count; i++) *any |= (*values)[i] > 0;
    return OK;
}

/* Without a charge every stay is one period, and no signal is discounted. */
static Status choose_periods(Arena *arena, Job *job, Problem *problem) {
    Costs *costs = &problem->costs;
    bool stated = job_has(job, "costs.holding_period");
    if (!stated) TRY(job_default(job, "costs.period", "%.17g", 1.0 / 252));
    TRY(job_fill(job, &COST_KEYS, costs));
    if (stated) return OK;
    TRY(NEW(arena, costs->stays, problem->market.assets));
    JOB_TRY(job, "costs", stays_of_problem(problem));
    return OK;
}

Status costs_load(Arena *arena, Job *job, Problem *problem) {
    if (job_has(job, "costs") && problem->formulas)
        return JOB_FAIL(job, "costs",
                        "trading costs need power utility and a linear market, and this job has "
                        "formulas");
    Labels assets = asset_labels(&problem->market);
    Costs *costs = &problem->costs;
    bool charged = false, capped = problem->mandate.caps[CAP_TURNOVER].is_set;
    if (job_has(job, "costs") && !capped && !job_has(job, "costs.proportional") &&
        !job_has(job, "costs.impact"))
        return JOB_FAIL(
            job, "costs.proportional",
            "this key is required, unless there is costs.impact or constraints.max_turnover");
    TRY(read_charge(arena, job, "costs.proportional", assets, 1, &costs->proportional, &charged));
    TRY(read_charge(arena, job, "costs.impact", assets, MOST_IMPACT, &costs->impact,
                    &costs->has_impact));
    if (!costs->holdings) {
        TRY(NEW(arena, costs->holdings, assets.count));
        TRY(job_vector(job, "costs.holdings", assets, JOB_OPTIONAL | JOB_SPARSE_FILE,
                       costs->holdings));
        TRY(holdings_check_unit(job, problem));
    }
    JOB_TRY(job, "constraints",
            mandate_check_caps(&problem->mandate, problem->market.covariance, costs->holdings,
                               assets.names));
    if (charged || costs->has_impact || capped) return choose_periods(arena, job, problem);
    *costs = (Costs){0};
    return OK;
}
