#include "diffusion/paths/frame.h"

#include <string.h>

#include "core/simd/vector.h"

enum { GAUSS_NEWTON_STEPS = 3, VECTORS = SDE_LANES / DOUBLE_LANES };

/* A number for each lane, which can stay in registers. */
typedef struct {
    Doubles part[VECTORS];
} LaneValues;

#define EACH_PART(v) _Pragma("GCC unroll 16") for (size_t v = 0; (v) < VECTORS; (v)++)
#define PART(row, v) DOUBLES(row, (v)*DOUBLE_LANES)

INLINE LaneValues lanes_dot(size_t rows, SdeLanes *a, SdeLanes *b) {
    LaneValues sum = {0};
    for (size_t j = 0; j < rows; j++) EACH_PART(v) sum.part[v] += PART(a[j], v) * PART(b[j], v);
    return sum;
}

/* out += sign factor x */
INLINE void lanes_add(size_t rows, double sign, LaneValues factor, SdeLanes *x, SdeLanes *out) {
    EACH_PART(v) factor.part[v] *= sign;
    for (size_t j = 0; j < rows; j++)
        EACH_PART(v) PART(out[j], v) += factor.part[v] * PART(x[j], v);
}

void SIMD(frame_project)(const RewardFrame *frame, SdeLanes *x) {
    const Surrogate *surrogate = &frame->model->surrogate;
    size_t d = frame->model->dimension, rank = surrogate->rank;
    if (!frame->directions)
        SIMD(mixture_multiply)(surrogate->directions, rank, d, false, x, frame->along);
    for (size_t i = 0; frame->directions && i < rank; i++)
        *(LaneValues *)frame->along[i] = lanes_dot(d, frame->directions + i * d, x);
}

void SIMD(frame_spread)(const RewardFrame *frame, SdeLanes *along, SdeLanes *out) {
    const Surrogate *surrogate = &frame->model->surrogate;
    size_t d = frame->model->dimension, rank = surrogate->rank;
    if (!frame->directions) {
        SIMD(mixture_multiply)(surrogate->directions, rank, d, true, along, out);
        return;
    }
    for (size_t j = 0; j < d; j++)
        EACH_PART(v) PART(out[j], v) = PART(along[0], v) * PART(frame->directions[j], v);
    for (size_t i = 1; i < rank; i++)
        lanes_add(d, 1, *(LaneValues *)along[i], frame->directions + i * d, out);
}

/* tilt l - q y along direction i, which never pulls back from an open side. */
INLINE Doubles slope_at(const Surrogate *surrogate, size_t i, double tilt, Doubles y) {
    Doubles slope = tilt * surrogate->slope[i] - surrogate->curvature[i] * y;
    return doubles_select((Longs)(surrogate->open[i] * slope < 0), doubles_of(0), slope);
}

void SIMD(frame_pull)(const RewardFrame *frame, double left, double scale, double tilt,
                      SdeLanes *z) {
    const Surrogate *surrogate = &frame->model->surrogate;
    SIMD(frame_project)(frame, z);
    for (size_t i = 0; i < surrogate->rank; i++) {
        double gain = scale / (1 + surrogate->curvature[i] * left);
        EACH_PART(v)
        PART(frame->along[i], v) = gain * slope_at(surrogate, i, tilt, PART(frame->along[i], v));
    }
    SIMD(frame_spread)(frame, frame->along, z);
    for (size_t j = 0; j < frame->model->dimension; j++) {
        double rest = tilt * scale * surrogate->rest[j];
        EACH_PART(v) PART(z[j], v) += rest;
    }
}

/* The surrogate's direction U_i reads  y_i = exp(c.p) U_i.p  at p = z + move + offset, where c is
 * the chart's last row. Sets each direction to the gradient  J_i = exp(c.p) U_i + y_i c,  and each
 * level to the tangent's value at z,  y_i - J_i.move. */
static void linearise(const RewardFrame *frame, SdeLanes *z) {
    const Diffusion *model = frame->model;
    const DataChart *chart = &model->network.chart;
    size_t d = model->dimension, rank = model->surrogate.rank;
    const double *c = chart->matrix + model->columns * d, *u = model->surrogate.directions;
    LaneValues size;
    for (size_t j = 0; j < d; j++) EACH_PART(v)
    PART(frame->point[j], v) = PART(z[j], v) + PART(frame->move[j], v) + chart->offset[j];
    SIMD(mixture_multiply)(c, 1, d, false, frame->point, frame->along);
    EACH_PART(v) size.part[v] = doubles_exp(PART(frame->along[0], v));
    SIMD(mixture_multiply)(u, rank, d, false, frame->point, frame->levels);
    for (size_t i = 0; i < rank; i++) {
        SdeLanes *gradient = frame->directions + i * d;
        EACH_PART(v) {
            Doubles y = size.part[v] * PART(frame->levels[i], v);
            PART(frame->levels[i], v) = y;
            for (size_t j = 0; j < d; j++)
                PART(gradient[j], v) = size.part[v] * u[i * d + j] + y * c[j];
        }
        LaneValues moved = lanes_dot(d, gradient, frame->move);
        EACH_PART(v) PART(frame->levels[i], v) -= moved.part[v];
    }
}

/* Takes the directions from the stiffest, and makes each orthogonal to those before it. With R its
 * length then, the move grows along it by  left R (l - q y) / (1 + left q R^2). */
static void solve_tangent(const RewardFrame *frame, double left) {
    const Surrogate *surrogate = &frame->model->surrogate;
    size_t d = frame->model->dimension;
    memset(frame->move, 0, d * sizeof(SdeLanes));
    for (size_t i = surrogate->rank; i-- > 0;) {
        SdeLanes *own = frame->directions + i * d;
        double q = surrogate->curvature[i];
        LaneValues step = lanes_dot(d, own, frame->move);
        for (SdeLanes *other = own + d; other < frame->directions + surrogate->rank * d; other += d)
            lanes_add(d, -1, lanes_dot(d, own, other), other, own);
        LaneValues square = lanes_dot(d, own, own);
        EACH_PART(v) {
            Doubles length = doubles_sqrt(square.part[v]), inverse = 1 / length;
            Doubles y = PART(frame->levels[i], v) + step.part[v], curvature = q * square.part[v];
            PART(frame->curvature[i], v) = surrogate->open[i] != 0 ? doubles_of(0) : curvature;
            step.part[v] = left * length * slope_at(surrogate, i, 1, y) / (1 + left * curvature);
            for (size_t j = 0; j < d; j++) PART(own[j], v) *= inverse;
        }
        lanes_add(d, 1, step, own, frame->move);
    }
}

/* The move is from z to the mode of  N(z, left I) exp(surrogate). */
void SIMD(frame_bend)(const RewardFrame *frame, double left, double scale, SdeLanes *z) {
    const Surrogate *surrogate = &frame->model->surrogate;
    size_t d = frame->model->dimension;
    memset(frame->move, 0, d * sizeof(SdeLanes));
    for (size_t i = 0; i < GAUSS_NEWTON_STEPS; i++) {
        linearise(frame, z);
        solve_tangent(frame, left);
    }
    for (size_t j = 0; j < d; j++) {
        double rest = scale * surrogate->rest[j];
        EACH_PART(v) PART(z[j], v) = scale / left * PART(frame->move[j], v) + rest;
    }
}
