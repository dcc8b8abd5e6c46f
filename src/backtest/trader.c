#include "backtest/trader.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "backtest/universe.h"

/* A charge on trades, in units of the QP's other terms, under which none is made by choice. */
static const double PROHIBITIVE = 1e4;

/* Strategies that solve no QP of their own seek the portfolio nearest to their wish. */
static bool follows_a_wish(Strategy strategy) {
    return strategy == EQUAL_WEIGHT || strategy == ACTOR;
}

Status trader_create(Arena *arena, Strategy strategy, const Account *account, Trader *trader) {
    const Backtest *backtest = account->backtest;
    *trader = (Trader){.strategy = strategy, .account = account};
    trader->reads_risk = !follows_a_wish(strategy) || backtest->mandate.caps[CAP_TRACKING].is_set;
    TRY(market_estimate_create(arena, backtest, &trader->estimate));
    TRY(universe_mandate(arena, backtest, &trader->mandate));
    TRY(outlook_create(arena, account, &trader->estimate, &trader->mandate, &trader->outlook));
    TRY(qp_create(arena, trader->reads_risk ? trader->estimate.covariance : NULL, &trader->mandate,
                  &trader->qp));
    TRY(program_create(arena, NULL, &trader->mandate, &trader->limits));
    TRY(projection_create(arena, &trader->limits, &trader->projection));
    double **vectors[] = {&trader->last, &trader->work, &trader->force, &trader->tolls};
    for (size_t v = 0; v < LENGTH(vectors); v++)
        TRY(NEW(arena, *vectors[v], backtest->panel.assets));
    return NEW(arena, trader->row_prices, backtest->mandate.rows);
}

/* A position without a price cannot move, and outside the universe has no risk to track. */
static void set_limits(Trader *trader) {
    const Account *account = trader->account;
    const Panel *panel = &account->backtest->panel;
    Mandate *mandate = &trader->mandate;
    universe_restrict(account->backtest, &trader->estimate.window, mandate);
    for (size_t i = 0; i < panel->assets; i++) {
        if (panel->quotes[account->row * panel->assets + i] != HALTED) continue;
        if (mandate->benchmark && mandate->lower[i] == 0 && mandate->upper[i] == 0)
            mandate->benchmark[i] = account->holdings[i];
        mandate->lower[i] = mandate->upper[i] = account->holdings[i];
    }
}

/* sum += times Sigma u */
static void add_risk(const Trader *trader, double times, const double *u, double *sum) {
    size_t n = trader->mandate.assets;
    for (size_t i = 0; times != 0 && i < n; i++) {
        if (!trader->reads_risk)
            sum[i] += times * u[i];
        else if (u[i] != 0)
            cblas_daxpy((int)n, times * u[i], trader->estimate.covariance + i * n, 1, sum, 1);
    }
}

/* drift - Sigma u, less the limits' prices, must lie among the slopes of what is charged at u. */
static bool is_stationary(Trader *trader, QpTerms terms, const double *weights) {
    const Mandate *mandate = &trader->mandate;
    const double *caps = trader->cap_prices;
    double *force = trader->force, worst = 0, size = 0;
    double pull = mandate->benchmark ? caps[CAP_TRACKING] / mandate->caps[CAP_TRACKING].most : 0;
    qp_prices(trader->qp, force, trader->row_prices);
    for (size_t r = 0; r < mandate->rows; r++)
        cblas_daxpy((int)mandate->assets, trader->row_prices[r],
                    mandate->matrix + r * mandate->assets, 1, force, 1);
    add_risk(trader, 1 + pull, weights, force);
    if (mandate->benchmark) add_risk(trader, -pull, mandate->benchmark, force);
    for (size_t i = 0; i < mandate->assets; i++) {
        double trade = weights[i] - terms.holdings[i];
        double cost = (terms.costs ? terms.costs[i] : 0) + caps[CAP_TURNOVER];
        double slope = terms.drift[i] - force[i] - (terms.impact ? terms.impact[i] * trade : 0);
        slope -= trade == 0 ? 0 : copysign(cost, trade);
        slope -= weights[i] == 0 ? 0 : copysign(caps[CAP_GROSS], weights[i]);
        double miss =
            fabs(slope) - (trade == 0 ? cost : 0) - (weights[i] == 0 ? caps[CAP_GROSS] : 0);
        if (isnan(miss)) return false;
        worst = fmax(worst, miss);
        size = fmax(size, fmax(fabs(terms.drift[i]), fabs(force[i])) + cost);
    }
    return worst <= trader->account->backtest->rules.stationarity * size;
}

static Fallback solve(Trader *trader, QpTerms terms, double *weights) {
    bool sticks = terms.costs || trader->mandate.caps[CAP_TURNOVER].is_set;
    qp_start_from(trader->qp, sticks ? terms.holdings : trader->last);
    qp_start_cap_prices(trader->qp, trader->cap_prices);
    if (isnan(cblas_dasum((int)trader->mandate.assets, terms.drift, 1)))
        return FALLBACK_STATIONARITY;
    if (!qp_solve(trader->qp, terms, weights)) return FALLBACK_LIMITS;
    qp_cap_prices(trader->qp, trader->cap_prices);
    memcpy(trader->last, weights, trader->mandate.assets * sizeof(double));
    return is_stationary(trader, terms, weights) ? NO_FALLBACK : FALLBACK_STATIONARITY;
}

/* Where the other limits force more turnover than its cap allows, the cap yields: wholly for the
 * first purchase, and later by as little as it can. */
static Fallback solve_or_yield(Trader *trader, size_t day, QpTerms terms, double *weights) {
    Cap *cap = &trader->mandate.caps[CAP_TURNOVER];
    Fallback fallback = solve(trader, terms, weights);
    if (fallback != FALLBACK_LIMITS || !cap->is_set) return fallback;
    size_t n = trader->mandate.assets;
    double toll = PROHIBITIVE * (1 + fabs(terms.drift[cblas_idamax((int)n, terms.drift, 1)]));
    for (size_t i = 0; i < n; i++) trader->tolls[i] = toll + (terms.costs ? terms.costs[i] : 0);
    if (day) terms.costs = trader->tolls;
    cap->is_set = false;
    fallback = solve(trader, terms, weights);
    cap->is_set = true;
    memset(trader->cap_prices, 0, sizeof(trader->cap_prices));
    return fallback == NO_FALLBACK && day ? FALLBACK_TURNOVER : fallback;
}

/* The portfolio within the day's limits that is nearest to `wish`; under a benchmark, in tracking
 * error. If the caps cannot be met they are left out. Frozen positions can leave no portfolio at
 * all, and then nothing trades. */
static Fallback approach(Trader *trader, size_t day, const double *wish, double *weights) {
    const double *holdings = trader->account->holdings;
    size_t bytes = trader->mandate.assets * sizeof(double);
    Fallback fallback = NO_FALLBACK;
    if (mandate_has_caps(&trader->mandate)) {
        double *drift = memset(trader->outlook.drift, 0, bytes);
        add_risk(trader, 1, wish, drift);
        fallback =
            solve_or_yield(trader, day, (QpTerms){.drift = drift, .holdings = holdings}, weights);
        if (fallback == NO_FALLBACK || fallback == FALLBACK_TURNOVER) return fallback;
    }
    program_load(&trader->limits, &trader->mandate);
    if (projection_solve(&trader->projection, (QpTerms){.drift = wish}, weights) == PIVOT_SOLVED)
        return fallback;
    memcpy(weights, holdings, bytes);
    return FALLBACK_LIMITS;
}

static const double *equal_weights(Trader *trader) {
    const Window *window = &trader->estimate.window;
    memset(trader->work, 0, trader->mandate.assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++)
        trader->work[window->columns[c]] = 1 / (double)window->count;
    return trader->work;
}

static Fallback decode(Trader *trader, size_t day, const double *adjoints, double *weights) {
    Outlook *outlook = &trader->outlook;
    bool harvested = adjoints && adjoints[DAILY_FALLBACK] == NO_FALLBACK;
    double tolerance =
        harvested ? adjoints[DAILY_TOLERANCE] : 1 / trader->account->variant->risk_aversion;
    const double *hedge =
        harvested ? adjoints + daily_part(trader->mandate.assets, DAILY_HEDGE) : NULL;
    market_estimate_forecast(&trader->estimate, day);
    QpTerms terms = trader->strategy == COST_BLIND
                        ? outlook_blind_terms(outlook, tolerance, hedge)
                        : outlook_terms(outlook, trader->qp, tolerance, hedge);
    if (adjoints && !harvested) return (Fallback)adjoints[DAILY_FALLBACK];
    return solve_or_yield(trader, day, terms, weights);
}

Fallback trader_choose(Trader *trader, size_t day, const double *adjoints, double *weights) {
    const double *action = adjoints ? adjoints + daily_part(trader->mandate.assets, DAILY_ACTION)
                                    : trader->account->holdings;
    market_estimate_locate(&trader->estimate, day);
    set_limits(trader);
    if (trader->reads_risk) market_estimate_risk(&trader->estimate);
    qp_reload(trader->qp);
    if (follows_a_wish(trader->strategy))
        return approach(trader, day, trader->strategy == ACTOR ? action : equal_weights(trader),
                        weights);
    Fallback fallback = decode(trader, day, trader->strategy == MYOPIC ? NULL : adjoints, weights);
    if (fallback != NO_FALLBACK && fallback != FALLBACK_TURNOVER)
        approach(trader, day, action, weights);
    return fallback;
}
