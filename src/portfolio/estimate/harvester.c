#include "portfolio/estimate/harvester.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

HarvestOrder harvest_best_order(const Policy *critic) {
    const Problem *problem = critic->model->problem;
    return (HarvestOrder){.policy = critic,
                          .harvest = problem->settings.best_harvest,
                          .decode = problem->settings.decode,
                          .costs = &problem->costs};
}

HarvestOrder harvest_order(const Policy *policy, const Policy *critic) {
    const Problem *problem = policy->model->problem;
    HarvestOrder order = harvest_best_order(policy);
    order.harvest = problem->settings.harvest;
    bool checks_itself = order.harvest.estimator == TILTED && policy->critic == &problem->critic;
    if (order.harvest.checks_policy && !checks_itself) order.yardstick = critic;
    return order;
}

static Status simulate(void *context, FarmItem item, size_t number, double *values) {
    Harvester *harvester = context;
    Piece piece = plan_piece(&harvester->plan, number);
    memset(values, 0, harvester->plan.piece_size * sizeof(double));
    sampler_select(&harvester->sampler, harvester->order.common_numbers ? 0 : item.index,
                   piece.bank);
    TRY(sampler_prepare(&harvester->sampler, item.input, piece));
    if (harvester->sampler.tilted_walk)
        return sampler_tilted_piece(&harvester->sampler, item.input, piece, values);
    (piece.nested ? sampler_nested_piece : sampler_main_piece)(&harvester->sampler, item.input,
                                                               piece, values);
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *values,
                    double *sum) {
    Harvester *harvester = context;
    Piece piece = plan_piece(&harvester->plan, number);
    sampler_select(&harvester->sampler, harvester->order.common_numbers ? 0 : item.index,
                   piece.bank);
    return estimate_merge(&harvester->sampler, piece, values,
                          sum + piece.bank * harvester->plan.bank_size);
}

/* Out of units of X_0 = 1: times X^(1 - gamma), and over X for each derivative in wealth. Writes
 * `rows` rows of `adjoints`, plus `deviation` unless that is null. */
static void record_adjoints(const Harvester *harvester, Adjoints adjoints,
                            const Adjoints *deviation, size_t rows, AdjointFields fields,
                            double *record) {
    size_t m = harvester->plan.costates, q = harvester->plan.brownians;
    double wealth = record[STATE_WEALTH];
    for (size_t i = 0; i < rows; i++) {
        double unit = i ? harvester->unit : harvester->unit / wealth;
        record[fields.lambda + i] =
            unit * (adjoints.lambda[i] + (deviation ? deviation->lambda[i] : 0));
        for (size_t j = i * m; j < (i + 1) * m; j++)
            record[fields.hessian + j] =
                (j % m ? unit : unit / wealth) *
                (adjoints.hessian[j] + (deviation ? deviation->hessian[j] : 0));
        for (size_t b = i * q; b < (i + 1) * q; b++)
            record[fields.zeta + b] =
                unit * (adjoints.zeta[b] + (deviation ? deviation->zeta[b] : 0));
        for (size_t b = i * q; fields.z && b < (i + 1) * q; b++)
            record[fields.z + b] = unit * adjoints.z[b];
    }
}

static void record_bank(Harvester *harvester, const double *sum, AdjointFields value,
                        AdjointFields error, double *record) {
    Estimate *estimate = &harvester->estimate;
    estimate_adjoints(&harvester->sampler, sum, LEVEL_ANSWER, estimate);
    record_adjoints(harvester, estimate->value, NULL, harvester->plan.costates, value, record);
    record_adjoints(harvester, estimate->error, NULL, harvester->plan.costates, error, record);
}

static void record_estimate(Harvester *harvester, const double *sum, double *record) {
    const Plan *plan = &harvester->plan;
    const StateRecord *row = &harvester->row;
    const Estimate *estimate = &harvester->estimate;
    record_bank(harvester, sum, row->value, row->error, record);
    AdjointFields at = row->replicates;
    for (size_t g = 0; g < plan->replicates; g++) {
        record_adjoints(harvester, estimate->value, &estimate->deviation[g], 1, at, record);
        at = (AdjointFields){at.lambda + 1, at.hessian + plan->costates, 0,
                             at.zeta + plan->brownians};
    }
    double noise = cblas_dnrm2((int)plan->brownians, estimate->error.zeta, 1);
    record[row->signal_to_noise] =
        cblas_dnrm2((int)plan->brownians, estimate->value.zeta, 1) / noise;
}

static void record_level(Harvester *harvester, const double *sum, EstimateLevel level,
                         AdjointFields fields, double *record) {
    if (!fields.lambda) return;
    estimate_adjoints(&harvester->sampler, sum, level, &harvester->estimate);
    record_adjoints(harvester, harvester->estimate.value, NULL, 1, fields, record);
}

/* The critic's answer at the same state, and its error. It is kept while the state is the same. */
static Status record_yardstick(Harvester *harvester, FarmItem item, double *record) {
    Harvester *other = harvester->yardstick;
    const StateRecord *row = &harvester->row;
    const double *found = other->record;
    if (item.index != other->last_index ||
        memcmp(found, item.input, other->farm.input_size * sizeof(double)) != 0)
        TRY(harvester_work_state(other, item));
    record[row->other_policy.lambda] = found[other->row.value.lambda];
    memcpy(record + row->other_policy.hessian, found + other->row.value.hessian,
           other->plan.costates * sizeof(double));
    memset(record + row->other_policy.zeta, 0, other->plan.brownians * sizeof(double));
    for (size_t d = 0; d < DECIDED; d++) {
        double error = found[other->row.total_error[d]];
        record[row->other_policy_error + d] = isnan(error) ? INFINITY : error;
    }
    return OK;
}

/* The rows that the errors from the time step and the policy are read from. */
static Status record_checks(Harvester *harvester, FarmItem item, const double *sum,
                            double *record) {
    const StateRecord *row = &harvester->row;
    record_level(harvester, sum, LEVEL_FINE, row->fine, record);
    record_level(harvester, sum, LEVEL_OTHER_GRID, row->other_grid, record);
    if (harvester->yardstick) return record_yardstick(harvester, item, record);
    record_level(harvester, sum, LEVEL_OTHER_POLICY, row->other_policy, record);
    for (size_t d = 0; row->other_policy_error && d < DECIDED; d++)
        record[row->other_policy_error + d] = 0;
    return OK;
}

static void record_sampling(Harvester *harvester, const double *sum, double *record) {
    const StateRecord *row = &harvester->row;
    const PathTally *tally = (const PathTally *)sum;
    record[row->paths] = 2 * tally->tails.count;
    record[row->tail_share] = moments_largest_share(tally->tails);
    record[row->path_steps] = record[row->failed_paths] = 0;
    for (size_t bank = 0; bank < harvester->plan.banks; bank++) {
        tally = (const PathTally *)(sum + bank * harvester->plan.bank_size);
        record[row->path_steps] += tally->path_steps;
        record[row->failed_paths] += tally->failed_paths;
    }
    sampler_locate(&harvester->sampler, record);
    memcpy(record + row->reference.weights, harvester->sampler.weights,
           harvester->decider.model->assets * sizeof(double));
    record[row->reference.rate] = harvester->sampler.rate;
    row_record_coefficients(row, harvester->decider.model->problem, record);
}

/* False if a path or an estimate is not finite. */
static bool record_answer(Harvester *harvester, const double *sum, double *record) {
    record_sampling(harvester, sum, record);
    if (record[harvester->row.failed_paths] > 0) return false;
    harvester->unit = pow(record[STATE_WEALTH], harvester->decider.model->utility.degree);
    record_estimate(harvester, sum, record);
    for (size_t i = harvester->row.value.lambda; i < harvester->row.signal_to_noise; i++)
        if (!isfinite(record[i])) return false;
    return true;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *record) {
    Harvester *harvester = context;
    const StateRecord *row = &harvester->row;
    const Sampler *sampler = &harvester->sampler;
    size_t merged = *pieces;
    StateStatus status = STATE_NON_FINITE;
    row_blank(row, ~0U, record);
    memcpy(record, item.input, harvester->farm.input_size * sizeof(double));
    if (row->steps)
        record[row->steps] = (double)sampler_steps(sampler, item.input, merged / FARM_ATTEMPT);
    if (record_answer(harvester, sum, record)) {
        TRY(record_checks(harvester, item, sum, record));
        status = decider_choose(&harvester->decider, record);
    }
    bool heavy = status_has_weights(status) &&
                 tails_are_heavy(((const PathTally *)sum)->tails, sampler->tilted);
    if (heavy && status == STATE_GOOD) status = STATE_HEAVY_TAILS;
    budget_extend(harvester, record, status, pieces);
    if (*pieces > merged) return OK;
    if (status != STATE_NON_FINITE && harvester->plan.banks == 2)
        record_bank(harvester, sum + harvester->plan.bank_size, row->holdout, row->holdout_error,
                    record);
    decider_finish(&harvester->decider, heavy ? STATE_HEAVY_TAILS : status, !harvester->order.brief,
                   record);
    return OK;
}

static Status create_yardstick(Arena *arena, Harvester *harvester) {
    HarvestOrder order = harvest_best_order(harvester->order.yardstick);
    order.brief = order.wealth_row_only = true;
    order.harvest.holdout = false;
    order.harvest.tolerance = 0;
    order.costs = NULL;
    order.decode = (DecodeSettings){.shift = true, .hedging = true};
    return harvester_create(arena, &order, &harvester->yardstick);
}

Status harvester_create(Arena *arena, const HarvestOrder *order, Harvester **harvester) {
    const Model *model = order->policy->model;
    const Problem *problem = model->problem;
    TRY(NEW(arena, *harvester, 1));
    Harvester *made = *harvester;
    const Plan *plan = &made->plan;
    made->order = *order;
    made->plan = plan_make(model, &order->harvest, order->policy->reads_wealth);
    row_lay_out(problem, plan, &order->decode, &made->row);
    TRY(sampler_create(arena, plan, order->policy, (uint8_t)order->stream, &made->sampler));
    made->sampler.wealth_row_only = order->wealth_row_only;
    if (order->harvest.checks_policy && !order->yardstick && problem->earlier.net.layers)
        made->sampler.earlier = &problem->earlier;
    TRY(estimate_create(arena, plan, &made->estimate));
    TRY(decider_create(arena, model, plan, &made->row, &order->decode, order->costs,
                       &made->decider));
    made->farm = (Farm){.input_size = state_size(&problem->market),
                        .piece_size = plan->piece_size,
                        .sum_size = plan->banks * plan->bank_size,
                        .output_size = made->row.record.size,
                        .first_pieces = plan->first_rounds * plan_round_pieces(plan),
                        .context = made,
                        .simulate = simulate,
                        .merge = merge,
                        .conclude = conclude};
    TRY(NEW(arena, made->work, made->farm.piece_size + made->farm.sum_size));
    TRY(NEW(arena, made->record, made->farm.output_size));
    return order->yardstick ? create_yardstick(arena, made) : OK;
}

Status harvester_work_state(Harvester *harvester, FarmItem item) {
    harvester->last_index = item.index;
    return farm_work_item(&harvester->farm, item, harvester->work, harvester->record);
}
