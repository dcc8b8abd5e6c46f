#include "portfolio/model/utility.h"

#include <math.h>

static double power_value(const Utility *utility, double amount) {
    return utility->degree == 0 ? log(amount) : pow(amount, utility->degree) / utility->degree;
}

static double power_inverse_marginal(const Utility *utility, double marginal) {
    return pow(marginal, 1 / (utility->degree - 1));
}

Utility utility_power(double risk_aversion) {
    return (Utility){.degree = 1 - risk_aversion,
                     .marginal = SIMD(power_marginal),
                     .value = power_value,
                     .inverse_marginal = power_inverse_marginal};
}
