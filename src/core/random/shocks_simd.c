#include "core/random/shocks.h"

#include "core/simd/vector.h"

static void rotate_leading(const Shocks *shocks, FloatField *path, size_t lanes) {
    EACH_FLOATS (l, lanes) {
        Floats principal[PRINCIPAL_COMPONENTS] = {0};
        for (size_t j = 0; j < shocks->leading; j++)
            principal[j] = FLOATS(path[shocks->splits[j].middle], l);
        for (size_t i = 0; i < shocks->leading; i++) {
            Floats sum = {0};
            for (size_t j = 0; j < PRINCIPAL_COMPONENTS; j++)
                sum += shocks->rotation[i][j] * principal[j];
            FLOATS(path[shocks->splits[i].middle], l) = sum;
        }
    }
}

static void build_bridge(const Shocks *shocks, FloatField *path, size_t lanes) {
    EACH_FLOATS (l, lanes) FLOATS(path[0], l) *= shocks->splits[0].spread;
    for (size_t j = 1; j < shocks->steps; j++) {
        BridgeSplit split = shocks->splits[j];
        EACH_FLOATS (l, lanes) {
            Floats sum = FLOATS(path[split.start], l);
            Floats left = split.share * sum + split.spread * FLOATS(path[split.middle], l);
            FLOATS(path[split.start], l) = left;
            FLOATS(path[split.middle], l) = sum - left;
        }
    }
}

void SIMD(shocks_draw)(const Shocks *shocks, Draws *draws) {
    draws->sobol = shocks->sobol;
    SIMD(normals_draw)(draws, shocks->steps * shocks->components, shocks->rows);
    for (size_t c = 0; shocks->sobol && c < shocks->components; c++) {
        rotate_leading(shocks, shocks->values + c * shocks->steps, draws->lanes);
        build_bridge(shocks, shocks->values + c * shocks->steps, draws->lanes);
    }
}

void SIMD(shocks_coarsen)(const Shocks *shocks, size_t lanes) {
    for (size_t c = 0; c < shocks->components; c++) {
        FloatField *path = shocks->values + c * shocks->steps;
        for (size_t j = 0; j < shocks->steps / 2; j++)
            EACH_FLOATS (l, lanes)
                FLOATS(path[j], l) =
                    (FLOATS(path[2 * j], l) + FLOATS(path[2 * j + 1], l)) * (float)M_SQRT1_2;
    }
}
