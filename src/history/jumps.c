/* Moves that no market made. A wrong cell is a spike that the next prices undo. A split divides a
 * price by a round ratio and leaves the market calm, where a crash comes with large moves around
 * it. So a jump is judged by its ratio, and by its size in the name's moves nearby. */
#include <math.h>
#include <string.h>

#include "history/date.h"
#include "history/internal.h"
#include "io/table/table.h"

enum {
    MOVES_BEFORE = 20,
    MOVES_AFTER = 10,
    LEAST_MOVES = 4,
    LEAST_SUSPECTS = 4,
    LONGEST_SPIKE = 5
};

/* A jump's size is counted in typical nearby moves. A large ratio of size CERTAIN is refused. Other
 * jumps are refused if they come more often than real crashes do: those of size SUSPECT, and those
 * of size LIKELY that fit their ratio closely. */
static const double CERTAIN = 20, LIKELY = 12, SUSPECT = 6;
static const double CRASHES_A_NAME_YEAR = 0.01, CLOSE_FITS_A_NAME_YEAR = 0.005;

/* As a logarithm. Smaller moves are not examined. */
static const double LEAST_JUMP = 0.2;

/* One name's log returns, from each of its values to the next. */
typedef struct {
    size_t asset, count;
    double *moves;
    size_t *rows;
} MoveSeries;

typedef struct {
    size_t row, asset;
    double move, size;
    double shares; /* new for one old, or old for one new */
    bool close;    /* to that ratio, within the name's usual move */
} Jump;

typedef struct {
    Jump certain, doubted; /* the largest of each kind */
    size_t suspects, close_fits, count;
} JumpVerdict;

/* "NAME DATE" */
static Status locate(const History *history, const char *label, size_t *cell) {
    SCRATCH(scratch);
    const char *space = strrchr(label, ' ');
    char *name = NULL;
    size_t asset = 0, before = 0, through = 0;
    if (!space) return FAIL(BAD_INPUT, "expected a name and a date, as in \"IBM 2024-01-31\"");
    TRY(arena_format(&scratch, &name, "%.*s", (int)(space - label), label));
    TRY(table_match_labels(history->names, history->assets, &name, 1, "asset", TABLE_ALLOW_EXTRA,
                           &asset));
    TRY(history_rows_before(history, space + 1, &before));
    TRY(history_rows_through(history, space + 1, &through));
    *cell = before * history->assets + asset;
    if (through == before + 1 && history->quoted[*cell]) return OK;
    return FAIL(BAD_INPUT, "%s has no value for that name and date", history->path);
}

Status history_mark_moves(const HistorySettings *settings, History *history) {
    size_t n = history->assets, cell = 0;
    for (size_t i = 0; i < settings->real_move_count; i++) {
        TRY_IN(locate(history, settings->real_moves[i], &cell), "`real_moves`: \"%.80s\"",
               settings->real_moves[i]);
        history->verified[cell] = true;
    }
    for (size_t i = 0; i < settings->split_count; i++) {
        double shares = settings->split_shares[i];
        TRY_IN(locate(history, settings->splits[i], &cell), "`splits`: \"%.80s\"",
               settings->splits[i]);
        if (!(shares > 0)) return FAIL(BAD_INPUT, "`splits`: a ratio must be above 0");
        if (history->stated) history->stated[cell] = (1 + history->stated[cell]) * shares - 1;
        for (size_t at = cell % n; history->prices && at < cell; at += n)
            history->prices[at] /= shares;
    }
    return OK;
}

static void list_moves(const History *history, MoveSeries *series) {
    double before = NAN;
    series->count = 0;
    for (size_t t = 0; t < history->periods; t++) {
        size_t cell = t * history->assets + series->asset;
        if (!history->quoted[cell]) continue;
        double move =
            history->prices ? log(history->prices[cell] / before) : log1p(history->stated[cell]);
        if (history->prices) before = history->prices[cell];
        if (!isfinite(move)) continue;
        series->moves[series->count] = move;
        series->rows[series->count++] = t;
    }
}

/* The mean absolute move, without the largest, which may be another fault. Days without a trade
 * say nothing. */
static double mean_move(const MoveSeries *series, size_t first, size_t end) {
    double total = 0, largest = 0;
    size_t count = 0;
    for (size_t j = first; j < size_min(end, series->count); j++) {
        total += fabs(series->moves[j]);
        largest = fmax(largest, fabs(series->moves[j]));
        count += series->moves[j] != 0;
    }
    if (count < LEAST_MOVES) return 0;
    return largest > 2 * total / 3 && largest > LEAST_JUMP ? (total - largest) / (double)(count - 1)
                                                           : total / (double)count;
}

/* Around the moves first <= j < end. */
static double typical_move(const MoveSeries *series, size_t first, size_t end) {
    return fmax(mean_move(series, first - size_min(first, MOVES_BEFORE), first),
                mean_move(series, end, end + MOVES_AFTER));
}

/* The number of values after which one move undoes move j, both far outside the usual; or 0. */
static size_t spike_length(const MoveSeries *series, size_t j) {
    double size = fabs(series->moves[j]);
    for (size_t length = 1; length <= LONGEST_SPIKE && j + length < series->count; length++) {
        double left = fabs(series->moves[j] + series->moves[j + length]);
        if (left > size / 4) continue;
        double typical = typical_move(series, j, j + length + 1);
        double needed = size > log(5) ? SUSPECT : size > log(1.8) ? LIKELY : CERTAIN;
        return typical > 0 && size >= needed * typical && left < 0.02 + 6 * typical ? length : 0;
    }
    return 0;
}

/* Halves and thirds from 3/2 up, then whole numbers, and round ones where those are near. */
static double nearest_ratio(double factor) {
    double halves = round(2 * factor) / 2, thirds = round(3 * factor) / 3;
    if (factor < 3.75)
        return factor > 1.5 && fabs(thirds - factor) < fabs(halves - factor) ? thirds : halves;
    double unit = pow(10, floor(log10(factor))), rounded = unit * round(factor / unit);
    return fabs(log(factor / rounded)) < 0.04 ? rounded : round(factor);
}

/* Size 0 if the move is near no split's ratio. */
static Jump judge(const MoveSeries *series, size_t j) {
    double factor = exp(fabs(series->moves[j])), typical = typical_move(series, j, j + 1);
    Jump jump = {.row = series->rows[j],
                 .asset = series->asset,
                 .move = series->moves[j],
                 .shares = nearest_ratio(factor)};
    double miss = fabs(log(factor / jump.shares));
    if (jump.shares > 1 && typical > 0 && miss < fmin(0.02 + 3 * typical, 0.15))
        jump.size = log(factor) / typical;
    jump.close = miss < fmin(0.005 + 2.5 * typical, 0.035);
    return jump;
}

/* Real falls of a third and takeovers that double a price are common, so those must fit closely. */
static void weigh(Jump jump, JumpVerdict *verdict) {
    bool common = jump.shares < (jump.move > 0 ? 3 : 2);
    bool certain = !common && jump.size >= (jump.shares > 2 && jump.close ? LIKELY : CERTAIN);
    bool suspect = !common && jump.size >= SUSPECT, fits = jump.close && jump.size >= LIKELY;
    if (!suspect && !fits) return;
    Jump *record = certain ? &verdict->certain : &verdict->doubted;
    if (jump.size > record->size) *record = jump;
    verdict->suspects += suspect && jump.shares == floor(jump.shares);
    verdict->close_fits += fits;
    verdict->count++;
}

static Status refuse_spike(const History *history, const MoveSeries *series, size_t j,
                           size_t length) {
    size_t row = series->rows[j];
    const char *name = history->names[series->asset];
    DateText date = history_date_at(history, row);
    return FAIL_AT(
        history->path, history->lines[row],
        "\"%s\" goes to %.3g times its level on %s, and back on %s: a spike that reverts; "
        "mend or empty the cell, or add `real_moves: [\"%s %s\"]` if it is real",
        name, exp(series->moves[j]), date.text,
        history_date_at(history, series->rows[j + length]).text, name, date.text);
}

static Status examine(const History *history, const MoveSeries *series, size_t first, size_t end,
                      JumpVerdict *verdict) {
    for (size_t j = 0; j < series->count && series->rows[j] < end; j++) {
        if (fabs(series->moves[j]) < LEAST_JUMP) continue;
        size_t row = series->rows[j], length = spike_length(series, j);
        bool real = history->verified[row * history->assets + series->asset];
        if (length && !real && series->rows[j + length] >= first)
            return refuse_spike(history, series, j, length);
        if (!length && !real && row >= first) weigh(judge(series, j), verdict);
        j += length;
    }
    return OK;
}

static void describe(const History *history, Jump jump) {
    double whole = 1;
    while (fabs(whole * jump.shares - round(whole * jump.shares)) > 1e-6) whole++;
    error_set("%s, line %zu: \"%s\" moves %+.0f%% at %s, as in a %ssplit of %g to %g",
              history->path, history->lines[jump.row], history->names[jump.asset],
              100 * expm1(jump.move), history_date_at(history, jump.row).text,
              jump.move > 0 ? "reverse " : "", whole * jump.shares, whole);
}

static Status conclude(const History *history, const JumpVerdict *verdict, size_t rows) {
    double name_years = (double)(rows * history->assets) / history->periods_per_year;
    bool many = verdict->suspects >= LEAST_SUSPECTS &&
                (double)verdict->suspects > CRASHES_A_NAME_YEAR * name_years;
    many |= (double)verdict->close_fits > CLOSE_FITS_A_NAME_YEAR * name_years;
    Jump jump = verdict->certain.size > 0 ? verdict->certain : verdict->doubted;
    if (jump.size == 0) return OK;
    describe(history, jump);
    if (!many && verdict->certain.size == 0) {
        notice("%s; real crashes are as common, so it is taken as one, unless `splits` adjusts it",
               error_message());
        return OK;
    }
    const char *name = history->names[jump.asset];
    DateText date = history_date_at(history, jump.row);
    return FAIL(
        BAD_INPUT,
        "%s (%zu such move(s) in all); use prices adjusted for splits, or add "
        "`splits: {\"%s %s\": %.6g}` to adjust this one, or `real_moves: [\"%s %s\"]` if it "
        "is real",
        error_message(), verdict->count, name, date.text,
        jump.move > 0 ? 1 / jump.shares : jump.shares, name, date.text);
}

Status history_check_jumps(const History *history, bool splits, size_t first, size_t end) {
    SCRATCH(scratch);
    size_t n = history->assets;
    MoveSeries series = {0};
    JumpVerdict verdict = {0};
    bool *restless = NULL;
    TRY(NEW(&scratch, restless, n));
    TRY(NEW(&scratch, series.moves, history->periods));
    TRY(NEW(&scratch, series.rows, history->periods));
    for (size_t t = size_max(first, history->prices != NULL); t < end; t++)
        for (size_t i = 0; i < n; i++)
            restless[i] |= !(fabs(history->returns[t * n + i]) < LEAST_JUMP / 2);
    for (; series.asset < n; series.asset++) {
        if (!restless[series.asset]) continue;
        list_moves(history, &series);
        TRY(examine(history, &series, first, end, &verdict));
    }
    return splits ? conclude(history, &verdict, end - first) : OK;
}
