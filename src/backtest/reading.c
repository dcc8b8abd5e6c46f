#include "backtest/reading.h"

#include <math.h>
#include <string.h>

#include "portfolio/estimate/extract.h"

typedef struct {
    const Harvester *harvester;
    const double *record;
    double *shift, *hedge;
} Adviser;

/* The QP's drift without its myopic part. Returns that part's factor, -lambda_X / (X P_XX). */
static double read_hedge(const Adviser *adviser, AdjointFields fields, double *hedge) {
    const Decider *decider = &adviser->harvester->decider;
    WealthAdjoints reading = decider_read(decider, adviser->record, fields, adviser->shift);
    double lambda = reading.lambda;
    reading.lambda = 0;
    Hamiltonian local = hamiltonian_make(decider->model, NULL, adviser->record, &reading, hedge);
    return adviser->record[STATE_WEALTH] * lambda / local.curvature;
}

static void find_errors(const Adviser *adviser, const double *hedge, double *errors) {
    const Plan *plan = &adviser->harvester->plan;
    size_t n = adviser->harvester->decider.model->assets;
    double count = (double)plan->replicates;
    AdjointFields at = adviser->harvester->row.replicates;
    memset(errors, 0, n * sizeof(double));
    for (size_t g = 0; g < plan->replicates; g++) {
        read_hedge(adviser, at, adviser->hedge);
        for (size_t i = 0; i < n; i++) errors[i] += pow(adviser->hedge[i] - hedge[i], 2);
        at.lambda++, at.hessian += plan->costates, at.zeta += plan->brownians;
    }
    for (size_t i = 0; i < n; i++) errors[i] = sqrt(errors[i] / (count * (count - 1)));
}

static void take_advice(void *context, const Harvester *harvester, const double *record,
                        double *advice) {
    Adviser *adviser = context;
    const StateRecord *row = &harvester->row;
    size_t n = harvester->decider.model->assets;
    adviser->harvester = harvester;
    adviser->record = record;
    double status = adviser->record[row->status], *hedge = advice + advice_part(n, ADVICE_HEDGE);
    for (size_t i = 0; i < advice_size(n); i++) advice[i] = NAN;
    memcpy(advice + advice_part(n, ADVICE_ACTION), adviser->record + row->reference.weights,
           n * sizeof(double));
    advice[ADVICE_FALLBACK] = status == STATE_GOOD            ? NO_FALLBACK
                              : status == STATE_BAD_CURVATURE ? FALLBACK_CURVATURE
                                                              : FALLBACK_HARVEST;
    if (!status_has_weights(status)) return;
    advice[ADVICE_TOLERANCE] = read_hedge(adviser, row->value, hedge);
    find_errors(adviser, hedge, advice + advice_part(n, ADVICE_HEDGE_SE));
}

/* The days share their random numbers, so that sampling noise causes no trades. */
Status advice_harvest(Run *run, const char *stage, const Policy *policy,
                      const HarvestSettings *settings, size_t count, const double *states,
                      double *records) {
    SCRATCH(scratch);
    size_t n = policy->model->assets;
    double *work = NULL;
    TRY(shard_agree(NEW(&scratch, work, 2 * n)));
    Adviser adviser = {.shift = work, .hedge = work + n};
    HarvestOrder order = harvest_order(policy->model->problem);
    order.harvest = *settings;
    order.brief = order.common_numbers = true;
    Extract extract = {advice_size(n), take_advice, &adviser};
    return harvest_extract(run, stage, policy, &order, extract, count, states, records);
}
