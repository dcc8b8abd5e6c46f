#include "backtest/account.h"

#include <math.h>

/* A change of weight this small is rounding, and no order. */
static const double DUST = 1e-12;

enum { SCALING_ROUNDS = 16 };

Status account_open(Arena *arena, const Backtest *backtest, const Variant *variant,
                    Account *account) {
    *account = (Account){.backtest = backtest, .variant = variant, .cash = variant->capital};
    TRY(NEW(arena, account->shares, backtest->panel.assets));
    TRY(NEW(arena, account->holdings, backtest->panel.assets));
    return NEW(arena, account->orders, backtest->panel.assets);
}

static const double *prices_of(const Account *account) {
    return account->backtest->panel.prices + account->row * account->backtest->panel.assets;
}

void account_value(Account *account, size_t day, double *trades) {
    const Backtest *backtest = account->backtest;
    size_t n = backtest->panel.assets;
    account->row = backtest->first + day;
    const double *prices = prices_of(account);
    double invested = 0, *shares = account->shares, *values = account->holdings;
    if (day) account->cash *= exp(backtest->panel.cash[account->row] / backtest->rules.per_year);
    for (size_t i = 0; i < n; i++) {
        trades[i] = 0;
        if (shares[i] != 0 && backtest->panel.quotes[account->row * n + i] == UNLISTED) {
            account->cash += shares[i] * prices[i];
            trades[i] = -shares[i], shares[i] = 0;
        }
        invested += values[i] = shares[i] != 0 ? shares[i] * prices[i] : 0;
    }
    account->wealth = account->cash + invested;
    for (size_t i = 0; i < n; i++) values[i] /= account->wealth;
}

/* The purchases, or the sales: their value and shares, and what the costs by name come to. */
typedef struct {
    double value, shares, proportional, impact;
} TradeSide;

/* One-way turnover is (bought + sold + |bought - sold|) / 2, the last being the cash leg. */
static Bill bill_of(const Account *account, TradeSide buys, TradeSide sales, double scale) {
    const Variant *variant = account->variant;
    double one_way = fmax(scale * buys.value, sales.value);
    return (Bill){one_way / account->wealth,
                  variant->cost * one_way + variant->slippage * (scale * buys.value + sales.value) +
                      variant->per_share * (scale * buys.shares + sales.shares) +
                      scale * (buys.proportional + scale * buys.impact) + sales.proportional +
                      sales.impact};
}

/* The share of the purchases that leaves no more than max_total invested once costs are paid. The
 * cost is small beside it, so the iteration settles at once. */
static double affordable(const Account *account, TradeSide buys, TradeSide sales) {
    double most = account->backtest->rules.max_total, scale = 1;
    double kept = account->wealth - account->cash - sales.value;
    if (!(most > 0 && isfinite(most) && buys.value > 0)) return 1;
    for (int round = 0; round < SCALING_ROUNDS; round++) {
        double room = most * (account->wealth - bill_of(account, buys, sales, scale).cost) - kept;
        scale = fmin(fmax(room / buys.value, 0), 1);
    }
    return scale;
}

Bill account_trade(Account *account, const double *weights, double *trades) {
    const Backtest *backtest = account->backtest;
    size_t n = backtest->panel.assets;
    const double *prices = prices_of(account);
    double *orders = account->orders;
    TradeSide buys = {0}, sales = {0};
    for (size_t i = 0; i < n; i++) {
        double change = weights[i] - account->holdings[i];
        orders[i] = fabs(change) > DUST || weights[i] == 0 ? change * account->wealth : 0;
        if (orders[i] == 0) continue;
        TradeSide *side = change > 0 ? &buys : &sales;
        side->value += fabs(orders[i]);
        side->shares += fabs(orders[i]) / prices[i];
        if (backtest->proportional)
            side->proportional += backtest->proportional[i] * fabs(orders[i]);
        if (backtest->impact) side->impact += backtest->impact[i] * change * orders[i] / 2;
    }
    double scale = affordable(account, buys, sales);
    for (size_t i = 0; i < n; i++) {
        if (orders[i] == 0) continue;
        double share = orders[i] > 0 ? scale : 1;
        trades[i] =
            weights[i] == 0 && share == 1 ? -account->shares[i] : share * orders[i] / prices[i];
        account->shares[i] += trades[i];
        account->cash -= trades[i] * prices[i];
    }
    Bill bill = bill_of(account, buys, sales, scale);
    account->cash -= bill.cost;
    return bill;
}
