/* The stage that walks every variant: a farm, in which each strategy is a piece. */
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/metrics.h"
#include "backtest/stages.h"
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

#define AT(field) (offsetof(Verdict, field) / sizeof(double))
enum { OWN = STRATEGIES * METRICS, DIFFERENCES = OWN - METRICS };

static const struct {
    Column column;
    const char *axes;
} VERDICT_PARTS[] = {
    {{"backtest/metrics", AT(scores.value), OWN}, "variant,strategy,metric"},
    {{"backtest/metrics_se", AT(scores.error), OWN}, "variant,strategy,metric"},
    {{"backtest/difference", AT(scores.value) + OWN, DIFFERENCES}, "variant,other,metric"},
    {{"backtest/difference_se", AT(scores.error) + OWN, DIFFERENCES}, "variant,other,metric"},
    {{"backtest/fallbacks", AT(fallbacks), STRATEGIES}, "variant,strategy"},
};

static size_t books_size(const Backtest *backtest) {
    return STRATEGIES * book_offset(backtest, BOOK_SERIES);
}

static size_t record_size(const Backtest *backtest) {
    return books_size(backtest) + sizeof(Verdict) / sizeof(double);
}

static size_t place_of(const Backtest *backtest, size_t series, size_t strategy) {
    return STRATEGIES * book_offset(backtest, series) + strategy * book_length(backtest, series);
}

static Status lay_out(Session *session) {
    Store *store = session->store;
    static char *const names[STRATEGIES] = {"decoder", "cost_blind", "myopic", "actor",
                                            "equal_weight"};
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

/* The closed-form route walks only the first three. */
static const Strategy WALKED[STRATEGIES] = {COST_BLIND, DECODER, EQUAL_WEIGHT, MYOPIC, ACTOR};
enum { CLOSED_FORM_WALKS = 3 };

/* In closed form the myopic QP is the decoder, and the optimal actor is the cost-blind QP. */
static Strategy stand_in(const Backtest *backtest, Strategy strategy) {
    if (backtest->adjoints) return strategy;
    return strategy == MYOPIC ? DECODER : strategy == ACTOR ? COST_BLIND : strategy;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    const Backtest *backtest = context;
    size_t aversion = item.index / (backtest->variant_count / backtest->aversion_count);
    size_t skipped = aversion * backtest->days * daily_size(backtest->panel.assets);
    return backtest_walk(backtest, &backtest->variants[item.index], WALKED[number],
                         backtest->adjoints ? backtest->adjoints + skipped : NULL, piece);
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item;
    const Backtest *backtest = context;
    for (Strategy strategy = 0; strategy < STRATEGIES; strategy++)
        for (size_t s = 0; s < BOOK_SERIES && stand_in(context, strategy) == WALKED[number]; s++)
            memcpy(sum + place_of(backtest, s, strategy), piece + book_offset(backtest, s),
                   book_length(backtest, s) * sizeof(double));
    return OK;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    const Backtest *backtest = context;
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

static Status run(Session *session) {
    Backtest *backtest = session->context;
    size_t books = books_size(backtest), record = record_size(backtest);
    Farm farm = {.piece_size = books / STRATEGIES,
                 .sum_size = books,
                 .output_size = record,
                 .first_pieces = backtest->adjoints ? STRATEGIES : CLOSED_FORM_WALKS,
                 .context = backtest,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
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
    return run_stream(session->run, "backtest", &farm, &stream);
}

/* Flags the result if a strategy lost all of its capital. */
static Status find_ruin(Session *session) {
    const Backtest *backtest = session->context;
    double status[MAX_VARIANTS];
    TRY(store_read(session->store, "backtest/status", backtest->variant_count, status));
    for (size_t v = 0; v < backtest->variant_count; v++) session->flagged |= status[v] != 0;
    return OK;
}

static Status estimate(Session *session) {
    static const double SECONDS_A_COVARIANCE = 4e-9; /* of one entry on one day */
    const Backtest *backtest = session->context;
    double n = (double)backtest->panel.assets, days = (double)backtest->days;
    double variants = (double)backtest->variant_count;
    double record = (double)(record_size(backtest) * sizeof(double));
    double walk = days * n * (n + (double)backtest->rules.window) * SECONDS_A_COVARIANCE / 2;
    session->cost.core_seconds += variants * (backtest->factors ? 3 : 2) * walk;
    session->cost.rank_bytes += 5 * record + 64 * n * n + 40 * n * (double)backtest->panel.rows;
    session->cost.file_bytes += variants * record + 8 * n * days;
    return OK;
}

const Stage SWEEP_STAGE = {.estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .write = find_ruin,
                           .summarise = backtest_summarise};
