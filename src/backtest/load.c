#include "backtest/load.h"

#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/ridge.h"
#include "backtest/universe.h"

enum { LEAST_DAYS = 2 };

typedef struct {
    Job *job;
    Backtest *backtest;
    Requests requests;
    bool *listed;  /* for each row: whether the membership file has its year; null without one */
    size_t *names; /* room for a universe */
} Loading;

static Status read_files(Arena *arena, Loading *loading) {
    Job *job = loading->job;
    Backtest *backtest = loading->backtest;
    const char *file = NULL;
    TRY(panel_from_history(arena, backtest));
    TRY(NEW(arena, loading->names, backtest->panel.assets));
    if (job_has(job, "backtest.membership")) {
        TRY(NEW(arena, loading->listed, backtest->panel.rows));
        TRY(job_file(job, "backtest.membership", &file));
        JOB_TRY(job, "backtest.membership",
                panel_read_members(arena, file, backtest, loading->listed));
    }
    if (backtest->rules.method != FORECAST_FILE) return OK;
    TRY(job_file(job, "backtest.forecast.file", &file));
    JOB_TRY(
        job, "backtest.forecast.file",
        panel_read_forecasts(arena, file, loading->requests.forecast_unit == PER_YEAR, backtest));
    return OK;
}

static size_t count_gaps(const double *values, size_t count) {
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++) gaps += isnan(values[i]) != 0;
    return gaps;
}

/* What the files beside the history lack for a trade at this row, or null. */
static const char *lack_at(const Loading *loading, size_t row) {
    const Backtest *backtest = loading->backtest;
    const Panel *panel = &backtest->panel;
    size_t known = row - backtest->rules.delay, n = panel->assets, k = backtest->factors;
    if (row + 1 < panel->rows && isnan(panel->cash[row + 1])) return "the cash rate has no value";
    if (loading->listed && !loading->listed[row])
        return "the membership file has no name of the history in that year";
    if (panel->forecasts && count_gaps(panel->forecasts + known * n, n) == n)
        return "the forecast file has no current row";
    if (k && count_gaps(backtest->source->predictors.values + known * k, k))
        return "a predictor has no current value";
    return NULL;
}

/* What keeps the first trade from being at this row, or null. */
static const char *obstacle_at(const Loading *loading, size_t row) {
    const Backtest *backtest = loading->backtest;
    const Rules *rules = &backtest->rules;
    size_t k = backtest->factors;
    if (row < rules->window + rules->delay)
        return "a whole `window` of returns must come before it";
    size_t known = row - rules->delay;
    if (rules->method == FORECAST_RIDGE && known < ridge_first_row(rules))
        return "the ridge needs 13 months of prices before it";
    if (lack_at(loading, row)) return lack_at(loading, row);
    if (k && count_gaps(backtest->source->predictors.values + (known - rules->window) * k,
                        rules->window * k))
        return "the predictors have gaps in the `window` before it";
    return universe_list(backtest, row, loading->names)
               ? NULL
               : "no name has a whole `window` without gaps before it";
}

static Status choose_first(const Loading *loading, size_t last) {
    Backtest *backtest = loading->backtest;
    const char *stated = loading->requests.first_date;
    size_t row = 0;
    if (stated)
        JOB_TRY(loading->job, "backtest.first_date",
                history_rows_before(&backtest->source->history, stated, &row));
    if (row + LEAST_DAYS > last)
        return JOB_FAIL(loading->job, "backtest.first_date",
                        "fewer than %d periods are left before the last date, %s", LEAST_DAYS,
                        backtest_date(backtest, last).text);
    while (!stated && row + LEAST_DAYS < last && obstacle_at(loading, row)) row++;
    backtest->first = row;
    if (!obstacle_at(loading, row)) return OK;
    return JOB_FAIL(loading->job, stated ? "backtest.first_date" : "backtest.window",
                    "%s: the first trade cannot be %s %s: %s (the window is %zu)",
                    stated ? "too early" : "the history is too short",
                    stated ? "at" : "even as late as", backtest_date(backtest, row).text,
                    obstacle_at(loading, row), backtest->rules.window);
}

static Status choose_days(const Loading *loading) {
    Job *job = loading->job;
    Backtest *backtest = loading->backtest;
    const char *stated = loading->requests.last_date;
    size_t rows = backtest->panel.rows;
    if (stated)
        JOB_TRY(job, "backtest.last_date",
                history_rows_through(&backtest->source->history, stated, &rows));
    if (!rows)
        return JOB_FAIL(job, "backtest.last_date", "the history starts later, at %s",
                        backtest_date(backtest, 0).text);
    TRY(choose_first(loading, rows - 1));
    size_t last = backtest->first;
    while (last < rows - 1 && !lack_at(loading, last)) last++;
    backtest->days = last - backtest->first;
    if (last < rows - 1) {
        error_set("no trade can be made at %s: %s", backtest_date(backtest, last).text,
                  lack_at(loading, last));
        if (stated || backtest->days < LEAST_DAYS)
            return job_blame(job, "backtest.last_date"), BAD_INPUT;
        notice("%s, so the backtest ends there", error_message());
    }
    TRY(job_default(job, "backtest.first_date", "\"%s\"",
                    backtest_date(backtest, backtest->first).text));
    return job_default(job, "backtest.last_date", "\"%s\"", backtest_date(backtest, last).text);
}

/* The limits must be met by each universe's names alone. */
static Status check_universes(const Loading *loading) {
    SCRATCH(scratch);
    const Backtest *backtest = loading->backtest;
    Mandate mandate;
    Window before = {.count = SIZE_MAX};
    size_t *kept = NULL;
    TRY(NEW(&scratch, kept, backtest->panel.assets));
    TRY(universe_mandate(&scratch, backtest, &mandate));
    for (size_t row = backtest->first; row < backtest->first + backtest->days; row++) {
        size_t count = universe_list(backtest, row, loading->names);
        if (count == before.count && !memcmp(kept, loading->names, count * sizeof(size_t)))
            continue;
        before = (Window){.columns = memcpy(kept, loading->names, count * sizeof(size_t)),
                          .count = count};
        universe_restrict(backtest, &before, &mandate);
        TRY_IN(mandate_check(&mandate, backtest->source->history.names),
               "at %s, when %zu names can be held", backtest_date(backtest, row).text, count);
    }
    return OK;
}

static Status check_splits(const Backtest *backtest) {
    const Rules *rules = &backtest->rules;
    size_t start = backtest_known_row(backtest, 0) + 1 - rules->window;
    if (rules->method == FORECAST_RIDGE) start -= size_min(start, ridge_first_row(rules));
    return history_check_jumps(&backtest->source->history,
                               !backtest->source->settings->verified_jumps, start,
                               backtest->first + backtest->days + 1);
}

Status backtest_load(Arena *arena, Job *job, Backtest *backtest) {
    Loading loading = {.job = job, .backtest = backtest};
    *backtest = (Backtest){0};
    TRY(backtest_read_keys(arena, job, backtest, &loading.requests));
    TRY(read_files(arena, &loading));
    TRY(choose_days(&loading));
    JOB_TRY(job, "market.history", check_splits(backtest));
    if (backtest->factors)
        JOB_TRY(job, "market.history.predictors", refits_prepare(arena, backtest));
    JOB_TRY(job, "backtest", check_universes(&loading));
    return OK;
}
