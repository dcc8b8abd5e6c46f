#include "backtest/sweep.h"

#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/metrics.h"
#include "backtest/walk.h"

/* A variant's record is each series for all strategies, and then this. */
typedef struct {
    Scores scores;
    double fallbacks[STRATEGIES], status;
} Verdict;

static const char *const SERIES_NAMES[BOOK_SERIES] = {
    "backtest/wealth",         "backtest/return",  "backtest/cash",
    "backtest/turnover",       "backtest/cost",    "backtest/fallback",
    "backtest/holding_period", "backtest/weights", "backtest/trades"};

#define IN_VERDICT(field)                                                                          \
    offsetof(Verdict, field) / sizeof(double), sizeof(((Verdict *)0)->field) / sizeof(double)

static const struct {
    Column column;
    const char *axes;
} VERDICT_PARTS[] = {
    {{"backtest/metrics", IN_VERDICT(scores.value)}, "variant,strategy,metric"},
    {{"backtest/metrics_se", IN_VERDICT(scores.error)}, "variant,strategy,metric"},
    {{"backtest/difference", IN_VERDICT(scores.difference)}, "variant,other,metric"},
    {{"backtest/difference_se", IN_VERDICT(scores.difference_error)}, "variant,other,metric"},
    {{"backtest/fallbacks", IN_VERDICT(fallbacks)}, "variant,strategy"},
};

static size_t books_size(const Backtest *backtest) {
    return STRATEGIES * book_offset(backtest, BOOK_SERIES);
}

size_t sweep_record_size(const Backtest *backtest) {
    return books_size(backtest) + sizeof(Verdict) / sizeof(double);
}

static size_t place_of(const Backtest *backtest, size_t series, size_t strategy) {
    return STRATEGIES * book_offset(backtest, series) + strategy * book_length(backtest, series);
}

Status sweep_lay_out(const Backtest *backtest, Store *store) {
    static char *const names[STRATEGIES] = {"decoder", "cost_blind", "myopic", "actor",
                                            "equal_weight"};
    TRY(store_axis(store, "variant", backtest->variant_count, NULL));
    TRY(store_axis(store, "strategy", STRATEGIES, names));
    TRY(store_axis(store, "other", STRATEGIES - 1, names + 1));
    TRY(store_axis(store, "metric", METRICS, METRIC_NAMES));
    TRY(store_define(store, "backtest/status", STORE_INT32, "variant"));
    for (size_t s = 0; s < BOOK_SERIES; s++)
        TRY(store_define(store, SERIES_NAMES[s], STORE_FLOAT64,
                         s < BOOK_WEIGHTS ? "variant,strategy,date"
                                          : "variant,strategy,date,asset"));
    for (size_t p = 0; p < LENGTH(VERDICT_PARTS); p++)
        TRY(store_define(store, VERDICT_PARTS[p].column.dataset, STORE_FLOAT64,
                         VERDICT_PARTS[p].axes));
    return OK;
}

typedef struct {
    const Backtest *backtest;
    const double *adjoints;
} Sweep;

/* The closed-form route walks only the first three. */
static const Strategy WALKED[STRATEGIES] = {COST_BLIND, DECODER, EQUAL_WEIGHT, MYOPIC, ACTOR};
enum { CLOSED_FORM_WALKS = 3 };

/* In closed form the myopic QP is the decoder, and the optimal actor is the cost-blind QP. */
static Strategy stand_in(const Sweep *sweep, Strategy strategy) {
    if (sweep->adjoints) return strategy;
    return strategy == MYOPIC ? DECODER : strategy == ACTOR ? COST_BLIND : strategy;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    const Sweep *sweep = context;
    const Backtest *backtest = sweep->backtest;
    size_t aversion = item.index / (backtest->variant_count / backtest->aversion_count);
    size_t skipped = aversion * backtest->days * daily_size(backtest->panel.assets);
    return backtest_walk(backtest, &backtest->variants[item.index], WALKED[number],
                         sweep->adjoints ? sweep->adjoints + skipped : NULL, piece);
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item;
    const Backtest *backtest = ((Sweep *)context)->backtest;
    for (Strategy strategy = 0; strategy < STRATEGIES; strategy++)
        for (size_t s = 0; s < BOOK_SERIES && stand_in(context, strategy) == WALKED[number]; s++)
            memcpy(sum + place_of(backtest, s, strategy), piece + book_offset(backtest, s),
                   book_length(backtest, s) * sizeof(double));
    return OK;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    const Backtest *backtest = ((Sweep *)context)->backtest;
    Verdict verdict = {0};
    Track tracks[STRATEGIES];
    for (size_t s = 0; s < STRATEGIES; s++) {
        tracks[s] = (Track){sum + place_of(backtest, BOOK_WEALTH, s),
                            sum + place_of(backtest, BOOK_TURNOVER, s),
                            sum + place_of(backtest, BOOK_COST, s)};
        const double *fallback = sum + place_of(backtest, BOOK_FALLBACK, s);
        for (size_t day = 0; day < backtest->days; day++) verdict.fallbacks[s] += fallback[day] > 0;
        if (!(tracks[s].wealth[backtest->days] > 0)) verdict.status = 1;
    }
    TRY(metrics_score(backtest, tracks, &verdict.scores));
    memcpy(output, sum, books_size(backtest) * sizeof(double));
    memcpy(output + books_size(backtest), &verdict, sizeof(verdict));
    return OK;
}

static Status find_ruin(const Backtest *backtest, Store *store) {
    double status[MAX_VARIANTS];
    TRY(store_read(store, "backtest/status", backtest->variant_count, status));
    for (size_t v = 0; v < backtest->variant_count; v++)
        if (status[v] != 0) return FAIL(FLAGGED, "a strategy lost all of its capital");
    return OK;
}

Status sweep_run(Run *run, const Backtest *backtest, const double *adjoints) {
    Sweep sweep = {backtest, adjoints};
    size_t books = books_size(backtest), record = sweep_record_size(backtest);
    Farm farm = {
        0,      books / STRATEGIES, books, record,  adjoints ? STRATEGIES : CLOSED_FORM_WALKS,
        &sweep, simulate,           merge, conclude};
    Column columns[BOOK_SERIES + LENGTH(VERDICT_PARTS)];
    for (size_t s = 0; s < BOOK_SERIES; s++)
        columns[s] = (Column){SERIES_NAMES[s], place_of(backtest, s, 0),
                              STRATEGIES * book_length(backtest, s)};
    for (size_t p = 0; p < LENGTH(VERDICT_PARTS); p++) {
        columns[BOOK_SERIES + p] = VERDICT_PARTS[p].column;
        columns[BOOK_SERIES + p].offset += books;
    }
    Stream stream = {.items = backtest->variant_count,
                     .outputs = columns,
                     .output_count = LENGTH(columns),
                     .status = {"backtest/status", record - 1, 1}};
    TRY(run_stream(run, "backtest", &farm, &stream));
    return ON_ROOT(find_ruin(backtest, run_store(run)));
}
