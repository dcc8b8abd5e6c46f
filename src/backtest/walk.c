#include "backtest/walk.h"

#include <math.h>
#include <string.h>

#include "backtest/trader.h"

/* False once nothing is left to trade with. */
static bool walk_day(Account *account, Trader *trader, size_t day, const double *adjoints,
                     double *book) {
    const Backtest *backtest = account->backtest;
    size_t n = backtest->panel.assets;
    double *weights = book + book_offset(backtest, BOOK_WEIGHTS) + day * n;
    double *trades = book + book_offset(backtest, BOOK_TRADES) + day * n;
    double before = day ? account->wealth : NAN;
    account_value(account, day, trades);
    bool solvent = account->wealth > 0, trading = solvent && day < backtest->days;
    Fallback fallback = trading ? trader_choose(trader, day, adjoints, weights) : NO_FALLBACK;
    Bill bill = trading ? account_trade(account, weights, trades) : (Bill){0};
    if (solvent && !trading) memcpy(weights, account->holdings, n * sizeof(double));
    const double entries[BOOK_WEIGHTS] = {account->wealth,
                                          account->wealth / before - 1,
                                          account->cash,
                                          bill.turnover,
                                          bill.cost,
                                          fallback,
                                          trading ? trader->holding_period : NAN};
    for (size_t s = 0; s < LENGTH(entries); s++) book[book_offset(backtest, s) + day] = entries[s];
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
