#include "portfolio/paths/tape.h"

#include "portfolio/paths/noise_simd.h"

/* The gradients of the three sums that a step moves log X and growth by. */
typedef struct {
    Doubles drift, variance, shock;
} StepGradient;

/* Y_j' = Y_j + kappa_j (theta_j - Y_j) dt + sum_{i<=j} R_ji (sqrt(dt) z_i + tilt e_i) */
INLINE void reverse_factors(const Tape *tape, StepGradient step, double tilt, Cursor at) {
    const Walk *walk = &tape->walk;
    const Model *model = walk->policy->model;
    size_t k = model->factors, l = at.lane;
    DoubleField *control = walk_pass(walk)->control, *back = tape->back.control;
    DoubleField *factors = tape->states + walk->step * tape->state_fields + PATH_FACTORS;
    DoubleField *gradient = tape->state_gradient + PATH_FACTORS;
    for (size_t i = 0; i < k; i++) {
        Doubles shared = 2 * step.variance * DOUBLES(control[control_shared(k) + i], l) +
                         step.shock * brownian_at(walk->noise.normal[i], at);
        for (size_t j = i; j < k; j++)
            shared += tilt * model->factor_root[j][i] * DOUBLES(gradient[j], l);
        DOUBLES(back[control_shared(k) + i], l) = shared;
        DOUBLES(back[CONTROL_PUSH + i], l) = step.drift * DOUBLES(factors[i], l);
        DOUBLES(gradient[i], l) =
            (1 - model->problem->market.mean_reversion[i] * walk->dt) * DOUBLES(gradient[i], l) +
            step.drift * DOUBLES(control[CONTROL_PUSH + i], l);
    }
}

/* The transpose of the step in walk.h. A term of weight w has the gradient w in growth, and w / c
 * in the consumption rate. */
static void reverse_step(const Tape *tape, const double *scales) {
    const Walk *walk = &tape->walk;
    const Investor *investor = &walk->policy->model->problem->investor;
    size_t k = walk->policy->model->factors, own = control_own_variance(k);
    double dt = walk->dt, tilt = walk->tilted ? (1 - investor->risk_aversion) * dt : 0;
    DoubleField *control = walk_pass(walk)->control, *back = tape->back.control;
    EACH_CURSOR (at, walk->lanes, walk->noise.width, dt) {
        size_t l = at.lane;
        Doubles wealth = DOUBLES(tape->state_gradient[PATH_LOG_WEALTH], l);
        Doubles growth = DOUBLES(tape->state_gradient[PATH_GROWTH], l);
        StepGradient step = {dt * (wealth + growth),
                             (tilt - dt / 2) * wealth + (tilt - dt) / 2 * growth,
                             walk->tilted ? wealth : wealth + growth};
        reverse_factors(tape, step, tilt, at);
        DOUBLES(back[CONTROL_PREMIUM], l) = step.drift;
        DOUBLES(back[own], l) =
            step.variance + doubles_ratio(step.shock * brownian_at(walk->noise.normal[k], at),
                                          2 * doubles_sqrt(DOUBLES(control[own], l)));
        if (!investor->consumes) continue;
        Doubles term = DOUBLES(scales, l) * DOUBLES(tape->weights[walk->step], l);
        DOUBLES(back[control_rate(k)], l) =
            term / DOUBLES(control[control_rate(k)], l) - step.drift;
        DOUBLES(tape->state_gradient[PATH_GROWTH], l) += term;
    }
}

void SIMD(tape_backward)(Tape *tape, const double *scales, float *gradient) {
    Walk *walk = &tape->walk;
    for (size_t f = 0; f < tape->state_fields; f++)
        EACH_DOUBLES (l, walk->lanes)
            DOUBLES(tape->state_gradient[f], l) =
                f == PATH_GROWTH ? DOUBLES(scales, l) * DOUBLES(tape->weights[walk->steps], l)
                                 : doubles_of(0);
    while (walk->step > 0) {
        walk->step--;
        walk_take_noise(walk, &tape->shocks, walk->lanes / 2);
        reverse_step(tape, scales);
        SIMD(policy_backward)
        (walk->policy, walk_pass(walk), &tape->back, tape->states + walk->step * tape->state_fields,
         tape->state_gradient, walk->lanes, gradient);
    }
}
