/* From a job, or from a result, to a validated problem. Rank 0 only; see problem_share. */
#pragma once

#include "history/history.h"
#include "io/job/data.h"
#include "io/job/keys.h"
#include "io/store/store.h"
#include "portfolio/model/states.h"

/* The settings.states query states, streamed from a file or drawn, in constant memory. */
typedef struct {
    const char *file;   /* null if they are drawn */
    StateRanges ranges; /* holds every state, those of a file too; wealth is less any floor */
    StateRanges drawn;  /* where states are drawn */
    bool today;         /* state 0 is today's */
    bool above_floor;   /* wealth is drawn as the surplus over the floor */
} StateSource;

/* Calls `visit` on each record in turn. Rank 0 only. */
typedef Status StateVisitor(void *context, const double *record);
Status states_visit(const StateSource *source, const Problem *problem, StateVisitor *visit,
                    void *context);

/* After problem_write: defines and fills states/wealth, states/horizon and states/factors. */
Status states_write(const StateSource *source, const Problem *problem, Store *store);

/* The keys of a portfolio job, but for those that its stages bring. */
extern const KeyGroup *const PORTFOLIO_KEYS[];

/* Reads and checks the inputs of a job that has passed job_check. */
Status problem_load(Arena *arena, Job *job, Problem *problem, StateSource *states);

/* The problem of a result file, from its `job` attribute and what problem_write wrote, with the
 * actor under "actor" if there is one. `sets` may change keys under decode and costs. */
Status problem_restore(Arena *arena, Store *store, const KeyGroup *const *keys, char *const *sets,
                       size_t set_count, Problem *problem, Job **restored);

static inline Labels asset_labels(const Market *market) {
    return (Labels){market->asset_names, market->assets, "asset"};
}

static inline Labels factor_labels(const Market *market) {
    return (Labels){market->factor_names, market->factors, "factor"};
}

/* The parts of loading that stages, the backtest and the C API use too. */

extern const KeyGroup HISTORY_KEYS, PREDICTOR_KEYS, BACKTEST_LIMIT_KEYS, CAP_KEYS,
    BACKTEST_CAP_KEYS;

Status history_read_settings(Job *job, HistorySettings *settings);
Status limits_load(Arena *arena, Job *job, const KeyGroup *keys, Labels assets, Mandate *mandate);
/* After limits_load. caps_read leaves out the benchmark's weights, and so reads no file. */
Status caps_load(Arena *arena, Job *job, const KeyGroup *keys, Labels assets, Mandate *mandate);
Status caps_read(Job *job, const KeyGroup *keys, Mandate *mandate);
/* A cost for each asset, up to `most`. Null if the key is absent, or all are 0. */
Status charges_load(Arena *arena, Job *job, const char *path, Labels assets, double most,
                    double **values);
Status investor_check_wealth(const Investor *investor, double wealth);

/* Whether the actor or critic of policy.file was made for a horizon this long. */
bool policy_reaches(const Problem *problem, double years);

/* Refuses the actor of policy.file unless it covers `years`, which `what` ("the states") reach. */
Status policy_check_horizon(Job *job, const Problem *problem, const char *what, double years);

/* The time steps for `years`: `usual`, or more for fast factors. And the check of any number. */
size_t steps_default(const Market *market, double years, size_t usual);
Status steps_check(const Market *market, double years, size_t steps);

/* The defaults of harvest.max_paths and improve.rounds. */
enum { USUAL_PATH_CAP = 262144, USUAL_ROUNDS = 5 };

/* The default critic, harvest and decoding, for a problem that no job describes. */
Status settings_default(Problem *problem);
