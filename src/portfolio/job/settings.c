/* The settings of harvest, decode and improve, whose defaults depend on one another. */
#include "portfolio/job/parts.h"
#include "portfolio/model/formulas.h"
#include "portfolio/model/model.h"
#include "portfolio/train/matching.h"

/* The defaults that depend on other keys. The rest are in the tables. */
enum {
    HARVEST_STEPS = 16,
    TILTED_STEPS = 8,
    FIRST_PATHS = 128,
    FIRST_TWIN_PATHS = 2048,
    LEAST_TWIN_CAP = 4096,
    FEW_STATES = 32,
    USUAL_STATES = 128,
    LEAST_OUTER_PATHS = 32,
    PATHS_AN_OUTER_PATH = 8,
    FIRST_INNER_PATHS = 4,
    FIXED_INNER_PATHS = 8,
};
static const double TOTAL_TOLERANCE = 2e-3, NESTED_TOLERANCE = 1e-4;

/* The share of the tolerance that the critic aims to keep its own error within. */
static const double POLICY_SHARE = 0.4;

/* The same where wealth matters, and a further round of training is dear. */
static const double TWIN_POLICY_SHARE = 0.6;

#define PATH_COUNT(least) .low = (least), .high = MAX_PATHS, .flags = KEY_EVEN
#define AT(field) offsetof(Settings, field)

static const Key harvest_keys[] = {
    {"steps", KEY_COUNT, AT(harvest.steps),
     .help = "time steps from each state, which rise as the tolerance needs", .low = 1,
     .high = MAX_STEPS},
    {"paths", KEY_COUNT, AT(harvest.paths),
     .help = "paths a state for lambda and P, which rise likewise", PATH_COUNT(4)},
    {"outer_paths", KEY_COUNT, AT(harvest.outer_paths),
     .help = "first-step branches, two to a regression unit", PATH_COUNT(2)},
    {"inner_paths", KEY_COUNT, AT(harvest.inner_paths), .help = "continuations of each branch",
     .low = 2, .high = 1 << 20, .flags = KEY_EVEN},
    {"estimator", KEY_CHOICE, AT(harvest.estimator),
     .help = "default tilted; for an actor coupled, or anchored on the feedback graph",
     KEY_CHOICES(ESTIMATOR_NAMES)},
    {"graph", KEY_CHOICE, AT(harvest.graph), "fixed_latent", "what the derivatives pass through",
     KEY_CHOICES("fixed_latent", "feedback")},
    {"sampling", KEY_CHOICE, AT(harvest.sampling),
     .help = "of shocks (default sobol, but random with the published estimators)",
     KEY_CHOICES("sobol", "random")},
    {"holdout", KEY_FLAG, AT(harvest.holdout), "false", .help = "repeat on an independent bank"},
    {"tolerance", KEY_NUMBER, AT(harvest.tolerance),
     .help = "greatest standard error of a weight (default none; 1e-4 for a nested estimator "
             "without paths)",
     .high = INFINITY},
    {"max_paths", KEY_COUNT, AT(harvest.max_paths),
     .help = "most paths a state under a tolerance (default 262144, or fewer for a saver with many "
             "assets)",
     .low = 4, .high = MAX_PATHS},
    {"extrapolate", KEY_FLAG, AT(harvest.extrapolate),
     .help = "cancel the leading time-step error (default true, but in an experiment)"},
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
    {"", KEY_SWITCH,
     .help = "train the critic until it settles; harvest a chosen policy's states again under it"},
    {"rounds", KEY_COUNT, AT(improve.rounds), .help = "most rounds after the first (default 5)",
     .high = MAX_ROUNDS},
    {"states", KEY_COUNT, AT(improve.states), "32",
     "most states that a round is judged on (128 where wealth matters)", .low = 1, .high = 1e6},
    {"epochs", KEY_COUNT, AT(improve.epochs), "500", "of the second round; later ones grow",
     .low = 1, .high = MAX_EPOCHS},
    {"tolerance", KEY_NUMBER, AT(improve.tolerance),
     .help = "stop when no decision moves more (default 0.4 of the tolerance; 0.6 where wealth "
             "matters)",
     .high = INFINITY},
};
const KeyGroup IMPROVE_KEYS = KEY_GROUP("improve", improve_keys);

static size_t least_pairs(const Market *market, const HarvestSettings *harvest) {
    if (harvest->estimator == RAW_MOMENT) return 2;
    if (harvest->estimator == ANCHORED) return market->assets + market->factors + 2;
    size_t block = 1;
    while (block < 1 + market->factors) block *= 2;
    return size_max(market->factors + 3, divide_up(8 * block, harvest->inner_paths));
}

static Status choose_estimator(Job *job, bool experiment, Problem *problem) {
    Settings *settings = &problem->settings;
    const HarvestSettings *harvest = &settings->harvest;
    bool has_actor = problem->actor.net.layers || settings->policy == POLICY_TRAIN;
    bool nests = job_has(job, "harvest.outer_paths") || job_has(job, "harvest.inner_paths");
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    TRY(job_default(job, "harvest.estimator", "%s",
                    harvest->graph == FEEDBACK ? "anchored"
                    : has_actor || (experiment && (nests || settings->policy == POLICY_EXACT))
                        ? "coupled"
                        : "tilted"));
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    bool published = harvest->estimator == ANCHORED || harvest->estimator == RAW_MOMENT;
    if (!published && harvest->graph == FEEDBACK)
        return JOB_FAIL(job, "harvest.estimator",
                        "%s needs the fixed_latent graph; with feedback, use anchored",
                        harvest->estimator == COUPLED ? "coupled" : "tilted");
    if (harvest->estimator == TILTED && has_actor)
        return JOB_FAIL(job, "harvest.estimator",
                        "tilted needs a critic or the closed form; for an actor, use coupled");
    if (harvest->graph == FEEDBACK && problem->frozen.net.layers)
        return JOB_FAIL(
            job, "harvest.graph",
            "feedback needs an actor or the closed form, and policy.file holds a critic");
    if (published && job_has(job, "harvest.sampling") && harvest->sampling == SAMPLING_SOBOL)
        return JOB_FAIL(job, "harvest.sampling", "sobol needs the coupled estimator; use random");
    return job_default(job, "harvest.sampling", "%s", published ? "random" : "sobol");
}

/* By default the anchored regression has as many spare pairs as regressors. */
static size_t default_outer_paths(const Market *market, const HarvestSettings *harvest) {
    size_t pairs = size_max(harvest->paths / PATHS_AN_OUTER_PATH, LEAST_OUTER_PATHS) / 2;
    size_t least = least_pairs(market, harvest) * (harvest->estimator == ANCHORED ? 2 : 1);
    return 2 * size_max(pairs, least);
}

/* The harvest under the critic is the job's own if that is tilted. */
static void choose_best_harvest(Problem *problem) {
    const HarvestSettings *own = &problem->settings.harvest;
    HarvestSettings *best = &problem->settings.best_harvest;
    *best = own->estimator == TILTED ? *own
                                     : (HarvestSettings){.steps = TILTED_STEPS,
                                                         .paths = FIRST_PATHS,
                                                         .estimator = TILTED,
                                                         .sampling = SAMPLING_SOBOL,
                                                         .holdout = own->holdout,
                                                         .extrapolate = true,
                                                         .tolerance = own->tolerance,
                                                         .max_paths = USUAL_PATH_CAP};
    best->total_tolerance = own->total_tolerance > 0 ? own->total_tolerance : TOTAL_TOLERANCE;
    best->checks_policy = !problem->critic.exact;
}

/* The tables' own defaults are those that an empty job gets. */
Status settings_default(Problem *problem) {
    SCRATCH(scratch);
    Job *job = NULL;
    Settings *settings = &problem->settings;
    TRY(job_parse(&scratch, "the defaults", "seed: 0", NULL, 0, &job));
    TRY(job_check(job, PORTFOLIO_KEYS));
    settings->policy = POLICY_CRITIC;
    settings->critic = critic_settings(problem);
    return settings_load(job, false, problem->investor.horizon, problem);
}

static Status choose_budget(Job *job, const Market *market, Settings *settings) {
    const HarvestSettings *harvest = &settings->harvest;
    bool fixed = job_has(job, "harvest.paths") && harvest->tolerance == 0;
    bool tilted = harvest->estimator == TILTED;
    TRY(job_default(job, "harvest.tolerance", "%g", fixed || tilted ? 0 : NESTED_TOLERANCE));
    TRY(job_default(job, "harvest.paths", "%d", FIRST_PATHS));
    if (!tilted)
        TRY(job_default(job, "harvest.inner_paths", "%d",
                        fixed ? FIXED_INNER_PATHS : FIRST_INNER_PATHS));
    TRY(job_fill(job, &HARVEST_KEYS, settings));
    if (!tilted)
        TRY(job_default(job, "harvest.outer_paths", "%zu", default_outer_paths(market, harvest)));
    TRY(job_default(job, "harvest.max_paths", "%zu", size_max(USUAL_PATH_CAP, harvest->paths)));
    return job_fill(job, &HARVEST_KEYS, settings);
}

static Status check_budget(Job *job, const Market *market, const HarvestSettings *harvest) {
    size_t least = harvest->estimator == TILTED ? 0 : least_pairs(market, harvest);
    if (harvest->outer_paths / 2 < least)
        return JOB_FAIL(job, "harvest.outer_paths",
                        "%zu pairs are too few for this estimator's regression, "
                        "which needs %zu here; raise outer_paths to at least %zu",
                        harvest->outer_paths / 2, least, 2 * least);
    if ((double)harvest->outer_paths * (double)harvest->inner_paths > 8 * MAX_PATHS)
        return JOB_FAIL(job, "harvest.outer_paths",
                        "outer_paths times inner_paths may be at most %g", 8 * MAX_PATHS);
    if (harvest->tolerance + harvest->total_tolerance == 0 || harvest->max_paths >= harvest->paths)
        return OK;
    return JOB_FAIL(job, "harvest.max_paths", "this is below the first round's %zu paths",
                    harvest->paths);
}

/* Twins start with many paths, since the rare pair that straddles a limit holds much of the
 * variance. Under limits a twin's step costs in proportion to the assets. The cap then keeps a job
 * of up to USUAL_STATES states to the work of that many with one asset. */
static Status choose_twin_paths(Job *job, const Problem *problem) {
    size_t cap = USUAL_PATH_CAP, load = size_min(problem->settings.states, USUAL_STATES);
    if (problem_chart(problem) != CHART_IDENTITY) load *= problem->market.assets;
    for (; load > USUAL_STATES && cap > LEAST_TWIN_CAP; load /= 2) cap /= 2;
    TRY(job_default(job, "harvest.paths", "%zu", size_min(FIRST_TWIN_PATHS, cap / 8)));
    return job_default(job, "harvest.max_paths", "%zu", cap);
}

/* Beside a critic's training a few states' paths cost little, and more of them tighten the errors.
 */
static Status choose_first_paths(Job *job, const Problem *problem) {
    const Settings *settings = &problem->settings;
    bool spare = settings->policy == POLICY_CRITIC && settings->harvest.estimator == TILTED &&
                 settings->states && settings->states <= FEW_STATES &&
                 !problem_has_dear_steps(problem);
    return spare ? job_default(job, "harvest.paths", "%d", 4 * FIRST_PATHS) : OK;
}

static Status harvest_load(Job *job, bool experiment, double years, Problem *problem) {
    const Market *market = &problem->market;
    Settings *settings = &problem->settings;
    TRY(job_default(job, "harvest.extrapolate", "%s", experiment ? "false" : "true"));
    TRY(choose_estimator(job, experiment, problem));
    bool tilted = settings->harvest.estimator == TILTED;
    TRY(job_default(job, "harvest.steps", "%zu",
                    tilted ? TILTED_STEPS : steps_default(market, years, HARVEST_STEPS)));
    if (!job_has(job, "harvest.max_paths") && !job_has(job, "harvest.paths"))
        TRY((problem_has_twins(problem) ? choose_twin_paths : choose_first_paths)(job, problem));
    TRY(choose_budget(job, market, settings));
    TRY(check_budget(job, market, &settings->harvest));
    if (!tilted) JOB_TRY(job, "harvest.steps", steps_check(market, years, settings->harvest.steps));
    return OK;
}

static Status decode_load(Job *job, Problem *problem) {
    const DecodeSettings *decode = &problem->settings.decode;
    TRY(job_fill(job, &DECODE_KEYS, &problem->settings));
    if (decode->method == DECODE_QP && !decode->compare) return OK;
    const char *key = decode->method == DECODE_QP ? "decode.compare" : "decode.method";
    for (CapKind k = 0; k < CAPS; k++)
        if (problem->mandate.caps[k].is_set)
            return JOB_FAIL(job, key, "the barrier decoder cannot keep %s; use the qp alone",
                            CAP_NAMES[k]);
    if (!problem->costs.holdings) return OK;
    return JOB_FAIL(
        job, key,
        "the barrier decoder cannot take trading costs; use the qp alone, or remove costs");
}

/* A job that names its policy and gives both paths and steps is an experiment. That changes only
 * the defaults of other keys, so its resolved job means the same. */
Status settings_load(Job *job, bool named, double longest_state, Problem *problem) {
    bool experiment = named && job_has(job, "harvest.paths") && job_has(job, "harvest.steps");
    Settings *settings = &problem->settings;
    if (!experiment) TRY(job_default(job, "tolerance", "%g", TOTAL_TOLERANCE));
    TRY(job_fill(job, &ROOT_KEYS, settings));
    TRY(harvest_load(job, experiment, longest_state, problem));
    choose_best_harvest(problem);
    bool by_default =
        !experiment && settings->policy != POLICY_EXACT && !job_is_off(job, "improve");
    TRY(job_default(job, "improve.rounds", "%d",
                    job_has(job, "improve") || by_default ? USUAL_ROUNDS : 0));
    bool twins = problem_has_twins(problem);
    TRY(job_default(job, "improve.tolerance", "%.3g",
                    (twins ? TWIN_POLICY_SHARE : POLICY_SHARE) *
                        fmin(settings->best_harvest.total_tolerance, WORST_GOOD_ERROR)));
    /* A saver's critic can be wrong near one limit and right everywhere else. */
    if (twins) TRY(job_default(job, "improve.states", "%d", USUAL_STATES));
    TRY(job_fill(job, &IMPROVE_KEYS, settings));
    bool chosen = settings->policy == POLICY_FILE || settings->policy == POLICY_TRAIN;
    settings->improves = chosen && settings->improve.rounds;
    settings->has_critic = problem->critic.exact || !chosen || settings->improves ||
                           settings->harvest.total_tolerance > 0;
    settings->harvest.checks_policy = settings->has_critic && settings->policy != POLICY_EXACT &&
                                      (settings->improves || settings->harvest.total_tolerance > 0);
    if (problem->formulas) TRY(formulas_check_settings(job, problem));
    return decode_load(job, problem);
}
