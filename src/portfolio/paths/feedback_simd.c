/* The feedback graph differentiates through the policy too. Second-order Taylor series are carried
 * along each axis of the start and along each sum of two axes; polarisation gives the Hessian.
 * The walk is plain, so the factors are linear in their start and only log X needs a series. */
#include "core/simd/vector.h"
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

/* With a = log X + log c, a term of weight w adds w a' and w (a'' + (1 - gamma) a'^2). */
static void add_term(const Pathwise *pathwise, const Walk *walk, DoubleField *jet) {
    size_t field = control_rate(pathwise->costates - 1);
    double power = walk->policy->model->utility.degree;
    EACH_DOUBLES (l, walk->lanes) {
        Doubles speed = DOUBLES(jet[JET_SPEED], l),
                acceleration = DOUBLES(jet[JET_ACCELERATION], l);
        if (walk->step < walk->steps) {
            Doubles first = DOUBLES(pathwise->first.control[field], l);
            Doubles inverse = 1 / DOUBLES(walk->pass->control[field], l);
            speed += first * inverse;
            acceleration +=
                (DOUBLES(pathwise->second.control[field], l) - first * first * inverse) * inverse;
        }
        Doubles weight = DOUBLES(walk->term_weight, l);
        DOUBLES(jet[JET_SLOPE], l) += weight * speed;
        DOUBLES(jet[JET_CURVATURE], l) += weight * (acceleration + power * speed * speed);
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
    DoubleField *const moves[] = {pathwise->first.control, pathwise->second.control};
    Step step = walk_present_step(walk);
    EACH_DIRECTION (at, pathwise) {
        DoubleField *jet = pathwise->jets + JET_SIZE * at.index;
        double speed[MAX_FACTORS] = {0};
        if (at.i) speed[at.i - 1] = pathwise->decay[at.i - 1];
        if (at.j) speed[at.j - 1] = pathwise->decay[at.j - 1];
        Curve curve = {.state = walk->state,
                       .horizon = walk_horizon(walk),
                       .speed = jet[JET_SPEED],
                       .acceleration = jet[JET_ACCELERATION],
                       .factor_speed = speed,
                       .first = at.index == 0,
                       .second_order = pathwise->want == WANT_HESSIAN};
        policy->tangent(policy, passes, &curve, walk->lanes);
        if (problem->investor.consumes) add_term(pathwise, walk, jet);
        walk->dynamics->tangent(&step, moves, speed, jet + JET_SPEED);
    }
    walk->dynamics->decay(&step, pathwise->decay);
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
