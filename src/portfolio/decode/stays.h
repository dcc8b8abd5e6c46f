/* The rule that looks ahead, in a factor market: the factors are its signals. */
#pragma once

#include "portfolio/model/problem.h"

/* Fills costs.stays, at the myopic optimum with the factors at their long-run means. */
Status stays_of_problem(Problem *problem);

/* How one state's decision sees the future, if the job states no holding period. */
typedef struct {
    const Market *market;
    const Costs *costs;
    double horizon;
    /* By factor: how far it is from its mean, and what is left of that after a period and at the
     * horizon. */
    double gap[MAX_FACTORS], persistence[MAX_FACTORS], lasting[MAX_FACTORS];
} Foresight;

Foresight foresight_at(const Market *market, const Costs *costs, const double *state);

/* The years over which a trade in the asset must earn its cost. `faded` is the part of its expected
 * return that is gone, on average over those years. */
double foresight_years(const Foresight *foresight, size_t asset, double *faded);
