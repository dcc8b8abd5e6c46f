/* With the marginal value a X^-gamma, the best rate is c = clip(a^(-1 / gamma)), and
 *
 *     da/dtau = c^(1 - gamma) - (rho - (1 - gamma)(growth - c)) a,    a(0) = bequest.
 *
 * That is linear in a while c is clipped, and linear in 1 / c while it is not. As a is monotone, c
 * leaves a limit at most once, and stays at any limit that it then reaches. */
#include "portfolio/model/consumption.h"

#include <math.h>

/* These two are of  dx/dtau = source - decay x. */
static double relax(double start, double source, double decay, double years) {
    return start * exp(-decay * years) +
           source * (decay == 0 ? years : -expm1(-decay * years) / decay);
}

static double years_to_reach(double start, double end, double source, double decay) {
    double at_first_speed = (end - start) / (source - decay * start);
    if (!(at_first_speed >= 0) || !(decay * at_first_speed < 1)) return INFINITY;
    return decay == 0 ? at_first_speed : -log1p(-decay * at_first_speed) / decay;
}

/* At a limit c, x = a c^gamma has the source c, and the limit holds until x = 1. */
static double decay_at(const Investor *investor, double growth, double rate) {
    return investor->discount - (1 - investor->risk_aversion) * (growth - rate);
}

static double log_price_at_limit(const Investor *investor, double growth, double limit,
                                 double start, double years) {
    double decay = decay_at(investor, growth, limit), pull = fmin(decay, 0) * years;
    double x =
        decay < 0 ? start + relax(0, limit, -decay, years) : relax(start, limit, decay, years);
    return log(x) - pull - investor->risk_aversion * log(limit);
}

double certain_log_price(const Investor *investor, double growth, double horizon) {
    double gamma = investor->risk_aversion, decay = decay_at(investor, growth, 0) / gamma;
    if (!investor->consumes) return log(investor->bequest) - gamma * decay * horizon;
    double free = pow(investor->bequest, -1 / gamma), years = horizon;
    double rate = fmin(fmax(free, investor->min_rate), investor->max_rate);
    if (rate != free) {
        double start = investor->bequest * pow(rate, gamma);
        years -= years_to_reach(start, 1, rate, decay_at(investor, growth, rate));
        if (years <= 0) return log_price_at_limit(investor, growth, rate, start, horizon);
    }
    double limit = decay < rate ? investor->min_rate : investor->max_rate;
    double inside = limit > 0 ? years_to_reach(1 / rate, 1 / limit, 1, decay) : INFINITY;
    if (years > inside) return log_price_at_limit(investor, growth, limit, 1, years - inside);
    return gamma * log(relax(1 / rate, 1, decay, years));
}

double best_consumption(const Investor *investor, double growth, double horizon) {
    if (!investor->consumes) return 0;
    double rate = exp(-certain_log_price(investor, growth, horizon) / investor->risk_aversion);
    return fmin(fmax(rate, investor->min_rate), investor->max_rate);
}

/* The log price is nearly linear in the growth, so the secant method needs few steps. */
double certain_growth(const Investor *investor, double log_price, double horizon) {
    double growth = 0, move = 0, miss = 0;
    for (int turn = 0; turn < 60; turn++) {
        double now = log_price - certain_log_price(investor, growth, horizon);
        if (!isfinite(now)) return NAN;
        if (fabs(now) < 1e-14 || (turn > 0 && now == miss)) break;
        move =
            turn == 0 ? now / (horizon * (1 - investor->risk_aversion)) : move * now / (miss - now);
        miss = now;
        growth += move;
    }
    return growth;
}
