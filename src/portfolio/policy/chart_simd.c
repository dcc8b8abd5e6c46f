#include "portfolio/policy/chart.h"

#include "core/simd/vector.h"
#include "portfolio/policy/radial.h"

/* max(z, 0) + log(1 + e), e = exp(-|z|). The logarithm is 2 atanh(s) with s = e / (2 + e) <= 1/3,
 * where seven terms are exact in float32 and cost a fraction of a general log1p. */
INLINE Floats softplus(Floats z, Floats decay) {
    Floats s = decay / (2 + decay), t = s * s, t2 = t * t;
    Floats tail = (2.0F / 9 + 2.0F / 11 * t) + 2.0F / 13 * t2;
    Floats series = (2 + 2.0F / 3 * t) + t2 * ((2.0F / 5 + 2.0F / 7 * t) + t2 * tail);
    return floats_at_least(z, floats_of(0)) + s * series;
}

static void squash(float low, float high, const float *outputs, float *values, size_t lanes) {
    if (isinf(low) && isinf(high)) {
        EACH_FLOATS (l, lanes) FLOATS(values, l) = FLOATS(outputs, l);
        return;
    }
    /* Two short loops overlap their iterations better than one long one. */
    EACH_FLOATS (l, lanes) FLOATS(values, l) = floats_decay(FLOATS(outputs, l));
    EACH_FLOATS (l, lanes) {
        Floats z = FLOATS(outputs, l), decay = FLOATS(values, l);
        FLOATS(values, l) =
            isinf(high) ? low + softplus(z, decay)
            : isinf(low)
                ? high - softplus(-z, decay)
                : low + (high - low) * floats_select(z > 0, floats_of(1), decay) / (1 + decay);
    }
}

typedef struct {
    Floats slope, curvature;
} Bend;

INLINE Bend squash_bend(float low, float high, Floats z) {
    if (isinf(low) && isinf(high)) return (Bend){floats_of(1), floats_of(0)};
    Floats decay = floats_decay(z), near = 1 / (1 + decay);
    Floats s = floats_select(z > 0, near, decay * near), bell = decay * near * near;
    if (isinf(high)) return (Bend){s, bell};
    if (isinf(low)) return (Bend){1 - s, -bell};
    return (Bend){(high - low) * bell, (high - low) * bell * (1 - 2 * s)};
}

static void softmax(const Chart *chart, FloatField *outputs, FloatField *action, size_t lanes) {
    FloatField top __attribute__((aligned(64))), sum __attribute__((aligned(64))) = {0};
    EACH_FLOATS (l, lanes) FLOATS(top, l) = FLOATS(outputs[chart->assets], l);
    for (size_t i = 0; i < chart->assets; i++)
        EACH_FLOATS (l, lanes)
            FLOATS(top, l) = floats_at_least(FLOATS(top, l), FLOATS(outputs[i], l));
    for (size_t i = 0; i <= chart->assets; i++)
        EACH_FLOATS (l, lanes) {
            FLOATS(action[i], l) = floats_exp(FLOATS(outputs[i], l) - FLOATS(top, l));
            FLOATS(sum, l) += FLOATS(action[i], l);
        }
    EACH_FLOATS (l, lanes) FLOATS(sum, l) = chart->total / FLOATS(sum, l);
    for (size_t i = 0; i <= chart->assets; i++)
        EACH_FLOATS (l, lanes) FLOATS(action[i], l) *= FLOATS(sum, l);
}

/* The mean of the first `count` values under the softmax's shares. */
INLINE Floats softmax_mean(const Chart *chart, FloatField *action, FloatField *values, size_t count,
                           size_t l) {
    Floats sum = {0};
    for (size_t i = 0; i < count; i++) sum += FLOATS(action[i], l) * FLOATS(values[i], l);
    return sum / chart->total;
}

/* dz_i = u_i (du_i - mean du) */
static void softmax_backward(const Chart *chart, FloatField *action, FloatField *back,
                             FloatField *gradient, size_t lanes) {
    EACH_FLOATS (l, lanes) {
        FLOATS(back[chart->assets], l) = floats_of(0);
        Floats mean = softmax_mean(chart, action, back, chart->assets, l);
        for (size_t i = 0; i <= chart->assets; i++)
            FLOATS(gradient[i], l) = FLOATS(action[i], l) * (FLOATS(back[i], l) - mean);
    }
}

/* With a = z' - mean z' and b = a^2 + z'':  u' = u a,  u'' = u (b - mean b) */
static void softmax_tangent(const Chart *chart, FloatField *const outputs[3],
                            const ChartPass *const pass[3], size_t lanes) {
    FloatField *action = pass[0]->action, *second = pass[2]->action;
    EACH_FLOATS (l, lanes) {
        Floats mean = softmax_mean(chart, action, outputs[1], chart->assets + 1, l);
        for (size_t i = 0; i <= chart->assets; i++) {
            Floats a = FLOATS(outputs[1][i], l) - mean;
            FLOATS(pass[1]->action[i], l) = FLOATS(action[i], l) * a;
            FLOATS(second[i], l) = a * a + FLOATS(outputs[2][i], l);
        }
        mean = softmax_mean(chart, action, second, chart->assets + 1, l);
        for (size_t i = 0; i < chart->assets; i++)
            FLOATS(second[i], l) = FLOATS(action[i], l) * (FLOATS(second[i], l) - mean);
    }
}

static size_t first_squashed(const Chart *chart) {
    return chart->kind == CHART_SOFTMAX ? chart->assets + 1 : 0;
}

void SIMD(chart_forward)(const Chart *chart, FloatField *outputs, const ChartPass *pass,
                         size_t lanes) {
    for (size_t i = first_squashed(chart); i < chart->outputs; i++)
        squash(chart->low[i], chart->high[i], outputs[i], chart_squashed(chart, pass, i), lanes);
    if (chart->kind == CHART_SOFTMAX) softmax(chart, outputs, pass->action, lanes);
    if (chart->kind == CHART_RADIAL) SIMD(radial_forward)(chart, pass, lanes);
}

void SIMD(chart_backward)(const Chart *chart, FloatField *outputs, const ChartPass *pass,
                          const ChartPass *back, FloatField *gradient, size_t lanes) {
    if (chart->kind == CHART_RADIAL) SIMD(radial_backward)(chart, pass, back, lanes);
    if (chart->kind == CHART_SOFTMAX)
        softmax_backward(chart, pass->action, back->action, gradient, lanes);
    for (size_t i = first_squashed(chart); i < chart->outputs; i++)
        EACH_FLOATS (l, lanes)
            FLOATS(gradient[i], l) =
                squash_bend(chart->low[i], chart->high[i], FLOATS(outputs[i], l)).slope *
                FLOATS(chart_squashed(chart, back, i), l);
}

void SIMD(chart_tangent)(const Chart *chart, FloatField *const outputs[3],
                         const ChartPass *const pass[3], size_t lanes) {
    for (size_t i = first_squashed(chart); i < chart->outputs; i++)
        EACH_FLOATS (l, lanes) {
            Bend bend = squash_bend(chart->low[i], chart->high[i], FLOATS(outputs[0][i], l));
            Floats rate = FLOATS(outputs[1][i], l);
            FLOATS(chart_squashed(chart, pass[1], i), l) = bend.slope * rate;
            FLOATS(chart_squashed(chart, pass[2], i), l) =
                bend.slope * FLOATS(outputs[2][i], l) + bend.curvature * rate * rate;
        }
    if (chart->kind == CHART_SOFTMAX) softmax_tangent(chart, outputs, pass, lanes);
    if (chart->kind == CHART_RADIAL) SIMD(radial_tangent)(chart, pass, lanes);
}
