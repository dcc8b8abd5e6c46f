#include "diffusion/estimate/denoising.h"

#include <string.h>

#include "core/simd/vector.h"

/* sin(pi t / 2) for t in [0, 1], by Taylor's series, to 1e-7. */
INLINE Floats quarter_sine(Floats t) {
    Floats x = t * (float)M_PI_2, s = x * x;
    Floats tail = 1.0F / 5040 - s * (1.0F / 362880 - s * (1 / 39916800.0F));
    return x * (1 - s * (1.0F / 6 - s * (1.0F / 120 - s * tail)));
}

static void gather_points(const DenoisingBlock *block) {
    size_t d = block->dimension;
    EACH_FLOATS (l, MAX_LANES) {
        const float *points[FLOAT_LANES];
        memcpy(points, block->points + l, sizeof(points));
        for (size_t j = 0; j < d; j++) {
            Floats values = {0};
#pragma GCC unroll 16
            for (size_t i = 0; i < FLOAT_LANES; i++) values[i] = points[i][j];
            FLOATS(block->input[j], l) = values;
        }
    }
}

void SIMD(denoising_examples)(const DenoisingBlock *block, const BasePass *base) {
    size_t d = block->dimension;
    FloatField *input = block->input, *target = block->target, *clock = input + d;
    gather_points(block);
    for (int l = 0; l < MAX_LANES; l++) clock[0][l] = ((float)l + block->offset) / MAX_LANES;
    EACH_FLOATS (l, MAX_LANES) {
        Floats t = FLOATS(clock[0], l), alpha = quarter_sine(t), beta = quarter_sine(1 - t);
        Floats sine = 2 * alpha * beta, cosine = beta * beta - alpha * alpha, squares = {0};
        FLOATS(*base->alpha, l) = alpha;
        FLOATS(*base->beta, l) = beta;
        FLOATS(clock[1], l) = sine;
        FLOATS(clock[2], l) = cosine;
        FLOATS(clock[3], l) = 2 * sine * cosine;
        FLOATS(clock[4], l) = cosine * cosine - sine * sine;
        for (size_t j = 0; j < d; j++) {
            Floats z = FLOATS(input[j], l), eps = FLOATS(target[j], l);
            Floats residual = beta * z - alpha * eps;
            FLOATS(input[j], l) = alpha * z + beta * eps;
            FLOATS(target[j], l) = residual;
            squares += residual * residual;
        }
        FLOATS(block->gaussian_squares, l) = squares;
    }
    if (!base->components) return;
    SIMD(base_denoise)(base, input, MAX_LANES, base->rows);
    EACH_FLOATS (l, MAX_LANES) {
        Floats beta = FLOATS(*base->beta, l);
        for (size_t j = 0; j < d; j++) FLOATS(target[j], l) -= beta * FLOATS(base->out[j], l);
    }
}

void SIMD(denoising_residual)(FloatField *output, size_t dimension, float scale, FloatField *target,
                              float *squares, float *base_squares) {
    EACH_FLOATS (l, MAX_LANES) {
        Floats sum = {0}, base_sum = {0};
        for (size_t j = 0; j < dimension; j++) {
            Floats miss = FLOATS(output[j], l) - FLOATS(target[j], l);
            sum += miss * miss;
            base_sum += FLOATS(target[j], l) * FLOATS(target[j], l);
            FLOATS(target[j], l) = scale * miss;
        }
        FLOATS(squares, l) = sum;
        FLOATS(base_squares, l) = base_sum;
    }
}
