#include "backtest/walk.h"

#include <math.h>
#include <string.h>

#include "backtest/trader.h"

static double *series_of(const Backtest *backtest, size_t series, double *book) {
    return book + book_offset(backtest, series) + book_start(backtest, series);
}

/* False once nothing is left to trade with. */
static bool walk_day(Account *account, Trader *trader, size_t day, const double *adjoints,
                     double *book) {
    const Backtest *backtest = account->backtest;
    size_t n = backtest->panel.assets;
    double *weights = series_of(backtest, BOOK_WEIGHTS, book) + day * n;
    double *trades = series_of(backtest, BOOK_TRADES, book) + day * n;
    double before = day ? account->wealth : NAN;
    account_value(account, day, trades);
    bool solvent = account->wealth > 0;
    bool trading = solvent && day < backtest->days && backtest->rebalances[day];
    Fallback fallback = trading ? trader_choose(trader, day, adjoints, weights) : NO_FALLBACK;
    Bill bill = trading ? account_trade(account, weights, trades) : (Bill){0};
    if (solvent && !trading) memcpy(weights, account->holdings, n * sizeof(double));
    const double entries[BOOK_WEIGHTS] = {account->wealth,
                                          account->wealth / before - 1,
                                          account->cash,
                                          bill.turnover,
                                          bill.cost,
                                          fallback,
                                          trading ? trader->outlook.holding_period : NAN};
    for (size_t s = 0; s < LENGTH(entries); s++) series_of(backtest, s, book)[day] = entries[s];
    return solvent;
}

Status backtest_walk(const Backtest *backtest, const Variant *variant, Strategy strategy,
                     const double *adjoints, double *book) {
    SCRATCH(scratch);
    Account account;
    Trader trader;
    size_t record = daily_size(backtest->panel.assets), size = book_offset(backtest, BOOK_SERIES);
    TRY(account_open(&scratch, backtest, variant, &account));
    TRY(trader_create(&scratch, strategy, &account, &trader));
    for (size_t i = 0; i < size; i++) book[i] = NAN;
    for (size_t day = 0; day <= backtest->days; day++)
        if (!walk_day(&account, &trader, day, adjoints ? adjoints + day * record : NULL, book))
            break;
    return OK;
}
