#include "portfolio/policy/policy_simd.h"

#include "portfolio/model/consumption.h"

static void scale_input(InputScaling scaling, const double *values, float *input, size_t lanes) {
    for (size_t l = 0; l < lanes; l++) {
        double clipped = values[l] < scaling.low ? scaling.low : values[l];
        clipped = clipped > scaling.high ? scaling.high : clipped;
        input[l] = (float)(scaling.scale * (clipped - scaling.centre));
    }
}

void SIMD(actor_act)(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                     const double *horizons, size_t lanes, bool differentiated) {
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
    SIMD(chart_forward)(&policy->chart, pass->net.value[actor->net.layers], &pass->chart, lanes);
}

INLINE void fill_linear(LinearTable table, size_t rows, DoubleField *state, DoubleField *control,
                        size_t lanes, const size_t k) {
    EACH_DOUBLES (l, lanes) {
        Doubles own = {0};
        for (size_t f = 1 + 2 * k; f < rows; f++) {
            Doubles part = linear_row(table[f], state, k, l);
            own += part * part;
        }
        for (size_t f = 0; f < 1 + 2 * k; f++)
            DOUBLES(control[f], l) = linear_row(table[f], state, k, l);
        DOUBLES(control[control_own_variance(k)], l) = own;
    }
}

static void control_by_formula(const LinearPolicy *policy, DoubleField *state, double horizon,
                               DoubleField *control, size_t lanes) {
    const Investor *investor = &policy->model->problem->investor;
    size_t k = policy->model->factors;
    LinearTable table;
    linear_tabulate(policy, horizon, table);
    if (k == 1)
        fill_linear(table, policy->rows, state, control, lanes, 1);
    else
        fill_linear(table, policy->rows, state, control, lanes, k);
    if (!investor->consumes) return;
    Doubles rate = doubles_of(best_consumption(investor, policy->growth, horizon));
    EACH_DOUBLES (l, lanes) DOUBLES(control[control_rate(k)], l) = rate;
}

void SIMD(policy_control)(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                          double horizon, size_t lanes, bool differentiated) {
    if (policy->form == BY_FORMULA) {
        control_by_formula(&policy->linear, state, horizon, pass->control, lanes);
        return;
    }
    _Alignas(64) DoubleField horizons;
    EACH_DOUBLES (l, MAX_LANES) DOUBLES(horizons, l) = doubles_of(horizon);
    if (policy->form == BY_NETWORK)
        SIMD(actor_act)(policy, pass, state, horizons, lanes, differentiated);
    else
        policy_solve_lanes(policy, pass, state, horizon, lanes);
    expose(policy, pass, lanes);
    multiply_own(policy, pass, pass, 1, false, pass, lanes);
}
