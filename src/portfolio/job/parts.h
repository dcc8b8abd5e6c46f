/* The parts of problem_load, each with its keys. Private to this folder. */
#pragma once

#include "core/name.h"
#include "portfolio/job/load.h"

extern const KeyGroup ROOT_KEYS, MARKET_KEYS, FACTOR_KEYS, GENERATE_KEYS, INVESTOR_KEYS,
    CONSUMPTION_KEYS, CONSTRAINT_KEYS, COST_KEYS, POLICY_KEYS, TRAIN_KEYS, STATE_KEYS, HARVEST_KEYS,
    DECODE_KEYS, IMPROVE_KEYS;

/* market.c. *latest is null, or the factors' last values in a history. */
Status market_load(Arena *arena, Job *job, uint64_t seed, Market *market, double **latest);

/* Once the formulas are read: today's factors, and the checks of the whole. */
Status market_complete(Job *job, const double *latest, Market *market);

/* formulas.c. What is constant or linear goes into the problem's numbers, and problem->formulas
 * holds the rest. With a `source`, the market's numbers and the tables are those of that result. */
extern const KeyGroup FORMULA_KEYS;
bool formulas_are_given(const Job *job);
Status formulas_load(Arena *arena, Job *job, Store *source, Problem *problem);

/* time_tables.c */
Status time_table_load(Arena *arena, Job *job, Store *source, TimeTable *table);
Status time_tables_write(Store *store, const Problem *problem);

/* formula_checks.c. The first needs the mandate, and surveys the factors for states_load. */
Status formulas_explore(Job *job, const Problem *problem);
Status formulas_check_utilities(Job *job, const Problem *problem, const StateRanges *queries);
Status formulas_check_settings(Job *job, const Problem *problem);

/* market_given.c, market_history.c, market_generate.c */
Status market_read_given(Arena *arena, Job *job, Market *market);
Status market_add_factors(Arena *arena, Job *job, Market *market, double **latest);
Status market_from_history(Arena *arena, Job *job, Market *market, double **latest);
Status market_generate(Arena *arena, Job *job, uint64_t seed, Market *market);

/* units.c. Each refuses percent where fractions are due, if the size makes that plain. */
Status premia_check_unit(Job *job, const Market *market);
Status holdings_check_unit(Job *job, const Problem *problem);

/* investor.c */
Status investor_load(Job *job, Investor *investor);
/* Reads the holdings and the costs by name, unless `costs` has them already. Checks the caps. */
Status costs_load(Arena *arena, Job *job, Problem *problem);

/* constraints.c, limit_files.c */
typedef struct {
    char *name;
    double *weights, lower, upper;
} LimitRow;

typedef struct {
    Arena *arena;
    const char *section;
    Labels assets;
    size_t count;
    LimitRow items[MAX_LIMIT_ROWS];
} Limits;

/* Appends a row of zero weights with no bounds. */
Status limits_add(Limits *limits, const char *name, LimitRow **limit);
Status limits_add_groups(Job *job, Limits *limits);
Status limits_add_file(const char *file, Limits *limits);

/* policy.c */
/* Whether the job chose its policy, and did not leave it to Costate. Ask before policy_load. */
bool policy_is_named(const Job *job);
Status policy_load(Job *job, Problem *problem);
Status policy_read_file(Arena *arena, Job *job, Problem *problem);

/* settings.c */
Status settings_load(Job *job, bool named, double longest_state, Problem *problem);

/* state_keys.c */
Status states_load(Job *job, const double *latest, Problem *problem, StateSource *source);

/* problem_file.c: lower, upper, matrix, row_lower and row_upper under a group. */
Status mandate_write(Store *store, const char *group, const Mandate *mandate);
Status mandate_read(Arena *arena, Store *store, const char *group, size_t assets, Mandate *mandate);

/* policy_file.c: where each of the job's names stands among the group's labels, if it has any. And
 * in each of `rows` runs of `stride` bytes, item i becomes the item that stood at source[i]. */
Status labels_match_stored(Arena *arena, Store *store, const char *group, Labels labels,
                           size_t **source);
Status reorder(void *data, size_t rows, size_t stride, size_t item, const size_t *source,
               size_t count);

/* actor_fit.c. `made_for` is null, or the actor's own mandate in the problem's order of assets. */
Status actor_check_sizes(const Actor *actor, const Problem *problem);
Status actor_check_chart(const Actor *actor, const Mandate *made_for, const Mandate *mandate);
