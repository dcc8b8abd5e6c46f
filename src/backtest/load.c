#include "backtest/load.h"

#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/market.h"
#include "backtest/universe.h"

enum { LEAST_DAYS = 2 };

static Status open_prices(Arena *arena, const BacktestLoading *loading) {
    Backtest *backtest = loading->backtest;
    for (const BacktestLoading *other = loading - loading->earlier_count; other < loading;
         other++) {
        const Rules *theirs = &other->backtest->rules;
        if (theirs->delisting_after != backtest->rules.delisting_after ||
            theirs->delisting_return != backtest->rules.delisting_return)
            continue;
        backtest->panel = other->backtest->panel;
        backtest->panel.members = NULL;
        memset(backtest->panel.files, 0, sizeof(backtest->panel.files));
        return OK;
    }
    return panel_from_history(arena, backtest);
}

static Status open_members(Arena *arena, BacktestLoading *loading) {
    const char *file = loading->requests.membership;
    for (const BacktestLoading *other = loading - loading->earlier_count; other < loading; other++)
        if (other->listed && strcmp(other->requests.membership, file) == 0) {
            loading->listed = other->listed;
            loading->backtest->panel.members = other->backtest->panel.members;
            return OK;
        }
    TRY(NEW(arena, loading->listed, loading->backtest->panel.rows));
    return panel_read_members(arena, file, loading->backtest, loading->listed);
}

static Status open_forecasts(Arena *arena, const BacktestLoading *loading, size_t f) {
    const ForecastFile *request = &loading->requests.files[f];
    double **values = &loading->backtest->panel.files[f];
    for (const BacktestLoading *other = loading - loading->earlier_count; other < loading;
         other++) {
        const ForecastFile *theirs = &other->requests.files[f];
        if (theirs->file && strcmp(theirs->file, request->file) == 0 &&
            theirs->unit == request->unit) {
            *values = other->backtest->panel.files[f];
            return OK;
        }
    }
    return panel_read_forecasts(arena, request, loading->backtest, values);
}

Status backtest_open(Arena *arena, BacktestLoading *loading) {
    TRY(backtest_read_keys(arena, loading->job, loading->backtest, &loading->requests));
    TRY(open_prices(arena, loading));
    TRY(NEW(arena, loading->names, loading->backtest->panel.assets));
    if (loading->requests.membership)
        JOB_TRY(loading->job, "backtest.membership", open_members(arena, loading));
    for (size_t f = 0; f < loading->backtest->rules.file_count; f++)
        JOB_TRY(loading->job, loading->requests.files[f].key, open_forecasts(arena, loading, f));
    return OK;
}

static size_t count_gaps(const double *values, size_t count) {
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++) gaps += isnan(values[i]) != 0;
    return gaps;
}

/* What the files beside the history lack for a trade at this row, or null. */
static const char *lack_at(const BacktestLoading *loading, size_t row) {
    const Backtest *backtest = loading->backtest;
    const Panel *panel = &backtest->panel;
    size_t known = row - backtest->rules.delay, n = panel->assets, k = backtest->factors;
    if (row + 1 < panel->rows && isnan(panel->cash[row + 1])) return "the cash rate has no value";
    if (backtest->rules.method == FORECAST_FILE && isnan(panel->known_cash[known]))
        return "the cash rate has no value";
    if (loading->listed && !loading->listed[row])
        return "the membership file has no name of the history in that year";
    for (size_t f = 0; f < backtest->rules.file_count; f++)
        if (count_gaps(panel->files[f] + known * n, n) == n)
            return "a forecast file has no current row";
    if (k && count_gaps(backtest->source->predictors.values + known * k, k))
        return "a predictor has no current value";
    return NULL;
}

/* What keeps the first trade from being at this row, or null. */
static const char *obstacle_at(const BacktestLoading *loading, size_t row) {
    const Backtest *backtest = loading->backtest;
    const Rules *rules = &backtest->rules;
    size_t k = backtest->factors, lead = k ? 0 : backtest->panel.lead;
    if (row + lead < rules->window + rules->delay)
        return "a whole `window` of returns must come before it";
    size_t known = row - rules->delay;
    if (rules->method == FORECAST_RIDGE && known + lead < ridge_first_row(rules))
        return "the ridge needs 13 months of prices before it";
    if (lack_at(loading, row)) return lack_at(loading, row);
    if (k && count_gaps(backtest->source->predictors.values + (known - rules->window) * k,
                        rules->window * k))
        return "the predictors have gaps in the `window` before it";
    return universe_list(backtest, row, loading->names)
               ? NULL
               : "no name has a whole `window` without gaps before it";
}

/* The last row that the job allows. */
static Status last_row(const BacktestLoading *loading, size_t *last) {
    const Backtest *backtest = loading->backtest;
    const char *stated = loading->requests.last_date;
    size_t rows = backtest->panel.rows;
    if (stated)
        JOB_TRY(loading->job, "backtest.last_date",
                history_rows_through(&backtest->source->history, stated, &rows));
    if (!rows)
        return JOB_FAIL(loading->job, "backtest.last_date", "the history starts later, at %s",
                        backtest_date(backtest, 0).text);
    *last = rows - 1;
    return OK;
}

Status backtest_choose_first(const BacktestLoading *loading, size_t earliest) {
    Backtest *backtest = loading->backtest;
    const char *stated = loading->requests.first_date;
    size_t row = earliest, last = 0;
    TRY(last_row(loading, &last));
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

Status backtest_choose_last(const BacktestLoading *loading, size_t latest) {
    Backtest *backtest = loading->backtest;
    size_t allowed = 0, last = backtest->first;
    TRY(last_row(loading, &allowed));
    if (!loading->requests.last_date)
        allowed = size_min(allowed, size_max(latest, backtest->first + LEAST_DAYS));
    while (last < allowed && !lack_at(loading, last)) last++;
    backtest->days = last - backtest->first;
    if (last == allowed) return OK;
    error_set("no trade can be made at %s: %s", backtest_date(backtest, last).text,
              lack_at(loading, last));
    if (loading->requests.last_date || backtest->days < LEAST_DAYS)
        return job_blame(loading->job, "backtest.last_date"), BAD_INPUT;
    notice("%s, so the backtest ends there", error_message());
    return OK;
}

static Status check_limits(const Backtest *backtest, const Mandate *mandate,
                           const double *covariance) {
    TRY(mandate_check(mandate, backtest->source->history.names));
    return mandate_check_caps(mandate, covariance, NULL, backtest->source->history.names);
}

/* The tracking error that can be reached moves with the covariance, so only day 0's is known. */
static Status check_tracking(const Backtest *backtest) {
    SCRATCH(scratch);
    MarketEstimate estimate;
    Mandate mandate;
    TRY(market_estimate_create(&scratch, backtest, &estimate));
    TRY(universe_mandate(&scratch, backtest, &mandate));
    market_estimate_locate(&estimate, 0);
    market_estimate_risk(&estimate);
    universe_restrict(backtest, &estimate.window, &mandate);
    TRY_IN(check_limits(backtest, &mandate, estimate.covariance), "at %s",
           backtest_date(backtest, backtest->first).text);
    return OK;
}

/* The limits must be met by each universe's names alone. */
static Status check_universes(const BacktestLoading *loading) {
    SCRATCH(scratch);
    const Backtest *backtest = loading->backtest;
    Mandate mandate;
    Window before = {.count = SIZE_MAX};
    size_t *kept = NULL;
    TRY(NEW(&scratch, kept, backtest->panel.assets));
    TRY(universe_mandate(&scratch, backtest, &mandate));
    for (size_t row = backtest->first; row < backtest->first + backtest->days; row++) {
        if (!backtest->rebalances[row - backtest->first]) continue;
        size_t count = universe_list(backtest, row, loading->names);
        if (count == before.count && !memcmp(kept, loading->names, count * sizeof(size_t)))
            continue;
        before = (Window){.columns = memcpy(kept, loading->names, count * sizeof(size_t)),
                          .count = count};
        universe_restrict(backtest, &before, &mandate);
        TRY_IN(check_limits(backtest, &mandate, NULL), "at %s, when %zu names can be held",
               backtest_date(backtest, row).text, count);
    }
    return backtest->mandate.benchmark ? check_tracking(backtest) : OK;
}

static size_t first_row_read(const Backtest *backtest) {
    const Rules *rules = &backtest->rules;
    size_t start = backtest_known_row(backtest, 0) + 1 - rules->window;
    return rules->method == FORECAST_RIDGE ? start - size_min(start, ridge_first_row(rules))
                                           : start;
}

/* Unless an earlier backtest's check has covered these rows, and said what it found. */
static Status check_splits(const BacktestLoading *loading) {
    const Backtest *backtest = loading->backtest;
    size_t start = first_row_read(backtest);
    for (const Backtest *other = backtest - loading->earlier_count; other < backtest; other++)
        if (first_row_read(other) <= start &&
            other->first + other->days >= backtest->first + backtest->days)
            return OK;
    return history_check_jumps(&backtest->source->history,
                               !backtest->source->settings->verified_jumps, start,
                               backtest->first + backtest->days + 1);
}

Status backtest_finish(Arena *arena, const BacktestLoading *loading) {
    Job *job = loading->job;
    Backtest *backtest = loading->backtest;
    TRY(job_default(job, "backtest.first_date", "\"%s\"",
                    backtest_date(backtest, backtest->first).text));
    TRY(job_default(job, "backtest.last_date", "\"%s\"",
                    backtest_date(backtest, backtest->first + backtest->days).text));
    JOB_TRY(job, "backtest.rebalance", schedule_make(arena, loading->requests.rebalance, backtest));
    JOB_TRY(job, "market.history", check_splits(loading));
    if (backtest->factors)
        JOB_TRY(job, "market.history.predictors", refits_prepare(arena, backtest));
    JOB_TRY(job, "backtest", check_universes(loading));
    return OK;
}
