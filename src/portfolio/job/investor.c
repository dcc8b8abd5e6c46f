/* The investor. */
#include "portfolio/job/parts.h"

#define AT(field) offsetof(Investor, field)

static const Key investor_keys[] = {
    {"risk_aversion", KEY_NUMBER, AT(risk_aversion),
     .help = "relative risk aversion; 1 is log utility", .high = 500, .flags = KEY_ABOVE_LOW},
    {"horizon", KEY_NUMBER, AT(horizon), .help = "years to the end of the plan", .high = 1000,
     .flags = KEY_ABOVE_LOW | KEY_REQUIRED},
    {"discount", KEY_NUMBER, AT(discount), "0", .help = "yearly rate of time preference"},
    {"bequest", KEY_NUMBER, AT(bequest), "1",
     "weight of terminal utility; may be 0 with consumption", .high = INFINITY},
    {"bequest_at_death", KEY_NUMBER, AT(bequest_at_death),
     .help = "weight of terminal utility at a death before the horizon (default 0)",
     .high = INFINITY},
    {"wealth", KEY_NUMBER, AT(wealth), "1", "today's wealth", POSITIVE},
};
const KeyGroup INVESTOR_KEYS = KEY_GROUP("investor", investor_keys);

static const Key consumption_keys[] = {
    {"min_rate", KEY_NUMBER, AT(min_rate), "0", "least share of wealth consumed a year",
     .high = INFINITY},
    {"max_rate", KEY_NUMBER, AT(max_rate), .help = "greatest share of wealth consumed a year",
     .high = INFINITY, .flags = KEY_ABOVE_LOW | KEY_REQUIRED},
};
const KeyGroup CONSUMPTION_KEYS = KEY_GROUP("investor.consumption", consumption_keys);

Status investor_load(Job *job, Investor *investor) {
    if (!job_has(job, "investor.risk_aversion") && !job_has(job, "investor.utility") &&
        !job_has(job, "investor.terminal_utility"))
        return JOB_FAIL(job, "investor.risk_aversion", "this key is required: %s",
                        investor_keys[0].help);
    TRY(job_fill(job, &INVESTOR_KEYS, investor));
    investor->consumes = job_has(job, "investor.consumption");
    if (investor->consumes) TRY(job_fill(job, &CONSUMPTION_KEYS, investor));
    if (investor->bequest == 0 && !investor->consumes)
        return JOB_FAIL(job, "investor.bequest", "must be above 0 without consumption");
    if (investor->bequest_at_death > 0 && !job_has(job, "investor.mortality"))
        return JOB_FAIL(job, "investor.bequest_at_death", "this needs investor.mortality");
    JOB_TRY(job, "investor.wealth", investor_check_wealth(investor, investor->wealth));
    if (investor->min_rate <= investor->max_rate) return OK;
    return JOB_FAIL(job, "investor.consumption.min_rate", "%g is above max_rate, %g",
                    investor->min_rate, investor->max_rate);
}

/* P scales as X^-(gamma+1) and the value as X^(1-gamma); the first has the larger exponent. */
Status investor_check_wealth(const Investor *investor, double wealth) {
    if (!(wealth > 0)) return FAIL(BAD_INPUT, "wealth must be above 0, not %g", wealth);
    if ((investor->risk_aversion + 1) * fabs(log10(wealth)) <= 280) return OK;
    return FAIL(BAD_INPUT,
                "at risk aversion %g, the adjoints of wealth %g lie outside 1e-280 to "
                "1e280; change the unit of wealth to bring it nearer 1",
                investor->risk_aversion, wealth);
}
