/* The parts of problem_load, each with its keys. For src/portfolio_job and its tests. */
#pragma once

#include <math.h>

#include "history/history.h"
#include "io/job/data.h"
#include "portfolio/job/load.h"

extern const KeyGroup SEED_KEYS, MARKET_KEYS, FACTOR_KEYS, HISTORY_KEYS, PREDICTOR_KEYS,
    GENERATE_KEYS, INVESTOR_KEYS, CONSUMPTION_KEYS, CONSTRAINT_KEYS, COST_KEYS, POLICY_KEYS,
    TRAIN_KEYS, STATE_KEYS, HARVEST_KEYS, DECODE_KEYS, IMPROVE_KEYS, EVALUATE_KEYS,
    BACKTEST_LIMIT_KEYS;

static inline Labels asset_labels(const Market *market) {
    return (Labels){market->asset_names, market->assets, "asset"};
}

static inline Labels factor_labels(const Market *market) {
    return (Labels){market->factor_names, market->factors, "factor"};
}

/* market.c. *latest is null, or the factors' last values in a history. */
Status market_load(Arena *arena, Job *job, uint64_t seed, Market *market, double **latest);
Status market_allocate(Arena *arena, Market *market);
Status names_numbered(Arena *arena, const char *noun, size_t count, char ***names);

/* market_given.c, market_history.c, market_generate.c */
Status market_read_given(Arena *arena, Job *job, Market *market);
Status history_read_settings(Job *job, HistorySettings *settings);
Status market_from_history(Arena *arena, Job *job, Market *market, double **latest);
Status market_generate(Arena *arena, Job *job, uint64_t seed, Market *market);

/* investor.c */
Status investor_load(Job *job, Investor *investor);
Status investor_check_wealth(const Investor *investor, double wealth);
/* Reads the holdings too, unless `costs` has them already. */
Status costs_load(Arena *arena, Job *job, Problem *problem);

/* constraints.c, limit_files.c */
Status constraints_load(Arena *arena, Job *job, const Market *market, Mandate *mandate);
/* The same from CONSTRAINT_KEYS or BACKTEST_LIMIT_KEYS. */
Status limits_load(Arena *arena, Job *job, const KeyGroup *keys, Labels assets, Mandate *mandate);

typedef struct {
    char *name;
    double *weights, lower, upper;
} Limit;

typedef struct {
    Arena *arena;
    const char *section;
    Labels assets;
    size_t count;
    Limit items[MAX_LIMIT_ROWS];
} Limits;

typedef struct {
    char text[64];
} KeyPath;

KeyPath limits_key(const Limits *limits, const char *key);

/* Appends a row of zero weights with no bounds. */
Status limits_add(Limits *limits, const char *name, Limit **limit);
Status limits_add_groups(Job *job, Limits *limits);
Status limits_add_file(const char *file, Limits *limits);

/* policy.c */
Status policy_load(Job *job, Problem *problem);
Status policy_read_actor(Arena *arena, Job *job, double longest_state, Problem *problem);

/* settings.c */
Status settings_load(Job *job, double longest_state, Problem *problem);

/* time_steps.c: the default of a key that counts steps over `years`, and the check of its value. */
Status steps_default(Job *job, const char *path, const Market *market, double years, size_t usual);
Status steps_check(Job *job, const char *path, const Market *market, double years, size_t steps);

/* state_keys.c */
Status states_load(Job *job, const double *latest, Problem *problem, StateSource *source);

/* problem_file.c: lower, upper, matrix, row_lower and row_upper under a group. */
Status mandate_write(Store *store, const char *group, const Mandate *mandate);
Status mandate_read(Arena *arena, Store *store, const char *group, size_t assets, Mandate *mandate);

/* actor_fit.c. `made_for` is null, or the actor's own mandate in the problem's order of assets. */
Status actor_check_sizes(const Actor *actor, const Problem *problem);
Status actor_check_chart(const Actor *actor, const Mandate *made_for, const Mandate *mandate);
