/* The fixed-latent graph holds each step's network output constant, so it needs no tape: log X
 * moves one for one with its start, and with the factors' start by
 *
 *     G_j = dt sum_{i<j} (1 - kappa dt)^i A^T u_i.
 *
 * A term of weight w adds w v to the gradient and (1 - gamma) w v v^T to the Hessian, v = (1, G).
 */
#include "core/simd/vector.h"
#include "portfolio/paths/pathwise.h"

static void add_scaled(const Pathwise *pathwise, Doubles weight, size_t first, DoubleField *sums,
                       size_t l) {
    for (size_t i = first; i < pathwise->costates; i++)
        DOUBLES(sums[i - first], l) += weight * DOUBLES(pathwise->sensitivity[i], l);
}

/* Replayed from the twin's start, a term is exp((1 - gamma) v.gap) times as large. */
static void add_term(void *context, const Walk *walk) {
    const Pathwise *pathwise = context;
    size_t m = pathwise->costates;
    double power = walk->policy->model->utility.degree;
    EACH_DOUBLES (l, walk->lanes) {
        Doubles weight = DOUBLES(walk->term_weight, l), shift = {0};
        add_scaled(pathwise, weight, 0, pathwise->gradient, l);
        if (pathwise->want == WANT_REPLAY) {
            for (size_t i = 0; i < m; i++)
                shift += DOUBLES(pathwise->sensitivity[i], l) * DOUBLES(pathwise->gap[i], l);
            add_scaled(pathwise, weight * doubles_exp(power * shift), 0, pathwise->extra, l);
        }
        for (size_t i = 0, row = 0; pathwise->want == WANT_HESSIAN && i < m; row += m - i++)
            add_scaled(pathwise, power * weight * DOUBLES(pathwise->sensitivity[i], l), i,
                       pathwise->extra + row, l);
    }
}

static void add_step(void *context, const Walk *walk) {
    Pathwise *pathwise = context;
    Step step = walk_present_step(walk);
    walk->dynamics->sensitivity(&step, pathwise->decay, pathwise->sensitivity + 1);
    walk->dynamics->decay(&step, pathwise->decay);
}

Observer SIMD(latent_begin)(Pathwise *pathwise, const Walk *walk) {
    size_t m = pathwise->costates, lanes = walk->lanes, half = lanes / 2;
    for (size_t f = 0; f < m + triangle_size(m); f++)
        EACH_DOUBLES (l, lanes) DOUBLES(pathwise->gradient[f], l) = doubles_of(0);
    for (size_t i = 0; i < m; i++) {
        const double *start = walk->state[i ? PATH_FACTORS + i - 1 : PATH_LOG_WEALTH];
        EACH_DOUBLES (l, lanes) DOUBLES(pathwise->sensitivity[i], l) = doubles_of(i == 0);
        EACH_DOUBLES (l, half) {
            Doubles gap = DOUBLES(start, half + l) - DOUBLES(start, l);
            DOUBLES(pathwise->gap[i], l) = gap;
            DOUBLES(pathwise->gap[i], half + l) = -gap;
        }
    }
    return (Observer){add_term, add_step, pathwise};
}
