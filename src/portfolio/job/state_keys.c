/* The job's states: a file, which is checked in a first pass, or ranges to draw from. */
#include "portfolio/job/parts.h"
#include "portfolio/model/formulas.h"

/* Around a history's latest factors, states reach this many of the factors' spreads. */
static const double LATEST_REACH = 0.5;

typedef struct {
    size_t count;
    StateRanges ranges;
    bool today;
} Survey;

static const Key state_keys[] = {
    {"file", KEY_FILE, .help = "a table with the columns wealth, horizon and each factor"},
    {"count", KEY_COUNT, offsetof(Survey, count), "128", "or how many states to draw", .low = 1,
     .high = MAX_STATES},
    {"today", KEY_FLAG, offsetof(Survey, today),
     .help = "the first of them is today's (default true without a states key)"},
    {"wealth", KEY_RANGE, offsetof(Survey, ranges.range[STATE_WEALTH]),
     .help = "range of wealth (default [0.3, 3]; where wealth matters, around today's)", POSITIVE},
    {"surplus", KEY_RANGE, offsetof(Survey, ranges.range[STATE_WEALTH]),
     .help = "or of wealth above the floor (the default under one)", POSITIVE},
    {"horizon", KEY_RANGE, offsetof(Survey, ranges.range[STATE_HORIZON]),
     .help = "range of years left (default 1% to 100% of the horizon)", POSITIVE},
    {"factors", KEY_DATA,
     .help = "range of each factor (default two spreads about its long-run mean)"},
};
const KeyGroup STATE_KEYS = KEY_GROUP("states", state_keys);

static Status survey_state(void *context, const double *record) {
    Survey *survey = context;
    for (size_t i = 0; i < survey->ranges.size; i++) {
        double *range = survey->ranges.range[i];
        range[0] = survey->count ? fmin(range[0], record[i]) : record[i];
        range[1] = survey->count ? fmax(range[1], record[i]) : record[i];
    }
    return ++survey->count <= MAX_STATES ? OK : FAIL(BAD_INPUT, "more than %d states", MAX_STATES);
}

typedef struct {
    const Problem *problem;
    double range[2];
} SurplusSurvey;

static Status survey_surplus(void *context, const double *record) {
    SurplusSurvey *survey = context;
    TRY(formulas_check_state(survey->problem, record));
    double surplus = record[STATE_WEALTH] - formulas_at(survey->problem, record)->floor;
    survey->range[0] = fmin(survey->range[0], surplus);
    survey->range[1] = fmax(survey->range[1], surplus);
    return OK;
}

static Status survey_file(Job *job, const Problem *problem, StateSource *source, Survey *survey) {
    static const char *const others[] = {"states.count",   "states.today",   "states.wealth",
                                         "states.horizon", "states.factors", "states.surplus"};
    for (size_t i = 0; i < LENGTH(others); i++)
        if (job_has(job, others[i]))
            return JOB_FAIL(
                job, others[i],
                "this is for drawn states, and cannot go with states.file; to "
                "replace the file on the command line, write --set 'states={count: 128}'");
    TRY(job_file(job, "states.file", &source->file));
    JOB_TRY(job, "states.file", states_visit(source, problem, survey_state, survey));
    return survey->count ? OK : JOB_FAIL(job, "states.file", "%s holds no states", source->file);
}

static Status read_ranges(Job *job, const Problem *problem, Survey *survey) {
    double(*range)[2] = survey->ranges.range;
    size_t k = problem->market.factors;
    TRY(job_default(job, "states.today", "%s", job_has(job, "states") ? "false" : "true"));
    if (job_has(job, "states.wealth") && job_has(job, "states.surplus"))
        return JOB_FAIL(job, "states.surplus", "this cannot go with states.wealth; keep one");
    bool floored = problem->formulas && problem->formulas->floor != FORMULA_ZERO;
    if (!job_has(job, "states.wealth") && !job_has(job, "states.surplus"))
        TRY(job_default(job, floored ? "states.surplus" : "states.wealth", "[%.3g, %.3g]",
                        range[STATE_WEALTH][0], range[STATE_WEALTH][1]));
    TRY(job_default_numbers(job, "states.horizon", range[STATE_HORIZON], 2, 1));
    if (k) TRY(job_default_numbers(job, "states.factors", range[STATE_FACTORS], k, 2));
    TRY(job_fill(job, &STATE_KEYS, survey));
    for (size_t end = 0; end < 2; end++)
        JOB_TRY(job, "states.wealth",
                investor_check_wealth(&problem->investor, range[STATE_WEALTH][end]));
    if (range[STATE_HORIZON][1] > problem->investor.horizon)
        return JOB_FAIL(job, "states.horizon", "%.15g is beyond the investor's horizon, %.15g",
                        range[STATE_HORIZON][1], problem->investor.horizon);
    if (!job_has(job, "states.factors")) return OK;
    return job_ranges(job, "states.factors", factor_labels(&problem->market),
                      range + STATE_FACTORS);
}

Status states_load(Job *job, const double *latest, Problem *problem, StateSource *source) {
    Survey survey = {.ranges = states_default_ranges(problem)};
    for (size_t f = 0; latest && !job_has(job, "states") && f < problem->market.factors; f++) {
        if (isnan(latest[f]) || (problem->formulas && problem->formulas->positive[f])) continue;
        double reach =
            LATEST_REACH * market_factor_spread(&problem->market, f, problem->investor.horizon);
        survey.ranges.range[STATE_FACTORS + f][0] = latest[f] - reach;
        survey.ranges.range[STATE_FACTORS + f][1] = latest[f] + reach;
    }
    *source = (StateSource){0};
    TRY(job_has(job, "states.file") ? survey_file(job, problem, source, &survey)
                                    : read_ranges(job, problem, &survey));
    problem->settings.states = survey.count;
    source->drawn = survey.ranges;
    source->today = survey.today;
    double today[MAX_STATE_SIZE];
    problem_today(problem, today);
    if (survey.today) TRY(survey_state(&survey, today));
    source->ranges = survey.ranges;
    source->above_floor = job_has(job, "states.surplus");
    if (!problem->formulas) return OK;
    SurplusSurvey surplus = {.problem = problem, .range = {INFINITY, 0}};
    JOB_TRY(job, "states", states_visit(source, problem, survey_surplus, &surplus));
    for (size_t end = 0; end < 2; end++)
        source->ranges.range[STATE_WEALTH][end] = surplus.range[end];
    return OK;
}
