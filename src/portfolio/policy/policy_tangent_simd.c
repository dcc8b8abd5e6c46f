/* A control's derivatives along a curve of states. */
#include "portfolio/policy/policy_simd.h"

/* A formula's rows are linear along the curve, so only e_0^2 has a second derivative. */
static void tangent_by_formula(const LinearPolicy *policy, const PolicyPass *const pass[3],
                               const Curve *curve, size_t lanes) {
    size_t k = policy->model->factors, own = control_own_variance(k);
    DoubleField *first = pass[1]->control, *second = pass[2]->control;
    LinearTable table;
    linear_tabulate(policy, curve->horizon, table);
    EACH_DOUBLES (l, lanes) DOUBLES(first[own], l) = DOUBLES(second[own], l) = doubles_of(0);
    for (size_t f = 0; f < policy->rows; f++) {
        double speed = 0;
        for (size_t j = 0; j < k; j++) speed += table[f][1 + j] * curve->factor_speed[j];
        EACH_DOUBLES (l, lanes) {
            if (f < own) {
                DOUBLES(first[f], l) = doubles_of(speed);
            } else {
                DOUBLES(first[own], l) += 2 * speed * linear_row(table[f], curve->state, k, l);
                DOUBLES(second[own], l) += 2 * speed * speed;
            }
        }
    }
}

/* X = exp(x):  X' = X x',  X'' = X (x'' + x'^2). No other input has a second derivative. */
static void tangent_of_inputs(const Policy *policy, const PolicyPass *const pass[3],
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

void SIMD(policy_jacobian)(const Policy *policy, const PolicyPass *pass, const PolicyPass *spare,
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

static void tangent_of_outputs(const Policy *policy, const PolicyPass *const pass[3],
                               const Curve *curve, size_t lanes) {
    const Net *net = &policy->actor->net;
    const NetPass *second = curve->second_order ? &pass[2]->net : NULL;
    if (!policy_jacobian_size(policy)) {
        SIMD(net_tangent)(net, &pass[0]->net, &pass[1]->net, second, lanes);
        return;
    }
    apply_jacobian(net, curve->jacobian, &pass[1]->net, net->width[0] - 1, lanes);
    if (second) apply_jacobian(net, curve->jacobian, second, policy->reads_wealth, lanes);
}

void SIMD(policy_tangent)(const Policy *policy, const PolicyPass *const pass[3], const Curve *curve,
                          size_t lanes) {
    if (policy->form == BY_FORMULA) {
        tangent_by_formula(&policy->linear, pass, curve, lanes);
        return;
    }
    const Net *net = &policy->actor->net;
    tangent_of_inputs(policy, pass, curve, lanes);
    tangent_of_outputs(policy, pass, curve, lanes);
    FloatField *outputs[3];
    const ChartPass *charts[3];
    for (size_t order = 0; order < 3; order++) {
        outputs[order] = pass[order]->net.value[net->layers];
        charts[order] = &pass[order]->chart;
    }
    SIMD(chart_tangent)(&policy->chart, outputs, charts, lanes);
    expose(policy, pass[1], lanes);
    multiply_own(policy, pass[0], pass[1], 2, false, pass[1], lanes);
    if (!curve->second_order) return;
    expose(policy, pass[2], lanes);
    multiply_own(policy, pass[0], pass[2], 2, false, pass[2], lanes);
    multiply_own(policy, pass[1], pass[1], 2, true, pass[2], lanes);
}
