#include "backtest/trader.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "backtest/universe.h"
#include "portfolio/decode/holding_period.h"

Status trader_create(Arena *arena, Strategy strategy, const Account *account, Trader *trader) {
    const Backtest *backtest = account->backtest;
    size_t n = backtest->panel.assets;
    *trader = (Trader){.strategy = strategy, .account = account, .holding_period = NAN};
    TRY(market_estimate_create(arena, backtest, &trader->estimate));
    TRY(universe_mandate(arena, backtest, &trader->mandate));
    TRY(qp_create(arena, trader->estimate.covariance, &trader->mandate, &trader->qp));
    TRY(program_create(arena, NULL, &trader->mandate, &trader->limits));
    TRY(projection_create(arena, &trader->limits, &trader->projection));
    TRY(NEW(arena, trader->frictionless, n));
    TRY(NEW(arena, trader->drift, n));
    TRY(NEW(arena, trader->work, n));
    return NEW(arena, trader->row_prices, backtest->mandate.rows);
}

/* A position without a price cannot move. */
static void set_limits(Trader *trader) {
    const Account *account = trader->account;
    const Panel *panel = &account->backtest->panel;
    universe_restrict(account->backtest, &trader->estimate.window, &trader->mandate);
    for (size_t i = 0; i < panel->assets; i++)
        if (panel->quotes[account->row * panel->assets + i] == HALTED)
            trader->mandate.lower[i] = trader->mandate.upper[i] = account->holdings[i];
}

/* The portfolio within the day's limits that is nearest to `wish`. Frozen positions can leave none,
 * and then nothing trades. */
static void approach(Trader *trader, const double *wish, double *weights) {
    const double *holdings = trader->account->holdings;
    program_load(&trader->limits, &trader->mandate);
    if (projection_solve(&trader->projection, (QpTerms){.drift = wish}, weights) != PIVOT_SOLVED)
        memcpy(weights, holdings, trader->mandate.assets * sizeof(double));
}

static void choose_equal(Trader *trader, double *weights) {
    const Window *window = &trader->estimate.window;
    memset(trader->work, 0, trader->mandate.assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++)
        trader->work[window->columns[c]] = 1 / (double)window->count;
    approach(trader, trader->work, weights);
}

/* drift - Sigma u, less the limits' prices, must lie in cost times the subgradient of |u - h|. */
static bool is_stationary(Trader *trader, QpTerms terms, const double *weights) {
    const Mandate *mandate = &trader->mandate;
    int n = (int)mandate->assets;
    double *force = trader->work, worst = 0, size = 0;
    qp_prices(trader->qp, force, trader->row_prices);
    for (size_t r = 0; r < mandate->rows; r++)
        cblas_daxpy(n, trader->row_prices[r], mandate->matrix + r * mandate->assets, 1, force, 1);
    for (size_t i = 0; i < mandate->assets; i++)
        if (weights[i] != 0)
            cblas_daxpy(n, weights[i], trader->estimate.covariance + i * mandate->assets, 1, force,
                        1);
    for (size_t i = 0; i < mandate->assets; i++) {
        double slope = terms.drift[i] - force[i], change = weights[i] - terms.holdings[i];
        double miss =
            change == 0 ? fabs(slope) - terms.cost : fabs(slope - copysign(terms.cost, change));
        if (isnan(miss)) return false;
        worst = fmax(worst, miss);
        size = fmax(size, fmax(fabs(terms.drift[i]), fabs(force[i])));
    }
    return worst <= trader->account->backtest->rules.stationarity * (size + terms.cost);
}

/* The most that a unit of weight costs to trade, at the universe's typical price. */
static double unit_cost(const Trader *trader) {
    const Account *account = trader->account;
    const Panel *panel = &account->backtest->panel;
    const Window *window = &trader->estimate.window;
    double shares = 0;
    for (size_t c = 0; c < window->count; c++)
        shares += 1 / panel->prices[(window->end - 1) * panel->assets + window->columns[c]] /
                  (double)window->count;
    return account->variant->cost + account->variant->slippage +
           account->variant->per_share * shares;
}

static void set_drift(Trader *trader, double tolerance, const double *hedge) {
    for (size_t i = 0; i < trader->mandate.assets; i++)
        trader->drift[i] = tolerance * trader->estimate.forecast[i] + (hedge ? hedge[i] : 0);
}

/* No position is held for less than a period. */
static double derive_holding_period(Trader *trader, double cost) {
    const Rules *rules = &trader->account->backtest->rules;
    const MarketEstimate *estimate = &trader->estimate;
    double gamma = trader->account->variant->risk_aversion;
    set_drift(trader, 1 / gamma, NULL);
    qp_start_from(trader->qp, trader->frictionless);
    qp_solve(trader->qp, (QpTerms){.drift = trader->drift}, trader->frictionless);
    BandTerms terms = {trader->mandate.assets,
                       estimate->covariance,
                       trader->frictionless,
                       estimate->drift_variance,
                       gamma,
                       cost,
                       rules->horizon};
    return fmax(holding_period_of_band(&terms, trader->work), 1 / rules->per_year);
}

/* The cost a year of a unit of weight traded. */
static double cost_rate(Trader *trader, size_t day) {
    double cost = unit_cost(trader), stated = trader->account->variant->holding_period;
    if (trader->strategy == COST_BLIND || cost == 0) return 0;
    if (market_estimate_refits(&trader->estimate, day) || isnan(trader->holding_period))
        trader->holding_period = isnan(stated) ? derive_holding_period(trader, cost) : stated;
    return cost / trader->holding_period;
}

static Fallback decode(Trader *trader, size_t day, const double *adjoints, double *weights) {
    const Account *account = trader->account;
    size_t n = trader->mandate.assets;
    market_estimate_update(&trader->estimate, day);
    qp_reload(trader->qp);
    double rate = cost_rate(trader, day);
    if (adjoints && adjoints[DAILY_FALLBACK] != NO_FALLBACK)
        return (Fallback)adjoints[DAILY_FALLBACK];
    double tolerance = adjoints ? adjoints[DAILY_TOLERANCE] : 1 / account->variant->risk_aversion;
    set_drift(trader, tolerance, adjoints ? adjoints + daily_part(n, DAILY_HEDGE) : NULL);
    QpTerms terms = {
        .drift = trader->drift, .cost = tolerance * rate, .holdings = account->holdings};
    qp_start_from(trader->qp, rate > 0 ? account->holdings : trader->frictionless);
    if (!qp_solve(trader->qp, terms, weights) || !is_stationary(trader, terms, weights))
        return FALLBACK_STATIONARITY;
    if (rate == 0) memcpy(trader->frictionless, weights, n * sizeof(double));
    return NO_FALLBACK;
}

Fallback trader_choose(Trader *trader, size_t day, const double *adjoints, double *weights) {
    Fallback fallback = NO_FALLBACK;
    market_estimate_locate(&trader->estimate, day);
    set_limits(trader);
    if (trader->strategy == EQUAL_WEIGHT) {
        choose_equal(trader, weights);
        return NO_FALLBACK;
    }
    if (trader->strategy != ACTOR) {
        fallback = decode(trader, day, trader->strategy == MYOPIC ? NULL : adjoints, weights);
        if (fallback == NO_FALLBACK) return fallback;
    }
    size_t action = daily_part(trader->mandate.assets, DAILY_ACTION);
    approach(trader, adjoints ? adjoints + action : trader->account->holdings, weights);
    return fallback;
}
