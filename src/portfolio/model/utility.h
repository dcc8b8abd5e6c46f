/* A utility of one positive amount: of consumption, or of final wealth. */
#pragma once

#include "core/simd/lanes.h"

typedef struct Utility Utility;

struct Utility {
    /* U(s x) is s^degree U(x), or U(x) + log s at degree 0. The kernels that carry wealth in
     * logarithms need this, and have every derivative from the first. */
    double degree;
    /* With x = exp(log_amount), each lane's  weight x U'(x). */
    void (*marginal)(const Utility *utility, const double *log_amount, double weight, double *out,
                     size_t lanes);
    double (*value)(const Utility *utility, double amount);
    double (*inverse_marginal)(const Utility *utility, double marginal);
    const void *self;
};

/* x^(1 - gamma) / (1 - gamma), or log x at a risk aversion gamma of 1. */
Utility utility_power(double risk_aversion);

SIMD_DECLARE(void, power_marginal,
             (const Utility *utility, const double *log_amount, double weight, double *out,
              size_t lanes));
