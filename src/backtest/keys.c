#include <stdlib.h>
#include <string.h>

#include "backtest/load.h"
#include "core/order.h"
#include "portfolio/job/load.h"
#include "runtime/net_keys.h"

enum { LEAST_DAILY = 126 }; /* periods a year */

#define AT(field) offsetof(Rules, field)
#define PERIODS(least) .low = (least), .high = 1e6

static const Key top_keys[] = {
    {"seed", KEY_SEED, AT(seed), "0", .help = "seed of all random numbers"},
    {"market.rate", KEY_NUMBER, AT(rate), "0", "risk-free rate", .low = -1, .high = 1},
};
static const KeyGroup TOP_KEYS = KEY_GROUP("", top_keys);

static const Key variant_keys[VARIANT_SIZE] = {
    {"risk_aversion", KEY_NUMBER, offsetof(Variant, risk_aversion), "2", "relative risk aversion",
     .high = 500, .flags = KEY_ABOVE_LOW},
    {"capital", KEY_NUMBER, offsetof(Variant, capital), "1e6", "starting cash", .high = 1e18,
     .flags = KEY_ABOVE_LOW},
    {"cost", KEY_NUMBER, offsetof(Variant, cost),
     .help = "cost of a unit of one-way turnover (default 0.0005; 0 with costs.proportional)",
     .high = 0.1},
    {"per_share", KEY_NUMBER, offsetof(Variant, per_share),
     .help = "fee a share (default 0.004 with prices; 0 with costs.proportional)",
     .high = INFINITY},
    {"slippage", KEY_NUMBER, offsetof(Variant, slippage), "0", "cost of a unit bought or sold",
     .high = 0.1},
    {"holding_period", KEY_NUMBER, offsetof(Variant, holding_period),
     .help = "years over which a trade must earn its cost (default derived for each name)",
     POSITIVE},
};
const KeyGroup VARIANT_KEYS = KEY_GROUP("backtest", variant_keys);

static const Key charge_keys[] = {
    {"proportional", KEY_DATA, .help = "cost of a unit bought or sold, for all names or for each",
     .high = 0.1},
    {"impact", KEY_DATA,
     .help = "trading x of wealth costs impact x^2 / 2, for all names or for each", .high = 1e6},
};
static const KeyGroup CHARGE_KEYS = KEY_GROUP("costs", charge_keys);

static const Key rule_keys[] = {
    {"horizon", KEY_NUMBER, AT(horizon), "1.5", "years ahead, of the critic and the trading rule",
     .high = 1000, .flags = KEY_ABOVE_LOW},
    {"window", KEY_COUNT, AT(window), .help = "returns behind every estimate (default 3 years)",
     PERIODS(HISTORY_MIN_WINDOW)},
    {"delay", KEY_COUNT, AT(delay),
     .help = "periods from the last row read to the trade (default 1; 0 for weekly or slower rows)",
     PERIODS(0)},
    {"membership", KEY_FILE, .help = "a table of years and the assets that were members"},
    {"delisting.after", KEY_COUNT, AT(delisting_after),
     .help = "periods after its last price at which a position is closed (default a week)",
     PERIODS(0)},
    {"delisting.return", KEY_NUMBER, AT(delisting_return), "0", "its return from the last price",
     .low = -1, .high = 1},
    {"forecast.method", KEY_CHOICE, AT(method),
     .help = "of expected returns (default ridge; model with predictors)",
     KEY_CHOICES(FORECAST_NAMES)},
    {"forecast.penalty", KEY_NUMBER, AT(penalty), "1", "of the ridge", POSITIVE},
    {"forecast.refit", KEY_COUNT, AT(forecast_refit),
     .help = "periods between refits of the ridge and the decays (default a month)", PERIODS(1)},
    {"stationarity", KEY_NUMBER, AT(stationarity), "1e-8",
     "greatest relative violation of the QP's optimality conditions", .high = 1},
    {"resamples", KEY_COUNT, AT(resamples), "1000", "of the bootstrap", .low = 20, .high = 1e5},
    {"sweep", KEY_SWEEP,
     .help = "keys, each with a list of values; a key of one value may hold its own"},
};
static const KeyGroup RULE_KEYS = KEY_GROUP("backtest", rule_keys);

static const Key request_keys[] = {
    {"first_date", KEY_TEXT, offsetof(Requests, first_date), .help = "of the first trade"},
    {"last_date", KEY_TEXT, offsetof(Requests, last_date), .help = "of the last valuation"},
    {"rebalance", KEY_TEXT, offsetof(Requests, rebalance), "1",
     .help = "daily, weekly, monthly, quarterly, yearly, or the periods between rebalances"},
    {"default_limits", KEY_FLAG, offsetof(Requests, default_limits), "true",
     .help = "long only and at most fully invested, unless stated"},
};
static const KeyGroup REQUEST_KEYS = KEY_GROUP("backtest", request_keys);

static const Key file_keys[] = {
    {"file", KEY_FILE, .help = "a table of expected returns, dates x assets"},
    {"per", KEY_CHOICE, offsetof(ForecastFile, unit), .help = "the span of the file's returns",
     KEY_CHOICES("period", "year")},
    {"half_life", KEY_NUMBER, offsetof(ForecastFile, half_life),
     .help = "periods in which the file's forecasts fade by half (default estimated)", POSITIVE},
};
static const KeyGroup FILE_KEYS = KEY_GROUP("backtest.forecast", file_keys);
static const KeyGroup SIGNAL_KEYS = KEY_GROUP("backtest.forecast.signals.*", file_keys);

static const Key actor_keys[] = {
    {"refit", KEY_COUNT, AT(actor.refit), .help = "periods between calibrations (default a year)",
     PERIODS(1)},
    {"epochs", KEY_COUNT, AT(actor.epochs), "200", "of the first training", .low = 1,
     .high = MAX_EPOCHS},
    {"warm_epochs", KEY_COUNT, AT(actor.warm_epochs), "60", "of later trainings", .low = 1,
     .high = MAX_EPOCHS},
    {"batch", KEY_COUNT, AT(actor.batch), "64", "paths a gradient step", .low = 1, .high = 1 << 20},
    HIDDEN_KEY(AT(actor.hidden_layers)),
    {"steps", KEY_COUNT, AT(actor.steps),
     .help = "time steps of training and harvest (default from the factors' speed)", .low = 1,
     .high = MAX_STEPS},
    {"paths", KEY_COUNT, AT(actor.paths), "64", "of each harvest", .low = 4, .high = 1e8,
     .flags = KEY_EVEN},
    {"spacing", KEY_NUMBER, AT(actor.spacing), "0.25",
     "a rebalance is harvested unless an earlier one is within this many of the factors' spreads",
     .high = INFINITY},
};
static const KeyGroup ACTOR_KEYS = KEY_GROUP("backtest.actor", actor_keys);

/* VARIANT_KEYS is last, so that its sweeps change fastest. */
const KeyGroup *const BACKTEST_KEYS[] = {&TOP_KEYS,
                                         &HISTORY_KEYS,
                                         &PREDICTOR_KEYS,
                                         &CHARGE_KEYS,
                                         &RULE_KEYS,
                                         &FILE_KEYS,
                                         &SIGNAL_KEYS,
                                         &REQUEST_KEYS,
                                         &BACKTEST_LIMIT_KEYS,
                                         &BACKTEST_CAP_KEYS,
                                         &ACTOR_KEYS,
                                         &VARIANT_KEYS,
                                         NULL};

Status backtest_read_history(Arena *arena, Job *job, Backtest *backtest) {
    TRY(job_fill(job, &TOP_KEYS, &backtest->rules));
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
    const char *method = rules->file_count ? "file" : backtest->factors ? "model" : "ridge";
    TRY(job_default(job, "backtest.delay", "%d", rules->per_year >= LEAST_DAILY));
    TRY(job_default(job, "backtest.window", "%zu",
                    window ? window : size_max(rules_periods(rules, 3), HISTORY_MIN_WINDOW)));
    TRY(job_default(job, "backtest.delisting.after", "%zu", rules_periods(rules, 1.0 / 52)));
    TRY(job_default(job, "backtest.forecast.method", "%s", method));
    TRY(job_default(job, "backtest.forecast.refit", "%zu", rules_periods(rules, 1.0 / 12)));
    TRY(job_fill(job, &RULE_KEYS, rules));
    if (!backtest->factors && job_has(job, "backtest.actor"))
        return JOB_FAIL(job, "backtest.actor",
                        "without market.history.predictors the adjoints have a closed form, and no "
                        "critic is trained; remove this");
    if (!backtest->factors) return OK;
    TRY(job_default(job, "backtest.actor.refit", "%zu", rules_periods(rules, 1)));
    TRY(job_default(job, "backtest.actor.hidden", "%s",
                    backtest->factors > 2 ? "[48, 48]" : "[32, 32]"));
    return job_fill(job, &ACTOR_KEYS, rules);
}

static Status add_file(Arena *arena, Job *job, const char *section, Rules *rules,
                       Requests *requests) {
    if (rules->file_count == MAX_FORECAST_FILES)
        return JOB_FAIL(job, section, "more than %d forecast files", MAX_FORECAST_FILES);
    ForecastFile *file = &requests->files[rules->file_count];
    char *key = NULL;
    TRY(arena_format(arena, &key, "%s.file", section));
    *file = (ForecastFile){.key = key, .half_life = NAN};
    TRY(job_file(job, key, &file->file));
    if (!job_has(job, NAME("%s.per", section)))
        return JOB_FAIL(job, NAME("%s.per", section),
                        "say whether the file's returns are a `period`'s or a `year`'s");
    TRY(job_fill(job, &(KeyGroup)KEY_GROUP(section, file_keys), file));
    rules->half_lives[rules->file_count++] = file->half_life;
    return OK;
}

/* Signals are sorted by name, so that the order in which they are written changes nothing. */
static Status read_files(Arena *arena, Job *job, Rules *rules, Requests *requests) {
    char **names = NULL;
    size_t count = 0;
    if (job_has(job, "backtest.forecast.file"))
        TRY(add_file(arena, job, FILE_KEYS.section, rules, requests));
    for (size_t k = 0; !rules->file_count && k < LENGTH(file_keys); k++)
        if (job_has(job, NAME("backtest.forecast.%s", file_keys[k].path)))
            return JOB_FAIL(job, NAME("backtest.forecast.%s", file_keys[k].path),
                            "this describes forecast.file, which is not given");
    TRY(job_names(job, "backtest.forecast.signals", &names, &count));
    if (count) qsort(names, count, sizeof(char *), compare_strings);
    for (size_t s = 0; s < count; s++)
        TRY(add_file(arena, job, NAME("backtest.forecast.signals.%s", names[s]), rules, requests));
    return OK;
}

static Status check_method(Job *job, const Rules *rules) {
    if (rules->method == FORECAST_FILE ? rules->file_count
                                       : !job_has(job, "backtest.forecast.file"))
        return OK;
    return JOB_FAIL(job, "backtest.forecast.method", "%s",
                    rules->file_count
                        ? "forecast.file replaces the method; to add a file to it, put "
                          "it under forecast.signals"
                        : "the method `file` needs forecast.file or forecast.signals");
}

Status backtest_read_variants(Arena *arena, Job *const *jobs, Backtest *backtest) {
    bool has_prices = backtest->source->history.prices;
    TRY(NEW(arena, backtest->variants, backtest->variant_count));
    for (size_t v = 0; v < backtest->variant_count; v++) {
        Variant *variant = &backtest->variants[v];
        bool stated = job_has(jobs[v], "costs.proportional");
        TRY(job_default(jobs[v], "backtest.cost", "%s", stated ? "0" : "0.0005"));
        TRY(job_default(jobs[v], "backtest.per_share", "%s",
                        has_prices && !stated ? "0.004" : "0"));
        variant->holding_period = NAN;
        TRY(job_fill(jobs[v], &VARIANT_KEYS, variant));
        if (variant->per_share > 0 && !has_prices)
            return JOB_FAIL(
                jobs[v], "backtest.per_share",
                "a history of returns has no share prices; give prices, or use slippage");
    }
    return OK;
}

static Status read_limits(Arena *arena, Job *job, bool defaults, Labels names, Backtest *backtest) {
    static const Key total[] = {{"max_total", KEY_NUMBER, .offset = AT(max_total)}};
    Mandate *mandate = &backtest->mandate;
    bool assumed = defaults && !job_has(job, "backtest.long_only");
    if (defaults) {
        TRY(job_default(job, "backtest.long_only", "true"));
        TRY(job_default(job, "backtest.max_total", "1"));
        if (job_has(job, "backtest.groups") && !job_has(job, "backtest.groups.min"))
            TRY(job_default(job, "backtest.groups.max", "0.25"));
    }
    backtest->rules.max_total = INFINITY;
    TRY(job_fill(job, &(KeyGroup)KEY_GROUP("backtest", total), &backtest->rules));
    TRY(limits_load(arena, job, &BACKTEST_LIMIT_KEYS, names, mandate));
    TRY(caps_load(arena, job, &BACKTEST_CAP_KEYS, names, mandate));
    if (assumed && mandate->caps[CAP_GROSS].most > backtest->rules.max_total)
        return JOB_FAIL(job, "backtest.max_gross",
                        "this leaves room for short sales, but a backtest is long only by default; "
                        "set long_only to false or true");
    return OK;
}

Status backtest_read_keys(Arena *arena, Job *job, Backtest *backtest, Requests *requests) {
    const History *history = &backtest->source->history;
    Labels names = {history->names, history->assets, "asset"};
    TRY(read_files(arena, job, &backtest->rules, requests));
    TRY(read_rules(job, backtest));
    TRY(check_method(job, &backtest->rules));
    TRY(job_fill(job, &REQUEST_KEYS, requests));
    if (job_has(job, "backtest.membership"))
        TRY(job_file(job, "backtest.membership", &requests->membership));
    TRY(charges_load(arena, job, "costs.proportional", names, 0.1, &backtest->proportional));
    TRY(charges_load(arena, job, "costs.impact", names, 1e6, &backtest->impact));
    return read_limits(arena, job, requests->default_limits, names, backtest);
}
