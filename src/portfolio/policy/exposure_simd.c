#include "portfolio/policy/exposure.h"

#include "core/simd/vector.h"

void SIMD(exposure_apply)(const Exposure *exposure, FloatField *weights, FloatField *parts,
                          DoubleField *control, size_t lanes) {
    size_t linear = exposure->loadings.rows;
    SIMD(dense_apply)(exposure->loadings, weights, parts, lanes);
    SIMD(dense_apply)(exposure->own_root, weights, parts + linear, lanes);
    for (size_t f = 0; f < linear; f++)
        EACH_DOUBLES (l, lanes) DOUBLES(control[f], l) = doubles_load(parts[f] + l);
}

void SIMD(exposure_multiply)(const Exposure *exposure, FloatField *a, FloatField *b, double scale,
                             bool keep, DoubleField *control, size_t lanes) {
    _Alignas(64) FloatField sum = {0};
    for (size_t i = 0, f = exposure->loadings.rows; i < exposure->own_root.rows; i++, f++)
        EACH_FLOATS (l, lanes) FLOATS(sum, l) += FLOATS(a[f], l) * FLOATS(b[f], l);
    double *own = control[control_own_variance(exposure->factors)];
    EACH_DOUBLES (l, lanes)
        DOUBLES(own, l) = (keep ? DOUBLES(own, l) : doubles_of(0)) + scale * doubles_load(sum + l);
}
