#include "portfolio/decode/row.h"

#include <string.h>

#include "portfolio/model/formulas.h"

static size_t add_number(StateRecord *row, const char *group, const char *name) {
    return record_add(&row->record, group, name, "state", 1);
}

static size_t add_weights(StateRecord *row, const Problem *problem, const char *group,
                          const char *name) {
    return record_add(&row->record, group, name, "state,asset", problem->market.assets);
}

static AdjointFields add_adjoints(Record *record, const Plan *plan, const char *group,
                                  const char *const names[4]) {
    size_t m = plan->costates, q = plan->brownians;
    AdjointFields fields;
    fields.lambda = record_add(record, group, names[0], "state,costate", m);
    fields.hessian = record_add(record, group, names[1], "state,costate,costate_2", m * m);
    fields.z = record_add(record, group, names[2], "state,costate,brownian", m * q);
    fields.zeta = record_add(record, group, names[3], "state,costate,brownian", m * q);
    return fields;
}

static AdjointFields add_wealth_rows(Record *record, const Plan *plan, const char *group,
                                     size_t count, const char *const axes[3]) {
    AdjointFields fields = {0};
    fields.lambda = record_add(record, group, "lambda_X", axes[0], count);
    fields.hessian = record_add(record, group, "P_X", axes[1], count * plan->costates);
    fields.zeta = record_add(record, group, "zeta_X", axes[2], count * plan->brownians);
    return fields;
}

static void lay_out_adjoints(const Plan *plan, StateRecord *row) {
    static const char *const values[] = {"lambda", "P", "Z", "zeta"};
    static const char *const errors[] = {"lambda_se", "P_se", "Z_se", "zeta_se"};
    static const char *const single[] = {"state", "state,costate", "state,brownian"};
    static const char *const several[] = {"state,replicate", "state,replicate,costate",
                                          "state,replicate,brownian"};
    Record *record = &row->record;
    record->part = PART_ADJOINTS;
    row->value = add_adjoints(record, plan, "adjoints", values);
    row->error = add_adjoints(record, plan, "adjoints", errors);
    row->signal_to_noise = add_number(row, "adjoints", "zeta_signal_to_noise");
    row->replicates =
        add_wealth_rows(record, plan, "adjoints/replicates", plan->replicates, several);
    const HarvestSettings *settings = &plan->settings;
    if (settings->extrapolate)
        row->fine = add_wealth_rows(record, plan, "adjoints/fine", 1, single);
    if (settings->estimator == TILTED || (plan->levels == 2 && !settings->extrapolate))
        row->other_grid = add_wealth_rows(record, plan, "adjoints/other_grid", 1, single);
    if (settings->checks_policy) {
        row->other_policy = add_wealth_rows(record, plan, "adjoints/other_policy", 1, single);
        row->other_policy_error = add_number(row, "adjoints/other_policy", "weights_error");
        add_number(row, "adjoints/other_policy", "consumption_error");
    }
    if (plan->banks == 1) return;
    row->holdout = add_adjoints(record, plan, "holdout", values);
    row->holdout_error = add_adjoints(record, plan, "holdout", errors);
}

static const char *const COEFFICIENTS[] = {"rate", "income", "floor", "min_consumption_rate",
                                           "max_consumption_rate"};

static void lay_out_coefficients(const Problem *problem, StateRecord *row) {
    row->coefficients = row->record.size;
    for (size_t i = 0; i < LENGTH(COEFFICIENTS); i++)
        add_number(row, "coefficients", COEFFICIENTS[i]);
    add_weights(row, problem, "coefficients", "excess_return");
    add_weights(row, problem, "coefficients", "volatility_scale");
    record_add(&row->record, "coefficients", "factor_scale", "state,factor",
               problem->market.factors);
}

void row_record_coefficients(const StateRecord *row, const Problem *problem, double *record) {
    if (!problem->formulas) return;
    const Coefficients *at = formulas_at(problem, record);
    size_t n = problem->market.assets;
    double singles[LENGTH(COEFFICIENTS)] = {at->rate, at->income, at->floor, at->min_rate,
                                            at->max_rate};
    double *lists = record + row->coefficients + LENGTH(singles);
    memcpy(record + row->coefficients, singles, sizeof(singles));
    memcpy(lists, at->excess_return, n * sizeof(double));
    memcpy(lists + n, at->scale, n * sizeof(double));
    memcpy(lists + 2 * n, at->factor_scale, problem->market.factors * sizeof(double));
}

static void lay_out_sampling(const Problem *problem, const Plan *plan, StateRecord *row) {
    Record *record = &row->record;
    record->part = PART_STATE;
    add_number(row, "states", "wealth");
    add_number(row, "states", "horizon");
    record_add(record, "states", "factors", "state,factor", problem->market.factors);
    record->part = PART_STATUS;
    row->status = record_add_integer(record, "states", "status", "state", STORE_INT32);
    record->part = PART_SAMPLING;
    row->paths = record_add_integer(record, "states", "paths", "state", STORE_INT64);
    if (plan->settings.total_tolerance > 0)
        row->steps = record_add_integer(record, "states", "steps", "state", STORE_INT64);
    row->path_steps = record_add_integer(record, "states", "path_steps", "state", STORE_INT64);
    row->failed_paths = record_add_integer(record, "states", "failed_paths", "state", STORE_INT64);
    row->tail_share = add_number(row, "states", "tail_share");
    row->reference.weights = add_weights(row, problem, "reference", "weights");
    row->reference.rate = add_number(row, "reference", "consumption_rate");
    if (problem->formulas) lay_out_coefficients(problem, row);
}

static ActionFields add_action(StateRecord *row, const Problem *problem, const Plan *plan,
                               const char *group) {
    ActionFields action = {0};
    action.weights = add_weights(row, problem, group, "weights");
    action.rate = add_number(row, group, "consumption_rate");
    action.residual = add_number(row, group, "kkt_residual");
    action.gain = add_number(row, group, "hamiltonian_gain");
    action.gap = add_number(row, group, "hamiltonian_gap");
    if (plan->banks == 2) action.holdout_gain = add_number(row, group, "holdout_gain");
    return action;
}

static void lay_out_decision(const Problem *problem, const Plan *plan, bool by_qp,
                             StateRecord *row) {
    Record *record = &row->record;
    record->part = PART_DECISION;
    *(by_qp ? &row->qp : &row->barrier) = add_action(row, problem, plan, "decoded");
    row->weights_se = add_weights(row, problem, "decoded", "weights_se");
    row->rate_se = add_number(row, "decoded", "consumption_rate_se");
    static const char *const totals[DECIDED][2] = {
        {"weights_error", "weights_error_parts"}, {"consumption_error", "consumption_error_parts"}};
    for (size_t d = 0; d < DECIDED; d++) {
        row->total_error[d] = add_number(row, "decoded", totals[d][0]);
        row->error_parts[d] = record_add(record, "decoded", totals[d][1], "state,cause", CAUSES);
    }
    row->curvature = add_number(row, "decoded", "curvature");
    row->shift_effect = add_number(row, "decoded", "shift_effect");
    row->time_step_error = add_number(row, "decoded", "time_step_error");
    row->myopic_weights = add_weights(row, problem, "decoded", "myopic_weights");
    row->unshifted_weights = add_weights(row, problem, "decoded", "unshifted_weights");
    row->bound_prices = add_weights(row, problem, "decoded", "bound_prices");
    row->limit_prices =
        record_add(record, "decoded", "limit_prices", "state,limit", problem->mandate.rows);
    if (mandate_has_caps(&problem->mandate))
        row->cap_prices = record_add(record, "decoded", "cap_prices", "state,cap", CAPS);
    if (problem->costs.holdings) row->orders = add_weights(row, problem, "decoded", "orders");
}

void row_lay_out(const Problem *problem, const Plan *plan, const DecodeSettings *decode,
                 StateRecord *row) {
    bool by_qp = decode->method == DECODE_QP;
    *row = (StateRecord){.has_barrier = !by_qp || decode->compare,
                         .has_exact = problem_has_closed_form(problem)};
    lay_out_sampling(problem, plan, row);
    lay_out_adjoints(plan, row);
    lay_out_decision(problem, plan, by_qp, row);
    row->record.part = PART_COMPARISON;
    row->reference.residual = add_number(row, "reference", "kkt_residual");
    row->reference.gap = add_number(row, "reference", "hamiltonian_gap");
    if (row->has_barrier)
        *(by_qp ? &row->barrier : &row->qp) =
            add_action(row, problem, plan, by_qp ? "barrier" : "qp");
    if (plan->banks == 2) row->holdout_shift_error = add_number(row, "holdout", "shift_error");
    if (!row->has_exact) return;
    row->exact_weights = add_weights(row, problem, "closed_form", "weights");
    row->exact_rate = add_number(row, "closed_form", "consumption_rate");
}
