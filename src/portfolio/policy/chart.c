#include "portfolio/policy/chart.h"

#include <cblas.h>
#include <math.h>

static Status to_dense(Arena *arena, const double *values, size_t rows, size_t depth,
                       Dense *dense) {
    float *narrow = NULL;
    TRY(NEW(arena, narrow, rows * depth));
    for (size_t i = 0; i < rows * depth; i++) narrow[i] = (float)values[i];
    *dense = dense_of(narrow, rows, depth);
    return OK;
}

static void set_room(Chart *chart, size_t limit, double centre, double low, double high) {
    chart->per_room_above[limit] = (float)(1 / (high - centre));
    chart->per_room_below[limit] = (float)(1 / (low - centre));
}

static Status create_radial(Arena *arena, const Mandate *mandate, const double *centre,
                            Chart *chart) {
    size_t n = mandate->assets;
    Interior interior;
    TRY(mandate_interior(arena, mandate, &interior));
    if (!centre) centre = interior.centre;
    TRY(to_dense(arena, mandate->matrix, mandate->rows, n, &chart->rows));
    TRY(to_dense(arena, interior.normals, interior.equalities, n, &chart->equalities));
    TRY(NEW(arena, chart->centre, n));
    TRY(NEW(arena, chart->per_room_above, n + mandate->rows));
    TRY(NEW(arena, chart->per_room_below, n + mandate->rows));
    for (size_t i = 0; i < n; i++) {
        chart->centre[i] = (float)centre[i];
        chart->low[i] = (float)(interior.fixed[i] ? centre[i] : mandate->lower[i]);
        chart->high[i] = (float)(interior.fixed[i] ? centre[i] : mandate->upper[i]);
        if (!interior.fixed[i]) set_room(chart, i, centre[i], mandate->lower[i], mandate->upper[i]);
    }
    for (size_t j = 0; j < mandate->rows; j++)
        if (!interior.tight_rows[j])
            set_room(chart, n + j, cblas_ddot((int)n, mandate->matrix + j * n, 1, centre, 1),
                     mandate->row_lower[j], mandate->row_upper[j]);
    return OK;
}

Status chart_create(Arena *arena, const Problem *problem, const Actor *actor, Chart *chart) {
    ChartKind kind = actor->chart;
    size_t outputs = net_outputs(&actor->net);
    *chart = (Chart){.kind = kind,
                     .assets = problem->market.assets,
                     .outputs = outputs,
                     .consumes = problem->investor.consumes,
                     .total = kind == CHART_SOFTMAX ? (float)problem->mandate.row_upper[0] : 0};
    TRY(NEW(arena, chart->low, outputs));
    TRY(NEW(arena, chart->high, outputs));
    for (size_t i = 0; i < outputs; i++) {
        chart->low[i] = kind == CHART_IDENTITY ? -INFINITY : 0;
        chart->high[i] = INFINITY;
    }
    if (chart->consumes) {
        chart->low[outputs - 1] = (float)problem->investor.min_rate;
        chart->high[outputs - 1] = (float)problem->investor.max_rate;
    }
    if (kind != CHART_RADIAL) return OK;
    return create_radial(arena, &problem->mandate, actor->centre, chart);
}

Status chart_pass_create(Arena *arena, const Chart *chart, ChartPass *pass) {
    TRY(NEW(arena, pass->action, chart->outputs));
    pass->squashed = pass->action;
    if (chart->kind != CHART_RADIAL) return OK;
    TRY(NEW(arena, pass->squashed, chart->assets));
    TRY(NEW(arena, pass->move, chart->assets + chart->rows.rows));
    TRY(NEW(arena, pass->binding, chart->assets + chart->rows.rows));
    TRY(NEW(arena, pass->gauge, 1));
    return NEW(arena, pass->spare, chart->assets + chart->equalities.rows);
}

/* log(exp(x) - 1) */
static double inverse_softplus(double x) {
    return x + log(-expm1(-x));
}

static double unsquash(double value, double low, double high, double margin) {
    if (isinf(low) && isinf(high)) return value;
    if (isinf(high)) return inverse_softplus(fmax(value - low, margin));
    if (isinf(low)) return -inverse_softplus(fmax(high - value, margin));
    if (low == high) return 0;
    margin = fmin(margin, 0.02 * (high - low));
    return log(fmax(value - low, margin) / fmax(high - value, margin));
}

void chart_invert(const Chart *chart, const double *weights, double rate, float *outputs) {
    size_t n = chart->assets, last = chart->outputs - 1;
    double margin = 0.02 / (double)n, cash = chart->total;
    for (size_t i = 0; i < n; i++) {
        outputs[i] = (float)(chart->kind == CHART_SOFTMAX
                                 ? log(fmax(weights[i] / chart->total, margin))
                                 : unsquash(weights[i], chart->low[i], chart->high[i], margin));
        cash -= weights[i];
    }
    if (chart->kind == CHART_SOFTMAX) outputs[n] = (float)log(fmax(cash / chart->total, margin));
    if (chart->consumes)
        outputs[last] = (float)unsquash(rate, chart->low[last], chart->high[last], 0.1 * rate);
}
