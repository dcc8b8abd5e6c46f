/* The critic's work space, and the policies that it drives. */
#include "portfolio/policy/critic.h"

#include <math.h>
#include <string.h>

#include "portfolio/model/consumption.h"
#include "portfolio/model/formulas.h"
#include "portfolio/paths/formula_walk.h"
#include "portfolio/policy/linear.h"

size_t critic_inputs(const Problem *problem) {
    const Formulas *formulas = problem->formulas;
    size_t count = problem->market.factors + CRITIC_TIME_INPUTS;
    if (!formulas) return count;
    return count + 2 * formulas->jump_count + (formulas->scale_free ? 0 : CRITIC_WEALTH_INPUTS);
}

size_t critic_outputs(const Problem *problem) {
    return 1 + problem->market.factors + problem_has_twins(problem);
}

Status critic_pass_create(Arena *arena, const Model *model, const Critic *critic,
                          CriticPass *pass) {
    const Problem *problem = model->problem;
    size_t k = model->factors;
    double home[1 + 2 * MAX_FACTORS] = {1 / problem->investor.risk_aversion};
    *pass = (CriticPass){.model = model, .critic = critic};
    for (size_t j = 0; j < k; j++) home[1 + j] = home[0] * problem->market.long_run_mean[j];
    TRY(faces_create(arena, problem->market.covariance, &problem->mandate, model->loadings,
                     1 + 2 * k, home, &pass->faces));
    TRY(NEW(arena, pass->row, 1 + k));
    TRY(NEW(arena, pass->terms, 1 + 2 * k));
    if (critic->exact && k && model->utility.degree != 0) {
        Policy exact;
        TRY(policy_exact(arena, model, &exact));
        LinearPolicy *linear = exact.self;
        if (critic->myopic) TRY(linear_value_myopic(arena, linear));
        pass->riccati = &linear->riccati;
    }
    if (!critic->net.layers) return OK;
    TRY(net_pass_create(arena, &critic->net, &pass->net));
    return net_pass_create(arena, &critic->net, &pass->back);
}

static Status prepare(Arena *arena, const Policy *policy, PolicyPass *pass) {
    pass->work = arena_allocate(arena, 1, sizeof(CriticPass));
    return pass->work ? critic_pass_create(arena, policy->model, policy->critic, pass->work)
                      : FAILED;
}

static void restart(const PolicyPass *pass) {
    faces_restart(((CriticPass *)pass->work)->faces);
}

/* The myopic investor consumes as if each lane's own growth would last. */
static void consume_myopically(const Model *model, DoubleField *factors, double horizon,
                               DoubleField *control, size_t lanes) {
    const Problem *problem = model->problem;
    size_t k = model->factors;
    for (size_t l = 0; l < lanes; l++) {
        double growth = problem->market.rate + control[CONTROL_PREMIUM][l];
        double variance = control[control_own_variance(k)][l];
        for (size_t j = 0; j < k; j++) {
            growth += control[CONTROL_PUSH + j][l] * factors[j][l];
            variance += pow(control[control_shared(k) + j][l], 2);
        }
        growth -= problem->investor.risk_aversion * variance / 2;
        control[control_rate(k)][l] = best_consumption(&problem->investor, growth, horizon);
    }
}

static void solve(const PolicyPass *pass, DoubleField *factors, double horizon, size_t lanes,
                  double *weights) {
    CriticPass *work = pass->work;
    SIMD(critic_control)(work, factors, horizon, pass->control, lanes, NULL, weights);
    if (work->model->problem->investor.consumes && !work->critic->net.layers)
        consume_myopically(work->model, factors, horizon, pass->control, lanes);
}

static void act(const Policy *policy, const PolicyPass *pass, const double *state, double *weights,
                double *rate) {
    size_t k = policy->model->factors;
    _Alignas(64) DoubleField factors[MAX_FACTORS];
    for (size_t j = 0; j < k; j++)
        for (size_t l = 0; l < LANE_MULTIPLE; l++) factors[j][l] = state[STATE_FACTORS + j];
    restart(pass);
    solve(pass, factors, state[STATE_HORIZON], 1, weights);
    *rate = pass->control[control_rate(k)][0];
}

static void act_block(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates) {
    restart(pass);
    SIMD(critic_act)(pass->work, states, pass->control, weights);
    memcpy(rates, pass->control[control_rate(policy->model->factors)],
           states->lanes * sizeof(double));
}

static void control(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                    double horizon, size_t lanes, bool differentiated) {
    (void)policy;
    (void)differentiated;
    solve(pass, state + PATH_FACTORS, horizon, lanes, NULL);
}

Status policy_from_critic(Arena *arena, const Model *model, const Critic *critic, Policy *policy) {
    if (model->problem->formulas) return policy_from_formula_critic(model, critic, policy);
    *policy = (Policy){.model = model,
                       .prepare = prepare,
                       .restart = restart,
                       .act = act,
                       .act_block = critic->net.layers ? act_block : NULL,
                       .control = control,
                       .control_with_weights = solve};
    if (critic->exact) TRY(policy_exact(arena, model, policy));
    policy->critic = critic;
    return OK;
}

Status policy_myopic(Arena *arena, const Model *model, Policy *policy) {
    static const Critic myopic = {0};
    if (problem_has_closed_form(model->problem)) return policy_linear(arena, model, false, policy);
    return policy_from_critic(arena, model, &myopic, policy);
}
