/* The myopic policy under limits: one QP for each lane. */
#include <cblas.h>
#include <math.h>

#include "portfolio/model/consumption.h"
#include "portfolio/policy/exposure.h"
#include "portfolio/policy/linear.h"
#include "qp/qp.h"

typedef struct {
    Qp *qp;
    double *drift, *weights;
    Exposure exposure;
} Myopic;

/* Leaves the weights in `self`, NaN if unsolved. Returns the consumption rate. */
static double solve(const Policy *policy, const double *factors, double horizon) {
    const Problem *problem = policy->model->problem;
    const Myopic *self = policy->self;
    double gamma = problem->investor.risk_aversion;
    QpTerms terms = {.drift = self->drift};
    model_drift(policy->model, factors, self->drift);
    cblas_dscal((int)problem->market.assets, 1 / gamma, self->drift, 1);
    if (!qp_solve(self->qp, terms, self->weights)) self->weights[0] = NAN;
    if (!problem->investor.consumes) return 0;
    double growth = problem->market.rate + gamma * qp_objective(self->qp, terms, self->weights);
    return best_consumption(&problem->investor, growth, horizon);
}

static Status prepare(Arena *arena, const Policy *policy, PolicyPass *pass) {
    size_t fields = 2 * policy->model->assets + control_size(policy->model->factors);
    return (pass->work = arena_allocate(arena, fields, sizeof(FloatField))) ? OK : FAILED;
}

static void act(const Policy *policy, const PolicyPass *pass, const double *state, double *weights,
                double *rate) {
    (void)pass;
    *rate = solve(policy, state + STATE_FACTORS, state[STATE_HORIZON]);
    cblas_dcopy((int)policy->model->assets, ((Myopic *)policy->self)->weights, 1, weights, 1);
}

static void control(const Policy *policy, const PolicyPass *pass, DoubleField *state,
                    double horizon, size_t lanes, bool differentiated) {
    (void)differentiated;
    const Myopic *self = policy->self;
    size_t n = policy->model->assets, k = policy->model->factors;
    FloatField *weights = pass->work, *parts = weights + n;
    for (size_t l = 0; l < lanes; l++) {
        double factors[MAX_FACTORS];
        for (size_t j = 0; j < k; j++) factors[j] = state[PATH_FACTORS + j][l];
        pass->control[control_rate(k)][l] = (float)solve(policy, factors, horizon);
        for (size_t i = 0; i < n; i++) weights[i][l] = (float)self->weights[i];
    }
    SIMD(exposure_apply)(&self->exposure, weights, parts, pass->control, lanes);
    SIMD(exposure_multiply)(&self->exposure, parts, parts, 1, false, pass->control, lanes);
}

Status policy_myopic(Arena *arena, const Model *model, Policy *policy) {
    const Problem *problem = model->problem;
    if (problem_has_closed_form(problem)) return policy_linear(arena, model, false, policy);
    Myopic *self = NULL;
    TRY(NEW(arena, self, 1));
    *policy =
        (Policy){.model = model, .self = self, .prepare = prepare, .act = act, .control = control};
    TRY(qp_create(arena, problem->market.covariance, &problem->mandate, &self->qp));
    TRY(NEW(arena, self->drift, model->assets));
    TRY(NEW(arena, self->weights, model->assets));
    solve(policy, problem->market.long_run_mean, 0);
    qp_keep_start(self->qp);
    return exposure_create(arena, model, &self->exposure);
}
