/* From a job to a validated backtest. Rank 0 only. */
#pragma once

#include "backtest/backtest.h"
#include "io/job/keys.h"

extern const KeyGroup *const BACKTEST_KEYS[];

/* One key for each field of a Variant. */
extern const KeyGroup SWEEP_KEYS;

static inline double *variant_field(Variant *variant, const Key *key) {
    return (double *)variant + key->offset / sizeof(double);
}

/* Reads and checks the inputs of a job that has passed job_check. */
Status backtest_load(Arena *arena, Job *job, Backtest *backtest);

static inline DateText backtest_date(const Backtest *backtest, size_t row) {
    const History *history = &backtest->source->history;
    return history_date_text(history->calendar, history->dates[row]);
}

/* The parts of backtest_load. */

/* The keys that only the loading needs. */
typedef struct {
    const char *first_date, *last_date;
    bool default_limits;
    enum { PER_PERIOD, PER_YEAR } forecast_unit;
} Requests;

/* keys.c: loads the job's history, and reads the rules, the variants and the limits. */
Status backtest_read_keys(Arena *arena, Job *job, Backtest *backtest, Requests *requests);

/* panel.c */
Status panel_from_history(Arena *arena, Backtest *backtest);
Status panel_read_forecasts(Arena *arena, const char *file, bool yearly, Backtest *backtest);

/* membership.c. Marks the rows whose year the file lists; in the others all names are members. */
Status panel_read_members(Arena *arena, const char *file, Backtest *backtest, bool *listed);
