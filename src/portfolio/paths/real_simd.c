/* The formulas are in real.h. */
#include "portfolio/paths/real.h"

#include "core/simd/vector.h"
#include "portfolio/paths/formula_walk.h"

/* Log wealth has moved by the last drift over the years `dt`; this makes that the mean of two. */
static void settle_drift(const RealWalk *walk, double dt) {
    const Model *model = walk->policy->model;
    DoubleField *control = walk->pass.control;
    size_t k = model->factors;
    EACH_DOUBLES (l, MAX_LANES) {
        Doubles drift = model->problem->market.rate + DOUBLES(control[CONTROL_PREMIUM], l) -
                        DOUBLES(control[control_rate(k)], l) -
                        DOUBLES(control[control_own_variance(k)], l) / 2;
        for (size_t i = 0; i < k; i++) {
            Doubles loading = DOUBLES(control[control_shared(k) + i], l);
            drift +=
                DOUBLES(control[CONTROL_PUSH + i], l) * DOUBLES(walk->state[PATH_FACTORS + i], l) -
                loading * loading / 2;
        }
        DOUBLES(walk->state[PATH_LOG_WEALTH], l) +=
            dt / 2 * (drift - DOUBLES(walk->state[PATH_GROWTH], l));
        DOUBLES(walk->state[PATH_GROWTH], l) = drift;
    }
}

static void take_step(RealWalk *walk, const Shocks *shocks, double dt) {
    const Model *model = walk->policy->model;
    const Market *market = &model->problem->market;
    DoubleField *control = walk->pass.control;
    size_t k = model->factors, step = walk->steps_taken++;
    double lost[MAX_FACTORS], spread[MAX_FACTORS], root = sqrt(dt);
    for (size_t i = 0; i < k; i++) {
        double kappa = market->mean_reversion[i];
        lost[i] = -expm1(-kappa * dt);
        spread[i] = sqrt(kappa > 0 ? lost[i] * (2 - lost[i]) / (2 * kappa) : dt);
    }
    EACH_DOUBLES (l, MAX_LANES) {
        Doubles normals[MAX_FACTORS];
        Doubles own = doubles_clamp(DOUBLES(control[control_own_variance(k)], l), 0, INFINITY);
        Doubles shock = doubles_sqrt(own) * doubles_load(shocks_at(shocks, k, step) + l);
        for (size_t i = 0; i < k; i++) {
            Doubles move = {0}, y = DOUBLES(walk->state[PATH_FACTORS + i], l);
            normals[i] = doubles_load(shocks_at(shocks, i, step) + l);
            shock += DOUBLES(control[control_shared(k) + i], l) * normals[i];
            for (size_t j = 0; j <= i; j++) move += model->factor_root[i][j] * normals[j];
            DOUBLES(walk->state[PATH_FACTORS + i], l) =
                y + lost[i] * (market->long_run_mean[i] - y) + spread[i] * move;
        }
        DOUBLES(walk->state[PATH_LOG_WEALTH], l) +=
            dt * DOUBLES(walk->state[PATH_GROWTH], l) + root * shock;
    }
}

static void act_by_formulas(RealWalk *walk) {
    double *wealth = walk->state[PATH_LOG_WEALTH];
    formula_walk_act(walk->pass.work, walk->steps_taken, walk->horizon, wealth,
                     walk->pass.control[control_rate(walk->policy->model->factors)], walk->weights);
    EACH_DOUBLES (l, MAX_LANES) DOUBLES(wealth, l) = doubles_log(DOUBLES(wealth, l));
}

void SIMD(real_start)(RealWalk *walk, const double *state) {
    walk->horizon = state[STATE_HORIZON];
    walk->steps_taken = 0;
    if (walk->policy->model->problem->formulas) {
        formula_walk_place(walk->pass.work, state, MAX_LANES);
        act_by_formulas(walk);
        return;
    }
    EACH_DOUBLES (l, MAX_LANES) {
        DOUBLES(walk->state[PATH_LOG_WEALTH], l) = doubles_of(log(state[STATE_WEALTH]));
        DOUBLES(walk->state[PATH_GROWTH], l) = doubles_of(0);
        for (size_t i = 0; i < walk->policy->model->factors; i++)
            DOUBLES(walk->state[PATH_FACTORS + i], l) = doubles_of(state[STATE_FACTORS + i]);
    }
    if (walk->policy->restart) walk->policy->restart(&walk->pass);
    real_act(walk, true);
    settle_drift(walk, 0);
}

void SIMD(real_advance)(RealWalk *walk, const Shocks *shocks, double horizon, size_t steps) {
    double dt = (walk->horizon - horizon) / (double)steps;
    if (walk->policy->model->problem->formulas) {
        for (size_t left = steps; left > 0; left--) SIMD(formula_walk_step)
        (walk->pass.work, shocks, walk->steps_taken++, horizon + dt * (double)left, dt);
        walk->horizon = horizon;
        act_by_formulas(walk);
        return;
    }
    for (size_t left = steps; left-- > 0;) {
        take_step(walk, shocks, dt);
        walk->horizon = horizon + dt * (double)left;
        real_act(walk, left == 0);
        settle_drift(walk, dt);
    }
}
