#include "history/history.h"

#include <math.h>
#include <string.h>

#include "history/internal.h"
#include "history/sheet.h"

static Status check_settings(const HistorySettings *settings) {
    if (!settings->prices == !settings->returns)
        return FAIL(BAD_INPUT, "a history needs either `prices` or `returns`");
    if (settings->prices && (settings->unit == UNIT_PERCENT || settings->excess))
        return FAIL(BAD_INPUT, "`unit` and `excess` describe returns, but this history has prices");
    if (!(settings->mean_shrinkage >= 0 && settings->mean_shrinkage <= 1))
        return FAIL(BAD_INPUT, "`mean_shrinkage` must be from 0 to 1");
    TRY_IN(table_match_labels(settings->assets, settings->asset_count, NULL, 0, "name",
                              TABLE_ALLOW_EXTRA, NULL),
           "`assets`");
    return OK;
}

Status history_rows_through(const History *history, const char *date, size_t *rows) {
    WrittenDate written = date_scan(date);
    bool counted = history->calendar == CALENDAR_COUNTER;
    if (!counted && written.form == FORM_COUNTER)
        written = (WrittenDate){.part = {written.part[0], 12}, .form = FORM_MONTH};
    Date last = date_resolve(written, DATES_YMD);
    if (last < 0 || written.form == FORM_UNORDERED || counted != (written.form == FORM_COUNTER))
        return FAIL(BAD_INPUT, "\"%.40s\" is not %s", date,
                    counted ? "a row counter, which the history has for dates"
                            : "a date as YYYY-MM-DD");
    *rows = history_row_of(history, last + 1);
    return OK;
}

Status history_rows_before(const History *history, const char *date, size_t *rows) {
    TRY(history_rows_through(history, date, rows));
    WrittenDate written = date_scan(date);
    Date start = written.part[0];
    if (history->calendar != CALENDAR_COUNTER)
        start = written.form == FORM_DAY
                    ? date_resolve(written, DATES_YMD)
                    : 10000 * start + (written.form == FORM_MONTH ? 100 * written.part[1] : 0);
    *rows = history_row_of(history, start);
    return OK;
}

size_t history_row_of(const History *history, Date date) {
    size_t row = 0;
    while (row < history->periods && history->dates[row] < date) row++;
    return row;
}

int history_days(const History *history, size_t from, size_t to) {
    return date_serial(history->calendar, history->dates[to]) -
           date_serial(history->calendar, history->dates[from]);
}

/* A date with no value at all is a holiday. In a slower file of returns it is a lost figure, and
 * stays, so that the periods beside it keep their length. */
static Status drop_empty_dates(Sheet *sheet, const SheetRequest *request) {
    int step = 0;
    TRY(date_median_step(sheet->calendar, sheet->dates, sheet->rows, &step));
    if (request->kind == SERIES_RETURNS && (sheet->calendar != CALENDAR_DAYS || step != 1))
        return OK;
    size_t kept = 0, width = sheet->columns;
    for (size_t row = 0; row < sheet->rows; row++) {
        size_t gaps = 0;
        while (gaps < width && isnan(sheet->values[row * width + gaps])) gaps++;
        if (gaps == width) continue;
        if (kept < row)
            memcpy(sheet->values + kept * width, sheet->values + row * width,
                   width * sizeof(double));
        sheet->dates[kept] = sheet->dates[row];
        sheet->lines[kept++] = sheet->lines[row];
    }
    if (kept < sheet->rows)
        notice("%s: %zu date(s) with no value at all are taken as holidays", request->path,
               sheet->rows - kept);
    sheet->rows = kept;
    return OK;
}

static Status derive_returns(Arena *arena, History *history) {
    size_t width = history->assets;
    TRY(NEW(arena, history->returns, history->periods * width));
    if (history->stated) {
        memcpy(history->returns, history->stated, history->periods * width * sizeof(double));
        return OK;
    }
    for (size_t i = 0; i < history->periods * width; i++) {
        history->returns[i] = i < width ? NAN : history->prices[i] / history->prices[i - width] - 1;
        if (history->returns[i] > 1e9)
            return FAIL_AT(history->path, history->lines[i / width],
                           "the price of \"%s\" leaps from %g to %g", history->names[i % width],
                           history->prices[i - width], history->prices[i]);
    }
    return OK;
}

static Status read_panel(Arena *arena, const HistorySettings *settings, History *history) {
    SheetRequest request = {.path = settings->prices ? settings->prices : settings->returns,
                            .kind = settings->prices ? SERIES_PRICES : SERIES_RETURNS,
                            .percent = settings->unit == UNIT_PERCENT,
                            .date_order = settings->date_order,
                            .names = settings->asset_count ? settings->assets : NULL,
                            .name_count = settings->asset_count,
                            .layout = settings->layout};
    Sheet sheet;
    TRY(sheet_read(arena, &request, &sheet));
    TRY(drop_empty_dates(&sheet, &request));
    *history = (History){.path = request.path,
                         .periods = sheet.rows,
                         .assets = sheet.columns,
                         .calendar = sheet.calendar,
                         .dates = sheet.dates,
                         .lines = sheet.lines,
                         .names = sheet.names,
                         .date_heading = sheet.date_heading,
                         .stated = settings->prices ? NULL : sheet.values,
                         .prices = settings->prices ? sheet.values : NULL};
    size_t cells = sheet.rows * sheet.columns;
    TRY(NEW(arena, history->quoted, cells));
    for (size_t i = 0; i < cells; i++) history->quoted[i] = !isnan(sheet.values[i]);
    return NEW(arena, history->verified, cells);
}

Status history_load(Arena *arena, const HistorySettings *settings, History *history) {
    TRY(check_settings(settings));
    TRY(read_panel(arena, settings, history));
    TRY(history_mark_moves(settings, history));
    if (settings->last_date)
        TRY_IN(history_rows_through(history, settings->last_date, &history->periods),
               "`last_date`");
    if (history->periods < 2)
        return FAIL(BAD_INPUT, "%s: the history is too short, with %zu date(s)%s", history->path,
                    history->periods, settings->last_date ? " up to `last_date`" : "");
    TRY(history_measure_spans(arena, history));
    history->periods_per_year = history_frequency(history, 0, history->periods);
    if (history->calendar == CALENDAR_COUNTER && settings->periods_per_year > 0)
        history->periods_per_year = settings->periods_per_year;
    if (history->periods_per_year == 0)
        return FAIL(BAD_INPUT,
                    "%s: the rows are counted, which does not show how many make a year; set "
                    "`periods_per_year`",
                    history->path);
    TRY(derive_returns(arena, history));
    if (history->stated) TRY(history_check_unit(history, settings->unit));
    return history_fill_gaps(history);
}
