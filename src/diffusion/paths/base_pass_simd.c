#include "diffusion/paths/base_pass.h"

#include "core/simd/vector.h"

enum { FACTORS_A_LOG = 4 }; /* too few for their product to leave a float's range */

/* Smaller shares change nothing, and their products could be subnormal, which is slow. */
static const float LEAST_LOGIT = -30;

static Dense rows_of(const BasePass *pass) {
    return dense_of(pass->matrix, base_pass_rows(pass), pass->dimension);
}

/* Component i's rows go from U^T x to U^T (f - mu). Returns its logit. */
INLINE Floats weigh_component(const BasePass *pass, size_t i, size_t l) {
    size_t first = i * (pass->dimension + 1), end = first + pass->dimension;
    const float *centres = pass->centres, *spread = pass->spread;
    FloatField *rows = pass->rows;
    Floats alpha = FLOATS(*pass->alpha, l), beta = FLOATS(*pass->beta, l), sum = {0};
    for (size_t from = first; from < end; from += FACTORS_A_LOG) {
        Floats product = floats_of(1);
        for (size_t j = from; j < size_min(from + FACTORS_A_LOG, end); j++) {
            Floats gain = alpha * spread[j] - alpha,
                   variance = alpha * alpha * spread[j] + beta * beta;
            Floats gap = FLOATS(rows[j], l) - alpha * centres[j], scaled = gap / variance;
            FLOATS(rows[j], l) = gain * scaled;
            sum += gap * scaled;
            product *= variance;
        }
        sum += floats_log(product);
    }
    return pass->log_weights[i] - sum / 2;
}

void SIMD(base_weigh)(const BasePass *pass, FloatField *x, size_t lanes) {
    FloatField *shares = pass->shares;
    size_t count = pass->components;
    SIMD(dense_apply)(rows_of(pass), x, pass->rows, lanes);
    for (size_t i = 0; i < count; i++)
        EACH_FLOATS (l, lanes) FLOATS(shares[i], l) = weigh_component(pass, i, l);
    EACH_FLOATS (l, lanes) {
        Floats largest = FLOATS(shares[0], l), total = {0};
        for (size_t i = 1; i < count; i++) largest = floats_at_least(FLOATS(shares[i], l), largest);
        for (size_t i = 0; i < count; i++) {
            Floats logit = floats_at_least(FLOATS(shares[i], l) - largest, floats_of(LEAST_LOGIT));
            FLOATS(shares[i], l) = floats_exp(logit);
            total += FLOATS(shares[i], l);
        }
        for (size_t i = 0; i < count; i++) FLOATS(shares[i], l) /= total;
        FLOATS(*pass->log_density, l) = largest + floats_log(total);
    }
}

/* A component's terms are r U^T (f - mu), and then r. */
void SIMD(base_denoise)(const BasePass *pass, FloatField *x, size_t lanes, FloatField *terms) {
    size_t d = pass->dimension;
    SIMD(base_weigh)(pass, x, lanes);
    for (size_t i = 0; i < pass->components; i++) {
        FloatField *rows = pass->rows + i * (d + 1), *own = terms + i * (d + 1);
        EACH_FLOATS (l, lanes) {
            Floats share = FLOATS(pass->shares[i], l);
            for (size_t j = 0; j < d; j++) FLOATS(own[j], l) = share * FLOATS(rows[j], l);
            FLOATS(own[d], l) = share;
        }
    }
    SIMD(dense_apply)(dense_transposed(rows_of(pass)), terms, pass->out, lanes);
}

/* dm/dx = sum_i r_i (U diag(alpha (c - 1) / S) U^T + alpha f_i (f_i - m)^T), which is symmetric. */
void SIMD(base_pull_back)(const BasePass *pass, FloatField *terms, FloatField *z, size_t lanes) {
    size_t d = pass->dimension, count = pass->components;
    FloatField *rows = pass->rows, *along = pass->shares; /* r f.z */
    const float *spread = pass->spread;
    SIMD(dense_apply)(rows_of(pass), z, rows, lanes);
    EACH_FLOATS (l, lanes) {
        Floats alpha = FLOATS(*pass->alpha, l), beta = FLOATS(*pass->beta, l), mean = {0};
        for (size_t i = 0; i < count; i++) {
            Floats sum = {0};
            for (size_t j = i * (d + 1); j < (i + 1) * (d + 1); j++)
                sum += FLOATS(terms[j], l) * FLOATS(rows[j], l);
            FLOATS(along[i], l) = sum;
            mean += sum;
        }
        for (size_t i = 0; i < count; i++) {
            size_t first = i * (d + 1);
            Floats share = FLOATS(terms[first + d], l);
            Floats shift = alpha * (FLOATS(along[i], l) / share - mean);
            for (size_t j = first; j <= first + d; j++) {
                Floats gain = alpha * spread[j] - alpha; /* 0 in the row of mu */
                Floats variance = alpha * alpha * spread[j] + beta * beta;
                FLOATS(rows[j], l) =
                    share * gain / variance * FLOATS(rows[j], l) + shift * FLOATS(terms[j], l);
            }
        }
    }
    SIMD(dense_apply)(dense_transposed(rows_of(pass)), rows, pass->out, lanes);
}
