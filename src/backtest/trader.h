/* One strategy's choice of weights. */
#pragma once

#include "backtest/account.h"
#include "backtest/adjoints.h"
#include "backtest/market.h"
#include "qp/projection.h"

typedef struct {
    Strategy strategy;
    const Account *account;
    MarketEstimate estimate;
    Mandate mandate; /* the day's */
    Qp *qp;
    Program limits;
    Projection projection;
    double holding_period; /* NaN if no cost enters the QP */
    double *frictionless;  /* the last solution without a cost */
    double *drift, *work, *row_prices;
} Trader;

/* The trader points into itself, so it must not be copied afterwards. */
Status trader_create(Arena *arena, Strategy strategy, const Account *account, Trader *trader);

/* For the day that the account has been valued on. `adjoints` is null on the closed-form route. */
Fallback trader_choose(Trader *trader, size_t day, const double *adjoints, double *weights);
