/* The panel's prices and forecasts, from users' files. */
#include <math.h>

#include "backtest/load.h"
#include "history/sheet.h"

/* A history of returns becomes an index, which is 1 on the date before a name's first return, when
 * it lists. `before` is the last price. NaN if the row has no quote. */
static double quote_at(const Backtest *backtest, size_t cell, double before) {
    const History *history = &backtest->source->history;
    const Panel *panel = &backtest->panel;
    if (history->prices) return history->prices[cell];
    double cash = backtest->source->settings->excess ? panel->cash[cell / panel->assets] : 0;
    double growth = 1 + (history->stated[cell] + cash / backtest->rules.per_year);
    if (!isnan(growth)) return (before > 0 ? before : 1) * growth;
    size_t next = cell + panel->assets;
    return !(before > 0) && next < panel->rows * panel->assets && history->quoted[next] ? 1 : NAN;
}

/* A gap that ends is a halt, however long: a holder knows a halt from a delisting at the time, but
 * a file shows it only by the later price. The return across a long gap enters no estimate. */
static void fill_name(Backtest *backtest, size_t asset) {
    const Rules *rules = &backtest->rules;
    Panel *panel = &backtest->panel;
    size_t n = panel->assets, end = panel->rows;
    double price = NAN;
    uint32_t streak = 0;
    bool missed = false;
    while (end && !backtest->source->history.quoted[(end - 1) * n + asset]) end--;
    for (size_t row = 0, cell = asset; row < panel->rows; row++, cell += n) {
        double quote = quote_at(backtest, cell, price);
        if (missed && !streak) panel->returns[cell] = NAN;
        missed = isnan(quote);
        if (!missed) price = quote;
        if (row == end + rules->delisting_after) price *= 1 + rules->delisting_return;
        bool gone = row >= end + rules->delisting_after || !(price > 0);
        streak = !gone && !isnan(panel->returns[cell]) ? streak + 1 : 0;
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
    *panel = (Panel){.rows = history->periods,
                     .assets = history->assets,
                     .lead = !history->prices,
                     .predictors = backtest->factors ? source->predictors.values : NULL};
    TRY(NEW(arena, panel->cash, panel->rows));
    TRY(NEW(arena, panel->known_cash, panel->rows));
    TRY(NEW(arena, panel->returns, cells));
    TRY(NEW(arena, panel->prices, cells));
    TRY(NEW(arena, panel->quotes, cells));
    TRY(NEW(arena, panel->streaks, cells));
    for (size_t row = 0; row < panel->rows; row++) {
        panel->cash[row] = source->cash.paid ? source->cash.paid[row] : rules->rate;
        panel->known_cash[row] = source->cash.known ? source->cash.known[row] : rules->rate;
    }
    double rate = source->settings->excess || source->cash.paid ? rules->rate / rules->per_year : 0;
    for (size_t i = 0; i < cells; i++) panel->returns[i] = source->returns[i] + rate;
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

Status panel_read_forecasts(Arena *arena, const ForecastFile *forecasts, const Backtest *backtest,
                            double **values) {
    SCRATCH(scratch);
    const History *history = &backtest->source->history;
    const Panel *panel = &backtest->panel;
    const char *file = forecasts->file;
    SheetRequest request = {.path = file,
                            .kind = SERIES_PREDICTORS,
                            .date_order = backtest->source->settings->date_order};
    Sheet sheet;
    size_t *rows = NULL, *columns = NULL, n = panel->assets;
    double scale = forecasts->unit == PER_YEAR ? 1 : backtest->rules.per_year;
    TRY(NEW(&scratch, rows, panel->rows));
    TRY(NEW(&scratch, columns, n));
    TRY(NEW(arena, *values, panel->rows * n));
    TRY(sheet_read(&scratch, &request, &sheet));
    TRY(match_names(file, &sheet, history, columns));
    TRY(forecasts_check_unit(file, &sheet, scale));
    TRY(predictors_align(file, &sheet, history, 0, rows));
    for (size_t row = 0; row < panel->rows; row++)
        for (size_t i = 0; i < n; i++) {
            bool absent = rows[row] == TABLE_ABSENT || columns[i] == TABLE_ABSENT;
            double value = absent ? NAN : sheet.values[rows[row] * sheet.columns + columns[i]];
            (*values)[row * n + i] = scale * value;
        }
    return OK;
}
