/* Gaps. While a name's market is closed its value moves unseen, and its next quote holds the whole
 * move. Nothing here reads a later row than the one that it fills. */
#include <math.h>
#include <string.h>

#include "history/date.h"
#include "history/internal.h"

enum { BETA_ROWS = 252, LEAST_BETA_ROWS = 3, COUNTED_CLOSURE = 10, SATURDAY = 5 };

/* A date is kept for the sake of the other names if fewer than one name in this many lacks it. */
enum { NAMES_PER_STRAY_GAP = 20 };

typedef struct {
    size_t last;       /* 1 + the row of its last quote; 0 before the first */
    unsigned weekdays; /* a bit for each day of the week on which it has had one */
    double unseen;     /* the growth filled in since then, which the next quote includes */
} NameTrail;

static unsigned weekday_bit(const History *history, size_t t) {
    return 1U << date_serial(history->calendar, history->dates[t]) % 7;
}

/* Whether the name's next value will span row t. An empty return on a working day may be a lost
 * figure, but one on a weekend day on which the name never trades is a closed market. */
static bool is_closed(const History *history, unsigned weekdays, size_t t) {
    if (history->prices) return true;
    unsigned bit = weekday_bit(history, t);
    return history->calendar == CALENDAR_DAYS && history->step == 1 && bit >= 1U << SATURDAY &&
           !(weekdays & bit);
}

static bool is_recent(const History *history, const NameTrail *trail, size_t t) {
    double longest = history->calendar == CALENDAR_COUNTER
                         ? COUNTED_CLOSURE * history->step
                         : fmax(LONGEST_CLOSURE, 2.2 * history->step);
    return trail->last && history_days(history, trail->last - 1, t) <= longest;
}

/* The slope of a name's returns on the mean return of the names that are quoted at row t. */
static double beta_on(const History *history, const double *others, size_t t, size_t asset) {
    size_t n = history->assets, rows = 0;
    double product = 0, square = 0;
    for (size_t back = 1; back < t && back <= BETA_ROWS; back++) {
        size_t cell = (t - back) * n + asset;
        double term = others[back] * history->returns[cell];
        if (isnan(term) || !history->quoted[cell] || !history->quoted[cell - n]) continue;
        product += term;
        square += others[back] * others[back];
        rows++;
    }
    return rows >= LEAST_BETA_ROWS && square > 0 ? product / square : 0;
}

/* The mean return of those names, on row t and on the rows before it: by rows back. */
static void average_others(const History *history, size_t t, double *others) {
    size_t n = history->assets;
    const bool *present = history->quoted + t * n;
    for (size_t back = 0; back <= size_min(t, BETA_ROWS); back++) {
        const double *row = history->returns + (t - back) * n;
        double total = 0, count = 0;
        for (size_t i = 0; i < n; i++) {
            bool counts = present[i] && !isnan(row[i]);
            total += counts ? row[i] : 0;
            count += counts;
        }
        others[back] = total / count;
    }
}

static void settle_quote(History *history, size_t t, size_t asset, NameTrail *trail) {
    size_t n = history->assets, cell = t * n + asset;
    double *value = &history->returns[cell];
    if (trail->last && trail->last < t && !isnan(history->returns[cell - n])) {
        if (history->prices)
            *value = history->prices[cell] / history->prices[(trail->last - 1) * n + asset] - 1;
        if (trail->unseen != 1) *value = (1 + *value) / trail->unseen - 1;
    }
    trail->last = t + 1;
    trail->unseen = 1;
}

Status history_fill_gaps(History *history) {
    SCRATCH(scratch);
    size_t n = history->assets;
    NameTrail *trails = NULL;
    TRY(NEW(&scratch, trails, n));
    for (size_t t = 0; t < history->periods; t++) {
        double others[BETA_ROWS + 1];
        bool averaged = false;
        unsigned bit = weekday_bit(history, t);
        for (size_t i = 0; i < n; i++) {
            if (!history->quoted[t * n + i]) continue;
            settle_quote(history, t, i, &trails[i]);
            trails[i].weekdays |= bit;
        }
        for (size_t i = 0; i < n; i++) {
            if (history->quoted[t * n + i] || !is_recent(history, &trails[i], t)) continue;
            if (!averaged) average_others(history, t, others);
            averaged = true;
            double move = isnan(others[0]) ? 0 : beta_on(history, others, t, i) * others[0];
            history->returns[t * n + i] = move = fmax(move, -0.5);
            if (is_closed(history, trails[i].weekdays, t)) trails[i].unseen *= 1 + move;
        }
    }
    return OK;
}

typedef enum { DATE_KEPT, DATE_SPANNED, DATE_LOST } DateUse;

static DateUse use_of(const History *history, size_t t, unsigned *weekdays) {
    size_t n = history->assets, lacking = 0, lost = 0, absent = 0;
    unsigned bit = weekday_bit(history, t);
    for (size_t i = 0; i < n; i++) {
        if (history->quoted[t * n + i]) {
            weekdays[i] |= bit;
            continue;
        }
        lacking++;
        lost += !is_closed(history, weekdays[i], t);
        absent += isnan(history->returns[t * n + i]) != 0;
    }
    if (!absent && lacking * NAMES_PER_STRAY_GAP < n) return DATE_KEPT;
    return !history->prices && (absent || lost * NAMES_PER_STRAY_GAP >= n) ? DATE_LOST
                                                                           : DATE_SPANNED;
}

/* Adds row t to the returns since the last date that was kept, whose prices are `base`. */
static void compound(const History *history, size_t t, bool first, const double *base,
                     double *totals, double *levels) {
    size_t n = history->assets;
    for (size_t i = 0; i < n; i++) {
        double value = history->returns[t * n + i];
        if (history->prices) {
            levels[i] =
                history->quoted[t * n + i] ? history->prices[t * n + i] : levels[i] * (1 + value);
            totals[i] = levels[i] / base[i] - 1;
        } else {
            totals[i] = first ? value : (1 + totals[i]) * (1 + value) - 1;
        }
    }
}

static Status allocate_like(Arena *arena, const History *history, History *common) {
    TRY(NEW(arena, common->dates, history->periods));
    TRY(NEW(arena, common->lines, history->periods));
    TRY(NEW(arena, common->spans, history->periods));
    return NEW(arena, common->returns, history->periods * history->assets);
}

Status history_common_dates(Arena *arena, const History *history, History *common) {
    size_t n = history->assets, kept = 0, pending = 0;
    *common = *history;
    if (!memchr(history->quoted, false, history->periods * n)) return OK;
    double *base = NULL, *levels = NULL;
    unsigned *weekdays = NULL;
    TRY(allocate_like(arena, history, common));
    TRY(NEW(arena, base, n));
    TRY(NEW(arena, levels, n));
    TRY(NEW(arena, weekdays, n));
    for (size_t i = 0; i < n; i++) base[i] = NAN;
    for (size_t t = 0; t < history->periods; t++) {
        DateUse use = use_of(history, t, weekdays);
        if (use == DATE_LOST) {
            pending = 0;
            continue;
        }
        compound(history, t, !pending, base, common->returns + kept * n, levels);
        common->spans[kept] = history->spans[t] + (pending++ ? common->spans[kept] : 0);
        if (use == DATE_SPANNED) continue;
        memcpy(base, levels, n * sizeof(double));
        common->dates[kept] = history->dates[t];
        common->lines[kept++] = history->lines[t];
        pending = 0;
    }
    common->periods = kept;
    return OK;
}
