/* Reads predictors, and aligns them with a history. */
#include <math.h>
#include <string.h>

#include "core/limits.h"
#include "history/sheet.h"

/* NAME, NAME/NAME or NAME-NAME, perhaps inside log( ). */
typedef struct {
    bool log;
    char operation; /* '/', '-' or 0 */
    size_t left, right;
} PredictorFormula;

static size_t find_series(const Sheet *sheet, const char *text, size_t length) {
    char name[TABLE_MAX_LABEL_BYTES + 1] = "";
    for (; length && *text == ' '; length--) text++;
    while (length && text[length - 1] == ' ') length--;
    if (length >= sizeof(name)) return TABLE_ABSENT;
    memcpy(name, text, length);
    size_t loose = TABLE_ABSENT, matches = 0;
    for (size_t column = 0; column < sheet->columns; column++) {
        if (labels_equal(sheet->names[column], name)) return column;
        if (strcasecmp(sheet->names[column], name) == 0) loose = column, matches++;
    }
    return matches == 1 ? loose : TABLE_ABSENT;
}

/* A heading may itself hold a slash, as b/m does, so whole headings are tried first. */
static bool parse_formula(const Sheet *sheet, const char *text, PredictorFormula *formula) {
    size_t length = strlen(text);
    *formula = (PredictorFormula){.left = find_series(sheet, text, length)};
    if (formula->left != TABLE_ABSENT) return true;
    formula->log = strncmp(text, "log(", 4) == 0 && text[length - 1] == ')';
    if (formula->log) text += 4, length -= 5;
    formula->left = find_series(sheet, text, length);
    if (formula->left != TABLE_ABSENT) return true;
    for (size_t at = 0; at < length; at++) {
        if (text[at] != '/' && text[at] != '-') continue;
        formula->operation = text[at];
        formula->left = find_series(sheet, text, at);
        formula->right = find_series(sheet, text + at + 1, length - at - 1);
        if (formula->left != TABLE_ABSENT && formula->right != TABLE_ABSENT) return true;
    }
    return false;
}

static double evaluate(const PredictorFormula *formula, const double *row) {
    double value = row[formula->left];
    if (formula->operation == '/') value /= row[formula->right];
    if (formula->operation == '-') value -= row[formula->right];
    if (formula->log) value = log(value);
    return isfinite(value) ? value : NAN;
}

static bool all_first_of_month(const Date *dates, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (dates[i] % 100 != 1) return false;
    return true;
}

/* A series dated on the first of each month or quarter describes the period that starts then, and
 * is known only at its end, unless the history is dated in the same way. */
static void date_at_period_end(Sheet *sheet, const History *history, int step) {
    if (sheet->calendar != CALENDAR_DAYS || !all_first_of_month(sheet->dates, sheet->rows) ||
        all_first_of_month(history->dates, history->periods))
        return;
    for (size_t row = 0; row < sheet->rows; row++)
        sheet->dates[row] = date_month_end(sheet->dates[row], (step + 15) / 31 - 1);
    sheet->calendar = CALENDAR_MONTHS;
}

/* Against a monthly series, the last trading day of a month stands for its end. */
Date series_knowledge_date(const History *history, size_t t, Calendar series) {
    Date date = history->dates[t];
    if (series == CALENDAR_COUNTER) return date;
    Date end = date_month_end(date, 0);
    bool friday = date_serial(history->calendar, date) % 7 == 4 && history->periods_per_year < 300;
    int slack = history->periods_per_year < 13 ? 4 : friday ? 2 : 0;
    return series != CALENDAR_DAYS && end - date <= slack ? end : date;
}

Status series_prepare(const char *path, Sheet *sheet, const History *history, int *step) {
    if ((sheet->calendar == CALENDAR_COUNTER) != (history->calendar == CALENDAR_COUNTER))
        return FAIL(BAD_INPUT,
                    "%s and %s cannot be aligned: one has dates and the other counts rows",
                    history->path, path);
    if (sheet->rows < 2) return FAIL(BAD_INPUT, "%s has only one date", path);
    TRY(date_median_step(sheet->calendar, sheet->dates, sheet->rows, step));
    date_at_period_end(sheet, history, *step);
    return OK;
}

/* Past the file's last row time goes on in whole steps, and lagged rows still become known. */
Status predictors_align(const char *path, Sheet *sheet, const History *history, size_t lag,
                        size_t *rows) {
    int step = 0, holidays = sheet->calendar == CALENDAR_COUNTER ? 0 : 6;
    TRY(series_prepare(path, sheet, history, &step));
    for (size_t t = 0, known = 0; t < history->periods; t++) {
        Date date = series_knowledge_date(history, t, sheet->calendar);
        while (known < sheet->rows && sheet->dates[known] <= date) known++;
        rows[t] = TABLE_ABSENT;
        if (!known) continue;
        int age = date_serial(sheet->calendar, date) -
                  date_serial(sheet->calendar, sheet->dates[known - 1]);
        size_t reached = known + (known == sheet->rows ? (size_t)(age / (0.9 * step + 1e-9)) : 0);
        if (known < sheet->rows && age > step + holidays) continue;
        if (reached > lag && reached - lag <= sheet->rows) rows[t] = reached - 1 - lag;
    }
    return OK;
}

/* A daily series keeps its last value over its own holidays. */
static void fill_series(const Sheet *sheet, const PredictorFormula *formula, const size_t *rows,
                        size_t periods, size_t stride, double *values) {
    for (size_t t = 0; t < periods; t++) {
        values[t * stride] = NAN;
        for (size_t row = rows[t]; row != TABLE_ABSENT && isnan(values[t * stride]); row--) {
            int age = date_serial(sheet->calendar, sheet->dates[rows[t]]) -
                      date_serial(sheet->calendar, sheet->dates[row]);
            if (age > (sheet->calendar == CALENDAR_DAYS ? 5 : 0)) break;
            values[t * stride] = evaluate(formula, sheet->values + row * sheet->columns);
        }
    }
}

static Status add_predictor(Sheet *sheet, const History *history, size_t index, size_t lag,
                            Predictors *predictors) {
    SCRATCH(scratch);
    PredictorFormula formula;
    size_t *rows = NULL, periods = history->periods, k = predictors->count;
    if (!parse_formula(sheet, predictors->names[index], &formula))
        return FAIL(BAD_INPUT,
                    "%s: the predictor \"%.80s\" is not a column (such as \"%s\"), A/B or "
                    "A-B of two columns, or the log( ) of one of those",
                    predictors->path, predictors->names[index], sheet->names[0]);
    TRY(NEW(&scratch, rows, periods));
    TRY(predictors_align(predictors->path, sheet, history, lag, rows));
    predictors->combined[index] = formula.operation;
    fill_series(sheet, &formula, predictors->rows, periods, k, predictors->dated + index);
    fill_series(sheet, &formula, rows, periods, k, predictors->values + index);
    for (size_t t = 0; t < periods; t++) {
        size_t known = rows[t] == TABLE_ABSENT ? 0 : rows[t] + 1;
        predictors->public[t] = index ? size_min(predictors->public[t], known) : known;
    }
    return OK;
}

Status predictors_load(Arena *arena, const HistorySettings *settings, const History *history,
                       Predictors *predictors) {
    const PredictorSettings *asked = &settings->predictors;
    *predictors = (Predictors){0};
    if (!asked->file) return OK;
    if (asked->count < 1 || asked->count > MAX_FACTORS)
        return FAIL(BAD_INPUT, "`predictors` needs 1 to %d `columns`", MAX_FACTORS);
    *predictors = (Predictors){.path = asked->file, .count = asked->count, .names = asked->columns};
    TRY(NEW(arena, predictors->rows, history->periods));
    TRY(NEW(arena, predictors->public, history->periods));
    TRY(NEW(arena, predictors->values, history->periods * asked->count));
    TRY(NEW(arena, predictors->dated, history->periods * asked->count));
    SCRATCH(scratch);
    SheetRequest request = {
        .path = predictors->path, .kind = SERIES_PREDICTORS, .date_order = settings->date_order};
    Sheet sheet;
    TRY(sheet_read(&scratch, &request, &sheet));
    TRY(predictors_align(predictors->path, &sheet, history, 0, predictors->rows));
    for (size_t i = 0; i < predictors->count; i++)
        TRY(add_predictor(&sheet, history, i, asked->lags[i], predictors));
    return OK;
}
