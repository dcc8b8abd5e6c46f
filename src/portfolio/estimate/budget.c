/* When a state needs more paths or more steps, and when no more of either would help. */
#include <math.h>

#include "portfolio/estimate/harvester.h"

/* Steps double no further than this on the finest grid. And a state's paths times those steps stay
 * within this many times harvest.max_paths, which bounds its time. */
enum { MOST_FINE_STEPS = 4096, STEPS_A_CAPPED_PATH = 128 };

/* A probe is harvested in every round, and only chooses whether to train on. */
enum { PROBES_A_CAP = 16 };

/* The share of the squared deviations that one of U light-tailed pairs almost never holds. For
 * tilted pairs that is 8 (ln U)^2 / U, or where this nears 1, a line from 0.95 at 64 pairs to 0.8.
 * Plain paths keep the lognormal shock in X^(1 - gamma) whatever the actor, and are
 * allowed more. */
static double usual_share(double pairs, bool tilted) {
    double bound = 8 * log(pairs) * log(pairs) / pairs;
    return tilted ? fmin(bound, fmax(0.8, 1 - pairs / 1280)) : 2 * bound;
}

/* A pair too small to move the mean is no worry. Among very few, chance often gives one pair most
 * of the variance, so there it must also be far from the mean. */
bool tails_are_heavy(Moments tails, bool tilted) {
    double share = moments_largest_share(tails), pairs = tails.count;
    double distance = sqrt(share * tails.squares) / fabs(tails.mean);
    if (!isfinite(share)) return true;
    if (share > usual_share(pairs, tilted)) return distance > 1e-6 * pairs;
    return pairs >= 16 && share > 0.8 && distance > (tilted ? 0.25 : 4);
}

typedef enum { NEEDS_NOTHING, NEEDS_PATHS, NEEDS_STEPS } BudgetNeed;

/* Whether the standard errors have been pursued for a while, and would still miss at the cap. */
static bool se_is_out_of_reach(const Harvester *harvester, const double *record) {
    const HarvestSettings *settings = &harvester->plan.settings;
    double paths = record[harvester->row.paths], largest = 0;
    for (size_t i = 0; i < harvester->decider.model->assets; i++)
        largest = fmax(largest, record[harvester->row.weights_se + i]);
    return paths >= 16 * (double)settings->paths &&
           largest * sqrt(paths / (double)settings->max_paths) > settings->tolerance;
}

/* Errors are in tolerances. Sampling aims at half of one, so that its 5% of misses are small. The
 * measure of the time step's error is noisy too, so it leads only when it is clearly the larger. */
static BudgetNeed find_need(const Harvester *harvester, const double *record, StateStatus status) {
    const Decider *decider = &harvester->decider;
    bool adapts = harvester->plan.settings.total_tolerance > 0,
         tilted = harvester->sampler.tilted_walk;
    if (!adapts) return status == STATE_MISSED_TOLERANCE ? NEEDS_PATHS : NEEDS_NOTHING;
    if (!status_has_weights(status))
        return tilted ? NEEDS_STEPS : status == STATE_BAD_CURVATURE ? NEEDS_PATHS : NEEDS_NOTHING;
    double sampling = decider_excess(decider, record, 1 << CAUSE_SAMPLING);
    double step = decider_excess(decider, record, 1 << CAUSE_TIME_STEP);
    double policy = decider_excess(decider, record, 1 << CAUSE_POLICY);
    bool meets_se = decider_meets_se(decider, record);
    if (policy > 1 && sampling + step < policy / 4)
        return meets_se || se_is_out_of_reach(harvester, record) ? NEEDS_NOTHING : NEEDS_PATHS;
    bool missed = decider_excess(decider, record, ~0U) > 1 && sampling + step > 0.05;
    if (missed && step > 1.5 * sampling) return NEEDS_STEPS;
    if (missed || sampling > 0.5 || !meets_se) return NEEDS_PATHS;
    return tilted && status == STATE_HEAVY_TAILS ? NEEDS_PATHS : NEEDS_NOTHING;
}

/* The policy's error is measured with noise, though with less than the answer has. */
static BudgetNeed find_probe_need(const Harvester *harvester, const double *record,
                                  StateStatus status) {
    double target = harvester->decider.model->problem->settings.improve.tolerance;
    for (size_t d = 0; status_has_weights(status) && target > 0 && d < DECIDED; d++) {
        const double *parts = record + harvester->row.error_parts[d];
        if (parts[CAUSE_POLICY] > target &&
            parts[CAUSE_SAMPLING] > fmax(parts[CAUSE_POLICY], 3 * target))
            return NEEDS_PATHS;
    }
    return NEEDS_NOTHING;
}

void budget_extend(const Harvester *harvester, const double *record, StateStatus status,
                   size_t *pieces) {
    const Plan *plan = &harvester->plan;
    const Sampler *sampler = &harvester->sampler;
    size_t attempt = *pieces / FARM_ATTEMPT,
           rounds = *pieces % FARM_ATTEMPT / plan_round_pieces(plan);
    size_t fine = sampler_refinement(sampler) * sampler_steps(sampler, record, attempt);
    size_t most = plan->max_rounds / (harvester->order.probes ? PROBES_A_CAP : 1);
    BudgetNeed need =
        (harvester->order.probes ? find_probe_need : find_need)(harvester, record, status);
    if (plan->settings.total_tolerance > 0)
        most = size_min(most, most * STEPS_A_CAPPED_PATH / fine);
    if (need == NEEDS_PATHS && rounds < most)
        *pieces += (size_min(2 * rounds, most) - rounds) * plan_round_pieces(plan);
    if (need == NEEDS_STEPS && 2 * fine <= MOST_FINE_STEPS) {
        rounds = size_max(size_min(rounds, most) / 2, plan->first_rounds);
        *pieces = (attempt + 1) * FARM_ATTEMPT + rounds * plan_round_pieces(plan);
    }
}
