#include "diffusion/estimate/denoising.h"

#include "core/simd/vector.h"

/* sin(pi t / 2) for t in [0, 1], by Taylor's series, to 1e-7. */
INLINE Floats quarter_sine(Floats t) {
    Floats x = t * (float)M_PI_2, s = x * x;
    Floats tail = 1 - s / 42 * (1 - s / 72 * (1 - s / 110));
    return x * (1 - s / 6 * (1 - s / 20 * tail));
}

void SIMD(denoising_examples)(const float *const *points, size_t dimension, float offset,
                              FloatField *noise, FloatField *input) {
    FloatField *clock = input + dimension;
    for (size_t l = 0; l < MAX_LANES; l++) {
        clock[0][l] = ((float)l + offset) / MAX_LANES;
        for (size_t j = 0; j < dimension; j++) input[j][l] = points[l][j];
    }
    EACH_FLOATS (l, MAX_LANES) {
        Floats t = FLOATS(clock[0], l), alpha = quarter_sine(t), beta = quarter_sine(1 - t);
        Floats sine = 2 * alpha * beta, cosine = beta * beta - alpha * alpha;
        FLOATS(clock[1], l) = sine;
        FLOATS(clock[2], l) = cosine;
        FLOATS(clock[3], l) = 2 * sine * cosine;
        FLOATS(clock[4], l) = cosine * cosine - sine * sine;
        for (size_t j = 0; j < dimension; j++) {
            Floats z = FLOATS(input[j], l), eps = FLOATS(noise[j], l);
            FLOATS(input[j], l) = alpha * z + beta * eps;
            FLOATS(noise[j], l) = beta * z - alpha * eps;
        }
    }
}

void SIMD(denoising_residual)(FloatField *output, size_t dimension, float scale, FloatField *target,
                              float *squares) {
    EACH_FLOATS (l, MAX_LANES) {
        Floats sum = {0};
        for (size_t j = 0; j < dimension; j++) {
            Floats miss = FLOATS(output[j], l) - FLOATS(target[j], l);
            sum += miss * miss;
            FLOATS(target[j], l) = scale * miss;
        }
        FLOATS(squares, l) = sum;
    }
}
