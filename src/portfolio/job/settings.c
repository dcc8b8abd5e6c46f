/* The settings of harvest, decode and improve, whose defaults depend on one another. */
#include "portfolio/job/parts.h"

/* The defaults that depend on other keys. The rest are in the tables. */
enum {
    HARVEST_STEPS = 16,
    FIRST_PATHS = 128,
    LEAST_OUTER_PATHS = 32,
    PATHS_AN_OUTER_PATH = 8,
    FIRST_INNER_PATHS = 4,
    FIXED_INNER_PATHS = 8,
    PATH_CAP = 262144,
    IMPROVE_ROUNDS = 6,
};
static const double TOLERANCE = 1e-4;

#define PATH_COUNT(least) .low = (least), .high = MAX_PATHS, .flags = KEY_EVEN
#define AT(field) offsetof(Settings, field)

static const Key harvest_keys[] = {
    {"steps", KEY_COUNT, AT(harvest.steps),
     .help = "time steps from each state (default 16, more for fast factors)", .low = 1,
     .high = MAX_STEPS},
    {"paths", KEY_COUNT, AT(harvest.paths),
     .help = "paths a state for lambda and P; alone, it fixes the budget", PATH_COUNT(4)},
    {"outer_paths", KEY_COUNT, AT(harvest.outer_paths),
     .help = "first-step branches, two to a regression unit", PATH_COUNT(2)},
    {"inner_paths", KEY_COUNT, AT(harvest.inner_paths), .help = "continuations of each branch",
     .low = 2, .high = 1 << 20, .flags = KEY_EVEN},
    {"estimator", KEY_CHOICE, AT(harvest.estimator),
     .help = "of Z (default coupled; anchored on the feedback graph)",
     KEY_CHOICES("coupled", "anchored", "raw_moment")},
    {"graph", KEY_CHOICE, AT(harvest.graph), "fixed_latent", "what the derivatives pass through",
     KEY_CHOICES("fixed_latent", "feedback")},
    {"sampling", KEY_CHOICE, AT(harvest.sampling),
     .help = "of shocks (default sobol with coupled, else random)", KEY_CHOICES("sobol", "random")},
    {"holdout", KEY_FLAG, AT(harvest.holdout), "false", .help = "repeat on an independent bank"},
    {"tolerance", KEY_NUMBER, AT(harvest.tolerance),
     .help = "greatest standard error of a weight (default 1e-4 without paths)", .high = INFINITY},
    {"max_paths", KEY_COUNT, AT(harvest.max_paths),
     .help = "most paths a state under a tolerance (default 262144)", .low = 4, .high = MAX_PATHS},
    {"extrapolate", KEY_FLAG, AT(harvest.extrapolate),
     .help = "cancel the first-order time-step error (default: unless paths or steps is given)"},
};
const KeyGroup HARVEST_KEYS = KEY_GROUP("harvest", harvest_keys);

static const Key decode_keys[] = {
    {"method", KEY_CHOICE, AT(decode.method), "qp", "the decoder", KEY_CHOICES("qp", "barrier")},
    {"shift", KEY_FLAG, AT(decode.shift), "true", .help = "use zeta"},
    {"hedging", KEY_FLAG, AT(decode.hedging), "true", .help = "use the hedging term"},
    {"compare", KEY_FLAG, AT(decode.compare), "false",
     .help = "run the barrier decoder beside the QP"},
    {"epsilon", KEY_NUMBER, AT(decode.epsilon), "1e-6", "weight of the barrier", POSITIVE},
};
const KeyGroup DECODE_KEYS = KEY_GROUP("decode", decode_keys);

static const Key improve_keys[] = {
    {"", KEY_SWITCH, .help = "refit the actor to its decoded actions, and harvest again"},
    {"rounds", KEY_COUNT, AT(improve.rounds), .help = "most rounds (default 6 when improving)",
     .high = MAX_ROUNDS},
    {"states", KEY_COUNT, AT(improve.states), "1024", "states decoded a round", .low = 1,
     .high = 1e6},
    {"epochs", KEY_COUNT, AT(improve.epochs), "300", "epochs of each refit", .low = 1,
     .high = MAX_EPOCHS},
    {"tolerance", KEY_NUMBER, AT(improve.tolerance), "1e-4",
     "stop when decisions move less than this", .high = INFINITY},
};
const KeyGroup IMPROVE_KEYS = KEY_GROUP("improve", improve_keys);

static size_t least_pairs(const Market *market, const HarvestSettings *harvest) {
    if (harvest->estimator == RAW_MOMENT) return 2;
    if (harvest->estimator == ANCHORED) return market->assets + market->factors + 2;
    size_t block = 1;
    while (block < 1 + market->factors) block *= 2;
    return size_max(market->factors + 3, divide_up(8 * block, harvest->inner_paths));
}

static Status choose_estimator(Job *job, Settings *settings) {
    const HarvestSettings *harvest = &settings->harvest;
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    TRY(job_default(job, "harvest.estimator", "%s",
                    harvest->graph == FEEDBACK ? "anchored" : "coupled"));
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    bool coupled = harvest->estimator == COUPLED;
    if (coupled && harvest->graph == FEEDBACK)
        return JOB_FAIL(job, "harvest.estimator",
                        "coupled needs the fixed_latent graph; with feedback, use anchored");
    if (!coupled && job_has(job, "harvest.sampling") && harvest->sampling == SAMPLING_SOBOL)
        return JOB_FAIL(job, "harvest.sampling", "sobol needs the coupled estimator; use random");
    return job_default(job, "harvest.sampling", "%s", coupled ? "sobol" : "random");
}

/* By default the anchored regression has as many spare pairs as regressors. */
static size_t default_outer_paths(const Market *market, const HarvestSettings *harvest) {
    size_t pairs = size_max(harvest->paths / PATHS_AN_OUTER_PATH, LEAST_OUTER_PATHS) / 2;
    size_t least = least_pairs(market, harvest) * (harvest->estimator == ANCHORED ? 2 : 1);
    return 2 * size_max(pairs, least);
}

/* The tables' own defaults are those that an empty job gets. */
Status settings_default(Problem *problem, size_t paths, size_t inner_paths) {
    SCRATCH(scratch);
    Job *job = NULL;
    Settings *settings = &problem->settings;
    TRY(job_parse(&scratch, "the defaults", "seed: 0", NULL, 0, &job));
    TRY(job_check(job, PORTFOLIO_KEYS));
    TRY(job_fill(job, &TRAIN_KEYS, &settings->train));
    settings->train.seed = settings->seed;
    settings->train.steps = train_default_steps(problem);
    settings->harvest = (HarvestSettings){
        .steps = steps_default(&problem->market, problem->investor.horizon, HARVEST_STEPS),
        .paths = paths,
        .inner_paths = inner_paths,
        .estimator = COUPLED,
        .graph = FIXED_LATENT,
        .sampling = SAMPLING_SOBOL,
        .extrapolate = true,
        .max_paths = size_max(PATH_CAP, paths)};
    settings->harvest.outer_paths = default_outer_paths(&problem->market, &settings->harvest);
    return job_fill(job, &DECODE_KEYS, settings);
}

static Status choose_budget(Job *job, const Market *market, Settings *settings) {
    const HarvestSettings *harvest = &settings->harvest;
    bool fixed = job_has(job, "harvest.paths") && harvest->tolerance == 0;
    TRY(job_default(job, "harvest.tolerance", "%g", fixed ? 0 : TOLERANCE));
    TRY(job_default(job, "harvest.paths", "%d", FIRST_PATHS));
    TRY(job_default(job, "harvest.inner_paths", "%d",
                    fixed ? FIXED_INNER_PATHS : FIRST_INNER_PATHS));
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    TRY(job_default(job, "harvest.outer_paths", "%zu", default_outer_paths(market, harvest)));
    TRY(job_default(job, "harvest.max_paths", "%zu", size_max(PATH_CAP, harvest->paths)));
    return job_fill(job, &HARVEST_KEYS, settings);
}

static Status check_budget(Job *job, const Market *market, const HarvestSettings *harvest) {
    size_t least = least_pairs(market, harvest);
    if (harvest->outer_paths / 2 < least)
        return JOB_FAIL(job, "harvest.outer_paths",
                        "%zu pairs are too few for this estimator's regression, "
                        "which needs %zu here; raise outer_paths to at least %zu",
                        harvest->outer_paths / 2, least, 2 * least);
    if ((double)harvest->outer_paths * (double)harvest->inner_paths > 8 * MAX_PATHS)
        return JOB_FAIL(job, "harvest.outer_paths",
                        "outer_paths times inner_paths may be at most %g", 8 * MAX_PATHS);
    if (harvest->tolerance == 0 || harvest->max_paths >= harvest->paths) return OK;
    return JOB_FAIL(job, "harvest.max_paths", "this is below the first round's %zu paths",
                    harvest->paths);
}

static Status harvest_load(Job *job, bool automatic, double years, Problem *problem) {
    const Market *market = &problem->market;
    Settings *settings = &problem->settings;
    TRY(job_default(job, "harvest.extrapolate", "%s", automatic ? "true" : "false"));
    TRY(job_default(job, "harvest.steps", "%zu", steps_default(market, years, HARVEST_STEPS)));
    TRY(choose_estimator(job, settings));
    TRY(choose_budget(job, market, settings));
    TRY(check_budget(job, market, &settings->harvest));
    JOB_TRY(job, "harvest.steps", steps_check(market, years, settings->harvest.steps));
    return OK;
}

static Status decode_load(Job *job, Problem *problem) {
    const DecodeSettings *decode = &problem->settings.decode;
    TRY(job_fill(job, &DECODE_KEYS, &problem->settings));
    if (problem->costs.proportional == 0 || (decode->method == DECODE_QP && !decode->compare))
        return OK;
    return JOB_FAIL(
        job, decode->method == DECODE_QP ? "decode.compare" : "decode.method",
        "the barrier decoder cannot take trading costs; use the qp alone, or remove costs");
}

Status settings_load(Job *job, double longest_state, Problem *problem) {
    bool automatic = !job_has(job, "harvest.paths") && !job_has(job, "harvest.steps");
    Settings *settings = &problem->settings;
    bool by_default = automatic && settings->policy != POLICY_EXACT && !job_is_off(job, "improve");
    TRY(job_default(job, "improve.rounds", "%d",
                    job_has(job, "improve") || by_default ? IMPROVE_ROUNDS : 0));
    TRY(job_fill(job, &IMPROVE_KEYS, settings));
    double years = settings->improve.rounds ? problem->investor.horizon : longest_state;
    TRY(harvest_load(job, automatic, years, problem));
    return decode_load(job, problem);
}
