/* Settles the order of day and month, and puts a file's rows in the order of their dates. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "history/sheet.h"

static const char *const ORDER_NAMES[] = {"", DATE_ORDER_NAMES};

static Status refuse_date(const char *path, const DatedRow *entry, const char *fault,
                          const char *order) {
    const int32_t *part = entry->written.part;
    return FAIL_AT(path, entry->line, "the date %02d/%02d/%02d %s%s", part[0], part[1], part[2],
                   fault, order);
}

/* The stated order, or else the only one under which every date exists. */
static Status choose_order(const SheetRequest *request, const DatedRow *entries, size_t count,
                           DateOrder *order) {
    size_t first = 0, best = 0, fitting = 0;
    while (first < count && entries[first].written.form != FORM_UNORDERED) first++;
    *order = request->date_order ? request->date_order : DATES_DMY;
    if (first == count) return OK;
    for (DateOrder trial = DATES_DMY; trial <= DATES_YMD; trial++) {
        if (request->date_order && trial != request->date_order) continue;
        size_t valid = 0;
        while (valid < count && date_resolve(entries[valid].written, trial) >= 0) valid++;
        fitting += valid == count;
        if (valid > best) best = valid, *order = trial;
    }
    if (!fitting)
        return refuse_date(request->path, &entries[best], "does not exist in the date order ",
                           ORDER_NAMES[*order]);
    if (fitting == 1) return OK;
    return refuse_date(request->path, &entries[first],
                       "is ambiguous, as are all the others; set `date_order` to ",
                       "dmy, mdy or ymd");
}

static int compare_entries(const void *a, const void *b) {
    const DatedRow *left = a, *right = b;
    if (left->date != right->date) return left->date < right->date ? -1 : 1;
    if (left->column != right->column) return left->column < right->column ? -1 : 1;
    return left->line < right->line ? -1 : 1;
}

static Status count_dates(const char *path, const DatedRow *entries, size_t count, Sheet *sheet) {
    sheet->rows = 1;
    for (size_t i = 1; i < count; i++) sheet->rows += entries[i].date != entries[i - 1].date;
    if (sheet->rows * sheet->columns <= TABLE_MAX_CELLS) return OK;
    return FAIL(BAD_INPUT, "%s: %zu dates by %zu names pass the limit of %d numbers", path,
                sheet->rows, sheet->columns, TABLE_MAX_CELLS);
}

/* Fills the gaps of `cells` from an entry whose date has come before. */
static Status merge(const char *path, const DatedRow *entry, const double *values, size_t width,
                    double *cells, Sheet *sheet) {
    for (size_t i = 0; i < width; i++) {
        if (isnan(cells[i])) cells[i] = values[i];
        if (isnan(values[i]) || values[i] == cells[i]) continue;
        DateText date = history_date_text(sheet->calendar, entry->date);
        if (entry->written.minute != entry[-1].written.minute)
            return FAIL_AT(path, entry->line,
                           "%s has values at several times of day, as on line %u; intraday rows "
                           "are not supported, so keep each day's last",
                           date.text, entry[-1].line);
        sheet->clashed = true;
        return FAIL_AT(
            path, entry->line,
            "the date %s is repeated from line %u, with another value of \"%s\"; remove "
            "the wrong row, or set `date_column` or `name_column` if those were mistaken",
            date.text, entry[-1].line, sheet->names[entry->column + i]);
    }
    return OK;
}

/* A spreadsheet counts days from the end of 1899. No row counter starts so high. */
static void recognise_serials(Sheet *sheet) {
    enum { UNIX_SERIAL = 25569, DAY_SECONDS = 86400 };
    if (sheet->calendar != CALENDAR_COUNTER || sheet->dates[0] < 9000 ||
        sheet->dates[sheet->rows - 1] > 80000)
        return;
    sheet->calendar = CALENDAR_DAYS;
    for (size_t row = 0; row < sheet->rows; row++)
        sheet->dates[row] = date_resolve(
            date_of_unix((int64_t)(sheet->dates[row] - UNIX_SERIAL) * DAY_SECONDS), DATES_YMD);
}

static void recognise_years(Sheet *sheet) {
    if (sheet->calendar != CALENDAR_COUNTER || table_same_heading(sheet->date_heading, "day"))
        return;
    if (sheet->dates[0] < 1600 || sheet->dates[sheet->rows - 1] > 2200) return;
    sheet->calendar = CALENDAR_YEARS;
    for (size_t row = 0; row < sheet->rows; row++)
        sheet->dates[row] = sheet->dates[row] * 10000 + 1231;
}

Status sheet_arrange(Arena *arena, const SheetRequest *request, DatedRow *entries, size_t count,
                     const double *values, size_t width, Sheet *sheet) {
    DateOrder order = DATES_UNSTATED;
    TRY(choose_order(request, entries, count, &order));
    sheet->calendar = date_calendar(entries[0].written);
    for (size_t i = 0; i < count; i++) entries[i].date = date_resolve(entries[i].written, order);
    qsort(entries, count, sizeof(DatedRow), compare_entries);
    TRY(count_dates(request->path, entries, count, sheet));
    TRY(NEW(arena, sheet->dates, sheet->rows));
    TRY(NEW(arena, sheet->lines, sheet->rows));
    TRY(NEW(arena, sheet->values, sheet->rows * sheet->columns));
    for (size_t i = 0; i < sheet->rows * sheet->columns; i++) sheet->values[i] = NAN;
    size_t merged = 0, example = 0;
    for (size_t i = 0, row = 0; i < count; i++) {
        const DatedRow *entry = &entries[i];
        row += i > 0 && entry->date != entry[-1].date;
        sheet->dates[row] = entry->date;
        if (!sheet->lines[row] || entry->line < sheet->lines[row]) sheet->lines[row] = entry->line;
        double *cells = sheet->values + row * sheet->columns + entry->column;
        if (i == 0 || entry->date != entry[-1].date || entry->column != entry[-1].column) {
            memcpy(cells, values + entry->index * width, width * sizeof(double));
            continue;
        }
        TRY(merge(request->path, entry, values + entry->index * width, width, cells, sheet));
        if (!merged++) example = entry->line;
    }
    if (merged)
        notice("%s: %zu row(s), such as line %zu, repeat a date without contradicting it, and are "
               "merged",
               request->path, merged, example);
    recognise_serials(sheet);
    recognise_years(sheet);
    return OK;
}
