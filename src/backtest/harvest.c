/* A harvest whose outputs are the days' records. */
#include <math.h>
#include <string.h>

#include "backtest/adjoints.h"
#include "portfolio/estimate/extract.h"

typedef struct {
    const Harvester *harvester;
    double *shift, *hedge;
} HedgeReader;

/* The QP's drift without its myopic part. Returns that part's factor, -lambda_X / (X P_XX). */
static double read_hedge(const HedgeReader *reader, const double *record, AdjointFields fields,
                         double *hedge) {
    const Decider *decider = &reader->harvester->decider;
    WealthAdjoints adjoints = decider_read(decider, record, fields, reader->shift);
    double lambda = adjoints.lambda;
    adjoints.lambda = 0;
    Hamiltonian hamiltonian = hamiltonian_make(decider->model, NULL, record, &adjoints, hedge);
    return record[STATE_WEALTH] * lambda / hamiltonian.curvature;
}

static void find_errors(const HedgeReader *reader, const double *record, const double *hedge,
                        double *errors) {
    const Plan *plan = &reader->harvester->plan;
    size_t n = reader->harvester->decider.model->assets;
    double count = (double)plan->replicates;
    AdjointFields at = reader->harvester->row.replicates;
    memset(errors, 0, n * sizeof(double));
    for (size_t g = 0; g < plan->replicates; g++) {
        read_hedge(reader, record, at, reader->hedge);
        for (size_t i = 0; i < n; i++) errors[i] += pow(reader->hedge[i] - hedge[i], 2);
        at.lambda++, at.hessian += plan->costates, at.zeta += plan->brownians;
    }
    for (size_t i = 0; i < n; i++) errors[i] = sqrt(errors[i] / (count * (count - 1)));
}

static void take_adjoints(void *context, const Harvester *harvester, const double *record,
                          double *adjoints) {
    HedgeReader *reader = context;
    const StateRecord *row = &harvester->row;
    size_t n = harvester->decider.model->assets;
    reader->harvester = harvester;
    double status = record[row->status], *hedge = adjoints + daily_part(n, DAILY_HEDGE);
    for (size_t i = 0; i < daily_size(n); i++) adjoints[i] = NAN;
    memcpy(adjoints + daily_part(n, DAILY_ACTION), record + row->reference.weights,
           n * sizeof(double));
    adjoints[DAILY_FALLBACK] = status == STATE_GOOD            ? NO_FALLBACK
                               : status == STATE_BAD_CURVATURE ? FALLBACK_CURVATURE
                                                               : FALLBACK_HARVEST;
    if (!status_has_weights(status)) return;
    adjoints[DAILY_TOLERANCE] = read_hedge(reader, record, row->value, hedge);
    find_errors(reader, record, hedge, adjoints + daily_part(n, DAILY_HEDGE_SE));
}

/* The days share their random numbers, so that sampling noise causes no trades. */
Status adjoints_harvest(Run *run, const char *stage, const Policy *policy,
                        const HarvestSettings *settings, size_t count, const double *states,
                        double *records) {
    SCRATCH(scratch);
    size_t n = policy->model->assets;
    double *work = NULL;
    TRY(shard_agree(NEW(&scratch, work, 2 * n)));
    HedgeReader reader = {.shift = work, .hedge = work + n};
    HarvestOrder order = harvest_best_order(policy);
    order.harvest = *settings;
    order.brief = order.common_numbers = order.wealth_row_only = true;
    Extract extract = {daily_size(n), take_adjoints, &reader};
    return harvest_extract(run, stage, &order, extract, count, states, records);
}
