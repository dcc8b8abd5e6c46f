#include "backtest/stages.h"

#include <string.h>

#include "backtest/load.h"
#include "backtest/metrics.h"
#include "backtest/universe.h"

Status study_date_axis(const Study *study, Store *store, const char *axis, const bool *chosen) {
    SCRATCH(scratch);
    char **labels = NULL;
    size_t count = 0;
    TRY(NEW(&scratch, labels, study->dates));
    for (size_t date = 0; date < study->dates; date++)
        if (!chosen || chosen[date])
            TRY(arena_format(&scratch, &labels[count++], "%s",
                             backtest_date(study->backtests, study->first + date).text));
    return store_axis(store, axis, count, labels);
}

static void count_universe(const Backtest *backtest, size_t *names, double *counts) {
    for (size_t date = 0; date < backtest->dates; date++) counts[date] = NAN;
    for (size_t day = 0; day <= backtest->days; day++)
        counts[backtest->first_date + day] =
            (double)universe_list(backtest, backtest->first + day, names);
}

static const double *prices_of(const Study *study, size_t variant) {
    const Panel *panel = &study_backtest(study, variant)->panel;
    return panel->prices + study->first * panel->assets;
}

/* The first variant's stand for all, and a sweep that can change them adds each variant's own. */
static Status write_panels(const Study *study, Store *store) {
    SCRATCH(scratch);
    double *counts = NULL;
    size_t *names = NULL;
    bool prices_differ = false;
    TRY(NEW(&scratch, counts, study->dates));
    TRY(NEW(&scratch, names, study->backtests->panel.assets));
    count_universe(study->backtests, names, counts);
    TRY(store_put(store, "backtest/price", "date,asset", prices_of(study, 0)));
    TRY(store_put(store, "backtest/universe", "date", counts));
    if (study->count == 1) return OK;
    for (size_t v = 0; v < study->variants; v++)
        prices_differ |= prices_of(study, v) != prices_of(study, 0);
    TRY(store_define(store, "backtest/variant_universe", STORE_FLOAT64, "variant,date"));
    if (prices_differ)
        TRY(store_define(store, "backtest/variant_price", STORE_FLOAT64, "variant,date,asset"));
    for (size_t v = 0; v < study->variants; v++) {
        count_universe(study_backtest(study, v), names, counts);
        TRY(store_write_rows(store, "backtest/variant_universe", v, 1, counts));
        if (prices_differ)
            TRY(store_write_rows(store, "backtest/variant_price", v, 1, prices_of(study, v)));
    }
    return OK;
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
    TRY(store_set_integer(store, "backtest", "days", (int64_t)backtest->dates - 1));
    TRY(store_set_integer(store, "backtest", "resamples", (int64_t)rules->resamples));
    TRY(store_set_integer(store, "backtest", "block", (int64_t)metrics_block(backtest->days)));
    return store_set_integer(store, "backtest", "delistings", (int64_t)count_delistings(backtest));
}

static Status lay_out(Session *session) {
    const Study *study = session->context;
    const History *history = &study->backtests->source->history;
    Store *store = session->store;
    TRY(store_axis(store, "asset", history->assets, history->names));
    TRY(study_date_axis(study, store, "date", NULL));
    TRY(store_axis(store, "variant", study->variants, NULL));
    TRY(study_describe(study, store));
    TRY(write_panels(study, store));
    TRY(store_put(store, "backtest/cash_rate", "date",
                  study->backtests->panel.cash + study->first));
    return write_attributes(study->backtests, store);
}

static Status load(Session *session) {
    if (strcmp(session->command, "backtest") != 0 && strcmp(session->command, "run") != 0)
        return FAIL(BAD_INPUT, "this job is a backtest; run it with `costate backtest`");
    session->command = "backtest";
    return study_load(session->arena, session->job, session->context);
}

static Status share(Session *session) {
    return study_share(session->arena, session->context);
}

static const Stage HISTORY_STAGE = {.lay_out = lay_out};
static const Stage *const STAGES[] = {&HISTORY_STAGE, &ADJOINTS_STAGE, &SWEEP_STAGE, NULL};

const Family BACKTEST_FAMILY = {.section = "backtest",
                                .keys = BACKTEST_KEYS,
                                .stages = STAGES,
                                .context_size = sizeof(Study),
                                .load = load,
                                .share = share};
