#include "backtest/result.h"

#include "backtest/advice.h"
#include "backtest/load.h"
#include "backtest/metrics.h"
#include "backtest/sweep.h"
#include "backtest/universe.h"
#include "runtime/shard/shard.h"

Status backtest_date_axis(const Backtest *backtest, Store *store, const char *axis, size_t count,
                          size_t stride) {
    SCRATCH(scratch);
    char **labels = NULL;
    TRY(NEW(&scratch, labels, count));
    for (size_t i = 0; i < count; i++)
        TRY(arena_format(&scratch, &labels[i], "%s",
                         backtest_date(backtest, backtest->first + i * stride).text));
    return store_axis(store, axis, count, labels);
}

static Status write_variants(const Backtest *backtest, Store *store) {
    SCRATCH(scratch);
    for (size_t k = 0; k < VARIANT_SIZE; k++) {
        const Key *key = &SWEEP_KEYS.keys[k];
        double values[MAX_VARIANTS];
        char *name = NULL;
        for (size_t v = 0; v < backtest->variant_count; v++)
            values[v] = *variant_field(&backtest->variants[v], key);
        TRY(arena_format(&scratch, &name, "backtest/variants/%s", key->path));
        TRY(store_put(store, name, "variant", values));
    }
    return OK;
}

static Status write_universe(const Backtest *backtest, Store *store) {
    SCRATCH(scratch);
    double *counts = NULL;
    size_t *names = NULL;
    TRY(NEW(&scratch, counts, backtest->days + 1));
    TRY(NEW(&scratch, names, backtest->panel.assets));
    for (size_t day = 0; day <= backtest->days; day++)
        counts[day] = (double)universe_list(backtest, backtest->first + day, names);
    return store_put(store, "backtest/universe", "date", counts);
}

static size_t count_delistings(const Backtest *backtest) {
    const Panel *panel = &backtest->panel;
    size_t count = 0, last = backtest->first + backtest->days;
    for (size_t i = 0; i < panel->assets; i++) {
        size_t end = last + 1;
        while (end > backtest->first && panel->quotes[(end - 1) * panel->assets + i] != QUOTED)
            end--;
        count += end > backtest->first && end <= last;
    }
    return count;
}

static Status write_attributes(const Backtest *backtest, Store *store) {
    static const char *const methods[] = {FORECAST_NAMES};
    const Rules *rules = &backtest->rules;
    TRY(store_set_text(store, "backtest", "route",
                       backtest->factors ? "harvested" : "closed_form"));
    TRY(store_set_text(store, "backtest", "forecast", methods[rules->method]));
    TRY(store_set_number(store, "backtest", "periods_per_year", rules->per_year));
    TRY(store_set_number(store, "backtest", "rate", rules->rate));
    TRY(store_set_integer(store, "backtest", "days", (int64_t)backtest->days));
    TRY(store_set_integer(store, "backtest", "resamples", (int64_t)rules->resamples));
    TRY(store_set_integer(store, "backtest", "block", (int64_t)metrics_block(backtest->days)));
    return store_set_integer(store, "backtest", "delistings", (int64_t)count_delistings(backtest));
}

static Status lay_out(void *context, Store *store) {
    const Backtest *backtest = context;
    const Panel *panel = &backtest->panel;
    TRY(store_axis(store, "asset", panel->assets, backtest->source->history.names));
    TRY(backtest_date_axis(backtest, store, "date", backtest->days + 1, 1));
    TRY(sweep_lay_out(backtest, store));
    TRY(write_variants(backtest, store));
    TRY(store_put(store, "backtest/price", "date,asset",
                  panel->prices + backtest->first * panel->assets));
    TRY(write_universe(backtest, store));
    TRY(write_attributes(backtest, store));
    return backtest->factors ? advice_lay_out(backtest, store) : OK;
}

static Status identify(Arena *arena, Job *job, Backtest *backtest, RunIdentity *identity) {
    char *resolved = NULL;
    TRY(backtest_load(arena, job, backtest));
    TRY(job_resolved(job, &resolved));
    *identity = (RunIdentity){"backtest", resolved, job_inputs(job), lay_out, backtest};
    return OK;
}

Status backtest_execute(Job *job, const RunOptions *options) {
    SCRATCH(arena);
    Backtest backtest = {0};
    RunIdentity identity = {0};
    Run *run = NULL;
    double *advice = NULL;
    TRY(ON_ROOT(identify(&arena, job, &backtest, &identity)));
    TRY(run_open(&arena, options, &identity, &run));
    if (run_is_finished(run)) return run_outcome(run);
    TRY(backtest_share(&arena, &backtest));
    if (backtest.factors) TRY(advice_gather(&arena, run, &backtest, &advice));
    Status outcome = sweep_run(run, &backtest, advice);
    if (outcome == OK || outcome == FLAGGED) TRY(run_finish(run, outcome));
    return outcome;
}
