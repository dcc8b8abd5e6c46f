#include "portfolio/paths/ledger.h"

#include <math.h>

Status ledger_create(Arena *arena, const Model *model, const Critic *critic, size_t most_steps,
                     LedgerWalk *walk) {
    TRY(critic_pass_create(arena, model, critic, &walk->critic));
    TRY(NEW(arena, walk->factors, model->factors));
    TRY(NEW(arena, walk->control, control_size(model->factors)));
    TRY(NEW(arena, walk->log_weight, LEDGERS));
    TRY(NEW(arena, walk->total, LEDGERS));
    return NEW(arena, walk->horizons, most_steps + 1);
}

void ledger_values(const Model *model, const double means[LEDGERS], double *upper, double *own) {
    *upper = pow(means[LEDGER_DUAL], 1 - model->utility.degree);
    *own = means[LEDGER_POLICY];
}

/* Fenchel's inequality, at the multiplier dual^gamma. */
double ledger_lane_gap(const LedgerWalk *walk, double dual, size_t lane) {
    double p = walk->critic.model->utility.degree;
    double policy = walk->total[LEDGER_POLICY][lane] / pow(dual, 1 - p);
    return 1 + ((1 - p) * walk->total[LEDGER_DUAL][lane] / dual - policy) / p;
}
