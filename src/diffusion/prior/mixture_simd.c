#include "diffusion/prior/mixture.h"

#include "core/simd/vector.h"

enum { SPAN = 4 };

/* Smaller shares change nothing, and their products would be subnormal, which is slow. */
static const double LEAST_LOGIT = -200;

INLINE void multiply_tile(const double *matrix, size_t row_stride, size_t depth_stride,
                          size_t depth, SdeLanes *in, SdeLanes *out, size_t lane,
                          const size_t rows) {
    Doubles sum[2][SPAN] = {0};
    for (size_t d = 0; d < depth; d++) {
#pragma GCC unroll 2
        for (size_t r = 0; r < rows; r++)
#pragma GCC unroll 4
            for (size_t s = 0; s < SPAN; s++)
                sum[r][s] += matrix[r * row_stride + d * depth_stride] *
                             DOUBLES(in[d], lane + s * DOUBLE_LANES);
    }
#pragma GCC unroll 2
    for (size_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (size_t s = 0; s < SPAN; s++) DOUBLES(out[r], lane + s * DOUBLE_LANES) = sum[r][s];
}

void SIMD(mixture_multiply)(const double *matrix, size_t rows, size_t columns, bool transposed,
                            SdeLanes *in, SdeLanes *out) {
    size_t count = transposed ? columns : rows, depth = transposed ? rows : columns;
    size_t down = transposed ? 1 : columns, along = transposed ? columns : 1;
    for (size_t lane = 0; lane < SDE_LANES; lane += (size_t)SPAN * DOUBLE_LANES) {
        size_t r = 0;
        for (; r + 2 <= count; r += 2)
            multiply_tile(matrix + r * down, down, along, depth, in, out + r, lane, 2);
        if (r < count) multiply_tile(matrix + r * down, down, along, depth, in, out + r, lane, 1);
    }
}

/* exp(x) to 1e-11 of itself, for LEAST_LOGIT <= x <= 0, without the cost of a call. With
 * x = n log 2 + r, it is 2^n times Taylor's series in r. */
INLINE Doubles share_of(Doubles x) {
    const double shift = 0x1.8p52 + 1023; /* rounds to a whole number, and biases the exponent */
    Doubles shifted = x * M_LOG2E + shift, r = x - (shifted - shift) * M_LN2, s = r * r;
    Doubles even = (((s * (1.0 / 40320) + 1.0 / 720) * s + 1.0 / 24) * s + 0.5) * s + 1;
    Doubles odd = (((s * (1.0 / 362880) + 1.0 / 5040) * s + 1.0 / 120) * s + 1.0 / 6) * s + 1;
    return (even + r * odd) * (Doubles)((Longs)shifted << 52);
}

void SIMD(mixture_softmax)(Logits logits, SdeLanes *scores) {
    _Alignas(64) SdeLanes largest, total = {0};
    for (size_t l = 0; l < SDE_LANES; l++) largest[l] = -INFINITY;
    for (size_t i = 0; i < logits.count; i++) {
        double offset = logits.log_weights[i] - logits.curve * logits.squares[i];
        for (size_t l = 0; l < SDE_LANES; l++) {
            scores[i][l] = offset + logits.slope * scores[i][l];
            largest[l] = scores[i][l] > largest[l] ? scores[i][l] : largest[l];
        }
    }
    for (size_t i = 0; i < logits.count; i++) {
        for (size_t l = 0; l < SDE_LANES; l++) {
            double logit = scores[i][l] - largest[l];
            scores[i][l] = LEAST_LOGIT > logit ? LEAST_LOGIT : logit;
        }
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(total, l) += DOUBLES(scores[i], l) = share_of(DOUBLES(scores[i], l));
    }
    EACH_DOUBLES (l, SDE_LANES) DOUBLES(total, l) = 1 / DOUBLES(total, l);
    for (size_t i = 0; i < logits.count; i++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(scores[i], l) *= DOUBLES(total, l);
}

/* g = softmax(log w_i - |x - alpha mu_i|^2 / (2 v)), in which |x|^2 cancels. */
void SIMD(mixture_shares)(const Diffusion *model, size_t k, SdeLanes *x, SdeLanes *shares) {
    double alpha = model->nodes[k].alpha, slope = alpha / model->nodes[k].variance;
    Logits logits = {model->components, model->log_weights, model->mean_squares, slope,
                     slope * alpha / 2};
    SIMD(mixture_multiply)(model->means, model->components, model->dimension, false, x, shares);
    SIMD(mixture_softmax)(logits, shares);
}

/* M z = (alpha / v) sum_i g_i (mu_i.z - m.z) mu_i */
void SIMD(mixture_derivative)(const Diffusion *model, size_t k, SdeLanes *shares, SdeLanes *z,
                              SdeLanes *work, SdeLanes *out) {
    size_t components = model->components;
    double slope = model->nodes[k].alpha / model->nodes[k].variance;
    SIMD(mixture_multiply)(model->means, components, model->dimension, false, z, work);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles mean = {0};
        for (size_t i = 0; i < components; i++) mean += DOUBLES(shares[i], l) * DOUBLES(work[i], l);
        for (size_t i = 0; i < components; i++)
            DOUBLES(work[i], l) = slope * DOUBLES(shares[i], l) * (DOUBLES(work[i], l) - mean);
    }
    SIMD(mixture_multiply)(model->means, components, model->dimension, true, work, out);
}
