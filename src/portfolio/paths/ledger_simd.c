/* The formulas are in ledger.h. */
#include "portfolio/paths/ledger.h"

#include "core/simd/vector.h"
#include "portfolio/paths/grid.h"

/* Pays the flow over a step, while the weight grows by `growth` in logs. */
INLINE void pay(const LedgerWalk *walk, size_t ledger, size_t l, Doubles log_flow, Doubles growth,
                double dt) {
    Doubles mean = doubles_select((Longs)(growth == 0), doubles_of(1),
                                  SLEEF_DOUBLES(expm1, u10)(growth) / growth);
    DOUBLES(walk->total[ledger], l) +=
        dt * mean * doubles_exp(DOUBLES(walk->log_weight[ledger], l) + log_flow);
}

/* `risk` is |z|^2 dt, and `shock` is z.dW. */
INLINE void post_step(const LedgerWalk *walk, size_t l, Doubles growth, Doubles risk, Doubles shock,
                      double dt) {
    const Model *model = walk->critic.model;
    const Investor *investor = &model->problem->investor;
    const double p = model->utility.degree, tolerance = 1 / (1 - p);
    Doubles policy = (p * growth - investor->discount) * dt;
    Doubles dual = tolerance * (policy + p * tolerance / 2 * risk);
    if (investor->consumes) {
        Doubles rate = DOUBLES(walk->control[control_rate(model->factors)], l);
        Doubles log_rate = doubles_log(rate);
        Doubles log_price = (p - 1) * log_rate - DOUBLES(walk->critic.row[0], l);
        policy -= p * dt * rate;
        dual += p * tolerance * dt * rate * (doubles_exp(log_price) - 1);
        pay(walk, LEDGER_DUAL, l, -p * tolerance * log_price, dual, dt);
        pay(walk, LEDGER_POLICY, l, p * log_rate, policy, dt);
    }
    DOUBLES(walk->log_weight[LEDGER_DUAL], l) += dual - tolerance * (shock + tolerance / 2 * risk);
    DOUBLES(walk->log_weight[LEDGER_POLICY], l) += policy - shock - risk / 2;
}

static void advance(const LedgerWalk *walk, const Shocks *shocks, size_t step, size_t lanes) {
    const Model *model = walk->critic.model;
    const Market *market = &model->problem->market;
    const size_t k = model->factors;
    const double p = model->utility.degree, dt = walk->horizons[step] - walk->horizons[step + 1];
    double damping[MAX_FACTORS], root = sqrt(dt);
    for (size_t i = 0; i < k; i++) {
        double pull = market->mean_reversion[i] * dt;
        damping[i] = pull > 0 ? -expm1(-pull) / pull : 1;
    }
    EACH_DOUBLES (l, lanes) {
        Doubles growth = market->rate + DOUBLES(walk->control[CONTROL_PREMIUM], l);
        Doubles variance = DOUBLES(walk->control[control_own_variance(k)], l);
        Doubles risk = {0}, shock = {0}, moves[MAX_FACTORS];
        for (size_t i = 0; i < k; i++) {
            Doubles z = {0}, normal = root * doubles_load(shocks_at(shocks, i, step) + l);
            Doubles loading = DOUBLES(walk->control[control_shared(k) + i], l);
            Doubles y = DOUBLES(walk->factors[i], l);
            for (size_t j = i; j < k; j++)
                z += p * model->factor_root[j][i] * DOUBLES(walk->critic.row[1 + j], l);
            growth += DOUBLES(walk->control[CONTROL_PUSH + i], l) * y;
            variance += loading * loading;
            risk += dt * z * z;
            shock += z * normal;
            moves[i] = normal + dt * (p * loading + z);
            Doubles move = market->mean_reversion[i] * dt * (market->long_run_mean[i] - y);
            for (size_t j = 0; j <= i; j++) move += model->factor_root[i][j] * moves[j];
            DOUBLES(walk->factors[i], l) = y + damping[i] * move;
        }
        post_step(walk, l, growth - (1 - p) / 2 * variance, risk, shock, dt);
    }
}

/* A step costs the bound most where the slope is steep, so only a consumer's grid is graded. */
static void start(LedgerWalk *walk, const double *state, size_t steps, size_t lanes) {
    const Model *model = walk->critic.model;
    TimeScales scales = walk->critic.critic->scales;
    scales.start = state[STATE_HORIZON];
    if (!model->problem->investor.consumes) scales.end = state[STATE_HORIZON];
    grid_fill(scales, state[STATE_HORIZON], steps, walk->horizons);
    faces_restart(walk->critic.faces);
    EACH_DOUBLES (l, lanes) {
        for (size_t i = 0; i < model->factors; i++)
            DOUBLES(walk->factors[i], l) = doubles_of(state[STATE_FACTORS + i]);
        for (size_t f = 0; f < LEDGERS; f++)
            DOUBLES(walk->log_weight[f], l) = DOUBLES(walk->total[f], l) = doubles_of(0);
    }
}

void SIMD(ledger_walk)(LedgerWalk *walk, const double *state, const Shocks *shocks, size_t steps,
                       size_t lanes) {
    const Investor *investor = &walk->critic.model->problem->investor;
    const double last[LEDGERS] = {pow(investor->bequest, 1 / investor->risk_aversion),
                                  investor->bequest};
    start(walk, state, steps, lanes);
    for (size_t j = 0; j < steps; j++) {
        double middle = (walk->horizons[j] + walk->horizons[j + 1]) / 2;
        SIMD(critic_control)
        (&walk->critic, walk->factors, middle, walk->control, lanes, NULL, NULL);
        advance(walk, shocks, j, lanes);
    }
    for (size_t f = 0; f < LEDGERS; f++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(walk->total[f], l) += last[f] * doubles_exp(DOUBLES(walk->log_weight[f], l));
}
