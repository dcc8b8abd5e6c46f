/* The stage that walks every variant: a farm, in which each strategy is a piece. */
#include <string.h>

#include "backtest/adjoints.h"
#include "backtest/metrics.h"
#include "backtest/stages.h"
#include "backtest/walk.h"

/* A variant's record is each series for all strategies, and then this. */
typedef struct {
    Scores scores;
    double fallbacks[STRATEGIES], invested[STRATEGIES], status;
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
    {{"backtest/invested", AT(invested), STRATEGIES}, "variant,strategy"},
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
    const Backtest *backtest = study_backtest(context, item.index);
    size_t aversion =
        item.index % backtest->variant_count * backtest->aversion_count / backtest->variant_count;
    size_t skipped = aversion * backtest->days * daily_size(backtest->panel.assets);
    return backtest_walk(backtest, study_variant(context, item.index), WALKED[number],
                         backtest->adjoints ? backtest->adjoints + skipped : NULL, piece);
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    const Backtest *backtest = study_backtest(context, item.index);
    for (Strategy strategy = 0; strategy < STRATEGIES; strategy++)
        for (size_t s = 0; s < BOOK_SERIES && stand_in(backtest, strategy) == WALKED[number]; s++)
            memcpy(sum + place_of(backtest, s, strategy), piece + book_offset(backtest, s),
                   book_length(backtest, s) * sizeof(double));
    return OK;
}

static const double *series_at(const Backtest *backtest, const double *books, size_t series,
                               size_t strategy) {
    return books + place_of(backtest, series, strategy) + book_start(backtest, series);
}

/* More than this many fallbacks, or this share of the rebalances, flag a variant. */
enum { FEW_FALLBACKS = 5 };
static const double FEW_FALLBACKS_SHARE = 0.05;

static void judge_strategy(const Backtest *backtest, const double *books, size_t s, Track track,
                           Verdict *verdict) {
    const double *fallback = series_at(backtest, books, BOOK_FALLBACK, s);
    const double *cash = series_at(backtest, books, BOOK_CASH, s);
    for (size_t day = 0; day < backtest->days; day++) {
        verdict->fallbacks[s] += fallback[day] > 0;
        verdict->invested[s] +=
            (1 - cash[day] / (track.wealth[day] - track.cost[day])) / (double)backtest->days;
    }
    double few = fmin(FEW_FALLBACKS, FEW_FALLBACKS_SHARE * (double)backtest_rebalances(backtest));
    if (verdict->fallbacks[s] > few && verdict->status == VARIANT_GOOD)
        verdict->status = VARIANT_FELL_BACK;
    if (!(track.wealth[backtest->days] > 0)) verdict->status = VARIANT_RUINED;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)pieces;
    const Backtest *backtest = study_backtest(context, item.index);
    Verdict verdict = {.status = VARIANT_GOOD};
    Track tracks[STRATEGIES];
    for (size_t s = 0; s < STRATEGIES; s++) {
        tracks[s] = (Track){series_at(backtest, sum, BOOK_WEALTH, s),
                            series_at(backtest, sum, BOOK_TURNOVER, s),
                            series_at(backtest, sum, BOOK_COST, s)};
        judge_strategy(backtest, sum, s, tracks[s], &verdict);
    }
    TRY(metrics_score(backtest, tracks, &verdict.scores));
    memcpy(output, sum, books_size(backtest) * sizeof(double));
    memcpy(output + books_size(backtest), &verdict, sizeof(verdict));
    return OK;
}

static Status run(Session *session) {
    Study *study = session->context;
    const Backtest *backtest = study->backtests;
    size_t books = books_size(backtest), record = record_size(backtest);
    Farm farm = {.piece_size = books / STRATEGIES,
                 .sum_size = books,
                 .output_size = record,
                 .first_pieces = backtest->adjoints ? STRATEGIES : CLOSED_FORM_WALKS,
                 .context = study,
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
    Stream stream = {.items = study->variants,
                     .outputs = columns,
                     .output_count = LENGTH(columns),
                     .status = {"backtest/status", record - 1, 1}};
    return run_stream(session->run, "backtest", &farm, &stream);
}

static Status judge(Session *session) {
    Shape shape;
    double status[MAX_VARIANTS];
    TRY(store_shape(session->store, "backtest/status", &shape));
    TRY(store_read(session->store, "backtest/status", size_min(shape.count, MAX_VARIANTS), status));
    for (size_t v = 0; v < shape.count; v++) {
        if (status[v] == VARIANT_RUINED)
            return FAIL(FLAGGED, "in variant %zu a strategy lost all its capital", v);
        if (status[v] == VARIANT_FELL_BACK)
            return FAIL(FLAGGED,
                        "in variant %zu a strategy fell back on more than a few rebalances, so its "
                        "figures are not its own; /backtest/fallback has the days and the causes",
                        v);
    }
    return OK;
}

static Status estimate(Session *session) {
    static const double SECONDS_A_COVARIANCE = 4e-9; /* of one entry on one day */
    const Study *study = session->context;
    double n = (double)study->backtests->panel.assets;
    double record = (double)(record_size(study->backtests) * sizeof(double));
    for (size_t v = 0; v < study->variants; v++) {
        const Backtest *backtest = study_backtest(study, v);
        double walk = (double)backtest_rebalances(backtest) * n *
                      (n + (double)backtest->rules.window) * SECONDS_A_COVARIANCE / 2;
        if (mandate_has_caps(&backtest->mandate)) walk *= 4;
        double walks = backtest->factors ? 3 : 2;
        cost_add(&session->cost, "backtest", walks * walk, walks * (double)study->variants);
    }
    double cell = 40 + 8 * (double)study->backtests->rules.file_count;
    session->cost.rank_bytes +=
        5 * record + 72 * n * n + cell * n * (double)study->backtests->panel.rows;
    session->cost.file_bytes += (double)study->variants * record + 8 * n * (double)study->dates;
    return OK;
}

const Stage SWEEP_STAGE = {.estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .judge = judge,
                           .summarise = backtest_summarise};
