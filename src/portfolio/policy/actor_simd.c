#include "portfolio/policy/actor.h"

#include "core/simd/vector.h"

static double input_slope(InputScaling scaling, double value) {
    return value < scaling.low || value > scaling.high ? 0 : scaling.scale;
}

static void find_wealth(DoubleField *state, double *wealth, size_t lanes) {
    EACH_DOUBLES (l, lanes) DOUBLES(wealth, l) = doubles_exp(DOUBLES(state[PATH_LOG_WEALTH], l));
}

static void scale_input(InputScaling scaling, const double *values, float *input, size_t lanes) {
    for (size_t l = 0; l < lanes; l++) {
        double clipped = values[l] < scaling.low ? scaling.low : values[l];
        clipped = clipped > scaling.high ? scaling.high : clipped;
        input[l] = (float)(scaling.scale * (clipped - scaling.centre));
    }
}

void SIMD(actor_act)(const Policy *policy, const ActorPass *pass, DoubleField *state,
                     const double *horizons, size_t lanes, bool differentiated) {
    const ActorPolicy *self = policy->self;
    const Actor *actor = policy->actor;
    FloatField *input = pass->net.value[0];
    size_t padded = lanes_padded(lanes), next = 0;
    _Alignas(64) DoubleField values;
    if (actor->reads_wealth) {
        find_wealth(state, values, padded);
        scale_input(actor->input[next++], values, input[0], padded);
    }
    for (size_t j = 0; j < policy->model->factors; j++, next++)
        scale_input(actor->input[next], state[PATH_FACTORS + j], input[next], padded);
    EACH_DOUBLES (l, padded) DOUBLES(values, l) = DOUBLES(horizons, l) / actor->horizon;
    scale_input(actor->input[next], values, input[next], padded);
    if (differentiated)
        SIMD(net_forward)(&actor->net, &pass->net, lanes);
    else
        SIMD(net_output)(&actor->net, &pass->net, &pass->fold, lanes);
    SIMD(chart_forward)(&self->chart, pass->net.value[actor->net.layers], &pass->chart, lanes);
}

/* Every field of the control but e_0^2 is linear in the action, so this serves derivatives too. */
static void expose(const ActorPolicy *self, const PolicyPass *pass, size_t lanes) {
    const ActorPass *work = pass->work;
    SIMD(exposure_apply)(&self->exposure, work->chart.action, work->parts, pass->control, lanes);
    if (!self->chart.consumes) return;
    EACH_DOUBLES (l, lanes)
        DOUBLES(pass->control[control_rate(self->exposure.factors)], l) =
            doubles_load(work->chart.action[self->chart.outputs - 1] + l);
}

void SIMD(actor_control)(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                         double horizon, size_t lanes, bool differentiated) {
    const ActorPolicy *self = policy->self;
    const ActorPass *work = pass->work;
    _Alignas(64) DoubleField horizons;
    EACH_DOUBLES (l, MAX_LANES) DOUBLES(horizons, l) = doubles_of(horizon);
    SIMD(actor_act)(policy, work, state, horizons, lanes, differentiated);
    expose(self, pass, lanes);
    SIMD(exposure_multiply)
    (&self->exposure, work->parts, work->parts, 1, false, pass->control, lanes);
}

/* X = exp(x):  X' = X x',  X'' = X (x'' + x'^2). No other input has a second derivative. */
static void tangent_of_inputs(const Policy *policy, const ActorPass *const pass[3],
                              const Curve *curve, size_t lanes) {
    const Actor *actor = policy->actor;
    FloatField *first = pass[1]->net.value[0], *second = pass[2]->net.value[0];
    if (actor->reads_wealth) {
        _Alignas(64) DoubleField wealth;
        find_wealth(curve->state, wealth, lanes);
        for (size_t l = 0; l < lanes; l++) {
            double slope = wealth[l] * input_slope(actor->input[0], wealth[l]);
            double speed = curve->speed[l];
            first[0][l] = (float)(slope * speed);
            second[0][l] = (float)(slope * (curve->acceleration[l] + speed * speed));
        }
    }
    for (size_t j = 0, i = actor->reads_wealth; j < policy->model->factors; j++, i++)
        for (size_t l = 0; l < lanes; l++)
            first[i][l] = (float)(input_slope(actor->input[i], curve->state[PATH_FACTORS + j][l]) *
                                  curve->factor_speed[j]);
}

static void find_jacobian(const Policy *policy, const ActorPass *pass, const ActorPass *spare,
                          FloatField *jacobian, size_t lanes) {
    const Net *net = &policy->actor->net;
    NetPass tangent = spare->net;
    for (size_t input = 0; input + 1 < net->width[0]; input++) {
        for (size_t i = 0; i < net->width[0]; i++)
            EACH_FLOATS (l, lanes) FLOATS(tangent.value[0][i], l) = floats_of(i == input ? 1 : 0);
        tangent.value[net->layers] = jacobian + input * net_outputs(net);
        SIMD(net_tangent)(net, &pass->net, &tangent, NULL, lanes);
    }
}

/* Only the first `inputs` of the tangent's inputs can be other than zero. */
static void apply_jacobian(const Net *net, FloatField *jacobian, const NetPass *tangent,
                           size_t inputs, size_t lanes) {
    for (size_t o = 0, outputs = net_outputs(net); o < outputs; o++)
        EACH_FLOATS (l, lanes) {
            Floats sum = {0};
            for (size_t i = 0; i < inputs; i++)
                sum += FLOATS(jacobian[i * outputs + o], l) * FLOATS(tangent->value[0][i], l);
            FLOATS(tangent->value[net->layers][o], l) = sum;
        }
}

static void tangent_of_outputs(const Policy *policy, const ActorPass *const pass[3],
                               const Curve *curve, size_t lanes) {
    const Net *net = &policy->actor->net;
    const NetPass *second = curve->second_order ? &pass[2]->net : NULL;
    FloatField *jacobian = ((const ActorPolicy *)policy->self)->jacobian;
    if (!jacobian) {
        SIMD(net_tangent)(net, &pass[0]->net, &pass[1]->net, second, lanes);
        return;
    }
    apply_jacobian(net, jacobian, &pass[1]->net, net->width[0] - 1, lanes);
    if (second) apply_jacobian(net, jacobian, second, policy->reads_wealth, lanes);
}

void SIMD(actor_tangent)(const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
                         size_t lanes) {
    const ActorPolicy *self = policy->self;
    const Exposure *exposure = &self->exposure;
    const ActorPass *work[] = {pass[0]->work, pass[1]->work, pass[2]->work};
    if (self->jacobian && curve->first)
        find_jacobian(policy, work[0], work[1], self->jacobian, lanes);
    tangent_of_inputs(policy, work, curve, lanes);
    tangent_of_outputs(policy, work, curve, lanes);
    FloatField *outputs[3];
    const ChartPass *charts[3];
    for (size_t order = 0; order < 3; order++) {
        outputs[order] = work[order]->net.value[policy->actor->net.layers];
        charts[order] = &work[order]->chart;
    }
    SIMD(chart_tangent)(&self->chart, outputs, charts, lanes);
    expose(self, pass[1], lanes);
    SIMD(exposure_multiply)
    (exposure, work[0]->parts, work[1]->parts, 2, false, pass[1]->control, lanes);
    if (!curve->second_order) return;
    expose(self, pass[2], lanes);
    SIMD(exposure_multiply)
    (exposure, work[0]->parts, work[2]->parts, 2, false, pass[2]->control, lanes);
    SIMD(exposure_multiply)
    (exposure, work[1]->parts, work[1]->parts, 2, true, pass[2]->control, lanes);
}

/* The transpose of actor_control, from the action on. */
static void backward_to_action(const ActorPolicy *self, const ActorPass *pass,
                               const ActorPass *back, DoubleField *control, size_t lanes) {
    size_t k = self->exposure.factors, n = self->chart.assets,
           linear = self->exposure.loadings.rows;
    FloatField *action = back->chart.action;
    _Alignas(64) FloatField twice;
    EACH_DOUBLES (l, lanes) {
        for (size_t f = 0; f < linear; f++)
            doubles_store(back->parts[f] + l, DOUBLES(control[f], l));
        doubles_store(twice + l, 2 * DOUBLES(control[control_own_variance(k)], l));
        if (self->chart.consumes)
            doubles_store(action[self->chart.outputs - 1] + l,
                          DOUBLES(control[control_rate(k)], l));
    }
    SIMD(dense_apply)(dense_transposed(self->exposure.loadings), back->parts, action, lanes);
    FloatField *own = back->parts + linear;
    SIMD(dense_apply)(dense_transposed(self->exposure.own_root), pass->parts + linear, own, lanes);
    for (size_t i = 0; i < n; i++)
        EACH_FLOATS (l, lanes) FLOATS(action[i], l) += FLOATS(twice, l) * FLOATS(own[i], l);
}

void SIMD(actor_adjoint)(const Policy *policy, const PolicyPass *forward,
                         const PolicyPass *backward, DoubleField *state,
                         DoubleField *state_gradient, size_t lanes, float *gradient) {
    const ActorPolicy *self = policy->self;
    const ActorPass *pass = forward->work, *back = backward->work;
    const Actor *actor = policy->actor;
    size_t last = actor->net.layers;
    backward_to_action(self, pass, back, backward->control, lanes);
    SIMD(chart_backward)
    (&self->chart, pass->net.value[last], &pass->chart, &back->chart, back->net.value[last], lanes);
    SIMD(net_backward)(&actor->net, &pass->net, &back->net, lanes, gradient);
    FloatField *input = back->net.value[0];
    if (actor->reads_wealth) {
        _Alignas(64) DoubleField wealth;
        find_wealth(state, wealth, lanes);
        for (size_t l = 0; l < lanes; l++)
            state_gradient[PATH_LOG_WEALTH][l] +=
                wealth[l] * input_slope(actor->input[0], wealth[l]) * input[0][l];
    }
    for (size_t j = 0, i = actor->reads_wealth; j < policy->model->factors; j++, i++)
        for (size_t l = 0; l < lanes; l++)
            state_gradient[PATH_FACTORS + j][l] +=
                input_slope(actor->input[i], state[PATH_FACTORS + j][l]) * input[i][l];
}
