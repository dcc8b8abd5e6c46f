/* The panel's prices and forecasts, from users' files. Each row depends on earlier rows alone. */
#include <math.h>

#include "backtest/load.h"
#include "history/sheet.h"

/* A history of returns becomes an index that starts at 1. NaN if the row has no quote. */
static double quote_at(const Backtest *backtest, size_t cell) {
    const History *history = &backtest->source->history;
    const Panel *panel = &backtest->panel;
    if (history->prices) return history->prices[cell];
    double before = cell < panel->assets ? NAN : panel->prices[cell - panel->assets];
    double cash = backtest->source->settings->excess ? panel->cash[cell / panel->assets] : 0;
    return (before > 0 ? before : 1) *
           (1 + (history->stated[cell] + cash / backtest->rules.per_year));
}

static void fill_name(Backtest *backtest, size_t asset) {
    const Rules *rules = &backtest->rules;
    Panel *panel = &backtest->panel;
    double price = NAN;
    size_t missed = rules->delisting_after + 1;
    uint32_t streak = 0;
    for (size_t row = 0; row < panel->rows; row++) {
        size_t cell = row * panel->assets + asset;
        double quote = quote_at(backtest, cell);
        missed = isnan(quote) ? missed + 1 : 0;
        if (!missed) price = quote;
        if (missed == rules->delisting_after + 1) price *= 1 + rules->delisting_return;
        bool gone = missed > rules->delisting_after || price <= 0;
        streak = row && price > 0 && !isnan(panel->returns[cell]) ? streak + 1 : 0;
        panel->prices[cell] = price;
        panel->quotes[cell] = gone ? UNLISTED : missed ? HALTED : QUOTED;
        panel->streaks[cell] = streak;
    }
}

Status panel_from_history(Arena *arena, Backtest *backtest) {
    const Calibrator *source = backtest->source;
    const History *history = &source->history;
    const Rules *rules = &backtest->rules;
    Panel *panel = &backtest->panel;
    size_t cells = history->periods * history->assets;
    *panel = (Panel){history->periods, history->assets, .returns = source->returns};
    TRY(NEW(arena, panel->cash, panel->rows));
    for (size_t row = 0; row < panel->rows; row++)
        panel->cash[row] = source->cash.paid ? source->cash.paid[row] : rules->rate;
    if (source->settings->excess || source->cash.paid) {
        TRY(NEW(arena, panel->returns, cells));
        for (size_t i = 0; i < cells; i++)
            panel->returns[i] = source->returns[i] + rules->rate / rules->per_year;
    }
    TRY(NEW(arena, panel->prices, cells));
    TRY(NEW(arena, panel->quotes, cells));
    TRY(NEW(arena, panel->streaks, cells));
    for (size_t i = 0; i < panel->assets; i++) fill_name(backtest, i);
    return OK;
}

static Status match_names(const char *file, const Sheet *sheet, const History *history,
                          size_t *columns) {
    size_t missing = 0, example = 0;
    TRY_IN(table_match_labels(sheet->names, sheet->columns, history->names, history->assets,
                              "asset", TABLE_ALLOW_MISSING | TABLE_ALLOW_EXTRA, columns),
           "%s", file);
    for (size_t i = 0; i < history->assets; i++)
        if (columns[i] == TABLE_ABSENT && !missing++) example = i;
    if (missing == history->assets)
        return FAIL(BAD_INPUT, "%s: no column is headed by a name of the history, such as \"%s\"",
                    file, history->names[0]);
    if (missing)
        notice("%s has no column for %zu name(s), such as \"%s\"; they are not held", file, missing,
               history->names[example]);
    return OK;
}

Status panel_read_forecasts(Arena *arena, const char *file, bool yearly, Backtest *backtest) {
    SCRATCH(scratch);
    const History *history = &backtest->source->history;
    Panel *panel = &backtest->panel;
    SheetRequest request = {.path = file,
                            .kind = SERIES_PREDICTORS,
                            .date_order = backtest->source->settings->date_order};
    Sheet sheet;
    size_t *rows = NULL, *columns = NULL, n = panel->assets;
    double scale = yearly ? 1 : backtest->rules.per_year;
    const double *rates = backtest->source->cash.known;
    TRY(NEW(&scratch, rows, panel->rows));
    TRY(NEW(&scratch, columns, n));
    TRY(NEW(arena, panel->forecasts, panel->rows * n));
    TRY(sheet_read(&scratch, &request, &sheet));
    TRY(match_names(file, &sheet, history, columns));
    TRY(forecasts_check_unit(file, &sheet, scale));
    TRY(predictors_align(file, &sheet, history, 0, rows));
    for (size_t row = 0; row < panel->rows; row++)
        for (size_t i = 0; i < n; i++) {
            bool absent = rows[row] == TABLE_ABSENT || columns[i] == TABLE_ABSENT;
            double value = absent ? NAN : sheet.values[rows[row] * sheet.columns + columns[i]];
            panel->forecasts[row * n + i] =
                scale * value - (rates ? rates[row] : backtest->rules.rate);
        }
    return OK;
}
