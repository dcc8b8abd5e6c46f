#include "history/history.h"

#include <math.h>
#include <string.h>

#include "history/internal.h"
#include "history/sheet.h"

enum { LONGEST_HOLIDAY = 4 }; /* rows */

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
        written = (WrittenDate){{written.part[0], 12}, FORM_MONTH, false};
    Date last = date_resolve(written, DATES_YMD);
    if (last < 0 || written.form == FORM_UNORDERED || counted != (written.form == FORM_COUNTER))
        return FAIL(BAD_INPUT, "\"%.40s\" is not %s", date,
                    counted ? "a row counter, which the history has for dates"
                            : "a date as YYYY-MM-DD");
    size_t count = 0;
    while (count < history->periods && history->dates[count] <= last) count++;
    *rows = count;
    return OK;
}

/* In a daily file of several names, a date with no value at all is a holiday and not a gap. */
static Status drop_holidays(Sheet *sheet, const char *path) {
    int step = 0;
    TRY(date_median_step(sheet->calendar, sheet->dates, sheet->rows, &step));
    if (sheet->calendar != CALENDAR_DAYS || step != 1) return OK;
    size_t kept = 0, width = sheet->columns, run = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        size_t gaps = 0;
        while (gaps < width && isnan(sheet->values[row * width + gaps])) gaps++;
        run = gaps == width ? run + 1 : 0;
        if (run >= 1 && run <= LONGEST_HOLIDAY) continue;
        memmove(sheet->values + kept * width, sheet->values + row * width, width * sizeof(double));
        sheet->dates[kept] = sheet->dates[row];
        sheet->lines[kept++] = sheet->lines[row];
    }
    if (kept < sheet->rows)
        notice("%s: %zu date(s) with no value at all are taken as holidays", path,
               sheet->rows - kept);
    sheet->rows = kept;
    return OK;
}

static Status derive_returns(Arena *arena, History *history) {
    size_t width = history->assets;
    history->prices = history->returns;
    TRY(NEW(arena, history->returns, history->periods * width));
    for (size_t i = 0; i < history->periods * width; i++) {
        history->returns[i] = i < width ? NAN : history->prices[i] / history->prices[i - width] - 1;
        if (history->returns[i] > 1e9)
            return FAIL_AT(history->path, history->lines[i / width],
                           "the price of \"%s\" leaps from %g to %g", history->names[i % width],
                           history->prices[i - width], history->prices[i]);
    }
    return OK;
}

Status history_load(Arena *arena, const HistorySettings *settings, History *history) {
    TRY(check_settings(settings));
    const char *path = settings->prices ? settings->prices : settings->returns;
    SheetRequest request = {.path = path,
                            .kind = settings->prices ? SERIES_PRICES : SERIES_RETURNS,
                            .percent = settings->unit == UNIT_PERCENT,
                            .date_order = settings->date_order,
                            .names = settings->asset_count ? settings->assets : NULL,
                            .name_count = settings->asset_count};
    Sheet sheet;
    TRY(sheet_read(arena, &request, &sheet));
    if (sheet.columns > 1) TRY(drop_holidays(&sheet, path));
    *history = (History){.path = path,
                         .periods = sheet.rows,
                         .assets = sheet.columns,
                         .calendar = sheet.calendar,
                         .dates = sheet.dates,
                         .lines = sheet.lines,
                         .names = sheet.names,
                         .returns = sheet.values};
    if (settings->last_date)
        TRY_IN(history_rows_through(history, settings->last_date, &history->periods),
               "`last_date`");
    if (history->periods < 2)
        return FAIL(BAD_INPUT, "%s: the history is too short, with %zu date(s)%s", path,
                    history->periods, settings->last_date ? " up to `last_date`" : "");
    TRY(history_settle_frequency(history, sheet.date_heading, settings->periods_per_year));
    return settings->prices ? derive_returns(arena, history)
                            : history_check_unit(history, settings->unit);
}
