/* The last stage: what was flagged, in a user's words, and the keys that would mend it. The remedy
 * is stored too, for the report. tests/cli/test_summary.py tries each on a job that needs it. */
#include <math.h>
#include <string.h>

#include "portfolio/stages/answer.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

enum { USUAL_EPOCHS = 500 }; /* the default of improve.epochs */

enum { MORE_ROUNDS = 2, MORE_PATHS = 16, MOST_JUDGED = 512 };

typedef struct {
    size_t counts[STATE_STATUSES + 1], states, flagged;
    size_t own_flagged; /* under the job's own policy, where /improved supersedes it */
    double tolerance, worst_miss, today_status;
    bool policy_misses, budget_misses;
    bool withheld, heavy_actor, heavy_critic; /* the certificate, and the evaluation */
} Findings;

/* A state whose policy is far off stops early, so its other errors say nothing of the budget. */
static void weigh_causes(void *context, const double *parts, const double *other, size_t width) {
    (void)other;
    Findings *found = context;
    if (width != CAUSES) return;
    double budget = parts[CAUSE_SAMPLING] + parts[CAUSE_TIME_STEP], policy = parts[CAUSE_POLICY];
    if (!(budget + policy > found->tolerance)) return;
    found->worst_miss = fmax(found->worst_miss, budget + policy);
    found->policy_misses |= policy > found->tolerance / 2;
    found->budget_misses |= budget > found->tolerance / 2 && budget > policy / 4;
}

static Status find_misses(Store *store, const char *prefix, Findings *found) {
    static const char *const names[DECIDED] = {"decoded/weights_error_parts",
                                               "decoded/consumption_error_parts"};
    for (size_t d = 0; d < DECIDED; d++)
        if (store_has(store, NAME("%s%s", prefix, names[d])))
            TRY(digest_visit(store, prefix, names[d], NULL, weigh_causes, found));
    return OK;
}

static Status find_in_states(Store *store, Findings *found) {
    const char *best = results_best_prefix(store);
    size_t own[STATE_STATUSES + 1];
    TRY(digest_statuses(store, best, found->counts, LENGTH(found->counts)));
    TRY(digest_statuses(store, "", own, LENGTH(own)));
    for (size_t s = 0; s < LENGTH(own); s++) {
        found->states += found->counts[s];
        if (*best && s != STATE_GOOD && s != STATE_MISSED_TOLERANCE) found->own_flagged += own[s];
    }
    found->flagged = found->states - found->counts[STATE_GOOD];
    if (found->counts[STATE_MISSED_TOLERANCE]) TRY(find_misses(store, best, found));
    if (store_has(store, "today"))
        TRY(store_read(store, TODAY "states/status", 1, &found->today_status));
    double worst_of_the_job = found->worst_miss;
    if (found->today_status == STATE_MISSED_TOLERANCE) TRY(find_misses(store, TODAY, found));
    found->worst_miss = worst_of_the_job;
    return OK;
}

static Status find_in_evaluation(Arena *arena, Store *store, Findings *found) {
    Shape shape;
    double *errors = NULL;
    char **names = NULL;
    TRY(store_shape(store, "evaluation/return_se", &shape));
    TRY(NEW(arena, errors, shape.count));
    TRY(store_read(store, "evaluation/return_se", shape.count, errors));
    TRY(store_read_labels(store, arena, "evaluation/policy", shape.count, &names));
    for (size_t p = 0; p < shape.count; p++)
        if (isinf(errors[p]) && strcmp(names[p], "myopic") != 0)
            *(strcmp(names[p], "actor") == 0 ? &found->heavy_actor : &found->heavy_critic) = true;
    return OK;
}

static Status find(const Session *session, Findings *found) {
    const Settings *settings = &((const Solver *)session->context)->problem.settings;
    Store *store = session->store;
    char *withheld = "";
    *found =
        (Findings){.tolerance = fmin(settings->best_harvest.total_tolerance, WORST_GOOD_ERROR)};
    if (store_has(store, "states/status")) TRY(find_in_states(store, found));
    if (store_has(store, "evaluation")) TRY(find_in_evaluation(session->arena, store, found));
    if (store_has_attribute(store, "certificate", "withheld"))
        TRY(store_get_text(store, session->arena, "certificate", "withheld", &withheld));
    found->withheld = *withheld;
    return OK;
}

/* Overrides, as KEY=VALUE with spaces between, and what they do. */
typedef struct {
    char sets[NAME_CAPACITY];
    const char *purpose;
} Remedy;

static void add_set(Remedy *remedy, const char *set) {
    name_format(remedy->sets, "%s%s%s", NAME("%s", remedy->sets), *remedy->sets ? " " : "", set);
}

static bool trains_unusually(const Problem *problem) {
    const TrainSettings *train = &problem->settings.critic, usual = critic_settings(problem);
    return problem->settings.policy == POLICY_CRITIC &&
           (train->epochs < usual.epochs || train->batch < usual.batch ||
            train->learning_rate < 0.3 * usual.learning_rate ||
            train->learning_rate > usual.learning_rate ||
            train->hidden_width[0] < usual.hidden_width[0]);
}

/* First undoes what the job took from the default training. Past that, a critic that has settled
 * trains on only for a tighter target, judged at more states, and one that has not only with more
 * rounds. One that overflows is past the help of either. */
static void add_training(const Problem *problem, const Findings *found, Remedy *remedy) {
    const Settings *settings = &problem->settings;
    const ImproveSettings *improve = &settings->improve;
    if (trains_unusually(problem)) add_set(remedy, "policy=null");
    if (improve->rounds < USUAL_ROUNDS || improve->epochs < USUAL_EPOCHS ||
        improve->tolerance > found->tolerance)
        add_set(remedy, "improve=true");
    if (*remedy->sets || found->counts[STATE_NON_FINITE]) return;
    add_set(remedy,
            NAME("improve.rounds=%zu", size_min(improve->rounds + MORE_ROUNDS, MAX_ROUNDS)));
    add_set(remedy, NAME("improve.tolerance=%.2g", improve->tolerance / 4));
    if (improve->states < size_min(settings->states, MOST_JUDGED))
        add_set(remedy, NAME("improve.states=%zu", size_min(settings->states, MOST_JUDGED)));
}

static void add_paths(const Settings *settings, Remedy *remedy) {
    double cap = fmax(MORE_PATHS * (double)settings->best_harvest.max_paths, USUAL_PATH_CAP);
    add_set(remedy, NAME("harvest.max_paths=%.0f", fmin(cap, MAX_PATHS)));
}

static void remedy_critic(const Problem *problem, const Findings *found, Remedy *remedy) {
    const Settings *settings = &problem->settings;
    size_t missed = found->counts[STATE_MISSED_TOLERANCE];
    bool today_missed = found->today_status == STATE_MISSED_TOLERANCE;
    bool wild = found->flagged > missed || (found->today_status != STATE_GOOD && !today_missed);
    bool trains = problem->critic.net.layers &&
                  (wild || found->policy_misses || found->withheld || found->heavy_critic);
    bool samples = found->budget_misses || ((missed || today_missed || wild) && !trains);
    if (trains) add_training(problem, found, remedy);
    samples &= settings->harvest.estimator == TILTED; /* no other hands its cap to the critic's */
    if (samples) add_paths(settings, remedy);
    remedy->purpose = !samples ? "train better"
                      : trains ? "train better and allow more paths"
                               : "allow more paths";
}

/* More paths do not tame a policy or an estimator of the job's own choosing. */
static Remedy find_remedy(const Session *session, const Findings *found) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    const Settings *settings = &problem->settings;
    bool chosen = settings->policy == POLICY_FILE || settings->policy == POLICY_TRAIN;
    bool improved = store_has(session->store, "improved");
    bool by_default = improved ? !store_has(session->store, "improved/actor")
                               : !chosen && settings->harvest.estimator == TILTED &&
                                     settings->harvest.total_tolerance > 0;
    Remedy remedy = {0};
    bool nested_miss = improved && found->budget_misses && settings->harvest.estimator != TILTED;
    if (chosen && !improved && found->policy_misses && !found->heavy_actor &&
        found->flagged == found->counts[STATE_MISSED_TOLERANCE] &&
        answer_is_stored(session->store)) {
        remedy.purpose = "improve on the job's own policy";
        add_set(&remedy, "improve=true");
    } else if (found->own_flagged || found->heavy_actor || nested_miss ||
               (found->flagged && !by_default)) {
        remedy.purpose = "let Costate choose the policy and the budget";
        add_set(&remedy, "policy=null harvest=null improve=null");
        if (nested_miss) add_paths(settings, &remedy);
    } else {
        remedy_critic(problem, found, &remedy);
    }
    return remedy;
}

static Status lay_out(Session *session) {
    return store_set_short_text(session->store, "", "remedy", "");
}

static Status write_remedy(Session *session) {
    Findings found;
    TRY(find(session, &found));
    return store_set_short_text(session->store, "", "remedy", find_remedy(session, &found).sets);
}

static void print_flags(FILE *out, const Findings *found) {
    static const char *const troubles[STATE_STATUSES + 1] = {
        [STATE_NON_FINITE] = "had paths that turned non-finite, and got no weights",
        [STATE_BAD_CURVATURE] = "had too noisy an estimate of risk, and got no weights",
        [STATE_UNSOLVED] = "had a QP that was not solved, and got no weights",
        [STATE_HEAVY_TAILS] = "had heavy tails: a few paths dominate, so the errors are unreliable",
        [STATE_MISSED_TOLERANCE] = "missed the tolerance",
        [STATE_STATUSES] = "had an unknown status"};
    for (size_t s = STATE_GOOD + 1; s < LENGTH(troubles); s++)
        if (found->counts[s])
            paragraph(out, "FLAGGED: %zu of %zu states %s%s.", found->counts[s], found->states,
                      troubles[s],
                      s == STATE_MISSED_TOLERANCE && found->worst_miss > 0
                          ? NAME(", with errors of up to %s", bound_text(found->worst_miss).text)
                          : "");
    if (found->own_flagged)
        paragraph(out,
                  "FLAGGED: %zu of %zu states had heavy tails or failed under the job's own "
                  "policy. The weights above do not rest on it.",
                  found->own_flagged, found->states);
    if (found->heavy_actor || found->heavy_critic)
        paragraph(out, "FLAGGED: the evaluation of %s policy has heavy tails.",
                  found->heavy_actor ? "the job's own" : "the best");
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    Findings found;
    TRY(find(session, &found));
    Remedy remedy = find_remedy(session, &found);
    fputc('\n', out);
    if (found.states == 1 && !found.flagged && !found.own_flagged)
        paragraph(out, "The job's one state is not flagged.");
    else if (found.states && !found.flagged && !found.own_flagged)
        paragraph(out, "None of the job's %zu states is flagged.", found.states);
    print_flags(out, &found);
    if (*remedy.sets) {
        paragraph(out, "To %s, run the job again (with a new -o, or --force) and add",
                  remedy.purpose);
        fputc(' ', out);
        for (char *rest = remedy.sets; rest;) fprintf(out, " --set %s", strsep(&rest, " "));
        fputc('\n', out);
    } else if (found.flagged) {
        paragraph(out, "No key is known to mend this. Check the job's units and limits.");
    }
    if (!found.states)
        paragraph(out, "This is a policy alone. For weights, give it to a job as policy.file.");
    else if (!answer_is_stored(store))
        paragraph(out, "These are adjoints alone. costate decode turns them into weights.");
    if (!session->verbose)
        paragraph(out,
                  "More: costate show --verbose, costate-report (a page), costate-export (CSV).");
    return OK;
}

const Stage ADVICE_STAGE = {.lay_out = lay_out, .write = write_remedy, .summarise = summarise};
