#include "portfolio/model/problem.h"

#include <math.h>

#include "portfolio/model/formulas.h"
#include "runtime/shard/shard.h"

static bool all_equal(const double *values, size_t count, double value) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != value) return false;
    return true;
}

/* Whether the only row is the total, with room above zero and no floor that could bind. */
static bool only_caps_total(const Mandate *mandate) {
    return mandate->rows == 1 && all_equal(mandate->matrix, mandate->assets, 1) &&
           mandate->row_lower[0] <= 0 && mandate->row_upper[0] > 0;
}

ChartKind problem_chart(const Problem *problem) {
    const Mandate *mandate = &problem->mandate;
    size_t n = mandate->assets;
    if (mandate_caps_weights(mandate) || !all_equal(mandate->upper, n, INFINITY))
        return CHART_RADIAL;
    if (!mandate->rows && all_equal(mandate->lower, n, -INFINITY)) return CHART_IDENTITY;
    if (!all_equal(mandate->lower, n, 0)) return CHART_RADIAL;
    if (!mandate->rows) return CHART_SOFTPLUS;
    if (!only_caps_total(mandate)) return CHART_RADIAL;
    return isfinite(mandate->row_upper[0]) ? CHART_SOFTMAX : CHART_SOFTPLUS;
}

bool problem_has_dear_steps(const Problem *problem) {
    enum { MANY_ASSETS = 20 };
    return problem->market.assets >= MANY_ASSETS && problem_chart(problem) != CHART_IDENTITY &&
           (problem->market.factors || problem->formulas);
}

bool problem_has_closed_form(const Problem *problem) {
    if (problem->formulas) return false;
    return !problem->market.factors ||
           (problem_chart(problem) == CHART_IDENTITY && !problem->investor.consumes);
}

void problem_today(const Problem *problem, double *state) {
    state[STATE_WEALTH] = problem->investor.wealth;
    state[STATE_HORIZON] = problem->investor.horizon;
    for (size_t j = 0; j < problem->market.factors; j++)
        state[STATE_FACTORS + j] = problem->market.initial[j];
}

Status market_allocate(Arena *arena, Market *market) {
    size_t n = market->assets, k = market->factors;
    TRY(NEW(arena, market->excess_return, n));
    TRY(NEW(arena, market->covariance, n * n));
    TRY(NEW(arena, market->loading, n * k));
    return NEW(arena, market->cross_covariance, n * k);
}

void market_joint_covariance(const Market *market, double *joint) {
    size_t n = market->assets, k = market->factors, q = n + k;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) joint[i * q + j] = market->covariance[i * n + j];
        for (size_t f = 0; f < k; f++)
            joint[i * q + n + f] = joint[(n + f) * q + i] = market->cross_covariance[i * k + f];
    }
    for (size_t f = 0; f < k; f++)
        for (size_t g = 0; g < k; g++)
            joint[(n + f) * q + n + g] = market->factor_covariance[f * k + g];
}

/* The square root of  variance (1 - exp(-2 kappa t)) / (2 kappa). */
double market_factor_spread(const Market *market, size_t factor, double years) {
    double twice = 2 * market->mean_reversion[factor];
    double span = twice == 0 ? years : -expm1(-twice * years) / twice;
    return sqrt(market->factor_covariance[factor * (market->factors + 1)] * span);
}

static Status share_market(Arena *arena, Market *market) {
    size_t n = market->assets, k = market->factors;
    if (!shard_is_root()) market->asset_names = market->factor_names = NULL;
    TRY(SHARE(arena, market->excess_return, n));
    TRY(SHARE(arena, market->covariance, n * n));
    TRY(SHARE(arena, market->loading, n * k));
    return SHARE(arena, market->cross_covariance, n * k);
}

Status mandate_share(Arena *arena, Mandate *mandate) {
    if (!shard_is_root()) mandate->row_names = NULL;
    TRY(SHARE(arena, mandate->lower, mandate->assets));
    TRY(SHARE(arena, mandate->upper, mandate->assets));
    TRY(SHARE(arena, mandate->matrix, mandate->rows * mandate->assets));
    TRY(SHARE(arena, mandate->row_lower, mandate->rows));
    TRY(SHARE(arena, mandate->benchmark, mandate->assets));
    return SHARE(arena, mandate->row_upper, mandate->rows);
}

Status problem_share(Arena *arena, Problem *problem) {
    TRY(shard_share(problem, sizeof(*problem)));
    TRY(share_market(arena, &problem->market));
    if (problem->formulas) TRY(formulas_share(arena, problem));
    TRY(mandate_share(arena, &problem->mandate));
    TRY(SHARE(arena, problem->costs.holdings, problem->market.assets));
    TRY(SHARE(arena, problem->costs.proportional, problem->market.assets));
    TRY(SHARE(arena, problem->costs.impact, problem->market.assets));
    TRY(SHARE(arena, problem->costs.stays, problem->market.assets));
    TRY(SHARE(arena, problem->actor.centre, problem->market.assets));
    Net *critics[] = {&problem->frozen.net, &problem->critic.net, &problem->earlier.net};
    for (size_t i = 0; i < LENGTH(critics); i++)
        TRY(SHARE(arena, critics[i]->parameters, net_size(critics[i])));
    return SHARE(arena, problem->actor.net.parameters, net_size(&problem->actor.net));
}
