/* The stage that simulates wealth, consumption and weights under the deployed policy. */
#include <string.h>

#include "portfolio/estimate/outcomes.h"
#include "portfolio/model/formulas.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

#define GROUP "outcomes"

enum { LEAST_STEPS = 32, LEAST_YEARLY_STEPS = 4 };

typedef struct {
    size_t paths, steps; /* no paths for no outcomes */
    double level;
} OutcomeSettings;

#define AT(field) offsetof(OutcomeSettings, field)

static const Key outcome_keys[] = {
    {"", KEY_SWITCH,
     .help =
         "simulate the deployed policy from today's state (default true, but in an experiment)"},
    {"paths", KEY_COUNT, AT(paths), "2048", "paths", .low = 1024, .high = MAX_PATHS},
    {"steps", KEY_COUNT, AT(steps),
     .help = "time steps a year (default 4; more for short horizons and fast factors)", .low = 2,
     .high = MAX_STEPS, .flags = KEY_EVEN},
    {"level", KEY_NUMBER, AT(level),
     .help = "give the chance that final wealth is below this (default today's wealth)", POSITIVE},
};
static const KeyGroup OUTCOME_KEYS = KEY_GROUP(GROUP, outcome_keys);

static size_t usual_steps(const Problem *problem, size_t intervals) {
    const Investor *investor = &problem->investor;
    double first = outcome_year(investor->horizon, 1);
    size_t steps = steps_default(&problem->market, first, LEAST_YEARLY_STEPS);
    for (size_t j = 0; problem->formulas && j < problem->market.factors; j++)
        steps = size_max(steps, (size_t)(4 * first * problem->formulas->reversion[j]));
    steps = size_max(steps, divide_up(LEAST_STEPS, intervals));
    if (investor->consumes) steps = size_max(steps, (size_t)(8 * fmin(investor->max_rate, 2)));
    return 2 * size_min(divide_up(steps, 2), MAX_STEPS / 2 / intervals);
}

static Status load(Session *session) {
    OutcomeSettings *own = session->settings;
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Job *job = session->job;
    double horizon = problem->investor.horizon;
    size_t intervals = outcome_dates(horizon) - 1;
    if (solver->restored || job_is_off(job, GROUP)) return OK;
    if (!solver_decides(solver) && !job_has(job, GROUP)) return OK;
    if (problem->settings.policy == POLICY_FILE && !job_has(job, "certificate") &&
        !problem->settings.improves && !policy_reaches(problem, horizon))
        return job_has(job, GROUP) ? policy_check_horizon(job, problem, "the outcomes", horizon)
                                   : OK;
    if (problem->formulas && problem->formulas->allows_debt)
        return job_has(job, GROUP)
                   ? JOB_FAIL(job, GROUP,
                              "outcomes need wealth above 0, and investor.floor falls below it")
                   : OK;
    TRY(job_default(job, GROUP ".steps", "%zu", usual_steps(problem, intervals)));
    TRY(job_default(job, GROUP ".level", "%.17g", problem->investor.wealth));
    TRY(job_fill(job, &OUTCOME_KEYS, own));
    if (own->steps * intervals <= MAX_STEPS) return OK;
    return JOB_FAIL(job, GROUP ".steps", "over %g years this comes to more than %d steps", horizon,
                    MAX_STEPS);
}

static bool wanted(const Session *session) {
    return ((const OutcomeSettings *)session->settings)->paths;
}

static Status estimate(Session *session) {
    const OutcomeSettings *own = session->settings;
    const Solver *solver = session->context;
    double dates = (double)outcome_dates(solver->problem.investor.horizon);
    double tracked = (double)(TRACK_WEIGHTS + solver->model.assets);
    double bytes = 8 * dates * QUANTILES * tracked;
    double step = fmax(solver->pilot.fine_step, cost_step(solver, solver->best, false));
    cost_add(&session->cost, GROUP,
             1.25 * (double)own->paths * dates * ((double)own->steps * step + 5e-9 * tracked),
             (double)own->paths / MAX_LANES / 1.5);
    session->cost.rank_bytes += 16 * bytes;
    session->cost.file_bytes += 2 * bytes;
    return OK;
}

static const char *const TRACKED[] = {"wealth", "consumption", "weights"};
static const char *const SUFFIXES[] = {"", "_se"};

static bool is_tracked(const Problem *problem, size_t track) {
    return track != TRACK_CONSUMPTION || problem->investor.consumes;
}

static Status lay_out(Session *session) {
    SCRATCH(scratch);
    const OutcomeSettings *own = session->settings;
    const Problem *problem = &((const Solver *)session->context)->problem;
    Store *store = session->store;
    size_t dates = outcome_dates(problem->investor.horizon);
    double *years = NULL;
    TRY(NEW(&scratch, years, dates));
    for (size_t d = 0; d < dates; d++) years[d] = outcome_year(problem->investor.horizon, d);
    TRY(store_axis(store, "year", dates, NULL));
    TRY(store_axis(store, "quantile", QUANTILES, NULL));
    TRY(store_put(store, GROUP "/year", "year", years));
    TRY(store_put(store, GROUP "/quantile", "quantile", QUANTILE_LEVELS));
    for (size_t i = 0; i < LENGTH(SUFFIXES); i++) {
        for (size_t track = 0; track < LENGTH(TRACKED); track++)
            if (is_tracked(problem, track))
                TRY(store_define(store, NAME(GROUP "/%s%s", TRACKED[track], SUFFIXES[i]),
                                 STORE_FLOAT64,
                                 track == TRACK_WEIGHTS ? "year,quantile,asset" : "year,quantile"));
        TRY(store_define(store, NAME(GROUP "/shortfall%s", SUFFIXES[i]), STORE_FLOAT64, ""));
    }
    return store_set_number(store, GROUP, "level", own->level);
}

static Status write_tracks(const Problem *problem, const double *values, const char *suffix,
                           Store *store) {
    SCRATCH(scratch);
    size_t n = problem->market.assets, rows = outcome_dates(problem->investor.horizon) * QUANTILES;
    double *packed = NULL;
    TRY(NEW(&scratch, packed, rows * n));
    for (size_t track = 0; track < LENGTH(TRACKED); track++) {
        size_t width = track == TRACK_WEIGHTS ? n : 1;
        for (size_t row = 0; row < rows; row++)
            memcpy(packed + row * width, values + row * (TRACK_WEIGHTS + n) + track,
                   width * sizeof(double));
        if (is_tracked(problem, track))
            TRY(store_write(store, NAME(GROUP "/%s%s", TRACKED[track], suffix), rows * width,
                            packed));
    }
    return OK;
}

static Status write_outcomes(const Problem *problem, const Outcomes *outcomes, Store *store) {
    TRY(write_tracks(problem, outcomes->values, "", store));
    TRY(write_tracks(problem, outcomes->errors, "_se", store));
    TRY(store_write(store, GROUP "/shortfall", 1, &outcomes->shortfall));
    return store_write(store, GROUP "/shortfall_se", 1, &outcomes->shortfall_error);
}

static Status run(Session *session) {
    SCRATCH(scratch);
    const OutcomeSettings *own = session->settings;
    const Solver *solver = session->context;
    OutcomeOrder order = {
        .policy = solver->best, .level = own->level, .paths = own->paths, .steps = own->steps};
    Outcomes outcomes;
    problem_today(&solver->problem, order.state);
    TRY(outcomes_simulate(&scratch, session->run, GROUP, &order, &outcomes));
    return ON_ROOT(write_outcomes(&solver->problem, &outcomes, session->store));
}

static Status summarise(Session *session) {
    const Investor *investor = &((const Solver *)session->context)->problem.investor;
    Store *store = session->store;
    double wealth[QUANTILES], level = 0, chance = 0, error = 0;
    Shape years;
    TRY(store_shape(store, GROUP "/year", &years));
    TRY(store_check_rows(store, GROUP "/wealth", years.count, QUANTILES));
    TRY(store_read_rows(store, GROUP "/wealth", years.count - 1, 1, wealth));
    TRY(store_read(store, GROUP "/shortfall", 1, &chance));
    TRY(store_read(store, GROUP "/shortfall_se", 1, &error));
    TRY(store_get_number(store, GROUP, "level", &level));
    if (isnan(chance)) {
        fprintf(session->summary, "Outcomes: some paths overflowed under this policy.\n");
        return OK;
    }
    if (!store_has(store, "certificate/gap")) fputs("\nSimulated from today:\n", session->summary);
    paragraph(session->summary, "Final wealth: median %s; nine times in ten, %s to %s.",
              amount_text(wealth[QUANTILES / 2]).text, amount_text(wealth[0]).text,
              amount_text(wealth[QUANTILES - 1]).text);
    /* A consumer means to end with less than today's wealth, so only another level is news. */
    if (!investor->consumes || level != investor->wealth || session->verbose)
        paragraph(session->summary, "It ends below %s with a chance of %.1f%% +- %.2f%%.",
                  given_amount_text(level).text, 100 * chance, 100 * error);
    return OK;
}

const Stage OUTCOMES_STAGE = {.keys = &OUTCOME_KEYS,
                              .settings_size = sizeof(OutcomeSettings),
                              .load = load,
                              .wanted = wanted,
                              .estimate = estimate,
                              .lay_out = lay_out,
                              .run = run,
                              .group = GROUP,
                              .summarise = summarise};
