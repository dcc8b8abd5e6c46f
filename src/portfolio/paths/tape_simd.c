#include "portfolio/paths/tape.h"

#include "core/simd/vector.h"

/* A term of weight w has the gradient w in growth, and w / c in the consumption rate. */
static void add_term(const Tape *tape, const double *scales) {
    const Walk *walk = &tape->walk;
    size_t rate = control_rate(walk->policy->model->factors);
    EACH_DOUBLES (l, walk->lanes) {
        Doubles term = DOUBLES(scales, l) * DOUBLES(tape->weights[walk->step], l);
        DOUBLES(tape->back.control[rate], l) += term / DOUBLES(walk_pass(walk)->control[rate], l);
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
        Step step = walk_present_step(walk);
        step.state = tape->states + walk->step * tape->state_fields;
        walk->dynamics->adjoint(&step, tape->state_gradient, tape->back.control);
        if (step.model->problem->investor.consumes) add_term(tape, scales);
        walk->policy->adjoint(walk->policy, walk_pass(walk), &tape->back, step.state,
                              tape->state_gradient, walk->lanes, gradient);
    }
}
