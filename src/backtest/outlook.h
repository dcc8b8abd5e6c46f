/* What a rebalance expects and is charged, by the rule that looks ahead or a stated
 * holding period. */
#pragma once

#include "backtest/account.h"
#include "backtest/market.h"
#include "qp/qp.h"

typedef struct {
    const Account *account;
    const MarketEstimate *estimate;
    const Mandate *mandate; /* the day's */
    double holding_period;  /* the geometric mean of `years`; NaN while no cost enters the QP */
    double *years;          /* by name */
    double *shares;         /* assets x signals: what is left of each over those years */
    bool *is_planned;       /* the name was in the universe when they were found */
    double *unit_costs;     /* the most that a unit of weight costs to trade */
    double *steady;         /* the optimum without costs or signals */
    double *drift, *costs, *impact, *loading, *work;
} Outlook;

Status outlook_create(Arena *arena, const Account *account, const MarketEstimate *estimate,
                      const Mandate *mandate, Outlook *outlook);

/* Of the decision at a risk tolerance. `hedge` may be null. The terms last until the next call. */
QpTerms outlook_blind_terms(Outlook *outlook, double tolerance, const double *hedge);

/* The same with the costs. It uses the solver, which has the day's covariance and limits. */
QpTerms outlook_terms(Outlook *outlook, Qp *qp, double tolerance, const double *hedge);
