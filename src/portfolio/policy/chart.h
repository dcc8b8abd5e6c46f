/* Charts turn a network's outputs into a feasible action.
 *
 * Softmax aside, each output is first squashed between its own bounds: by nothing, a softplus or a
 * sigmoid, as it has none, one or two. The radial chart then takes the move from the mandate's
 * centre to that point, keeps it within the equalities, and shortens it until every limit holds. */
#pragma once

#include "core/net/dense.h"
#include "portfolio/model/problem.h"

typedef struct {
    ChartKind kind;
    size_t assets, outputs;
    bool consumes;     /* the last output is then the consumption rate's */
    float total;       /* what softmax shares out */
    float *low, *high; /* for each output */
    /* The radial chart's limits are the weights and then the mandate's rows. */
    Dense rows, equalities;
    float *centre, *per_room_above, *per_room_below; /* 1 / (limit - its value at the centre) */
} Chart;

Status chart_create(Arena *arena, const Problem *problem, const Actor *actor, Chart *chart);

/* The outputs that give about this action, held back from where the chart is flat. */
void chart_invert(const Chart *chart, const double *weights, double rate, float *outputs);

/* Values, or their gradients or derivatives. */
typedef struct {
    FloatField *action;   /* for each output: the weights, any cash, any consumption rate */
    FloatField *squashed; /* the action before the radial step */
    FloatField *move;     /* for each limit */
    FloatField *binding;  /* for each limit: the gauge's slope, which is 0 but for one */
    FloatField *gauge;    /* what the move is divided by: at least 1 */
    FloatField *spare;    /* one for each asset and equality */
} ChartPass;

static inline float *chart_squashed(const Chart *chart, const ChartPass *pass, size_t output) {
    return output < chart->assets ? pass->squashed[output] : pass->action[output];
}

Status chart_pass_create(Arena *arena, const Chart *chart, ChartPass *pass);

SIMD_DECLARE(void, chart_forward,
             (const Chart *chart, FloatField *outputs, const ChartPass *pass, size_t lanes));

/* From the action's gradient in `back`, which is spoilt, to the outputs'. Cash needs none. */
SIMD_DECLARE(void, chart_backward,
             (const Chart *chart, FloatField *outputs, const ChartPass *pass, const ChartPass *back,
              FloatField *gradient, size_t lanes));

/* outputs[i] and pass[i] are the i-th derivatives along a curve. Fills pass[1] and pass[2]. */
SIMD_DECLARE(void, chart_tangent,
             (const Chart *chart, FloatField *const outputs[3], const ChartPass *const pass[3],
              size_t lanes));
