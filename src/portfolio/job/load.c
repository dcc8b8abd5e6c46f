#include <string.h>

#include "portfolio/job/actor_file.h"
#include "portfolio/job/parts.h"
#include "portfolio/job/problem_file.h"

static const Key seed_keys[] = {
    {"seed", KEY_SEED, offsetof(Settings, seed), "0", .help = "seed of all random numbers"},
};
const KeyGroup SEED_KEYS = KEY_GROUP("", seed_keys);

const KeyGroup *const PORTFOLIO_KEYS[] = {&SEED_KEYS,
                                          &MARKET_KEYS,
                                          &FACTOR_KEYS,
                                          &HISTORY_KEYS,
                                          &PREDICTOR_KEYS,
                                          &GENERATE_KEYS,
                                          &INVESTOR_KEYS,
                                          &CONSUMPTION_KEYS,
                                          &CONSTRAINT_KEYS,
                                          &COST_KEYS,
                                          &POLICY_KEYS,
                                          &TRAIN_KEYS,
                                          &STATE_KEYS,
                                          &HARVEST_KEYS,
                                          &DECODE_KEYS,
                                          &IMPROVE_KEYS,
                                          NULL};

static Status start(Job *job, Problem *problem) {
    memset(problem, 0, sizeof(*problem));
    TRY(job_fill(job, &SEED_KEYS, &problem->settings));
    return investor_load(job, &problem->investor);
}

Status problem_load(Arena *arena, Job *job, Problem *problem, StateSource *states) {
    double *latest = NULL;
    TRY(start(job, problem));
    TRY(market_load(arena, job, problem->settings.seed, &problem->market, &latest));
    TRY(limits_load(arena, job, &CONSTRAINT_KEYS, asset_labels(&problem->market),
                    &problem->mandate));
    TRY(costs_load(arena, job, problem));
    TRY(policy_load(job, problem));
    TRY(states_load(job, latest, problem, states));
    double longest = states->ranges.range[STATE_HORIZON][1];
    TRY(settings_load(job, longest, problem));
    if (problem->settings.policy != POLICY_FILE) return OK;
    return policy_read_actor(arena, job, longest, problem);
}

static bool is_under(const char *set, const char *path) {
    size_t length = strlen(path);
    return strncmp(set, path, length) == 0 && (set[length] == '.' || set[length] == '=');
}

static Status check_changes(char *const *sets, size_t count, bool *new_holdings) {
    for (size_t i = 0; i < count; i++) {
        const char *set = sets[i];
        if (!is_under(set, "decode") && !is_under(set, "costs"))
            return FAIL(BAD_INPUT,
                        "--set %.80s: stored adjoints can be decoded again only with other "
                        "keys under decode or costs; for anything else, run the job again",
                        set);
        *new_holdings |= is_under(set, "costs.holdings") || strncmp(set, "costs=", 6) == 0;
    }
    return OK;
}

Status problem_restore(Arena *arena, Store *store, const KeyGroup *const *keys, char *const *sets,
                       size_t set_count, Problem *problem, Job **restored) {
    bool new_holdings = false;
    char *text = NULL;
    Shape states = {0};
    TRY(check_changes(sets, set_count, &new_holdings));
    TRY(store_get_text(store, arena, "", "job", &text));
    TRY(job_parse(arena, store_path(store), text, sets, set_count, restored));
    Job *job = *restored;
    TRY(job_check(job, keys));
    TRY(start(job, problem));
    TRY(problem_read(arena, store, problem));
    if (store_has(store, "states/wealth")) TRY(store_shape(store, "states/wealth", &states));
    problem->settings.states = states.count;
    TRY(policy_load(job, problem));
    if (problem->settings.policy != POLICY_EXACT)
        TRY(actor_read(arena, store, "actor", problem, &problem->actor));
    if (new_holdings) problem->costs.holdings = NULL;
    TRY(costs_load(arena, job, problem));
    return settings_load(job, 0, problem);
}
