/* The stage that simulates each policy's expected utility from one state, and their differences. */
#include <string.h>

#include "portfolio/stages/parts.h"
#include "portfolio/train/contest.h"
#include "runtime/wording.h"

#define GROUP "evaluation"

enum { EVALUATE_PATHS = 65536, EVALUATE_STEPS = 64 };

typedef struct {
    size_t paths, steps; /* no paths for no evaluation */
    double tolerance, wealth, factors[MAX_FACTORS];
} EvaluateSettings;

#define AT(field) offsetof(EvaluateSettings, field)

static const Key evaluate_keys[] = {
    {"", KEY_SWITCH, .help = "simulate the policies' expected utility"},
    {"paths", KEY_COUNT, AT(paths), .help = "paths (default 65536 when evaluating)",
     .high = MAX_PATHS, .flags = KEY_EVEN},
    {"steps", KEY_COUNT, AT(steps), .help = "least time steps (default 64)", .low = 1,
     .high = MAX_STEPS},
    {"tolerance", KEY_NUMBER, AT(tolerance),
     .help = "steps rise until a return's time-step error is within this (default 1e-6)",
     .high = INFINITY},
    {"wealth", KEY_NUMBER, AT(wealth), .help = "starting wealth (default today's)", POSITIVE},
    {"factors", KEY_DATA, .help = "starting factors (default today's)"},
};
static const KeyGroup EVALUATE_KEYS = KEY_GROUP("evaluate", evaluate_keys);

static Status load(Session *session) {
    EvaluateSettings *own = session->settings;
    Solver *solver = session->context;
    Problem *problem = &solver->problem;
    Job *job = session->job;
    const Market *market = &problem->market;
    if (solver->restored) return OK;
    TRY(job_default(job, "evaluate.paths", "%d", job_has(job, "evaluate") ? EVALUATE_PATHS : 0));
    TRY(job_default(job, "evaluate.steps", "%d", EVALUATE_STEPS));
    TRY(job_default(job, "evaluate.tolerance", "1e-6"));
    TRY(job_default(job, "evaluate.wealth", "%.17g", problem->investor.wealth));
    if (market->factors)
        TRY(job_default_numbers(job, "evaluate.factors", market->initial, market->factors, 1));
    TRY(job_fill(job, &EVALUATE_KEYS, own));
    memcpy(own->factors, market->initial, sizeof(own->factors));
    TRY(job_vector(job, "evaluate.factors", factor_labels(market), JOB_OPTIONAL, own->factors));
    if (!own->paths) return OK;
    if (problem->formulas)
        return JOB_FAIL(job, "evaluate",
                        "certain returns need power utility and a linear market, and this job has "
                        "formulas; its certificate gives each policy's expected utility");
    if (own->paths < 4)
        return JOB_FAIL(job, "evaluate.paths", "a standard error needs at least 4 paths");
    JOB_TRY(job, "evaluate.wealth", investor_check_wealth(&problem->investor, own->wealth));
    problem->settings.has_critic = true;
    return policy_check_horizon(job, problem, "evaluation and improvement",
                                problem->investor.horizon);
}

static bool wanted(const Session *session) {
    return ((const EvaluateSettings *)session->settings)->paths;
}

/* The myopic policy is there only after solver_add_myopic. */
static size_t list_policies(const Solver *solver, Contest *contest, char **names) {
    const Settings *settings = &solver->problem.settings;
    const Policy **policies = contest->comparison.policies;
    size_t count = 0;
    if (settings->policy != POLICY_EXACT) {
        names[count] = settings->policy == POLICY_CRITIC ? "best" : "actor";
        policies[count++] = &solver->first;
    }
    if (settings->improves) {
        names[count] = "improved";
        policies[count++] = &solver->critic;
    }
    names[contest->myopic = count] = "myopic";
    policies[count++] = &solver->myopic;
    if (problem_has_closed_form(&solver->problem)) {
        names[count] = "closed_form";
        policies[count++] = NULL;
    }
    return contest->comparison.count = count;
}

static Status estimate(Session *session) {
    const EvaluateSettings *own = session->settings;
    const Solver *solver = session->context;
    const Settings *settings = &solver->problem.settings;
    bool chosen = settings->policy == POLICY_FILE || settings->policy == POLICY_TRAIN;
    double step = (2 + settings->improves) * solver->pilot.fine_step +
                  (chosen ? cost_step(solver, &solver->first, false) : 0);
    cost_add(&session->cost, "evaluation", 1.1 * step * (double)own->paths * (double)own->steps,
             (double)own->paths / MAX_LANES);
    return OK;
}

static const char *const MEASURES[] = {[AS_UTILITY] = "utility", [AS_RETURN] = "return"};
static const char *const PARTS[] = {"", "_se", "_gain", "_gain_se"};

static const char *const COUNTS[] = {"steps", "path_steps"};

static Status lay_out(Session *session) {
    const EvaluateSettings *own = session->settings;
    Store *store = session->store;
    Contest contest;
    char *names[MAX_COMPARED];
    size_t count = list_policies(session->context, &contest, names);
    TRY(store_axis(store, "policy", count, names));
    TRY(store_axis(store, "policy_2", count, names));
    for (size_t measure = 0; measure < LENGTH(MEASURES); measure++)
        for (size_t i = 0; i < LENGTH(PARTS); i++)
            TRY(store_define(store, NAME(GROUP "/%s%s", MEASURES[measure], PARTS[i]), STORE_FLOAT64,
                             i < 2 ? "policy" : "policy,policy_2"));
    TRY(store_define(store, GROUP "/return_step_error", STORE_FLOAT64, "policy"));
    TRY(store_define(store, GROUP "/heavy_tails", STORE_INT32, "policy"));
    for (size_t i = 0; i < LENGTH(COUNTS); i++) TRY(store_set_integer(store, GROUP, COUNTS[i], 0));
    return store_set_integer(store, GROUP, "degrees_of_freedom",
                             (int64_t)comparison_replicates(own->paths) - 1);
}

/* Entry (i, j) of a gain is policy i's less policy j's. */
static Status write_measure(const Contest *contest, Measure measure, Store *store) {
    size_t count = contest->comparison.count;
    double parts[LENGTH(PARTS)][MAX_COMPARED * MAX_COMPARED];
    for (size_t p = 0; p < count; p++) {
        Figure own = scores_figure(&contest->scores, measure, p, MAX_COMPARED);
        parts[0][p] = own.value;
        parts[1][p] = own.error;
        for (size_t other = 0; other < count; other++) {
            Figure gain = scores_figure(&contest->scores, measure, p, other);
            parts[2][p * count + other] = gain.value;
            parts[3][p * count + other] = gain.error;
        }
    }
    for (size_t i = 0; i < LENGTH(PARTS); i++)
        TRY(store_write(store, NAME(GROUP "/%s%s", MEASURES[measure], PARTS[i]),
                        i < 2 ? count : count * count, parts[i]));
    return OK;
}

static Status write_scores(const Contest *contest, Store *store) {
    size_t count = contest->comparison.count;
    double heavy[MAX_COMPARED], step_error[MAX_COMPARED];
    for (size_t p = 0; p < count; p++) {
        heavy[p] = contest->scores.of[p].heavy;
        step_error[p] = scores_figure(&contest->scores, AS_RETURN, p, MAX_COMPARED).time_step;
    }
    TRY(write_measure(contest, AS_UTILITY, store));
    TRY(write_measure(contest, AS_RETURN, store));
    TRY(store_write(store, GROUP "/return_step_error", count, step_error));
    TRY(store_write(store, GROUP "/heavy_tails", count, heavy));
    TRY(store_set_integer(store, GROUP, "steps", (int64_t)contest->comparison.steps));
    return store_set_integer(store, GROUP, "path_steps", (int64_t)contest->scores.path_steps);
}

static Status run(Session *session) {
    SCRATCH(scratch);
    const EvaluateSettings *own = session->settings;
    Solver *solver = session->context;
    Policy exact;
    char *names[MAX_COMPARED];
    Contest contest = {.comparison = {.paths = own->paths,
                                      .steps = own->steps,
                                      .state = {own->wealth, solver->problem.investor.horizon}},
                       .critic = &solver->problem.critic,
                       .tolerance = own->tolerance};
    memcpy(contest.comparison.state + STATE_FACTORS, own->factors, sizeof(own->factors));
    const Policy **last = &contest.comparison.policies[list_policies(solver, &contest, names) - 1];
    TRY(shard_agree(solver_add_myopic(session->arena, solver)));
    if (!*last) {
        TRY(shard_agree(policy_exact(&scratch, &solver->model, &exact)));
        *last = &exact;
    }
    TRY(contest_run(&scratch, session->run, "evaluate", &contest));
    return ON_ROOT(write_scores(&contest, session->store));
}

typedef struct {
    size_t count, myopic;
    char **names;
    double utility[MAX_COMPARED], rate[LENGTH(PARTS)][MAX_COMPARED * MAX_COMPARED];
} StoredScores;

static Status read_scores(const Session *session, StoredScores *scores) {
    Store *store = session->store;
    Shape shape;
    TRY(store_shape(store, GROUP "/utility", &shape));
    size_t count = size_min(shape.count, MAX_COMPARED);
    *scores = (StoredScores){.count = count};
    TRY(store_read(store, GROUP "/utility", count, scores->utility));
    for (size_t i = 0; i < LENGTH(PARTS); i++)
        TRY(store_read(store, NAME(GROUP "/return%s", PARTS[i]), i < 2 ? count : count * count,
                       scores->rate[i]));
    TRY(store_read_labels(store, session->arena, GROUP "/policy", count, &scores->names));
    for (size_t p = 0; p < count; p++)
        if (strcmp(scores->names[p], "myopic") == 0) scores->myopic = p;
    return OK;
}

/* The myopic policy is only a yardstick, and its value may well be infinite. */
static Status judge(Session *session) {
    StoredScores scores;
    TRY(read_scores(session, &scores));
    for (size_t p = 0; p < scores.count; p++)
        if (p != scores.myopic && isinf(scores.rate[1][p]))
            return FAIL(FLAGGED,
                        "the evaluation of the policy \"%s\" has heavy tails, so its error is "
                        "unknown; `costate show` says what to do",
                        scores.names[p]);
    return OK;
}

static Status summarise(Session *session) {
    StoredScores scores;
    char list[NAME_CAPACITY] = "";
    TRY(read_scores(session, &scores));
    for (size_t p = 0; p < scores.count; p++)
        name_format(list, "%s%s%s %s", NAME("%s", list), p ? ", " : "", scores.names[p],
                    isinf(scores.rate[1][p]) ? "unknown" : NAME("%.3f%%", 100 * scores.rate[0][p]));
    paragraph(session->summary, "Evaluation, as certain yearly returns: %s.", list);
    return OK;
}

static Status detail(Session *session) {
    FILE *out = session->summary;
    StoredScores scores;
    TRY(read_scores(session, &scores));
    fprintf(
        out,
        "\nEvaluation (simulated)  utility         certain yearly return    gain over myopic\n");
    for (size_t p = 0; p < scores.count; p++) {
        size_t pair = p * scores.count + scores.myopic;
        if (isinf(scores.rate[1][p])) {
            fprintf(out, "  %-21s unknown: its tails are heavy\n", scores.names[p]);
            continue;
        }
        fprintf(out, "  %-21s %-15.8g %.5f%% +- %.5f%%", scores.names[p], scores.utility[p],
                100 * scores.rate[0][p], 100 * scores.rate[1][p]);
        if (p != scores.myopic && !isinf(scores.rate[3][pair]))
            fprintf(out, "     %+.4f +- %.1e bp", 1e4 * scores.rate[2][pair],
                    1e4 * scores.rate[3][pair]);
        fprintf(out, "\n");
    }
    return OK;
}

const Stage EVALUATE_STAGE = {.keys = &EVALUATE_KEYS,
                              .settings_size = sizeof(EvaluateSettings),
                              .load = load,
                              .wanted = wanted,
                              .estimate = estimate,
                              .lay_out = lay_out,
                              .run = run,
                              .group = GROUP,
                              .judge = judge,
                              .summarise = summarise,
                              .detail = detail};
