/* An investor whose wealth earns the certain rate `growth` before consumption, for the `horizon`
 * that remains, and who consumes as is best. */
#pragma once

#include "portfolio/model/problem.h"

/* The log of X^gamma times the marginal value of wealth. */
double certain_log_price(const Investor *investor, double growth, double horizon);

/* The consumption rate; 0 for an investor who does not consume. */
double best_consumption(const Investor *investor, double growth, double horizon);

/* The growth at which certain_log_price is this. Not for log utility, where it is the same
 * at all. */
double certain_growth(const Investor *investor, double log_price, double horizon);
