#include "portfolio/estimate/harvester.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

HarvestOrder harvest_order(const Problem *problem) {
    return (HarvestOrder){.harvest = problem->settings.harvest,
                          .decode = problem->settings.decode,
                          .costs = &problem->costs};
}

static Status simulate(void *context, FarmItem item, size_t number, double *values) {
    Harvester *harvester = context;
    Piece piece = plan_piece(&harvester->plan, number);
    memset(values, 0, harvester->plan.piece_size * sizeof(double));
    sampler_select(&harvester->sampler, harvester->common_numbers ? 0 : item.index, piece.bank);
    (piece.nested ? sampler_nested_piece : sampler_main_piece)(&harvester->sampler, item.input,
                                                               piece, values);
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *values,
                    double *sum) {
    Harvester *harvester = context;
    Piece piece = plan_piece(&harvester->plan, number);
    sampler_select(&harvester->sampler, harvester->common_numbers ? 0 : item.index, piece.bank);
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
    estimate_adjoints(&harvester->sampler, sum, 0, estimate);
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

/* What only a finished state needs. */
static void record_other_estimates(Harvester *harvester, const double *sum, double *record) {
    const Plan *plan = &harvester->plan;
    const StateRecord *row = &harvester->row;
    if (plan->levels == 2) {
        estimate_adjoints(&harvester->sampler, sum, 1, &harvester->estimate);
        record_adjoints(harvester, harvester->estimate.value, NULL, 1, row->fine, record);
    }
    if (plan->banks == 2)
        record_bank(harvester, sum + plan->bank_size, row->holdout, row->holdout_error, record);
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
}

/* The share of the squared deviations that one of U light-tailed pairs almost never holds. For
 * tilted pairs that is 8 (ln U)^2 / U, or where this nears 1, a line from 0.95 at 64 pairs to 0.8.
 * Plain paths keep the lognormal shock in X^(1 - gamma) whatever the actor, and are allowed more.
 */
static double usual_share(double pairs, bool tilted) {
    double bound = 8 * log(pairs) * log(pairs) / pairs;
    return tilted ? fmin(bound, fmax(0.8, 1 - pairs / 1280)) : 2 * bound;
}

/* A pair too small to move the mean is no worry. Among very few, chance often gives one pair most
 * of the variance, so there it must also be far from the mean. */
static bool has_heavy_tails(Moments tails, bool tilted) {
    double share = moments_largest_share(tails), pairs = tails.count;
    double distance = sqrt(share * tails.squares) / fabs(tails.mean);
    if (!isfinite(share)) return true;
    if (share > usual_share(pairs, tilted)) return distance > 1e-6 * pairs;
    return pairs >= 16 && share > 0.8 && distance > (tilted ? 0.25 : 4);
}

static StateStatus decide(Harvester *harvester, const double *sum, double *record) {
    record_sampling(harvester, sum, record);
    if (record[harvester->row.failed_paths] > 0) return STATE_NON_FINITE;
    harvester->unit = pow(record[STATE_WEALTH], harvester->decider.model->utility.degree);
    record_estimate(harvester, sum, record);
    for (size_t i = harvester->row.value.lambda; i < harvester->row.signal_to_noise; i++)
        if (!isfinite(record[i])) return STATE_NON_FINITE;
    return decider_choose(&harvester->decider, record);
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *record) {
    Harvester *harvester = context;
    const Plan *plan = &harvester->plan;
    size_t rounds = *pieces / plan_round_pieces(plan);
    row_blank(&harvester->row, ~0U, record);
    memcpy(record, item.input, harvester->farm.input_size * sizeof(double));
    StateStatus status = decide(harvester, sum, record);
    if (status == STATE_MISSED_TOLERANCE && rounds < plan->max_rounds) {
        *pieces = size_min(2 * rounds, plan->max_rounds) * plan_round_pieces(plan);
        return OK;
    }
    if (status != STATE_NON_FINITE) record_other_estimates(harvester, sum, record);
    if (status_has_weights(status) &&
        has_heavy_tails(((const PathTally *)sum)->tails, harvester->sampler.tilted))
        status = STATE_HEAVY_TAILS;
    decider_finish(&harvester->decider, status, !harvester->brief, record);
    return OK;
}

Status harvester_create(Arena *arena, const Policy *policy, const HarvestOrder *order,
                        Harvester **harvester) {
    const Model *model = policy->model;
    Harvester *made = NULL;
    TRY(NEW(arena, made, 1));
    const Plan *plan = &made->plan;
    made->plan = plan_make(model, &order->harvest, policy->reads_wealth);
    made->brief = order->brief;
    made->common_numbers = order->common_numbers;
    row_lay_out(model->problem, plan, &order->decode, &made->row);
    TRY(sampler_create(arena, plan, policy, (uint8_t)order->stream, &made->sampler));
    TRY(estimate_create(arena, plan, &made->estimate));
    TRY(decider_create(arena, model, plan, &made->row, &order->decode, order->costs,
                       &made->decider));
    made->farm = (Farm){.input_size = state_size(&model->problem->market),
                        .piece_size = plan->piece_size,
                        .sum_size = plan->banks * plan->bank_size,
                        .output_size = made->row.record.size,
                        .first_pieces = plan->first_rounds * plan_round_pieces(plan),
                        .context = made,
                        .simulate = simulate,
                        .merge = merge,
                        .conclude = conclude};
    *harvester = made;
    return OK;
}
