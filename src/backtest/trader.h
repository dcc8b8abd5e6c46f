/* One strategy's choice of weights. */
#pragma once

#include "backtest/adjoints.h"
#include "backtest/outlook.h"
#include "qp/projection.h"

typedef struct {
    Strategy strategy;
    const Account *account;
    MarketEstimate estimate;
    Outlook outlook;
    Mandate mandate; /* the day's */
    Qp *qp;
    bool reads_risk; /* else the QP's covariance is the identity */
    Program limits;
    Projection projection;
    double *last; /* the last solution, and its caps' prices */
    double cap_prices[CAPS];
    double *work, *force, *tolls, *row_prices;
} Trader;

/* The trader points into itself, so it must not be copied afterwards. */
Status trader_create(Arena *arena, Strategy strategy, const Account *account, Trader *trader);

/* For the day that the account has been valued on. `adjoints` is null on the closed-form route. */
Fallback trader_choose(Trader *trader, size_t day, const double *adjoints, double *weights);
