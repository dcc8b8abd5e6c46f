/* A market estimated from a history. */
#include "history/calibrate.h"
#include "portfolio/job/parts.h"

#define AT(field) offsetof(HistorySettings, field)

static const Key history_keys[] = {
    {"prices", KEY_FILE, .help = "a table of prices, dates x assets"},
    {"returns", KEY_FILE, .help = "or a table of simple returns"},
    {"unit", KEY_CHOICE, AT(unit), .help = "unit of the returns", KEY_CHOICES(HISTORY_UNIT_NAMES),
     .first_choice = 1},
    {"window", KEY_COUNT, AT(window), .help = "how many of the last returns to use", .low = 2,
     .high = 1e8},
    {"periods_per_year", KEY_NUMBER, AT(periods_per_year), .help = "rows in a year", POSITIVE},
    {"date_order", KEY_CHOICE, AT(date_order), .help = "how to read 01/02/03",
     KEY_CHOICES(DATE_ORDER_NAMES), .first_choice = 1},
    {"assets", KEY_NAMES, .help = "the columns to keep, in this order", .capacity = MAX_ASSETS},
    {"ignore", KEY_NAMES, .help = "columns or names to leave out", .capacity = TABLE_MAX_COLUMNS},
    {"header_line", KEY_COUNT, AT(layout.header_line),
     .help = "the file's line that holds the names", .low = 1, .high = 1e6},
    {"date_column", KEY_NAMES, .help = "the dates' heading, or those of year, month and day",
     .capacity = 3},
    {"name_column", KEY_TEXT, AT(layout.name_column),
     .help = "the names' heading, where a row holds one date and name"},
    {"field", KEY_TEXT, AT(layout.field), .help = "the field to read, where a name has several"},
    {"first_date", KEY_TEXT, AT(first_date), .help = "ignore returns before this date"},
    {"last_date", KEY_TEXT, AT(last_date), .help = "ignore rows after this date"},
    {"excess", KEY_FLAG, AT(excess), "false", .help = "the returns are already net of the rate"},
    {"verified_jumps", KEY_FLAG, AT(verified_jumps), "false",
     .help = "all moves that look like splits are real"},
    {"real_moves", KEY_NAMES, .help = "moves that are real, each as NAME DATE",
     .capacity = TABLE_MAX_COLUMNS},
    {"splits", KEY_DATA, .help = "new shares for one old, by NAME DATE", POSITIVE},
    {"estimator", KEY_CHOICE, AT(estimator), "shrunk_correlation", "of the covariance",
     KEY_CHOICES(COVARIANCE_METHOD_NAMES)},
    {"rate.file", KEY_FILE, .help = "a table of the yearly cash rate, by date"},
    {"rate.column", KEY_TEXT, AT(rate.column), .help = "the rate's column, if there are several"},
    {"rate.unit", KEY_CHOICE, AT(rate.unit), .help = "unit of the rate",
     KEY_CHOICES(HISTORY_UNIT_NAMES), .first_choice = 1},
    {"mean_shrinkage", KEY_NUMBER, AT(mean_shrinkage), "0",
     "pull of each mean toward the mean of all", .high = 1},
};
const KeyGroup HISTORY_KEYS = KEY_GROUP("market.history", history_keys);

static const Key predictor_keys[] = {
    {"file", KEY_FILE, .help = "a table of series that predict returns", .flags = KEY_REQUIRED},
    {"columns", KEY_NAMES, .help = "the series that become factors", .capacity = MAX_FACTORS},
    {"lag", KEY_DATA, .fallback = "0",
     .help = "rows by which publication trails the date: one number, or one a column", .high = 1e6},
    {"correct_bias", KEY_FLAG, AT(predictors.correct_bias), "true",
     .help = "correct slopes and mean reversion for their bias in small samples"},
    {"no_rates", KEY_FLAG, AT(predictors.no_rates),
     .help = "no column is an interest rate, whatever it looks like"},
};
const KeyGroup PREDICTOR_KEYS = KEY_GROUP("market.history.predictors", predictor_keys);

static Status read_predictors(Job *job, HistorySettings *settings) {
    PredictorSettings *predictors = &settings->predictors;
    const char *lag = "market.history.predictors.lag";
    double lags[MAX_FACTORS] = {0};
    TRY(job_fill(job, &PREDICTOR_KEYS, settings));
    TRY(job_names(job, "market.history.predictors.columns", &predictors->columns,
                  &predictors->count));
    TRY(job_vector(job, lag, (Labels){predictors->columns, predictors->count, "predictor"},
                   JOB_OPTIONAL | JOB_ONE_FOR_ALL, lags));
    for (size_t f = 0; f < predictors->count; f++) {
        if (!(lags[f] >= 0 && lags[f] <= 1e6) || lags[f] != floor(lags[f]))
            return JOB_FAIL(job, lag, "expected a whole number of rows, not %g", lags[f]);
        predictors->lags[f] = (size_t)lags[f];
    }
    return job_file(job, "market.history.predictors.file", &predictors->file);
}

static Status read_moves(Job *job, HistorySettings *settings) {
    const char *key = "market.history.splits";
    Table splits;
    TRY(job_names(job, "market.history.real_moves", &settings->real_moves,
                  &settings->real_move_count));
    if (!job_has(job, key)) return OK;
    TRY(job_raw_vector(job, key, 0, &splits));
    if (splits.rows && !splits.row_labels)
        return JOB_FAIL(job, key, "expected a mapping such as {\"IBM 2024-01-31\": 2}");
    settings->splits = splits.row_labels;
    settings->split_shares = splits.values;
    settings->split_count = splits.rows;
    return OK;
}

Status history_read_settings(Job *job, HistorySettings *settings) {
    bool prices = job_has(job, "market.history.prices");
    LayoutSettings *layout = &settings->layout;
    char **names = NULL;
    if (prices == job_has(job, "market.history.returns"))
        return JOB_FAIL(job, "market.history", "give either prices or returns");
    TRY(job_fill(job, &HISTORY_KEYS, settings));
    TRY(prices ? job_file(job, "market.history.prices", &settings->prices)
               : job_file(job, "market.history.returns", &settings->returns));
    TRY(job_names(job, "market.history.assets", &names, &settings->asset_count));
    settings->assets = names;
    TRY(job_names(job, "market.history.ignore", &layout->ignored, &layout->ignored_count));
    TRY(job_names(job, "market.history.date_column", &layout->date_columns,
                  &layout->date_column_count));
    TRY(read_moves(job, settings));
    if (job_has(job, "market.history.rate"))
        TRY(job_file(job, "market.history.rate.file", &settings->rate.file));
    return job_has(job, "market.history.predictors") ? read_predictors(job, settings) : OK;
}

/* The job's expected returns hold at the factors' long-run means. */
static Status read_own_means(Job *job, Market *market, Calibration *used) {
    size_t k = market->factors;
    if (!job_has(job, "market.excess_return")) return OK;
    if (used->mean_shrinkage > 0)
        return JOB_FAIL(job, "market.history.mean_shrinkage",
                        "this shrinks estimated means, but market.excess_return gives them");
    TRY(job_vector(job, "market.excess_return", asset_labels(market), 0, market->excess_return));
    for (size_t i = 0; i < market->assets; i++)
        for (size_t f = 0; f < k; f++)
            market->excess_return[i] -= market->loading[i * k + f] * market->long_run_mean[f];
    used->means_given = true;
    return OK;
}

Status market_from_history(Arena *arena, Job *job, Market *market, double **latest) {
    HistorySettings settings = {0};
    Calibration *used = NULL;
    TRY(NEW(arena, used, 1));
    TRY(history_read_settings(job, &settings));
    if (job_has_formula(job, "market.rate") && !settings.rate.file &&
        !job_says(job, "market.history.excess", "true"))
        return JOB_FAIL(job, "market.rate",
                        "a formula does not say what cash earned in the past; give "
                        "market.history.rate, or returns that are net of it with excess: true");
    bool rate_follows = settings.rate.file && !job_has(job, "market.rate");
    if (!rate_follows) TRY(job_fill(job, &MARKET_KEYS, market));
    JOB_TRY(job, "market.history", history_calibrate(arena, &settings, market->rate, market, used));
    if (rate_follows) TRY(job_default(job, "market.rate", "%.17g", used->latest_rate));
    TRY(job_fill(job, &MARKET_KEYS, market));
    TRY(read_own_means(job, market, used));
    TRY(job_default(job, "market.history.window", "%zu", used->window));
    TRY(job_default(job, "market.history.first_date", "\"%s\"", used->first_date.text));
    TRY(job_default(job, "market.history.last_date", "\"%s\"", used->last_date.text));
    TRY(job_default(job, "market.history.periods_per_year", "%.17g", used->periods_per_year));
    market->calibration = used;
    if (market->factors) *latest = used->latest_factors;
    return OK;
}
