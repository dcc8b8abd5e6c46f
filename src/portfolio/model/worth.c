#include "portfolio/model/worth.h"

#include <math.h>

#include "portfolio/model/consumption.h"

enum { INTERVALS = 4096 };

/* With the price a and the best consumption c, the value of a certain rate under log utility is
 * int exp(-rho t) (log c + a (rate - c)) dt. Simpson's rule runs over the cube root of the years
 * left, since c changes fastest at the end. */
Worth worth_at(const Investor *investor, const double *state) {
    Worth worth = {investor, state[STATE_WEALTH], state[STATE_HORIZON], 0, 0};
    for (size_t j = 1; investor->risk_aversion == 1 && j <= INTERVALS; j++) {
        double root = (double)j / INTERVALS, left = worth.horizon * root * root * root;
        double share = j == INTERVALS ? 1 : 2 + 2 * (double)(j % 2);
        double weight =
            share * left / (double)j * exp(-investor->discount * (worth.horizon - left));
        double price = exp(certain_log_price(investor, 0, left));
        double rate = best_consumption(investor, 0, left);
        worth.per_rate += weight * price;
        if (investor->consumes) worth.at_zero += weight * (log(rate) - price * rate);
    }
    return worth;
}

double worth_rate(const Worth *worth, double value) {
    if (worth->investor->risk_aversion == 1) return (value - worth->at_zero) / worth->per_rate;
    return certain_growth(worth->investor, log(value), worth->horizon);
}

double worth_utility(const Worth *worth, double rate) {
    double degree = 1 - worth->investor->risk_aversion, log_wealth = log(worth->wealth);
    if (isnan(rate)) return NAN;
    double log_price = certain_log_price(worth->investor, rate, worth->horizon);
    if (degree != 0) return exp(log_price + degree * log_wealth) / degree;
    return worth->at_zero + worth->per_rate * rate + exp(log_price) * log_wealth;
}
