#include "diffusion/prior/reward.h"

#include <string.h>

#include "core/simd/vector.h"

/* grad r = l - Q x,  r = constant + x.(l + grad r) / 2 */
static void evaluate_quadratic(const Diffusion *model, SdeLanes *x, double *value,
                               SdeLanes *gradient) {
    size_t d = model->dimension;
    SIMD(mixture_multiply)(model->quadratic, d, d, false, x, gradient);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles reward = doubles_of(model->constant);
        for (size_t j = 0; j < d; j++) {
            DOUBLES(gradient[j], l) = model->linear[j] - DOUBLES(gradient[j], l);
            reward += DOUBLES(x[j], l) * (model->linear[j] + DOUBLES(gradient[j], l)) / 2;
        }
        DOUBLES(value, l) = reward;
    }
}

/* Leaves exp(s) w in the chart's rows, and exp(s) after them. */
static void chart_forward(const RewardWork *work, SdeLanes *z, SdeLanes *shifted) {
    const DataChart *chart = &work->model->network.chart;
    size_t columns = work->model->columns;
    SdeLanes *w = work->chart;
    for (size_t j = 0; j < work->model->dimension; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(shifted[j], l) = DOUBLES(z[j], l) + chart->offset[j];
    SIMD(mixture_multiply)(chart->matrix, columns + 1, work->model->dimension, false, shifted, w);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles size = doubles_exp(DOUBLES(w[columns], l));
        DOUBLES(w[columns], l) = size;
        for (size_t j = 0; j < columns; j++) {
            DOUBLES(w[j], l) = size * DOUBLES(w[j], l);
            DOUBLES(work->data[j], l) = chart->centre[j] + DOUBLES(w[j], l);
        }
    }
}

/* With g the gradient in the data, that in w is exp(s) g, and that in s is g.exp(s) w. */
static void chart_backward(const RewardWork *work, SdeLanes *gradient) {
    size_t columns = work->model->columns;
    SdeLanes *w = work->chart;
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles size = DOUBLES(w[columns], l), on_size = {0};
        for (size_t j = 0; j < columns; j++) {
            on_size += DOUBLES(work->outputs[1 + j], l) * DOUBLES(w[j], l);
            DOUBLES(w[j], l) = size * DOUBLES(work->outputs[1 + j], l);
        }
        DOUBLES(w[columns], l) = on_size;
    }
    const double *matrix = work->model->network.chart.matrix;
    SIMD(mixture_multiply)(matrix, columns + 1, work->model->dimension, true, w, gradient);
}

void SIMD(reward_evaluate)(const RewardWork *work, SdeLanes *x, double *value, SdeLanes *gradient) {
    const Diffusion *model = work->model;
    bool charted = diffusion_has_network(model);
    if (charted)
        chart_forward(work, x, gradient);
    else
        memcpy(work->data, x, model->columns * sizeof(SdeLanes));
    if (!model->graph) {
        evaluate_quadratic(model, x, value, gradient);
        return;
    }
    formula_evaluate(work->formula, work->inputs, work->outputs, SDE_LANES);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles reward = DOUBLES(work->outputs[0], l);
        for (size_t j = 0; j < model->columns; j++) reward += 0 * DOUBLES(work->data[j], l);
        DOUBLES(value, l) = reward;
    }
    if (charted) chart_backward(work, gradient);
    for (size_t j = 0; !charted && j < model->columns; j++)
        memcpy(gradient[j], work->outputs[1 + j], sizeof(SdeLanes));
}
