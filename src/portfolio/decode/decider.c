#include "portfolio/decode/decider.h"

#include <math.h>
#include <string.h>

#include "portfolio/model/formulas.h"

/* Where the assets' scales differ, each state has a covariance of its own. */
static void scale_covariance(const Decider *decider, const double *state) {
    const Problem *problem = decider->model->problem;
    const double *scale = formulas_at(problem, state)->scale;
    size_t n = decider->model->assets;
    for (size_t i = 0; i < n * n; i++)
        decider->covariance[i] = scale[i / n] * scale[i % n] * problem->market.covariance[i];
    qp_reload(decider->qp);
}

/* Every solve starts from the myopic portfolio at the factors' long-run means. */
static void start_solver(Decider *decider) {
    const Problem *problem = decider->model->problem;
    double state[STATE_FACTORS + MAX_FACTORS] = {1, problem->investor.horizon};
    memcpy(state + STATE_FACTORS, problem->market.long_run_mean, MAX_FACTORS * sizeof(double));
    WealthAdjoints adjoints = {.lambda = 1, .hessian = {-problem->investor.risk_aversion}};
    if (problem->formulas) problem_today(problem, state);
    if (model_has_twins(decider->model)) adjoints.hessian[0] = -3 / state[STATE_WEALTH];
    Hamiltonian hamiltonian =
        hamiltonian_make(decider->model, decider->costs, state, &adjoints, decider->drift);
    if (qp_solve(decider->qp, hamiltonian.terms, decider->other_weights))
        qp_keep_start(decider->qp);
}

Status decider_create(Arena *arena, const Model *model, const Plan *plan, const StateRecord *row,
                      const DecodeSettings *settings, const Costs *costs, Decider *decider) {
    const Problem *problem = model->problem;
    size_t n = model->assets;
    *decider =
        (Decider){.model = model, .plan = plan, .row = row, .settings = *settings, .costs = costs};
    decider->policy_is_exact = problem->settings.policy == POLICY_EXACT ||
                               (plan->settings.estimator == TILTED && problem->critic.exact &&
                                !problem->frozen.net.layers);
    TRY(NEW(arena, decider->shifts, (1 + plan->replicates) * n));
    TRY(NEW(arena, decider->drift, HAMILTONIAN_VECTORS * n));
    TRY(NEW(arena, decider->other_drift, HAMILTONIAN_VECTORS * n));
    TRY(NEW(arena, decider->far_drift, n));
    TRY(NEW(arena, decider->far_squares, n));
    TRY(NEW(arena, decider->other_shift, n));
    TRY(NEW(arena, decider->other_weights, n));
    if (problem->formulas && !problem->formulas->one_scale) {
        TRY(NEW(arena, decider->covariance, n * n));
        memcpy(decider->covariance, problem->market.covariance, n * n * sizeof(double));
    }
    TRY(qp_create(arena, decider->covariance ? decider->covariance : problem->market.covariance,
                  &problem->mandate, &decider->qp));
    start_solver(decider);
    if (row->has_barrier)
        TRY(barrier_create(arena, problem->market.covariance, &problem->mandate,
                           &decider->barrier));
    Status status = row->has_exact ? policy_exact(arena, model, &decider->exact) : OK;
    if (status == BAD_INPUT) decider->exact.model = NULL;
    return status == BAD_INPUT ? OK : status;
}

void row_blank(const StateRecord *row, unsigned parts, double *record) {
    for (const Field *field = row->record.fields; field < row->record.fields + row->record.count;
         field++)
        for (size_t i = 0; field->part & parts && i < field->size; i++)
            record[field->offset + i] = NAN;
}

WealthAdjoints decider_read(const Decider *decider, const double *record, AdjointFields fields,
                            double *shift) {
    WealthAdjoints adjoints = {.lambda = record[fields.lambda],
                               .shift = decider->settings.shift ? shift : NULL,
                               .hedging = decider->settings.hedging};
    memcpy(adjoints.hessian, record + fields.hessian, decider->model->costates * sizeof(double));
    memcpy(shift, record + fields.zeta, decider->model->assets * sizeof(double));
    shifts_from_zeta(decider->model, shift, 1);
    return adjoints;
}

StateStatus decider_choose(Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    if (decider->covariance) scale_covariance(decider, record);
    decider->adjoints = decider_read(decider, record, row->value, decider->shifts);
    decider->hamiltonian = hamiltonian_make(decider->model, decider->costs, record,
                                            &decider->adjoints, decider->drift);
    if (!(decider->hamiltonian.curvature > 0 && decider->hamiltonian.price > 0))
        return STATE_BAD_CURVATURE;
    if (!qp_solve(decider->qp, decider->hamiltonian.terms, record + row->qp.weights))
        return STATE_UNSOLVED;
    record[row->qp.rate] = hamiltonian_best_rate(decider->model, &decider->hamiltonian);
    record[row->curvature] = decider->hamiltonian.curvature;
    if (!decider_find_errors(decider, record)) return STATE_BAD_CURVATURE;
    bool meets = decider_meets_se(decider, record) && decider_excess(decider, record, ~0U) <= 1;
    return meets ? STATE_GOOD : STATE_MISSED_TOLERANCE;
}
