/* A critic's ranges, units and time scales under formulas. */
#include <math.h>

#include "portfolio/paths/formula_walk.h"

/* In spreads of a factor: how far from its centre paths start. */
static const double START_SPREADS = 2.5;

enum { SURVEY_STEPS = 64, SURVEY_LANES = 64 };

static void find_factor_ranges(const Problem *problem, const StateRanges *queries, Critic *critic) {
    const Formulas *formulas = problem->formulas;
    for (size_t j = 0; j < problem->market.factors; j++) {
        const double *asked = queries->range[STATE_FACTORS + j];
        double spread = formulas->spread[j], reach = START_SPREADS * spread;
        double low = fmin(formulas->centre[j] - reach,
                          (formulas->positive[j] ? log(asked[0]) : asked[0]) - spread / 2);
        double high = fmax(formulas->centre[j] + reach,
                           (formulas->positive[j] ? log(asked[1]) : asked[1]) + spread / 2);
        critic->centre[j] = (low + high) / 2;
        critic->reach[j] = (high - low) / 3;
    }
}

static void find_wealth_ranges(const Problem *problem, const StateRanges *queries, Critic *critic) {
    StateRanges usual = states_default_ranges(problem);
    const double *asked = queries->range[STATE_WEALTH], *range = usual.range[STATE_WEALTH];
    double inflow = problem->formulas->mean_inflow;
    critic->wealth[0] = fmin(asked[0] / 1.5, range[0]);
    critic->wealth[1] = fmax(asked[1] * 1.5, range[1]);
    critic->wealth[2] = critic->wealth[0] + inflow;
    critic->wealth[3] = critic->wealth[1] + inflow * (1 + problem->investor.horizon / 2);
}

/* A saver's wealth changes fast at first, and a consumer's rate of spending at the end. */
static TimeScales find_scales(const Problem *problem) {
    const Investor *investor = &problem->investor;
    const Formulas *formulas = problem->formulas;
    double fastest = 0, least = 4 / investor->horizon;
    for (size_t j = 0; j < problem->market.factors; j++)
        fastest = fmax(fastest, formulas->reversion[j]);
    double rate = fmax(fastest, least);
    double spending = investor->consumes ? fmin(investor->max_rate, 1) / 4 : 0;
    return (TimeScales){.start =
                            1 / fmax(rate, formulas->scale_free ? 0 : fmax(4 * least, spending)),
                        .end = 1 / fmax(rate, spending),
                        .middle = 1 / fmax(fmax(fastest / 4, least), 2 * investor->min_rate)};
}

/* Each slope's unit is its size under the myopic policy, across the factors' ranges. */
static Status survey_slopes(const Model *model, Critic *critic) {
    SCRATCH(scratch);
    const Formulas *formulas = model->problem->formulas;
    size_t k = model->factors, steps = SURVEY_STEPS + formulas->break_count;
    double state[MAX_STATE_SIZE] = {1, critic->horizon}, sizes[MAX_FACTORS] = {0}, total = 1e-4;
    TiltedWalk *walk = NULL;
    Shocks shocks;
    Draws draws = {.lanes = SURVEY_LANES / 2, .stream = {.purpose = PURPOSE_SURVEY}};
    TRY(tilted_create(&scratch, model, critic, NULL, &walk));
    TRY(shocks_create(&scratch, steps, k, false, &shocks));
    TRY(tilted_start(walk, state, steps, SURVEY_LANES));
    for (size_t l = 0; l < draws.lanes; l++) draws.point[l] = (uint32_t)l;
    tilted_scatter(walk, (RandomStream){.purpose = PURPOSE_SURVEY, .variant = 1}, 0);
    SIMD(shocks_draw)(&shocks, &draws);
    SIMD(tilted_forward)(walk, &shocks);
    SIMD(tilted_backward)(walk, NULL, NULL);
    for (size_t j = 0; j < k; j++) {
        for (size_t l = 0; l < SURVEY_LANES; l++) {
            double unit = formulas->positive[j]
                              ? (walk->state[PATH_FACTORS + j][l] + exp(critic->centre[j])) / 2
                              : 1;
            double size = fabs(walk->gradient[j][l]) * unit * critic->reach[j];
            sizes[j] += isfinite(size) ? size / SURVEY_LANES : 0;
        }
        total = hypot(total, sizes[j]);
    }
    for (size_t j = 0; j < k; j++) critic->unit[1 + j] = fmax(1.25 * sizes[j], total / 30);
    return OK;
}

Status formula_critic_scale(const Model *model, const StateRanges *queries, Critic *critic) {
    const Problem *problem = model->problem;
    double today[MAX_STATE_SIZE];
    problem_today(problem, today);
    critic->horizon = problem->investor.horizon;
    critic->growth = formulas_at(problem, today)->rate;
    critic->scales = find_scales(problem);
    for (size_t f = 0; f < model->costates; f++) critic->unit[f] = 1;
    find_factor_ranges(problem, queries, critic);
    find_wealth_ranges(problem, queries, critic);
    return problem->formulas->scale_free && model->factors ? survey_slopes(model, critic) : OK;
}
