/* From a job to a validated study. Rank 0 only, but for study_share. */
#pragma once

#include "backtest/backtest.h"
#include "io/job/sweep.h"

extern const KeyGroup *const BACKTEST_KEYS[];

/* One key for each field of a Variant. */
extern const KeyGroup VARIANT_KEYS;

/* Reads and checks the inputs of a job that has passed job_check. */
Status study_load(Arena *arena, Job *job, Study *study);

/* Collective: gives rank 0's study to the other ranks. */
Status study_share(Arena *arena, Study *study);

static inline DateText backtest_date(const Backtest *backtest, size_t row) {
    const History *history = &backtest->source->history;
    return history_date_text(history->calendar, history->dates[row]);
}

/* The parts of study_load. */

typedef struct {
    const char *key, *file;
    enum { PER_PERIOD, PER_YEAR } unit;
    double half_life;
} ForecastFile;

/* The keys that only the loading needs. */
typedef struct {
    const char *first_date, *last_date, *rebalance, *membership;
    bool default_limits;
    ForecastFile files[MAX_FORECAST_FILES];
} Requests;

/* One of an array: a backtest takes what it can from the panels of those before it. */
typedef struct {
    Job *job; /* of its first variant */
    Backtest *backtest;
    size_t earlier_count;
    Requests requests;
    bool *listed;  /* for each row: whether the membership file has its year; null without one */
    size_t *names; /* room for a universe */
} BacktestLoading;

/* keys.c: the history, which all variants share; a Variant from each of `jobs`; and all
 * the rest. */
Status backtest_read_history(Arena *arena, Job *job, Backtest *backtest);
Status backtest_read_variants(Arena *arena, Job *const *jobs, Backtest *backtest);
Status backtest_read_keys(Arena *arena, Job *job, Backtest *backtest, Requests *requests);

/* load.c, in this order. A date that the job leaves open is not before `earliest` or after
 * `latest`.
 */
Status backtest_open(Arena *arena, BacktestLoading *loading);
Status backtest_choose_first(const BacktestLoading *loading, size_t earliest);
Status backtest_choose_last(const BacktestLoading *loading, size_t latest);
Status backtest_finish(Arena *arena, const BacktestLoading *loading);

/* panel.c */
Status panel_from_history(Arena *arena, Backtest *backtest);
Status panel_read_forecasts(Arena *arena, const ForecastFile *request, const Backtest *backtest,
                            double **values);

/* membership.c. Marks the rows whose year the file lists; in the others all names are members. */
Status panel_read_members(Arena *arena, const char *file, Backtest *backtest, bool *listed);

/* schedule.c, once the days are chosen. */
Status schedule_make(Arena *arena, const char *text, Backtest *backtest);
