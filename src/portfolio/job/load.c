#include <string.h>

#include "portfolio/job/parts.h"
#include "portfolio/job/policy_file.h"
#include "portfolio/job/problem_file.h"

static const Key root_keys[] = {
    {"seed", KEY_SEED, offsetof(Settings, seed), "0", .help = "seed of all random numbers"},
    {"tolerance", KEY_NUMBER, offsetof(Settings, harvest.total_tolerance),
     .help = "target for a state's total error in a weight, and in consumption (default 0.002)",
     POSITIVE},
};
const KeyGroup ROOT_KEYS = KEY_GROUP("", root_keys);

const KeyGroup *const PORTFOLIO_KEYS[] = {
    &ROOT_KEYS,     &MARKET_KEYS,   &FACTOR_KEYS,      &HISTORY_KEYS, &PREDICTOR_KEYS,
    &GENERATE_KEYS, &INVESTOR_KEYS, &CONSUMPTION_KEYS, &FORMULA_KEYS, &CONSTRAINT_KEYS,
    &CAP_KEYS,      &COST_KEYS,     &POLICY_KEYS,      &TRAIN_KEYS,   &STATE_KEYS,
    &HARVEST_KEYS,  &DECODE_KEYS,   &IMPROVE_KEYS,     NULL};

static Status start(Job *job, Problem *problem) {
    memset(problem, 0, sizeof(*problem));
    TRY(job_fill(job, &ROOT_KEYS, &problem->settings));
    return investor_load(job, &problem->investor);
}

static Status check_actor_keeps_caps(Job *job, const Problem *problem) {
    bool has_actor = problem->settings.policy == POLICY_TRAIN || problem->actor.net.layers;
    if (!has_actor || !mandate_caps_weights(&problem->mandate)) return OK;
    return JOB_FAIL(
        job, problem->mandate.benchmark ? "constraints.benchmark" : "constraints.max_gross",
        "an actor cannot keep this limit along its paths; leave the policy to the critic");
}

Status problem_load(Arena *arena, Job *job, Problem *problem, StateSource *states) {
    double *latest = NULL;
    TRY(start(job, problem));
    TRY(market_load(arena, job, problem->settings.seed, &problem->market, &latest));
    TRY(formulas_load(arena, job, NULL, problem));
    TRY(market_complete(job, latest, &problem->market));
    TRY(limits_load(arena, job, &CONSTRAINT_KEYS, asset_labels(&problem->market),
                    &problem->mandate));
    TRY(caps_load(arena, job, &CAP_KEYS, asset_labels(&problem->market), &problem->mandate));
    if (problem->formulas) TRY(formulas_explore(job, problem));
    TRY(costs_load(arena, job, problem));
    bool named = policy_is_named(job);
    TRY(policy_load(job, problem));
    TRY(states_load(job, latest, problem, states));
    if (problem->formulas) TRY(formulas_check_utilities(job, problem, &states->ranges));
    double longest = states->ranges.range[STATE_HORIZON][1];
    bool from_file = problem->settings.policy == POLICY_FILE;
    if (from_file) TRY(policy_read_file(arena, job, problem));
    TRY(check_actor_keeps_caps(job, problem));
    TRY(settings_load(job, named, longest, problem));
    return from_file ? policy_check_horizon(job, problem, "the states", longest) : OK;
}

static bool is_under(const char *set, const char *path) {
    size_t length = strlen(path);
    return strncmp(set, path, length) == 0 && (set[length] == '.' || set[length] == '=');
}

static Status check_changes(char *const *sets, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *set = sets[i];
        if (!is_under(set, "decode") && !is_under(set, "costs"))
            return FAIL(BAD_INPUT,
                        "--set %.80s: stored adjoints can be decoded again only with other "
                        "keys under decode or costs; for anything else, run the job again",
                        set);
    }
    return OK;
}

/* What a result holds of the costs stands, unless it is set anew. */
static void forget_changed_costs(char *const *sets, size_t count, Costs *costs) {
    for (size_t i = 0; i < count; i++) {
        bool all = strncmp(sets[i], "costs=", 6) == 0;
        if (all || is_under(sets[i], "costs.holdings")) costs->holdings = NULL;
        if (all || is_under(sets[i], "costs.proportional")) costs->proportional = NULL;
        if (all || is_under(sets[i], "costs.impact")) costs->impact = NULL;
    }
}

static Status restore_networks(Arena *arena, Store *store, Problem *problem) {
    PolicyKind kind = problem->settings.policy;
    if (store_has(store, "critic") || kind == POLICY_CRITIC)
        TRY(critic_read(arena, store, "critic", problem, &problem->critic, &problem->earlier));
    if (store_has(store, FROZEN_CRITIC))
        return critic_read(arena, store, FROZEN_CRITIC, problem, &problem->frozen, NULL);
    if (kind == POLICY_FILE && problem->critic.exact && !store_has(store, "actor"))
        kind = problem->settings.policy = POLICY_EXACT;
    return kind == POLICY_FILE || kind == POLICY_TRAIN
               ? actor_read(arena, store, "actor", problem, &problem->actor)
               : OK;
}

/* The stored job was valid, but its files are not read again: today's state is in the result. */
static Status restore_today(Store *store, Market *market) {
    memcpy(market->initial, market->long_run_mean, sizeof(market->initial));
    return store_has(store, "market/initial")
               ? store_read(store, "market/initial", market->factors, market->initial)
               : OK;
}

Status problem_restore(Arena *arena, Store *store, const KeyGroup *const *keys, char *const *sets,
                       size_t set_count, Problem *problem, Job **restored) {
    char *text = NULL;
    Shape states = {0};
    TRY(check_changes(sets, set_count));
    TRY(store_get_text(store, arena, "", "job", &text));
    TRY(job_parse(arena, store_path(store), text, sets, set_count, restored));
    Job *job = *restored;
    TRY(job_check(job, keys));
    TRY(start(job, problem));
    TRY(problem_read(arena, store, problem));
    TRY(caps_read(job, &CAP_KEYS, &problem->mandate));
    if (problem->mandate.caps[CAP_TRACKING].is_set && !problem->mandate.benchmark)
        return FAIL(BAD_INPUT, "%s has no /constraints/benchmark", store_path(store));
    if (store_has(store, "states/wealth")) TRY(store_shape(store, "states/wealth", &states));
    problem->settings.states = states.count;
    bool named = policy_is_named(job);
    TRY(restore_today(store, &problem->market));
    TRY(formulas_load(arena, job, store, problem));
    TRY(policy_load(job, problem));
    TRY(restore_networks(arena, store, problem));
    forget_changed_costs(sets, set_count, &problem->costs);
    TRY(costs_load(arena, job, problem));
    TRY(settings_load(job, named, 0, problem));
    Settings *settings = &problem->settings;
    settings->has_critic &= problem->critic.exact || problem->critic.net.layers;
    settings->improves = policy_improved_by_critic(store);
    if (store_has(store, "adjoints"))
        settings->harvest.checks_policy = store_has(store, "adjoints/other_policy");
    return OK;
}
