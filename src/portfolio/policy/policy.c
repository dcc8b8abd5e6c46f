#include "portfolio/policy/policy.h"

#include <cblas.h>
#include <math.h>

#include "portfolio/model/consumption.h"

static Status create_exposure(Arena *arena, Policy *policy) {
    const Model *model = policy->model;
    size_t n = model->assets, linear = 1 + 2 * model->factors;
    float *values = NULL;
    TRY(NEW(arena, values, (linear + n) * n));
    for (size_t i = 0; i < linear * n; i++) values[i] = (float)model->loadings[i];
    policy->loadings = dense_of(values, linear, n);
    policy->own_root = dense_of(values + linear * n, n, n);
    policy->own_root.shape = DENSE_UPPER;
    return model_own_root(model, values + linear * n);
}

Status policy_from_actor(Arena *arena, const Model *model, const Actor *actor, Policy *policy) {
    *policy = (Policy){
        .model = model, .form = BY_NETWORK, .reads_wealth = actor->reads_wealth, .actor = actor};
    TRY(chart_create(arena, model->problem, actor, &policy->chart));
    return create_exposure(arena, policy);
}

Status policy_exact(Arena *arena, const Model *model, Policy *policy) {
    *policy = (Policy){.model = model, .form = BY_FORMULA};
    return linear_create(arena, model, true, &policy->linear);
}

/* Leaves the weights after the drift in qp_vectors, NaN if unsolved. Returns the rate. */
static double solve_myopic(const Policy *policy, const double *factors, double horizon) {
    const Problem *problem = policy->model->problem;
    size_t n = problem->market.assets;
    double gamma = problem->investor.risk_aversion, *drift = policy->qp_vectors;
    QpTerms terms = {.drift = drift};
    model_drift(policy->model, factors, drift);
    cblas_dscal((int)n, 1 / gamma, drift, 1);
    if (!qp_solve(policy->qp, terms, drift + n)) drift[n] = NAN;
    if (!problem->investor.consumes) return 0;
    double growth = problem->market.rate + gamma * qp_objective(policy->qp, terms, drift + n);
    return best_consumption(&problem->investor, growth, horizon);
}

Status policy_myopic(Arena *arena, const Model *model, Policy *policy) {
    const Problem *problem = model->problem;
    *policy = (Policy){.model = model, .form = BY_FORMULA};
    if (problem_has_closed_form(problem))
        return linear_create(arena, model, false, &policy->linear);
    policy->form = BY_QP;
    policy->chart = (Chart){.assets = model->assets, .outputs = model->assets + 1};
    TRY(qp_create(arena, problem->market.covariance, &problem->mandate, &policy->qp));
    TRY(NEW(arena, policy->qp_vectors, 2 * model->assets));
    solve_myopic(policy, problem->market.long_run_mean, 0);
    qp_keep_start(policy->qp);
    return create_exposure(arena, policy);
}

void policy_solve_lanes(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                        double horizon, size_t lanes) {
    size_t n = policy->model->assets;
    for (size_t l = 0; l < lanes; l++) {
        double factors[MAX_FACTORS];
        for (size_t j = 0; j < policy->model->factors; j++) factors[j] = state[PATH_FACTORS + j][l];
        pass->chart.action[n][l] = (float)solve_myopic(policy, factors, horizon);
        for (size_t i = 0; i < n; i++) pass->chart.action[i][l] = (float)policy->qp_vectors[n + i];
    }
}

Status policy_pass_create(Arena *arena, const Policy *policy, PolicyPass *pass) {
    TRY(NEW(arena, pass->control, control_size(policy->model->factors)));
    if (policy->form == BY_FORMULA) return OK;
    TRY(NEW(arena, pass->exposure, policy->loadings.rows + policy->own_root.rows));
    TRY(chart_pass_create(arena, &policy->chart, &pass->chart));
    if (policy->form != BY_NETWORK) return OK;
    TRY(fold_create(arena, &policy->actor->net, &pass->fold));
    return net_pass_create(arena, &policy->actor->net, &pass->net);
}

static void act_by_network(const Policy *policy, const PolicyPass *pass, const double *state,
                           double *weights, double *rate) {
    _Alignas(64) DoubleField fields[PATH_FACTORS + MAX_FACTORS], horizons;
    for (size_t l = 0; l < LANE_MULTIPLE; l++) {
        horizons[l] = state[STATE_HORIZON];
        fields[PATH_LOG_WEALTH][l] = log(state[STATE_WEALTH]);
        for (size_t j = 0; j < policy->model->factors; j++)
            fields[PATH_FACTORS + j][l] = state[STATE_FACTORS + j];
    }
    SIMD(actor_act)(policy, pass, fields, horizons, 1, false);
    for (size_t i = 0; i < policy->chart.assets; i++) weights[i] = pass->chart.action[i][0];
    *rate = policy->chart.consumes ? pass->chart.action[policy->chart.outputs - 1][0] : 0;
}

void policy_action(const Policy *policy, const PolicyPass *pass, const double *state,
                   double *weights, double *rate) {
    int n = (int)policy->model->assets;
    if (policy->form == BY_NETWORK) {
        act_by_network(policy, pass, state, weights, rate);
    } else if (policy->form == BY_QP) {
        *rate = solve_myopic(policy, state + STATE_FACTORS, state[STATE_HORIZON]);
        cblas_dcopy(n, policy->qp_vectors + n, 1, weights, 1);
    } else {
        linear_weights(&policy->linear, state, weights);
        *rate = best_consumption(&policy->model->problem->investor, policy->linear.growth,
                                 state[STATE_HORIZON]);
    }
}
