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
    {"last_date", KEY_TEXT, AT(last_date), .help = "ignore rows after this date"},
    {"excess", KEY_FLAG, AT(excess), "false", .help = "the returns are already net of the rate"},
    {"verified_jumps", KEY_FLAG, AT(verified_jumps), "false",
     .help = "moves that look like splits are real"},
    {"mean_shrinkage", KEY_NUMBER, AT(mean_shrinkage), "0",
     "pull of each mean toward the mean of all", .high = 1},
};
const KeyGroup HISTORY_KEYS = KEY_GROUP("market.history", history_keys);

static const Key predictor_keys[] = {
    {"file", KEY_FILE, .help = "a table of series that predict returns", .flags = KEY_REQUIRED},
    {"columns", KEY_NAMES, .help = "the series that become factors", .capacity = MAX_FACTORS},
    {"lag", KEY_COUNT, AT(predictors.lag), "0", "rows by which publication trails the date",
     .high = 1e6},
};
const KeyGroup PREDICTOR_KEYS = KEY_GROUP("market.history.predictors", predictor_keys);

Status history_read_settings(Job *job, HistorySettings *settings) {
    bool prices = job_has(job, "market.history.prices");
    char **names = NULL;
    if (prices == job_has(job, "market.history.returns"))
        return JOB_FAIL(job, "market.history", "give either prices or returns");
    TRY(job_fill(job, &HISTORY_KEYS, settings));
    TRY(prices ? job_file(job, "market.history.prices", &settings->prices)
               : job_file(job, "market.history.returns", &settings->returns));
    TRY(job_names(job, "market.history.assets", &names, &settings->asset_count));
    settings->assets = names;
    if (!job_has(job, "market.history.predictors")) return OK;
    TRY(job_fill(job, &PREDICTOR_KEYS, settings));
    TRY(job_names(job, "market.history.predictors.columns", &names, &settings->predictors.count));
    settings->predictors.columns = names;
    return job_file(job, "market.history.predictors.file", &settings->predictors.file);
}

Status market_from_history(Arena *arena, Job *job, Market *market, double **latest) {
    HistorySettings settings = {0};
    Calibration *used = NULL;
    TRY(NEW(arena, used, 1));
    TRY(history_read_settings(job, &settings));
    JOB_TRY(job, "market.history", history_calibrate(arena, &settings, market->rate, market, used));
    TRY(job_default(job, "market.history.window", "%zu", used->window));
    TRY(job_default(job, "market.history.periods_per_year", "%.17g", used->periods_per_year));
    if (market->factors) *latest = used->latest_factors;
    return OK;
}
