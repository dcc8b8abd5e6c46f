/* What surrounds a decision: its parts, its shadow prices, and how other actions score. */
#include <math.h>
#include <string.h>

#include "portfolio/decode/decider.h"

static double largest_gap(const double *a, const double *b, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabs(a[i] - b[i]));
    return largest;
}

static bool solve_with(const Decider *decider, const double *record, const WealthAdjoints *adjoints,
                       double *weights) {
    Hamiltonian hamiltonian =
        hamiltonian_make(decider->model, decider->costs, record, adjoints, decider->other_drift);
    return hamiltonian.curvature > 0 && qp_solve_nearby(decider->qp, hamiltonian.terms, weights);
}

/* Demand without the shift, and without hedging too; and the largest change that the shift makes,
 * whether or not the decision uses it. */
static bool split_demand(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    WealthAdjoints adjoints = decider->adjoints;
    double *unshifted = record + row->unshifted_weights, *shifted = record + row->qp.weights;
    if (!adjoints.shift) {
        adjoints.shift = decider->shifts;
        shifted = decider->other_weights;
        if (!solve_with(decider, record, &adjoints, shifted)) return false;
    }
    adjoints.shift = NULL;
    if (!solve_with(decider, record, &adjoints, unshifted)) return false;
    record[row->shift_effect] = largest_gap(shifted, unshifted, decider->model->assets);
    adjoints.hedging = false;
    return solve_with(decider, record, &adjoints, record + row->myopic_weights);
}

/* The size of Richardson's correction: the error of the finer grid, which bounds what remains. */
static bool measure_time_step(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    WealthAdjoints fine = decider_read(decider, record, row->fine, decider->other_shift);
    if (!solve_with(decider, record, &fine, decider->other_weights)) return false;
    record[row->time_step_error] =
        largest_gap(decider->other_weights, record + row->qp.weights, decider->model->assets);
    return true;
}

/* Prices are in yearly return for each unit of weight: the Hamiltonian's, over X lambda_X. */
static void find_prices(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    const Hamiltonian *hamiltonian = &decider->hamiltonian;
    double scale = hamiltonian->curvature / (hamiltonian->unit * hamiltonian->price);
    qp_prices(decider->qp, record + row->bound_prices, record + row->limit_prices);
    for (size_t i = 0; i < decider->model->assets; i++) record[row->bound_prices + i] *= scale;
    for (size_t j = 0; j < decider->model->problem->mandate.rows; j++)
        record[row->limit_prices + j] *= scale;
    if (!row->cap_prices) return;
    qp_cap_prices(decider->qp, record + row->cap_prices);
    for (CapKind k = 0; k < CAPS; k++) record[row->cap_prices + k] *= scale;
}

/* The barrier's weight is epsilon X lambda_X, so that epsilon is a yearly return. */
static bool solve_barrier(const Decider *decider, double *record) {
    const Investor *investor = &decider->model->problem->investor;
    const Hamiltonian *hamiltonian = &decider->hamiltonian;
    ActionFields action = decider->row->barrier;
    double weight = decider->settings.epsilon * hamiltonian->price;
    record[action.rate] = !investor->consumes
                              ? 0
                              : barrier_consumption(investor->risk_aversion, hamiltonian->price,
                                                    investor->min_rate, investor->max_rate, weight);
    return barrier_solve(decider->barrier, hamiltonian->terms.drift,
                         weight * hamiltonian->unit / hamiltonian->curvature,
                         record + action.weights);
}

static double score(const Decider *decider, const Hamiltonian *hamiltonian, const double *record,
                    ActionFields action) {
    return hamiltonian_value(decider->model, decider->qp, hamiltonian, record + action.weights,
                             record[action.rate]);
}

static void score_actions(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    ActionFields actions[] = {row->reference, row->qp, row->barrier};
    double values[LENGTH(actions)];
    size_t count = row->has_barrier ? 3 : 2;
    for (size_t a = 0; a < count; a++)
        values[a] = score(decider, &decider->hamiltonian, record, actions[a]);
    for (size_t a = 0; a < count; a++) {
        record[actions[a].residual] =
            qp_residual(decider->qp, decider->hamiltonian.terms, record + actions[a].weights);
        record[actions[a].gap] = values[1] - values[a];
        if (a > 0) record[actions[a].gain] = values[a] - values[0];
    }
}

/* The holdout's Hamiltonian is whole, whatever the decision left out. */
static void score_on_holdout(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    WealthAdjoints adjoints = decider_read(decider, record, row->holdout, decider->other_shift);
    adjoints.shift = decider->other_shift;
    adjoints.hedging = true;
    Hamiltonian hamiltonian =
        hamiltonian_make(decider->model, decider->costs, record, &adjoints, decider->other_drift);
    double own = score(decider, &hamiltonian, record, row->reference), distance = 0;
    record[row->qp.holdout_gain] = score(decider, &hamiltonian, record, row->qp) - own;
    if (row->has_barrier)
        record[row->barrier.holdout_gain] =
            score(decider, &hamiltonian, record, row->barrier) - own;
    for (size_t b = 0; b < decider->model->brownians; b++)
        distance = hypot(distance, record[row->value.zeta + b] - record[row->holdout.zeta + b]);
    record[row->holdout_shift_error] = distance;
}

static bool diagnose_decision(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    size_t chosen = decider->settings.method == DECODE_QP ? row->qp.weights : row->barrier.weights;
    find_prices(decider, record);
    if (!split_demand(decider, record)) return false;
    if (row->fine.lambda && !measure_time_step(decider, record)) return false;
    if (row->has_barrier && !solve_barrier(decider, record)) return false;
    score_actions(decider, record);
    if (decider->plan->banks == 2) score_on_holdout(decider, record);
    for (size_t i = 0; decider->costs && decider->costs->holdings && i < decider->model->assets;
         i++)
        record[row->orders + i] = record[chosen + i] - decider->costs->holdings[i];
    if (decider->exact.model)
        decider->exact.act(&decider->exact, NULL, record, record + row->exact_weights,
                           record + row->exact_rate);
    return true;
}

void decider_finish(Decider *decider, StateStatus status, bool diagnose, double *record) {
    if (status_has_weights(status) && diagnose && !diagnose_decision(decider, record))
        status = STATE_UNSOLVED;
    if (!status_has_weights(status))
        row_blank(decider->row, PART_DECISION | PART_COMPARISON, record);
    record[decider->row->status] = status;
}
