/* Three measures of what a policy is worth, from one state:
 *
 *     value    per unit of wealth: a in J = a X^p / p, or under log utility J at X = 1
 *     rate     the certain yearly return that gives that value, with the best consumption
 *     utility  J itself */
#pragma once

#include "portfolio/model/problem.h"

typedef struct {
    const Investor *investor;
    double wealth, horizon;
    double at_zero, per_rate; /* under log utility the value is linear in the rate */
} Worth;

Worth worth_at(const Investor *investor, const double *state);
double worth_rate(const Worth *worth, double value);
double worth_utility(const Worth *worth, double rate);
