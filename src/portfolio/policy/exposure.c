#include "portfolio/policy/exposure.h"

Status exposure_create(Arena *arena, const Model *model, Exposure *exposure) {
    size_t n = model->assets, linear = 1 + 2 * model->factors;
    float *values = NULL;
    TRY(NEW(arena, values, (linear + n) * n));
    for (size_t i = 0; i < linear * n; i++) values[i] = (float)model->loadings[i];
    exposure->factors = model->factors;
    exposure->loadings = dense_of(values, linear, n);
    exposure->own_root = dense_of(values + linear * n, n, n);
    exposure->own_root.shape = DENSE_UPPER;
    return model_own_root(model, values + linear * n);
}
