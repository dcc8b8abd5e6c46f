/* From a control's gradient to those of the state and the parameters. */
#include "portfolio/policy/policy_simd.h"

/* The transpose of expose and multiply_own. */
static void backward_to_action(const Policy *policy, const PolicyPass *pass, const PolicyPass *back,
                               size_t lanes) {
    size_t k = policy->model->factors, n = policy->model->assets, linear = policy->loadings.rows;
    FloatField *action = back->chart.action;
    _Alignas(64) FloatField twice;
    EACH_DOUBLES (l, lanes) {
        for (size_t f = 0; f < linear; f++)
            doubles_store(back->exposure[f] + l, DOUBLES(back->control[f], l));
        doubles_store(twice + l, 2 * DOUBLES(back->control[control_own_variance(k)], l));
        if (policy->chart.consumes)
            doubles_store(action[policy->chart.outputs - 1] + l,
                          DOUBLES(back->control[control_rate(k)], l));
    }
    SIMD(dense_apply)(dense_transposed(policy->loadings), back->exposure, action, lanes);
    FloatField *own = back->exposure + linear;
    SIMD(dense_apply)(dense_transposed(policy->own_root), pass->exposure + linear, own, lanes);
    for (size_t i = 0; i < n; i++)
        EACH_FLOATS (l, lanes) FLOATS(action[i], l) += FLOATS(twice, l) * FLOATS(own[i], l);
}

void SIMD(policy_backward)(const Policy *policy, const PolicyPass *pass, const PolicyPass *back,
                           DoubleField *state, DoubleField *state_gradient, size_t lanes,
                           float *gradient) {
    const Actor *actor = policy->actor;
    size_t last = actor->net.layers;
    backward_to_action(policy, pass, back, lanes);
    SIMD(chart_backward)
    (&policy->chart, pass->net.value[last], &pass->chart, &back->chart, back->net.value[last],
     lanes);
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
