#include "backtest/stages.h"

#include <string.h>

#include "backtest/load.h"
#include "backtest/metrics.h"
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
    for (size_t k = 0; k < VARIANT_SIZE; k++) {
        const Key *key = &SWEEP_KEYS.keys[k];
        double values[MAX_VARIANTS];
        for (size_t v = 0; v < backtest->variant_count; v++)
            values[v] = *variant_field(&backtest->variants[v], key);
        TRY(store_put(store, NAME("backtest/variants/%s", key->path), "variant", values));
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

static Status lay_out(Session *session) {
    const Backtest *backtest = session->context;
    Store *store = session->store;
    const Panel *panel = &backtest->panel;
    TRY(store_axis(store, "asset", panel->assets, backtest->source->history.names));
    TRY(backtest_date_axis(backtest, store, "date", backtest->days + 1, 1));
    TRY(store_axis(store, "variant", backtest->variant_count, NULL));
    TRY(write_variants(backtest, store));
    TRY(store_put(store, "backtest/price", "date,asset",
                  panel->prices + backtest->first * panel->assets));
    TRY(store_put(store, "backtest/cash_rate", "date", panel->cash + backtest->first));
    TRY(write_universe(backtest, store));
    return write_attributes(backtest, store);
}

static Status load(Session *session) {
    if (strcmp(session->command, "backtest") != 0 && strcmp(session->command, "run") != 0)
        return FAIL(BAD_INPUT, "this job is a backtest; run it with `costate backtest`");
    session->command = "backtest";
    return backtest_load(session->arena, session->job, session->context);
}

static Status share(Session *session) {
    Arena *arena = session->arena;
    Backtest *backtest = session->context;
    TRY(shard_share(backtest, sizeof(*backtest)));
    if (!shard_is_root()) backtest->source = NULL;
    Panel *panel = &backtest->panel;
    size_t cells = panel->rows * panel->assets;
    TRY(SHARE(arena, panel->cash, panel->rows));
    TRY(SHARE(arena, panel->returns, cells));
    TRY(SHARE(arena, panel->prices, cells));
    TRY(SHARE(arena, panel->quotes, cells));
    TRY(SHARE(arena, panel->streaks, cells));
    TRY(SHARE(arena, panel->members, cells));
    TRY(SHARE(arena, panel->forecasts, cells));
    TRY(mandate_share(arena, &backtest->mandate));
    return SHARE(arena, backtest->variants, backtest->variant_count);
}

static const Stage HISTORY_STAGE = {.lay_out = lay_out};
static const Stage *const STAGES[] = {&HISTORY_STAGE, &ADJOINTS_STAGE, &SWEEP_STAGE, NULL};

const Family BACKTEST_FAMILY = {.section = "backtest",
                                .keys = BACKTEST_KEYS,
                                .stages = STAGES,
                                .context_size = sizeof(Backtest),
                                .load = load,
                                .share = share};
