#include "portfolio/decode/decider.h"

#include <math.h>
#include <string.h>

/* Every solve starts from the myopic portfolio at the factors' long-run means. */
static void start_solver(Decider *decider) {
    const Problem *problem = decider->model->problem;
    double state[STATE_FACTORS + MAX_FACTORS] = {1};
    memcpy(state + STATE_FACTORS, problem->market.long_run_mean, MAX_FACTORS * sizeof(double));
    WealthAdjoints adjoints = {.lambda = 1, .hessian = {-problem->investor.risk_aversion}};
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
    TRY(NEW(arena, decider->shifts, (1 + plan->replicates) * n));
    TRY(NEW(arena, decider->drift, n));
    TRY(NEW(arena, decider->other_drift, n));
    TRY(NEW(arena, decider->other_shift, n));
    TRY(NEW(arena, decider->other_weights, n));
    TRY(qp_create(arena, problem->market.covariance, &problem->mandate, &decider->qp));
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

/* The estimate, moved towards replicate g by `share` of the way. */
static WealthAdjoints read_near(const Decider *decider, const double *record, size_t g,
                                double share) {
    size_t n = decider->model->assets, m = decider->model->costates;
    AdjointFields replicates = decider->row->replicates;
    WealthAdjoints near = decider->adjoints;
    near.lambda += share * (record[replicates.lambda + g] - near.lambda);
    for (size_t j = 0; j < m; j++)
        near.hessian[j] += share * (record[replicates.hessian + g * m + j] - near.hessian[j]);
    if (near.shift) near.shift = decider->other_shift;
    for (size_t i = 0; near.shift && i < n; i++)
        decider->other_shift[i] = decider->shifts[i] + share * decider->shifts[(1 + g) * n + i];
    return near;
}

static void find_shift_moves(const Decider *decider, const double *record) {
    size_t n = decider->model->assets, q = decider->model->brownians;
    const double *zeta = record + decider->row->value.zeta;
    const double *replicates = record + decider->row->replicates.zeta;
    for (size_t g = 0; g < decider->plan->replicates; g++)
        for (size_t i = 0; i < n; i++)
            decider->shifts[(1 + g) * n + i] = replicates[g * q + i] - zeta[i];
    shifts_from_zeta(decider->model, decider->shifts + n, decider->plan->replicates);
}

/* Of G replicates, each lies about sqrt(G) standard errors from their mean. The QP is solved again
 * 1 / sqrt(G) of the way to each. Off the bounds that is the delta method; at a bound it gives zero
 * unless the noise could free the weight. */
static bool find_errors(Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    size_t n = decider->model->assets, count = decider->plan->replicates;
    double *squares = record + row->weights_error, rate_squares = 0;
    memset(squares, 0, n * sizeof(double));
    find_shift_moves(decider, record);
    for (size_t g = 0; g < count; g++) {
        WealthAdjoints near = read_near(decider, record, g, 1 / sqrt((double)count));
        Hamiltonian hamiltonian =
            hamiltonian_make(decider->model, decider->costs, record, &near, decider->other_drift);
        if (!(hamiltonian.curvature > 0) ||
            !qp_solve_nearby(decider->qp, hamiltonian.terms, decider->other_weights))
            return false;
        for (size_t i = 0; i < n; i++) {
            double move = decider->other_weights[i] - record[row->qp.weights + i];
            squares[i] += move * move;
        }
        rate_squares +=
            pow(hamiltonian_best_rate(decider->model, &hamiltonian) - record[row->qp.rate], 2);
    }
    for (size_t i = 0; i < n; i++) squares[i] = sqrt(squares[i] / (double)(count - 1));
    record[row->rate_error] = sqrt(rate_squares / (double)(count - 1));
    return true;
}

static bool meets_tolerance(const Decider *decider, const double *record) {
    double tolerance = decider->plan->settings.tolerance;
    for (size_t i = 0; tolerance > 0 && i < decider->model->assets; i++)
        if (!(record[decider->row->weights_error + i] <= tolerance)) return false;
    return tolerance == 0 || decider->plan->can_converge;
}

StateStatus decider_choose(Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    decider->adjoints = decider_read(decider, record, row->value, decider->shifts);
    decider->hamiltonian = hamiltonian_make(decider->model, decider->costs, record,
                                            &decider->adjoints, decider->drift);
    if (!(decider->hamiltonian.curvature > 0 && decider->hamiltonian.price > 0))
        return STATE_BAD_CURVATURE;
    if (!qp_solve(decider->qp, decider->hamiltonian.terms, record + row->qp.weights))
        return STATE_UNSOLVED;
    record[row->qp.rate] = hamiltonian_best_rate(decider->model, &decider->hamiltonian);
    record[row->curvature] = decider->hamiltonian.curvature;
    if (!find_errors(decider, record)) return STATE_BAD_CURVATURE;
    return meets_tolerance(decider, record) ? STATE_GOOD : STATE_MISSED_TOLERANCE;
}
