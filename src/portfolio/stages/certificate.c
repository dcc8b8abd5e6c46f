/* The stage that bounds the optimum from today's state, and deploys the policy nearest to it.
 *
 * The dual bound gives the gap of the critic's policy. A rival's gap is that plus what the rival
 * loses to it, since each policy needs a tilt of its own. */
#include <string.h>

#include "portfolio/estimate/bound.h"
#include "portfolio/estimate/formula_bound.h"
#include "portfolio/estimate/tally.h"
#include "portfolio/job/policy_file.h"
#include "portfolio/stages/parts.h"
#include "portfolio/train/contest.h"
#include "portfolio/train/sharpen.h"

#define GROUP "certificate"

enum { CONTEST_STEPS = 32, CONTEST_PATH_GROWTH = 32 };
enum { MOST_TWIN_STEPS = 4096, BOUND_PIECE = 64 /* paths */ };
static const double TELLING_ERROR = 1e-3; /* of a gain: one that is less bounds it usefully */

typedef struct {
    BoundSettings bound; /* no paths for no certificate */
    bool has_actor;      /* a chosen policy that reaches today's horizon */
    char deployed[16];   /* as a result that is read again says; else empty */
} CertificateSettings;

#define AT(field) offsetof(CertificateSettings, bound.field)

static const Key certificate_keys[] = {
    {"", KEY_SWITCH,
     .help = "bound the optimum, and deploy the best policy (default true, but in an experiment)"},
    {"paths", KEY_COUNT, AT(paths), "256", "paths of the bound, which rise as they need to",
     .low = 64, .high = MAX_PATHS, .flags = KEY_EVEN},
    {"steps", KEY_COUNT, AT(steps), "64", "least time steps of the bound", .low = 4,
     .high = MAX_STEPS},
    {"max_steps", KEY_COUNT, AT(max_steps), "1024",
     "they rise up to this (4096 where wealth matters)", .low = 4, .high = MAX_STEPS},
    {"tolerance", KEY_NUMBER, AT(tolerance), "1e-6",
     "the yearly return that the time step may add to a gap", POSITIVE},
};
static const KeyGroup CERTIFICATE_KEYS = KEY_GROUP(GROUP, certificate_keys);

static Status restore(Session *session) {
    CertificateSettings *own = session->settings;
    Solver *solver = session->context;
    char *name = NULL;
    if (!store_has_attribute(session->source, GROUP, "deployed")) return OK;
    TRY(store_get_text(session->source, session->arena, GROUP, "deployed", &name));
    snprintf(own->deployed, sizeof(own->deployed), "%s", name);
    solver->problem.settings.has_critic |= solver->problem.critic.net.layers > 0;
    return OK;
}

/* `costate train` is run for its policy, so a critic from it is certified too. */
static Status load(Session *session) {
    CertificateSettings *own = session->settings;
    Solver *solver = session->context;
    Problem *problem = &solver->problem;
    Settings *settings = &problem->settings;
    if (solver->restored) return restore(session);
    bool usual = solver->parts ? solver_decides(solver) : settings->policy == POLICY_CRITIC;
    if (job_is_off(session->job, GROUP) || !(usual || job_has(session->job, GROUP))) return OK;
    settings->has_critic = true;
    own->has_actor =
        settings->policy == POLICY_TRAIN ||
        (settings->policy == POLICY_FILE && policy_reaches(problem, problem->investor.horizon));
    if (problem_has_twins(problem))
        TRY(job_default(session->job, GROUP ".max_steps", "%d", MOST_TWIN_STEPS));
    return job_fill(session->job, &CERTIFICATE_KEYS, own);
}

static bool wanted(const Session *session) {
    const CertificateSettings *own = session->settings;
    return own->bound.paths || *own->deployed;
}

static Status estimate(Session *session) {
    const CertificateSettings *own = session->settings;
    const Solver *solver = session->context;
    double critic = solver->pilot.fine_step, paths = (double)own->bound.paths;
    double rivals =
        critic + (own->has_actor ? critic + cost_step(solver, &solver->first, false) : 0);
    double piece = (double)tally_draws(&solver->problem, BOUND_PIECE);
    double steps = (double)size_max(own->bound.steps, own->bound.max_steps);
    cost_add(&session->cost, GROUP,
             paths * (steps * critic + 16 * CONTEST_STEPS * (critic + rivals)), paths / piece);
    return OK;
}

static const char *entrant_name(const Solver *solver, size_t entrant) {
    if (entrant == ENTRANT_CRITIC)
        return solver->problem.critic.exact ? CLOSED_FORM_POLICY : "critic";
    if (entrant == ENTRANT_MYOPIC) return MYOPIC_POLICY;
    return solver->problem.frozen.net.layers ? FROZEN_CRITIC : "actor";
}

static void deploy(Solver *solver, size_t entrant) {
    const Policy *policies[ENTRANTS] = {&solver->critic, &solver->myopic, &solver->first};
    solver->best = policies[entrant];
}

/* In certain yearly returns. The first place is the deployed policy's, and the rest the rivals'. */
typedef struct {
    DualBound bound;
    Worth worth;
    size_t deployed;
    double upper, upper_se, critic_gap, path_steps;
    double gain, gain_se; /* of the deployed policy over the myopic one */
    double gap[ENTRANTS], gap_se[ENTRANTS], rate[ENTRANTS], rate_se[ENTRANTS], heavy[ENTRANTS];
    const char *withheld;
    const FormulaBound *utilities; /* under formulas, which have no certain returns; else null */
} Certificate;

/* A rival must win by more than the error, so that noise never displaces the critic. A policy with
 * heavy tails keeps its place only by a wide lead. */
static size_t find_winner(const Contest *contest) {
    const PolicyScores *scores = &contest->scores;
    size_t best = ENTRANT_CRITIC;
    if (contest->critic->exact) return best;
    for (size_t p = ENTRANT_MYOPIC; p < ENTRANTS && p < contest->comparison.count; p++) {
        Figure gain = scores_figure(scores, AS_RETURN, p, best);
        bool clear =
            scores->of[best].heavy ? !(gain.value < -4 * gain.sampling) : gain.value > gain.error;
        if (clear && !scores->of[p].heavy) best = p;
    }
    return best;
}

static const char *reason_withheld(const DualBound *bound, bool critic_is_heavy) {
    if (bound->verdict == BOUND_FAILED_PATHS) return "some paths overflowed";
    if (bound->verdict == BOUND_HEAVY_TAILS || critic_is_heavy) return "its tails are heavy";
    return "";
}

/* A gap that falls with the time step still bounds the continuous one, so only a rise is an error.
 * A rival's gap is a difference, and is never given as less than twice its error. */
static void fill_gaps(const Contest *contest, Certificate *made) {
    const PolicyScores *scores = &contest->scores;
    Figure level = scores_figure(scores, AS_RETURN, ENTRANT_CRITIC, MAX_COMPARED);
    bool holds = !*made->withheld;
    double gap = made->critic_gap = holds ? fmax(made->bound.gap, 0) : NAN;
    double error = holds ? hypot(made->bound.gap_se, 2 * fmin(made->bound.step_part, 0)) : NAN;
    Figure lead = scores_figure(scores, AS_RETURN, made->deployed, ENTRANT_CRITIC);
    double least = made->deployed == ENTRANT_CRITIC ? 0 : lead.value + 2 * hypot(error, lead.error);
    made->upper = level.value + (least > gap ? least : gap);
    made->upper_se = hypot(level.error, error);
    for (size_t place = 0; place < contest->comparison.count; place++) {
        size_t p = place ? place : made->deployed;
        Figure own = scores_figure(scores, AS_RETURN, p, MAX_COMPARED);
        Figure gain = scores_figure(scores, AS_RETURN, p, ENTRANT_CRITIC);
        bool heavy = scores->of[p].heavy;
        made->heavy[place] = heavy;
        made->rate[place] = heavy                                ? NAN
                            : place && own.value > made->rate[0] ? made->rate[0]
                                                                 : own.value;
        made->rate_se[place] = heavy ? NAN : own.error + (own.value - made->rate[place]);
        made->gap[place] = made->upper - made->rate[place];
        made->gap_se[place] = heavy || !holds ? NAN : hypot(error, gain.error);
    }
    made->gain = made->rate[0] - made->rate[ENTRANT_MYOPIC];
    made->gain_se = scores_figure(scores, AS_RETURN, made->deployed, ENTRANT_MYOPIC).error;
}

static double utility_error(const Worth *worth, double rate, double error) {
    return (worth_utility(worth, rate + error) - worth_utility(worth, rate - error)) / 2;
}

static const char *const BY_POLICY[] = {"gap",     "gap_se",     "return",     "return_se",
                                        "utility", "utility_se", "heavy_tails"};

static Status write_figures(Store *store, const Certificate *made) {
    const DualBound *bound = &made->bound;
    const struct {
        const char *name;
        double value;
    } figures[] = {{"paths", (double)bound->paths},
                   {"steps", (double)bound->steps},
                   {"path_steps", bound->path_steps + made->path_steps},
                   {"tail_share", bound->tail_share},
                   {"critic_gap", made->critic_gap},
                   {"step_part", bound->step_part},
                   {"discrete_upper_return", bound->upper},
                   {"discrete_upper_return_se", bound->upper_se}};
    for (size_t i = 0; i < LENGTH(figures); i++)
        TRY(store_set_number(store, GROUP, figures[i].name, figures[i].value));
    return store_set_short_text(store, GROUP, "withheld", made->withheld);
}

static const char *const SCALARS[] = {"upper",           "upper_se", "upper_return",
                                      "upper_return_se", "gain",     "gain_se"};

static Status lay_out(Session *session) {
    static char *const names[ENTRANTS] = {"best", "myopic", "actor"};
    const CertificateSettings *own = session->settings;
    Store *store = session->store;
    TRY(store_set_short_text(store, GROUP, "deployed", own->deployed));
    if (!own->bound.paths) return OK;
    TRY(store_axis(store, "policy", own->has_actor ? ENTRANTS : ENTRANT_ACTOR, names));
    for (size_t i = 0; i < LENGTH(BY_POLICY); i++)
        TRY(store_define(store, NAME(GROUP "/%s", BY_POLICY[i]), STORE_FLOAT64, "policy"));
    for (size_t i = 0; i < LENGTH(SCALARS); i++)
        TRY(store_define(store, NAME(GROUP "/%s", SCALARS[i]), STORE_FLOAT64, ""));
    TRY(store_set_text(store, GROUP, "model",
                       ((const Solver *)session->context)->problem.formulas
                           ? "The coefficients are frozen over each step, and a gap is to first "
                             "order in the return."
                           : "The bound is exact for the discrete model, whose drifts change only "
                             "between steps, without trading costs."));
    return write_figures(store, &(Certificate){.withheld = "pending"});
}

static Status write_certificate(const Session *session, size_t count, const Certificate *made) {
    Store *store = session->store;
    const Worth *worth = &made->worth;
    double utility[ENTRANTS], utility_se[ENTRANTS];
    const FormulaBound *given = made->utilities;
    for (size_t p = 0; p < count; p++) {
        utility[p] = given ? given->utility[p] : worth_utility(worth, made->rate[p]);
        utility_se[p] =
            given ? given->utility_se[p] : utility_error(worth, made->rate[p], made->rate_se[p]);
    }
    /* An error that swamps the gain comes from a few paths, and says nothing of its size. */
    bool has_gain = made->gain_se < fmax(fabs(made->gain) / 2, TELLING_ERROR) && !isnan(made->gain);
    const double *columns[] = {made->gap, made->gap_se, made->rate, made->rate_se,
                               utility,   utility_se,   made->heavy};
    const double scalars[] = {given ? given->upper : worth_utility(worth, made->upper),
                              given ? given->upper_se
                                    : utility_error(worth, made->upper, made->upper_se),
                              made->upper,
                              isnan(made->upper) ? NAN : made->upper_se,
                              has_gain ? made->gain : NAN,
                              has_gain ? made->gain_se : NAN};
    for (size_t i = 0; i < LENGTH(BY_POLICY); i++)
        TRY(store_write(store, NAME(GROUP "/%s", BY_POLICY[i]), count, columns[i]));
    for (size_t i = 0; i < LENGTH(SCALARS); i++)
        TRY(store_write(store, NAME(GROUP "/%s", SCALARS[i]), 1, &scalars[i]));
    TRY(write_figures(store, made));
    return store_set_short_text(store, GROUP, "deployed",
                                entrant_name(session->context, made->deployed));
}

static Status deploy_as_stored(Solver *solver, const char *name) {
    for (size_t entrant = 0; entrant < ENTRANTS; entrant++) {
        if (strcmp(name, entrant_name(solver, entrant)) != 0) continue;
        if (entrant == ENTRANT_CRITIC && !solver->critic.model) break;
        deploy(solver, entrant);
        return OK;
    }
    return FAIL(BAD_INPUT, "the result deploys the policy \"%s\", which it does not hold", name);
}

/* Under formulas the critic is always deployed. */
static Status certify_formulas(Session *session) {
    const CertificateSettings *own = session->settings;
    const Solver *solver = session->context;
    const Critic *rival = own->has_actor ? &solver->problem.frozen : NULL;
    FormulaBound found;
    TRY(formula_bound_find(session->run, GROUP, &solver->critic, rival, &own->bound, &found));
    Certificate made = {.bound = found.bound,
                        .upper = NAN,
                        .critic_gap = found.gap[ENTRANT_CRITIC],
                        .utilities = &found};
    made.withheld = reason_withheld(&found.bound, found.heavy[ENTRANT_CRITIC]);
    for (size_t p = 0; p < ENTRANTS; p++) {
        made.gap[p] = found.gap[p];
        made.gap_se[p] = found.gap_se[p];
        made.heavy[p] = found.heavy[p];
        made.rate[p] = made.rate_se[p] = NAN;
    }
    made.gain = found.gap[ENTRANT_MYOPIC] - found.gap[ENTRANT_CRITIC];
    made.gain_se = found.gap_se[ENTRANT_MYOPIC];
    return ON_ROOT(write_certificate(session, rival ? ENTRANTS : ENTRANT_ACTOR, &made));
}

/* The C API wants the choice alone, and a closed form needs no contest. */
static Status run(Session *session) {
    SCRATCH(scratch);
    const CertificateSettings *own = session->settings;
    Solver *solver = session->context;
    TRY(shard_agree(solver_add_myopic(session->arena, solver)));
    if (*own->deployed) return deploy_as_stored(solver, own->deployed);
    deploy(solver, ENTRANT_CRITIC);
    if (solver->problem.formulas) return session->policy_only ? OK : certify_formulas(session);
    if (session->policy_only && solver->problem.critic.exact) return OK;
    Contest contest = {
        .comparison = {.policies = {&solver->critic, &solver->myopic, &solver->first},
                       .count = own->has_actor ? ENTRANTS : ENTRANT_ACTOR,
                       .paths = 2 * own->bound.paths,
                       .steps = CONTEST_STEPS,
                       .variant = 1},
        .critic = &solver->problem.critic,
        .myopic = ENTRANT_MYOPIC,
        .tolerance = own->bound.tolerance,
        .most_paths = CONTEST_PATH_GROWTH * own->bound.paths};
    problem_today(&solver->problem, contest.comparison.state);
    TRY(contest_run(&scratch, session->run, GROUP, &contest));
    Certificate made = {.worth = contest.scores.worth,
                        .deployed = find_winner(&contest),
                        .path_steps = contest.scores.path_steps * (double)contest.comparison.count};
    deploy(solver, made.deployed);
    if (session->policy_only) return OK;
    TRY(bound_find(session->run, GROUP, &solver->critic, contest.comparison.state, &own->bound,
                   &made.bound));
    TRY(bound_sharpen(session->run, GROUP, &contest.comparison, &own->bound, &made.bound));
    made.withheld = reason_withheld(&made.bound, contest.scores.of[ENTRANT_CRITIC].heavy);
    fill_gaps(&contest, &made);
    return ON_ROOT(write_certificate(session, contest.comparison.count, &made));
}

const Stage CERTIFICATE_STAGE = {.keys = &CERTIFICATE_KEYS,
                                 .settings_size = sizeof(CertificateSettings),
                                 .load = load,
                                 .wanted = wanted,
                                 .estimate = estimate,
                                 .lay_out = lay_out,
                                 .run = run,
                                 .makes_policy = true,
                                 .group = GROUP "/gap",
                                 .summarise = summarise_certificate,
                                 .detail = detail_certificate};
