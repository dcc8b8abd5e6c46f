/* The paper's Euler step, and its three derivatives.
 *
 * With e = (e_f, e_0) the loadings of log X on the normals z, v = |e|^2, and the drift
 * b = r + u.(alpha + A Y) - c, a step is
 *
 *     log X += (b - v / 2) dt + sqrt(dt) e.z        Y += kappa (theta - Y) dt + sqrt(dt) R z_f
 *
 * A term of the objective is its discount times exp((1 - gamma)(growth + log c)), over 1 - gamma
 * and in units of X_0^(1 - gamma). On a plain step, growth moves with log X. On a tilted step z has
 * the mean (1 - gamma) sqrt(dt) e, and the likelihood ratio cancels the shock in X^(1 - gamma), so
 * that
 *
 *     growth += (b - gamma v / 2) dt. */
#include "portfolio/paths/dynamics.h"

#include "core/simd/vector.h"

/* A vector of lanes, the draws that it copies, and sqrt(dt) with the copy's sign. */
typedef struct {
    size_t lane, draw;
    double root_dt;
} Cursor;

INLINE Cursor cursor_next(Cursor at, size_t width) {
    at.lane += DOUBLE_LANES;
    at.draw += DOUBLE_LANES;
    return at.draw < width ? at : (Cursor){at.lane, 0, -at.root_dt};
}

#define EACH_CURSOR(at, lanes, width, dt)                                                          \
    for (Cursor at = {0, 0, sqrt(dt)}; (at).lane < (lanes); (at) = cursor_next(at, width))

/* sqrt(dt) z */
INLINE Doubles brownian_at(const float *normal, Cursor at) {
    return normal ? at.root_dt * doubles_load(normal + at.draw) : doubles_of(0);
}

/* `k` is a constant in the common cases, which unrolls the loops. */
INLINE void advance_lanes(const Step *step, const size_t k) {
    const Model *model = step->model;
    const Market *market = &model->problem->market;
    const Noise noise = step->noise;
    const size_t lanes = step->lanes;
    const double dt = step->dt, rate = market->rate, plain = !step->tilted;
    const double tilt = step->tilted ? model->utility.degree * dt : 0;
    DoubleField *control = step->control, *state = step->state;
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

static void advance(const Step *step) {
    size_t k = step->model->factors;
    if (k == 1)
        advance_lanes(step, 1);
    else
        advance_lanes(step, k);
}

static void add_sensitivity(const Step *step, const double *decay, DoubleField *sensitivity) {
    for (size_t j = 0, lanes = step->lanes; j < step->model->factors; j++) {
        const double *push = step->control[CONTROL_PUSH + j], scale = step->dt * decay[j];
        EACH_DOUBLES (l, lanes) DOUBLES(sensitivity[j], l) += scale * DOUBLES(push, l);
    }
}

static void carry_decay(const Step *step, double *decay) {
    const Market *market = &step->model->problem->market;
    for (size_t j = 0; j < market->factors; j++)
        decay[j] *= 1 - market->mean_reversion[j] * step->dt;
}

typedef struct {
    Doubles first, second;
} Jet;

INLINE Jet control_jet(DoubleField *const moves[2], size_t field, size_t l) {
    return (Jet){DOUBLES(moves[0][field], l), DOUBLES(moves[1][field], l)};
}

/* Wealth's own share of a step:  e_0 sqrt(dt) z - e_0^2 dt / 2 */
INLINE Jet own_step(const Step *step, DoubleField *const moves[2], size_t k, Cursor at) {
    Jet variance = control_jet(moves, control_own_variance(k), at.lane);
    Doubles loading = doubles_sqrt(DOUBLES(step->control[control_own_variance(k)], at.lane));
    Doubles inverse = doubles_ratio(doubles_of(1), loading), speed = variance.first / 2 * inverse;
    Doubles brownian = brownian_at(step->noise.normal[k], at);
    return (Jet){speed * brownian - step->dt / 2 * variance.first,
                 (variance.second / 2 - speed * speed) * inverse * brownian -
                     step->dt / 2 * variance.second};
}

static void add_tangent(const Step *step, DoubleField *const moves[2], const double *factor_speed,
                        DoubleField *jet) {
    size_t k = step->model->factors;
    double dt = step->dt;
    DoubleField *control = step->control;
    EACH_CURSOR (at, step->lanes, step->noise.width, dt) {
        size_t l = at.lane;
        Jet move = own_step(step, moves, k, at);
        Jet premium = control_jet(moves, CONTROL_PREMIUM, l);
        Jet rate = control_jet(moves, control_rate(k), l);
        move.first += dt * (premium.first - rate.first);
        move.second += dt * (premium.second - rate.second);
        for (size_t j = 0; j < k; j++) {
            Jet push = control_jet(moves, CONTROL_PUSH + j, l);
            Jet loading = control_jet(moves, control_shared(k) + j, l);
            Doubles y = DOUBLES(step->state[PATH_FACTORS + j], l);
            Doubles by_loading = brownian_at(step->noise.normal[j], at) -
                                 dt * DOUBLES(control[control_shared(k) + j], l);
            move.first +=
                loading.first * by_loading +
                dt * (push.first * y + DOUBLES(control[CONTROL_PUSH + j], l) * factor_speed[j]);
            move.second += loading.second * by_loading - dt * loading.first * loading.first +
                           dt * (push.second * y + 2 * push.first * factor_speed[j]);
        }
        DOUBLES(jet[0], l) += move.first;
        DOUBLES(jet[1], l) += move.second;
    }
}

/* The gradients of the three sums that a step moves log X and growth by. */
typedef struct {
    Doubles drift, variance, shock;
} StepGradient;

/* Y_j' = Y_j + kappa_j (theta_j - Y_j) dt + sum_{i<=j} R_ji (sqrt(dt) z_i + tilt e_i) */
INLINE void reverse_factors(const Step *step, StepGradient sums, double tilt, Cursor at,
                            DoubleField *gradient, DoubleField *back) {
    const Model *model = step->model;
    size_t k = model->factors, l = at.lane;
    DoubleField *control = step->control, *factors = step->state + PATH_FACTORS;
    for (size_t i = 0; i < k; i++) {
        Doubles shared = 2 * sums.variance * DOUBLES(control[control_shared(k) + i], l) +
                         sums.shock * brownian_at(step->noise.normal[i], at);
        for (size_t j = i; j < k; j++)
            shared += tilt * model->factor_root[j][i] * DOUBLES(gradient[j], l);
        DOUBLES(back[control_shared(k) + i], l) = shared;
        DOUBLES(back[CONTROL_PUSH + i], l) = sums.drift * DOUBLES(factors[i], l);
        DOUBLES(gradient[i], l) =
            (1 - model->problem->market.mean_reversion[i] * step->dt) * DOUBLES(gradient[i], l) +
            sums.drift * DOUBLES(control[CONTROL_PUSH + i], l);
    }
}

static void reverse(const Step *step, DoubleField *gradient, DoubleField *back) {
    size_t k = step->model->factors, own = control_own_variance(k);
    double dt = step->dt, tilt = step->tilted ? step->model->utility.degree * dt : 0;
    EACH_CURSOR (at, step->lanes, step->noise.width, dt) {
        size_t l = at.lane;
        Doubles wealth = DOUBLES(gradient[PATH_LOG_WEALTH], l);
        Doubles growth = DOUBLES(gradient[PATH_GROWTH], l);
        StepGradient sums = {dt * (wealth + growth),
                             (tilt - dt / 2) * wealth + (tilt - dt) / 2 * growth,
                             step->tilted ? wealth : wealth + growth};
        reverse_factors(step, sums, tilt, at, gradient + PATH_FACTORS, back);
        DOUBLES(back[CONTROL_PREMIUM], l) = sums.drift;
        DOUBLES(back[control_rate(k)], l) = -sums.drift;
        DOUBLES(back[own], l) =
            sums.variance + doubles_ratio(sums.shock * brownian_at(step->noise.normal[k], at),
                                          2 * doubles_sqrt(DOUBLES(step->control[own], l)));
    }
}

const Dynamics *SIMD(linear_dynamics)(void) {
    static const Dynamics dynamics = {advance, add_sensitivity, add_tangent, reverse, carry_decay};
    return &dynamics;
}
