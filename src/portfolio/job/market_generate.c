/* Seeded markets of the kinds in Jeon, Huh, Koo and Lim: constant returns (merton), returns that a
 * slow factor tilts either way (lko), and returns that are all premia on fast factors (affine). */
#include "portfolio/job/parts.h"

typedef enum { MERTON, LKO, AFFINE } MarketKind;

typedef struct {
    MarketKind kind;
    size_t assets, factors;
    uint64_t seed;
} Order;

static const Key generate_keys[] = {
    {"kind", KEY_CHOICE, offsetof(Order, kind), .help = "kind of market", .flags = KEY_REQUIRED,
     KEY_CHOICES("merton", "lko", "affine")},
    {"assets", KEY_COUNT, offsetof(Order, assets), .help = "number of assets", .low = 1,
     .high = MAX_ASSETS, .flags = KEY_REQUIRED},
    {"factors", KEY_COUNT, offsetof(Order, factors),
     .help = "number of factors (default 0, 1 or 3, by kind)", .high = MAX_FACTORS},
    {"seed", KEY_SEED, offsetof(Order, seed), .help = "seed of the market (default the job's)"},
};
const KeyGroup GENERATE_KEYS = KEY_GROUP("market.generate", generate_keys);

/* Ranges to draw from. A correlation is the product of two assets' exposures to a common shock. */
typedef struct {
    size_t factors;
    double volatility[2], exposure[2], mean_reversion[2], long_run_mean[2], factor_volatility[2];
} Style;

static const Style STYLES[] = {
    [MERTON] = {0, {0.18, 0.28}, .exposure = {0.6, 0.8}},
    [LKO] = {1, {0.18, 0.30}, {0.4, 0.6}, {0.5, 0.9}, {0, 0}, {0.10, 0.14}},
    [AFFINE] = {3, {0.20, 0.40}, {-0.8, 0.8}, {2.0, 3.1}, {0.2, 0.4}, {0.30, 0.50}},
};

typedef struct {
    RandomStream stream;
    uint64_t position;
} MarketDraws;

static double uniform(MarketDraws *draws, const double range[2]) {
    return range[0] + (range[1] - range[0]) * random_uniform(draws->stream, draws->position++);
}

static void normals(MarketDraws *draws, size_t count, double *values) {
    for (size_t i = 0; i < count; i++) values[i] = random_normal(draws->stream, draws->position++);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static void draw_covariance(MarketDraws *draws, const Style *style, double *common,
                            Market *market) {
    size_t n = market->assets;
    for (size_t i = 0; i < n; i++) {
        double volatility = uniform(draws, style->volatility);
        common[i] = volatility * uniform(draws, style->exposure);
        market->covariance[i * (n + 1)] = volatility * volatility;
        for (size_t j = 0; j < i; j++)
            market->covariance[i * n + j] = market->covariance[j * n + i] = common[i] * common[j];
    }
}

/* alpha = Sigma w, for a w that sums to 1.2 and is short in about a third of the names. */
static void draw_merton_returns(MarketDraws *draws, double *weights, Market *market) {
    size_t n = market->assets;
    double mean = 0;
    normals(draws, n, weights);
    for (size_t i = 0; i < n; i++) mean += weights[i] / (double)n;
    for (size_t i = 0; i < n; i++) weights[i] = (1.2 + 2.6 * (weights[i] - mean)) / (double)n;
    for (size_t i = 0; i < n; i++)
        market->excess_return[i] = dot(market->covariance + i * n, weights, n);
}

static void draw_lko_returns(MarketDraws *draws, size_t asset, Market *market) {
    size_t k = market->factors;
    market->excess_return[asset] = uniform(draws, (double[]){0.015, 0.075});
    for (size_t f = 0; f < k; f++) {
        double tilt = uniform(draws, (double[]){-0.17, 0.17});
        market->loading[asset * k + f] = (tilt + copysign(0.05, tilt)) / sqrt((double)k);
    }
}

/* Factors are Sharpe ratios: an asset's loadings are a random split of its volatility. */
static void draw_affine_returns(MarketDraws *draws, size_t asset, Market *market) {
    size_t k = market->factors;
    double *loading = market->loading + asset * k, total = 0;
    for (size_t f = 0; f < k; f++) total += loading[f] = -log(uniform(draws, (double[]){0, 1}));
    for (size_t f = 0; f < k; f++)
        loading[f] *= sqrt(market->covariance[asset * (market->assets + 1)]) / total;
}

/* A random portfolio explains a share of each factor's variance. The shares sum to less than 1,
 * which keeps the joint covariance positive definite. */
static void draw_factor(MarketDraws *draws, const Style *style, size_t f, double *weights,
                        Market *market) {
    size_t n = market->assets, k = market->factors;
    market->mean_reversion[f] = uniform(draws, style->mean_reversion);
    market->long_run_mean[f] = uniform(draws, style->long_run_mean);
    double volatility = uniform(draws, style->factor_volatility), variance = 0;
    market->factor_covariance[f * (k + 1)] = volatility * volatility;
    normals(draws, n, weights);
    for (size_t i = 0; i < n; i++) {
        market->cross_covariance[i * k + f] = dot(market->covariance + i * n, weights, n);
        variance += weights[i] * market->cross_covariance[i * k + f];
    }
    double scale = volatility * sqrt(fmin(0.5, 0.9 / (double)k) / variance);
    for (size_t i = 0; i < n; i++) market->cross_covariance[i * k + f] *= scale;
}

static Status read_order(Job *job, uint64_t seed, Order *order) {
    TRY(job_default(job, "market.generate.seed", "%ju", (uintmax_t)seed));
    TRY(job_fill(job, &GENERATE_KEYS, order));
    TRY(job_default(job, "market.generate.factors", "%zu", STYLES[order->kind].factors));
    TRY(job_fill(job, &GENERATE_KEYS, order));
    if ((order->kind == MERTON) == (order->factors == 0)) return OK;
    return JOB_FAIL(job, "market.generate.factors",
                    "a merton market has no factors, and the other kinds have at least one");
}

Status market_generate(Arena *arena, Job *job, uint64_t seed, Market *market) {
    SCRATCH(scratch);
    Order order = {0};
    double *work = NULL;
    TRY(read_order(job, seed, &order));
    market->assets = order.assets, market->factors = order.factors;
    TRY(market_allocate(arena, market));
    TRY(table_number_labels(arena, "asset", order.assets, &market->asset_names));
    TRY(table_number_labels(arena, "factor", order.factors, &market->factor_names));
    TRY(NEW(&scratch, work, order.assets));
    MarketDraws draws = {.stream = {.seed = order.seed, .purpose = PURPOSE_MARKET}};
    draw_covariance(&draws, &STYLES[order.kind], work, market);
    if (order.kind == MERTON) return draw_merton_returns(&draws, work, market), OK;
    for (size_t i = 0; i < order.assets; i++)
        (order.kind == LKO ? draw_lko_returns : draw_affine_returns)(&draws, i, market);
    for (size_t f = 0; f < order.factors; f++)
        draw_factor(&draws, &STYLES[order.kind], f, work, market);
    return OK;
}
