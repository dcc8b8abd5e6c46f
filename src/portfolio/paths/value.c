#include "portfolio/paths/value.h"

#include <math.h>

#include "portfolio/model/consumption.h"

void value_add_term(const Walk *walk, double *values) {
    bool logarithmic = walk->policy->model->utility.degree == 0;
    for (size_t l = 0; l < walk->lanes; l++)
        values[l] += logarithmic ? walk->discount * walk->log_amount[l] : walk->term_weight[l];
}

static void add_term(const Investor *investor, double discount, double log_amount,
                     CertainValue *steady) {
    double power = 1 - investor->risk_aversion, weight = discount * exp(power * log_amount);
    steady->mass += weight;
    steady->value += power == 0 ? discount * log_amount : weight;
}

CertainValue value_steady(const Investor *investor, double growth, double horizon, size_t steps) {
    CertainValue steady = {0};
    double dt = horizon / (double)steps, spent = 0;
    for (size_t j = 0; investor->consumes && j < steps; j++) {
        double time = dt * (double)j, rate = best_consumption(investor, growth, horizon - time);
        add_term(investor, dt * exp(-investor->discount * time), growth * time - spent + log(rate),
                 &steady);
        spent += rate * dt;
    }
    add_term(investor, investor->bequest * exp(-investor->discount * horizon),
             growth * horizon - spent, &steady);
    return steady;
}

double value_log_gain(const Investor *investor, CertainValue steady, double value) {
    double power = 1 - investor->risk_aversion;
    return power == 0 ? (value - steady.value) / steady.mass : log(value / steady.value) / power;
}
