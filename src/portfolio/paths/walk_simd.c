#include "portfolio/paths/walk.h"

#include "portfolio/paths/noise_simd.h"

/* The formulas are in walk.h. `k` is a constant in the common cases, which unrolls the loops. */
INLINE void advance_lanes(const Walk *walk, const size_t k) {
    const Model *model = walk->policy->model;
    const Market *market = &model->problem->market;
    const Noise noise = walk->noise;
    const size_t lanes = walk->lanes;
    const double dt = walk->dt, rate = market->rate, plain = !walk->tilted;
    const double tilt = walk->tilted ? (1 - model->problem->investor.risk_aversion) * dt : 0;
    DoubleField *control = walk_pass(walk)->control, *state = walk->state;
    EACH_CURSOR (at, lanes, noise.width, dt) {
        size_t l = at.lane;
        Doubles variance = DOUBLES(control[control_own_variance(k)], l), shock = {0};
        Doubles drift =
            rate + DOUBLES(control[CONTROL_PREMIUM], l) - DOUBLES(control[control_rate(k)], l);
        if (noise.normal[k]) shock = doubles_sqrt(variance) * brownian_at(noise.normal[k], at);
        Doubles tilted[MAX_FACTORS];
        for (size_t j = 0; j < k; j++) {
            Doubles loading = DOUBLES(control[control_shared(k) + j], l);
            Doubles brownian = brownian_at(noise.normal[j], at);
            Doubles y = DOUBLES(state[PATH_FACTORS + j], l);
            drift += DOUBLES(control[CONTROL_PUSH + j], l) * y;
            variance += loading * loading;
            shock += loading * brownian;
            tilted[j] = brownian + tilt * loading;
            y += market->mean_reversion[j] * dt * (market->long_run_mean[j] - y);
            for (size_t i = 0; i <= j; i++) y += model->factor_root[j][i] * tilted[i];
            DOUBLES(state[PATH_FACTORS + j], l) = y;
        }
        DOUBLES(state[PATH_LOG_WEALTH], l) += dt * drift + (tilt - dt / 2) * variance + shock;
        DOUBLES(state[PATH_GROWTH], l) += dt * drift + (tilt - dt) / 2 * variance + plain * shock;
    }
}

static void advance(const Walk *walk) {
    size_t k = walk->policy->model->factors;
    if (k == 1)
        advance_lanes(walk, 1);
    else
        advance_lanes(walk, k);
}

static void observe_term(Walk *walk, const Observer *observer) {
    const Investor *investor = &walk->policy->model->problem->investor;
    const double *rate = NULL;
    if (walk->step < walk->steps)
        rate = walk_pass(walk)->control[control_rate(walk->policy->model->factors)];
    walk->discount = exp(-investor->discount * walk->dt * (double)walk->step) *
                     (rate ? walk->dt : investor->bequest);
    EACH_DOUBLES (l, walk->lanes) {
        Doubles amount = DOUBLES(walk->state[PATH_GROWTH], l);
        if (rate) amount += doubles_log(DOUBLES(rate, l));
        DOUBLES(walk->log_amount, l) = amount;
        DOUBLES(walk->term_weight, l) =
            walk->discount * doubles_exp((1 - investor->risk_aversion) * amount);
    }
    observer->term(observer->context, walk);
}

static void find_control(const Walk *walk) {
    const Policy *policy = walk->policy;
    const PolicyPass *pass = walk_pass(walk);
    size_t k = policy->model->factors;
    bool once = !walk->differentiated && (walk->alike || walk_components(policy, true) == 0);
    SIMD(policy_control)
    (policy, pass, walk->state, walk_horizon(walk), once ? 1 : walk->lanes, walk->differentiated);
    for (size_t f = 0; once && f < control_size(k); f++) {
        Doubles value = doubles_of(pass->control[f][0]);
        EACH_DOUBLES (l, walk->lanes) DOUBLES(pass->control[f], l) = value;
    }
}

void SIMD(walk_step)(Walk *walk, const Observer *observer) {
    find_control(walk);
    if (observer && walk->policy->model->problem->investor.consumes) observe_term(walk, observer);
    if (observer && observer->step) observer->step(observer->context, walk);
    advance(walk);
    walk->alike = false;
    walk->step++;
}

void SIMD(walk_finish)(Walk *walk, const Shocks *shocks, size_t width, const Observer *observer) {
    while (walk->step < walk->steps) {
        walk_take_noise(walk, shocks, width);
        SIMD(walk_step)(walk, observer);
    }
    observe_term(walk, observer);
}
