/* With the value a X^(1 - gamma) / (1 - gamma), the best rate is c = clip(a^(-1 / gamma)), and
 *
 *     da/dtau = c^(1 - gamma) - (rho - (1 - gamma)(growth - c)) a,    a(0) = bequest.
 *
 * That is linear in a while c is clipped, and linear in 1 / c while it is not. As a is monotone, c
 * leaves a limit at most once, and stays at any limit that it then reaches. */
#include "portfolio/model/consumption.h"

#include <math.h>

/* x = a c^gamma follows dx/dtau = c - decay x, and the limit c holds until x = 1. */
static double years_at_limit(const Investor *investor, double growth, double limit) {
    double gamma = investor->risk_aversion, start = investor->bequest * pow(limit, gamma);
    double decay = investor->discount - (1 - gamma) * (growth - limit);
    double at_first_speed = (1 - start) / (limit - decay * start);
    if (!(at_first_speed >= 0) || decay * at_first_speed >= 1) return INFINITY;
    return decay == 0 ? at_first_speed : -log1p(-decay * at_first_speed) / decay;
}

double best_consumption(const Investor *investor, double growth, double horizon) {
    if (!investor->consumes) return 0;
    double gamma = investor->risk_aversion, free = pow(investor->bequest, -1 / gamma);
    double rate = fmin(fmax(free, investor->min_rate), investor->max_rate);
    double years = horizon - (rate == free ? 0 : years_at_limit(investor, growth, rate));
    if (years <= 0) return rate;
    double decay = (investor->discount - (1 - gamma) * growth) / gamma;
    double annuity = decay == 0 ? years : -expm1(-decay * years) / decay;
    rate = 1 / (exp(-decay * years) / rate + annuity);
    return fmin(fmax(rate, investor->min_rate), investor->max_rate);
}
