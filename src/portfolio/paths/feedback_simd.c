/* The feedback graph differentiates through the policy too. Second-order Taylor series are carried
 * along each axis of the start and along each sum of two axes; polarisation gives the Hessian.
 * The walk is plain, so the factors are linear in their start and only log X needs a series. */
#include "portfolio/paths/noise_simd.h"
#include "portfolio/paths/pathwise.h"

/* Direction d is the axis d if d < m; the pairs i < j follow by rows. */
typedef struct {
    size_t index, i, j;
} Direction;

static Direction next_direction(Direction at, size_t m) {
    size_t index = at.index + 1;
    if (index <= m) return index < m ? (Direction){index, index, index} : (Direction){index, 0, 1};
    return at.j + 1 < m ? (Direction){index, at.i, at.j + 1}
                        : (Direction){index, at.i + 1, at.i + 2};
}

static size_t direction_count(const Pathwise *pathwise) {
    return pathwise->want == WANT_HESSIAN ? triangle_size(pathwise->costates) : pathwise->costates;
}

#define EACH_DIRECTION(at, pathwise)                                                               \
    for (Direction at = {0}; (at).index < direction_count(pathwise);                               \
         (at) = next_direction(at, (pathwise)->costates))

typedef struct {
    Doubles first, second;
} Jet;

INLINE Jet control_jet(const Pathwise *pathwise, size_t field, size_t l) {
    return (Jet){DOUBLES(pathwise->first.control[field], l),
                 DOUBLES(pathwise->second.control[field], l)};
}

/* With a = log X + log c, a term of weight w adds w a' and w (a'' + (1 - gamma) a'^2). */
static void add_term(const Pathwise *pathwise, const Walk *walk, DoubleField *jet) {
    size_t field = control_rate(pathwise->costates - 1);
    double power = 1 - walk->policy->model->problem->investor.risk_aversion;
    EACH_DOUBLES (l, walk->lanes) {
        Jet amount = {DOUBLES(jet[JET_SPEED], l), DOUBLES(jet[JET_ACCELERATION], l)};
        if (walk->step < walk->steps) {
            Jet rate = control_jet(pathwise, field, l);
            Doubles inverse = 1 / DOUBLES(walk->pass->control[field], l);
            amount.first += rate.first * inverse;
            amount.second += (rate.second - rate.first * rate.first * inverse) * inverse;
        }
        Doubles weight = DOUBLES(walk->term_weight, l);
        DOUBLES(jet[JET_SLOPE], l) += weight * amount.first;
        DOUBLES(jet[JET_CURVATURE], l) +=
            weight * (amount.second + power * amount.first * amount.first);
    }
}

/* Wealth's own share of a step:  e_0 sqrt(dt) z - e_0^2 dt / 2 */
INLINE Jet own_step(const Pathwise *pathwise, const Walk *walk, size_t k, Cursor at) {
    Jet variance = control_jet(pathwise, control_own_variance(k), at.lane);
    Doubles loading = doubles_sqrt(DOUBLES(walk->pass->control[control_own_variance(k)], at.lane));
    Doubles inverse = doubles_ratio(doubles_of(1), loading), speed = variance.first / 2 * inverse;
    Doubles brownian = brownian_at(walk->noise.normal[k], at);
    return (Jet){speed * brownian - walk->dt / 2 * variance.first,
                 (variance.second / 2 - speed * speed) * inverse * brownian -
                     walk->dt / 2 * variance.second};
}

/* The derivatives of the step in walk.h. */
static void advance_jet(const Pathwise *pathwise, const Walk *walk, const double *factor_speed,
                        DoubleField *jet) {
    size_t k = pathwise->costates - 1;
    double dt = walk->dt;
    DoubleField *control = walk->pass->control;
    EACH_CURSOR (at, walk->lanes, walk->noise.width, dt) {
        size_t l = at.lane;
        Jet step = own_step(pathwise, walk, k, at);
        Jet premium = control_jet(pathwise, CONTROL_PREMIUM, l);
        Jet rate = control_jet(pathwise, control_rate(k), l);
        step.first += dt * (premium.first - rate.first);
        step.second += dt * (premium.second - rate.second);
        for (size_t j = 0; j < k; j++) {
            Jet push = control_jet(pathwise, CONTROL_PUSH + j, l);
            Jet loading = control_jet(pathwise, control_shared(k) + j, l);
            Doubles y = DOUBLES(walk->state[PATH_FACTORS + j], l);
            Doubles by_loading = brownian_at(walk->noise.normal[j], at) -
                                 dt * DOUBLES(control[control_shared(k) + j], l);
            step.first +=
                loading.first * by_loading +
                dt * (push.first * y + DOUBLES(control[CONTROL_PUSH + j], l) * factor_speed[j]);
            step.second += loading.second * by_loading - dt * loading.first * loading.first +
                           dt * (push.second * y + 2 * push.first * factor_speed[j]);
        }
        DOUBLES(jet[JET_SPEED], l) += step.first;
        DOUBLES(jet[JET_ACCELERATION], l) += step.second;
    }
}

/* A step's term needs the policy's tangents too, so observe_step adds it. */
static void observe_term(void *context, const Walk *walk) {
    const Pathwise *pathwise = context;
    if (walk->step < walk->steps) return;
    EACH_DIRECTION (at, pathwise) add_term(pathwise, walk, pathwise->jets + JET_SIZE * at.index);
}

static void observe_step(void *context, const Walk *walk) {
    Pathwise *pathwise = context;
    const Problem *problem = walk->policy->model->problem;
    const PolicyPass *passes[3] = {walk->pass, &pathwise->first, &pathwise->second};
    const Policy *policy = walk->policy;
    if (policy_jacobian_size(policy)) {
        SIMD(policy_jacobian)(policy, passes[0], passes[1], pathwise->jacobian, walk->lanes);
    }
    EACH_DIRECTION (at, pathwise) {
        DoubleField *jet = pathwise->jets + JET_SIZE * at.index;
        double speed[MAX_FACTORS] = {0};
        if (at.i) speed[at.i - 1] = pathwise->decay[at.i - 1];
        if (at.j) speed[at.j - 1] = pathwise->decay[at.j - 1];
        Curve curve = {walk->state,
                       walk_horizon(walk),
                       jet[JET_SPEED],
                       jet[JET_ACCELERATION],
                       speed,
                       pathwise->jacobian,
                       pathwise->want == WANT_HESSIAN};
        SIMD(policy_tangent)(policy, passes, &curve, walk->lanes);
        if (problem->investor.consumes) add_term(pathwise, walk, jet);
        advance_jet(pathwise, walk, speed, jet);
    }
    for (size_t j = 0; j < problem->market.factors; j++)
        pathwise->decay[j] *= 1 - problem->market.mean_reversion[j] * walk->dt;
}

Observer SIMD(feedback_begin)(Pathwise *pathwise, const Walk *walk) {
    EACH_DIRECTION (at, pathwise)
        for (size_t f = 0; f < JET_SIZE; f++)
            EACH_DOUBLES (l, walk->lanes)
                DOUBLES(pathwise->jets[JET_SIZE * at.index + f], l) =
                    doubles_of(f == JET_SPEED && at.i == 0);
    return (Observer){observe_term, observe_step, pathwise};
}

/* H_ij = (J''(e_i + e_j) - J''(e_i) - J''(e_j)) / 2 */
void SIMD(feedback_end)(Pathwise *pathwise, size_t lanes) {
    size_t m = pathwise->costates;
    DoubleField *slope = pathwise->jets + JET_SLOPE, *curvature = pathwise->jets + JET_CURVATURE;
    EACH_DIRECTION (at, pathwise) {
        double *entry = pathwise->extra[triangle_size(m) - triangle_size(m - at.i) + at.j - at.i];
        EACH_DOUBLES (l, lanes) {
            Doubles along = DOUBLES(curvature[JET_SIZE * at.index], l);
            Doubles axes =
                DOUBLES(curvature[JET_SIZE * at.i], l) + DOUBLES(curvature[JET_SIZE * at.j], l);
            DOUBLES(entry, l) = at.i == at.j ? along : (along - axes) / 2;
            if (at.i == at.j)
                DOUBLES(pathwise->gradient[at.i], l) = DOUBLES(slope[JET_SIZE * at.i], l);
        }
    }
}
