/* The critic's units and time scales, from a survey of the myopic policy. */
#include <math.h>

#include "portfolio/model/myopic.h"
#include "portfolio/policy/critic.h"

/* Means over the survey. The growth rate's slope in a factor is the push; `timing` is the yearly
 * variance of the Sharpe ratio that the policy can use. */
typedef struct {
    double push_square[MAX_FACTORS], timing;
} MyopicSurvey;

static Status survey(const Model *model, const StateRanges *ranges, MyopicSurvey *found) {
    SCRATCH(scratch);
    const Market *market = &model->problem->market;
    size_t k = model->factors;
    Critic myopic = {0};
    CriticPass pass;
    DoubleField *factors = NULL, *control = NULL;
    Slope slopes[MAX_LANES];
    TRY(critic_pass_create(&scratch, model, &myopic, &pass));
    TRY(NEW(&scratch, factors, k));
    TRY(NEW(&scratch, control, control_size(k)));
    for (size_t l = 0; l < MAX_LANES; l++) {
        double state[MAX_STATE_SIZE];
        states_draw((RandomStream){.purpose = PURPOSE_SURVEY}, l, ranges, state);
        for (size_t j = 0; j < k; j++) factors[j][l] = state[STATE_FACTORS + j];
    }
    SIMD(critic_control)(&pass, factors, 0, control, MAX_LANES, slopes, NULL);
    for (size_t l = 0; l < MAX_LANES; l++)
        for (size_t i = 0; i < k; i++) {
            const float *row = slopes[l] + (CONTROL_PUSH + i) * (1 + 2 * k) + CONTROL_PUSH;
            found->push_square[i] += pow(control[CONTROL_PUSH + i][l], 2) / MAX_LANES;
            for (size_t j = 0; j < k; j++)
                found->timing += row[j] * market->factor_covariance[i * k + j] / MAX_LANES;
        }
    return OK;
}

/* A consumer's rate is near 1 / (horizon + the years that the bequest is worth). */
static TimeScales find_scales(const Problem *problem, double timing) {
    const Investor *investor = &problem->investor;
    double fastest = 0, least = 4 / investor->horizon;
    for (size_t j = 0; j < problem->market.factors; j++)
        fastest = fmax(fastest, problem->market.mean_reversion[j]);
    double drift = 2 * sqrt(fmax(timing, 0)), rate = fmax(fastest + drift, least), spending = 0;
    if (investor->consumes)
        spending = fmin(pow(investor->bequest, -1 / investor->risk_aversion), investor->max_rate);
    return (TimeScales){.start = 1 / rate,
                        .end = 1 / fmax(rate, spending),
                        .middle =
                            1 / fmax(fmax(fastest / 8 + drift, least), 2 * investor->min_rate)};
}

Status critic_scale(const Model *model, const StateRanges *ranges, Critic *critic) {
    SCRATCH(scratch);
    const Problem *problem = model->problem;
    MyopicSurvey found = {0};
    double *weights = NULL, moves[MAX_FACTORS], total = 0;
    TRY(NEW(&scratch, weights, model->assets));
    TRY(myopic_at_means(problem, weights, &critic->growth));
    if (model->factors) TRY(survey(model, ranges, &found));
    critic->horizon = problem->investor.horizon;
    critic->scales = find_scales(problem, found.timing);
    for (size_t j = 0; j < model->factors; j++) {
        const double *range = ranges->range[STATE_FACTORS + j];
        critic->centre[j] = (range[0] + range[1]) / 2;
        critic->reach[j] = (range[1] - range[0]) / 3;
        moves[j] = sqrt(found.push_square[j]) * critic->reach[j];
        total = hypot(total, moves[j]);
    }
    /* The myopic policy may never hold what the best one does, so no unit may vanish. */
    critic->unit[0] = total = fmax(total, 1e-4);
    for (size_t j = 0; j < model->factors; j++)
        critic->unit[1 + j] = fmax(moves[j], total / 30) / critic->reach[j];
    return OK;
}
