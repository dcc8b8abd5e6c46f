#include "portfolio/model/utility.h"

#include "core/simd/vector.h"

void SIMD(power_marginal)(const Utility *utility, const double *log_amount, double weight,
                          double *out, size_t lanes) {
    EACH_DOUBLES (l, lanes)
        DOUBLES(out, l) = weight * doubles_exp(utility->degree * DOUBLES(log_amount, l));
}
