#include "backtest/load.h"
#include "portfolio/job/load.h"
#include "runtime/net_keys.h"

#define AT(field) offsetof(Rules, field)
#define PERIODS(least) .low = (least), .high = 1e6

static const Key top_keys[] = {
    {"seed", KEY_SEED, AT(seed), "0", .help = "seed of all random numbers"},
    {"market.rate", KEY_NUMBER, AT(rate), "0", "risk-free rate", .low = -1, .high = 1},
};
static const KeyGroup TOP_KEYS = KEY_GROUP("", top_keys);

static const Key sweep_keys[VARIANT_SIZE] = {
    {"risk_aversion", KEY_DATA, offsetof(Variant, risk_aversion), "2",
     "relative risk aversion, or a list to sweep", .high = 500, .flags = KEY_ABOVE_LOW},
    {"capital", KEY_DATA, offsetof(Variant, capital), "1e6", "starting cash, or a list",
     .high = 1e18, .flags = KEY_ABOVE_LOW},
    {"cost", KEY_DATA, offsetof(Variant, cost), "0.0005",
     "cost of a unit of one-way turnover, or a list", .high = 0.1},
    {"per_share", KEY_DATA, offsetof(Variant, per_share),
     .help = "fee a share, or a list (default 0.004 with prices)", .high = INFINITY},
    {"slippage", KEY_DATA, offsetof(Variant, slippage), "0",
     "cost of a unit bought or sold, or a list", .high = 0.1},
    {"holding_period", KEY_DATA, offsetof(Variant, holding_period),
     .help = "years over which a trade must earn its cost, or a list (default derived)", POSITIVE},
};
const KeyGroup SWEEP_KEYS = KEY_GROUP("backtest", sweep_keys);

static const Key rule_keys[] = {
    {"horizon", KEY_NUMBER, AT(horizon), "1.5", "the actor's horizon in years", .high = 1000,
     .flags = KEY_ABOVE_LOW},
    {"window", KEY_COUNT, AT(window), .help = "returns behind every estimate (default 3 years)",
     PERIODS(HISTORY_MIN_WINDOW)},
    {"delay", KEY_COUNT, AT(delay), "1", "periods from the last row read to the trade", PERIODS(0)},
    {"membership", KEY_FILE, .help = "a table of years and the assets that were members"},
    {"delisting.after", KEY_COUNT, AT(delisting_after),
     .help = "periods without a price after which a position is closed (default a week)",
     PERIODS(0)},
    {"delisting.return", KEY_NUMBER, AT(delisting_return), "0", "its return from the last price",
     .low = -1, .high = 1},
    {"forecast.method", KEY_CHOICE, AT(method),
     .help = "of expected returns (default ridge; model with predictors)",
     KEY_CHOICES(FORECAST_NAMES)},
    {"forecast.penalty", KEY_NUMBER, AT(penalty), "1", "of the ridge", POSITIVE},
    {"forecast.refit", KEY_COUNT, AT(forecast_refit),
     .help = "periods between refits of the ridge (default a month)", PERIODS(1)},
    {"forecast.file", KEY_FILE, .help = "a table of expected returns, dates x assets"},
    {"stationarity", KEY_NUMBER, AT(stationarity), "1e-8",
     "greatest relative violation of the QP's optimality conditions", .high = 1},
    {"resamples", KEY_COUNT, AT(resamples), "1000", "of the bootstrap", .low = 20, .high = 1e5},
};
static const KeyGroup RULE_KEYS = KEY_GROUP("backtest", rule_keys);

static const Key request_keys[] = {
    {"first_date", KEY_TEXT, offsetof(Requests, first_date), .help = "of the first trade"},
    {"last_date", KEY_TEXT, offsetof(Requests, last_date), .help = "of the last valuation"},
    {"default_limits", KEY_FLAG, offsetof(Requests, default_limits), "true",
     .help = "long only, 2% a name, 25% a group and 100% in all, unless stated"},
    {"forecast.per", KEY_CHOICE, offsetof(Requests, forecast_unit),
     .help = "the span of the file's returns", KEY_CHOICES("period", "year")},
};
static const KeyGroup REQUEST_KEYS = KEY_GROUP("backtest", request_keys);

static const Key actor_keys[] = {
    {"refit", KEY_COUNT, AT(actor.refit), .help = "periods between calibrations (default a year)",
     PERIODS(1)},
    {"epochs", KEY_COUNT, AT(actor.epochs), "200", "of the first training", .low = 1,
     .high = MAX_EPOCHS},
    {"warm_epochs", KEY_COUNT, AT(actor.warm_epochs), "60", "of later trainings", .low = 1,
     .high = MAX_EPOCHS},
    {"batch", KEY_COUNT, AT(actor.batch), "256", "paths a gradient step", .low = 1,
     .high = 1 << 20},
    HIDDEN_KEY(AT(actor.hidden_layers)),
    {"steps", KEY_COUNT, AT(actor.steps),
     .help = "time steps of training and harvest (default 16, more for fast factors)", .low = 1,
     .high = MAX_STEPS},
    {"paths", KEY_COUNT, AT(actor.paths), "128", "of each day's harvest", .low = 4, .high = 1e8,
     .flags = KEY_EVEN},
};
static const KeyGroup ACTOR_KEYS = KEY_GROUP("backtest.actor", actor_keys);

const KeyGroup *const BACKTEST_KEYS[] = {
    &TOP_KEYS,     &HISTORY_KEYS,        &PREDICTOR_KEYS, &RULE_KEYS, &SWEEP_KEYS,
    &REQUEST_KEYS, &BACKTEST_LIMIT_KEYS, &ACTOR_KEYS,     NULL};

static Status open_history(Arena *arena, Job *job, Backtest *backtest) {
    HistorySettings *settings = NULL;
    TRY(NEW(arena, settings, 1));
    TRY(NEW(arena, backtest->source, 1));
    TRY(history_read_settings(job, settings));
    JOB_TRY(job, "market.history",
            calibrator_open(arena, settings, backtest->rules.rate, backtest->source));
    backtest->rules.per_year = backtest->source->history.periods_per_year;
    backtest->rules.mean_shrinkage = settings->mean_shrinkage;
    backtest->rules.estimator = settings->estimator;
    if (settings->first_date)
        return JOB_FAIL(job, "market.history.first_date", "a backtest takes backtest.first_date");
    backtest->factors = backtest->source->predictors.count;
    return job_default(job, "market.history.periods_per_year", "%.17g", backtest->rules.per_year);
}

static Status read_rules(Job *job, Backtest *backtest) {
    Rules *rules = &backtest->rules;
    size_t window = backtest->source->settings->window;
    const char *method = job_has(job, "backtest.forecast.file") ? "file"
                         : backtest->factors                    ? "model"
                                                                : "ridge";
    TRY(job_default(job, "backtest.window", "%zu",
                    window ? window : size_max(rules_periods(rules, 3), HISTORY_MIN_WINDOW)));
    TRY(job_default(job, "backtest.delisting.after", "%zu", rules_periods(rules, 1.0 / 52)));
    TRY(job_default(job, "backtest.forecast.method", "%s", method));
    TRY(job_default(job, "backtest.forecast.refit", "%zu", rules_periods(rules, 1.0 / 12)));
    TRY(job_fill(job, &RULE_KEYS, rules));
    if (!backtest->factors && job_has(job, "backtest.actor"))
        return JOB_FAIL(job, "backtest.actor",
                        "without market.history.predictors the adjoints have a closed form, and no "
                        "actor is trained; remove this");
    if (!backtest->factors) return OK;
    TRY(job_default(job, "backtest.actor.refit", "%zu", rules_periods(rules, 1)));
    return job_fill(job, &ACTOR_KEYS, rules);
}

static Status check_forecast_keys(Job *job, const Rules *rules) {
    bool file = job_has(job, "backtest.forecast.file");
    if (file != (rules->method == FORECAST_FILE))
        return JOB_FAIL(job, "backtest.forecast.method",
                        "the method `file` and the key forecast.file go together");
    if (file == job_has(job, "backtest.forecast.per")) return OK;
    return JOB_FAIL(job, "backtest.forecast.per", "%s",
                    file ? "say whether the file's returns are a `period`'s or a `year`'s"
                         : "this describes forecast.file, which is not given");
}

static Status read_list(Job *job, const Key *key, Table *list) {
    static double derived = NAN;
    const char *path = NAME("backtest.%s", key->path);
    *list = (Table){.rows = 1, .values = &derived};
    if (!job_has(job, path)) return OK;
    TRY(job_raw_vector(job, path, 0, list));
    if (list->rows && !list->path && !list->row_labels) return OK;
    return JOB_FAIL(job, path, "give a number, or a list of numbers to sweep");
}

static Status read_variants(Arena *arena, Job *job, Backtest *backtest) {
    Table lists[VARIANT_SIZE];
    size_t count = 1;
    TRY(job_default(job, "backtest.per_share", "%s",
                    backtest->source->history.prices ? "0.004" : "0"));
    TRY(job_fill(job, &SWEEP_KEYS, &(Variant){0}));
    for (size_t k = 0; k < VARIANT_SIZE; k++) {
        TRY(read_list(job, &sweep_keys[k], &lists[k]));
        count *= lists[k].rows;
        if (count > MAX_VARIANTS)
            return JOB_FAIL(job, "backtest",
                            "the lists make more than %d variants; split the sweep", MAX_VARIANTS);
    }
    backtest->variant_count = count, backtest->aversion_count = lists[0].rows;
    TRY(NEW(arena, backtest->variants, count));
    for (size_t v = 0; v < count; v++) {
        Variant *variant = &backtest->variants[v];
        for (size_t k = VARIANT_SIZE, rest = v; k--; rest /= lists[k].rows)
            *variant_field(variant, &sweep_keys[k]) = lists[k].values[rest % lists[k].rows];
        if (variant->per_share > 0 && !backtest->source->history.prices)
            return JOB_FAIL(
                job, "backtest.per_share",
                "a history of returns has no share prices; give prices, or use slippage");
    }
    return OK;
}

static Status read_limits(Arena *arena, Job *job, bool defaults, Backtest *backtest) {
    static const Key total[] = {{"max_total", KEY_NUMBER, .offset = AT(max_total)}};
    const History *history = &backtest->source->history;
    if (defaults) {
        TRY(job_default(job, "backtest.long_only", "true"));
        TRY(job_default(job, "backtest.max_weight", "0.02"));
        TRY(job_default(job, "backtest.max_total", "1"));
        if (job_has(job, "backtest.groups")) TRY(job_default(job, "backtest.groups.max", "0.25"));
    }
    backtest->rules.max_total = INFINITY;
    TRY(job_fill(job, &(KeyGroup)KEY_GROUP("backtest", total), &backtest->rules));
    return limits_load(arena, job, &BACKTEST_LIMIT_KEYS,
                       (Labels){history->names, history->assets, "asset"}, &backtest->mandate);
}

Status backtest_read_keys(Arena *arena, Job *job, Backtest *backtest, Requests *requests) {
    TRY(job_fill(job, &TOP_KEYS, &backtest->rules));
    TRY(open_history(arena, job, backtest));
    TRY(read_rules(job, backtest));
    TRY(job_fill(job, &REQUEST_KEYS, requests));
    TRY(check_forecast_keys(job, &backtest->rules));
    TRY(read_variants(arena, job, backtest));
    return read_limits(arena, job, requests->default_limits, backtest);
}
