#include "qp/central.h"

#include <math.h>
#include <string.h>

#include "qp/conjugate.h"

enum { MOST_ITERATIONS = 300 };

/* The slack is carried apart from the weights, whose rounding would swamp a small one. */
typedef struct {
    size_t item;
    double sign; /* of the slack's change as the item's value rises */
    double start, slack, dual;
} Inequality;

struct Central {
    Program program;
    Conjugate conjugate;
    Inequality *limits;
    size_t limit_count;
    double *start, *step;
};

static void list_limits(Central *central) {
    const Program *program = &central->program;
    for (size_t k = 0; k < program->items; k++) {
        double slacks[] = {central->start[k] - program->lower[k],
                           program->upper[k] - central->start[k]};
        for (size_t side = 0; side < 2; side++)
            if (!central->conjugate.held[k] && isfinite(slacks[side]))
                central->limits[central->limit_count++] =
                    (Inequality){.item = k, .sign = side ? -1 : 1, .start = slacks[side]};
    }
}

Status central_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      const Interior *interior, Central **central) {
    Central *made;
    size_t assets = mandate->assets, items = assets + mandate->rows;
    TRY(NEW(arena, made, 1));
    TRY(program_create(arena, covariance, mandate, &made->program));
    TRY(conjugate_create(arena, &made->program, &made->conjugate));
    TRY(NEW(arena, made->limits, 2 * items));
    TRY(NEW(arena, made->start, items));
    TRY(NEW(arena, made->step, items));
    memcpy(made->conjugate.held, interior->fixed, assets * sizeof(bool));
    memcpy(made->conjugate.held + assets, interior->tight_rows, mandate->rows * sizeof(bool));
    memcpy(made->start, interior->centre, assets * sizeof(double));
    program_activities(&made->program, made->start, made->start + assets);
    list_limits(made);
    *central = made;
    return OK;
}

static void set_gradient(Central *central, const double *drift, const double *weights) {
    const Program *program = &central->program;
    double *gradient = central->conjugate.residual;
    memcpy(gradient, drift, program->assets * sizeof(double));
    memset(gradient + program->assets, 0, program->rows * sizeof(double));
    program_add_risk(program, -1, weights, gradient);
}

/* Starts on a barrier strong enough to balance the gradient at a typical slack, and returns it. */
static double begin(Central *central, const double *drift, double epsilon, double *weights) {
    const Program *program = &central->program;
    memcpy(weights, central->start, program->assets * sizeof(double));
    set_gradient(central, drift, weights);
    double pull = program->kernels->largest_magnitude(central->conjugate.residual, program->assets);
    double strength = greater(epsilon, pull / (double)program->assets);
    for (size_t j = 0; j < central->limit_count; j++) {
        Inequality *limit = &central->limits[j];
        limit->slack = limit->start;
        limit->dual = strength / limit->start;
    }
    return central->limit_count ? strength : epsilon;
}

static bool find_step(Central *central, double strength, double reduction) {
    Conjugate *conjugate = &central->conjugate;
    memset(conjugate->curvature, 0, central->program.items * sizeof(double));
    for (size_t j = 0; j < central->limit_count; j++) {
        const Inequality *limit = &central->limits[j];
        conjugate->curvature[limit->item] += limit->dual / limit->slack;
        conjugate->residual[limit->item] += limit->sign * strength / limit->slack;
    }
    return conjugate_solve(conjugate, reduction, central->step);
}

/* The step's relative changes in a slack and its dual, which aim their product at `strength`. */
static double slack_change(const Central *central, const Inequality *limit) {
    return limit->sign * central->step[limit->item] / limit->slack;
}

static double dual_change(const Central *central, const Inequality *limit, double strength) {
    return strength / (limit->slack * limit->dual) - 1 - slack_change(central, limit);
}

typedef struct {
    double length; /* the share of the step that was taken */
    double change; /* the step's largest relative change in a slack or a dual */
    double gap;    /* the mean of slack times dual after it */
} NewtonProgress;

static NewtonProgress take_step(Central *central, double strength, double *weights) {
    double fall = 0, rise = 0, gap = 0;
    for (size_t j = 0; j < central->limit_count; j++) {
        double slack = slack_change(central, &central->limits[j]);
        double dual = dual_change(central, &central->limits[j], strength);
        fall = greater(fall, -lesser(slack, dual));
        rise = greater(rise, greater(slack, dual));
    }
    double length = fall > 0.99 ? 0.99 / fall : 1;
    for (size_t j = 0; j < central->limit_count; j++) {
        Inequality *limit = &central->limits[j];
        limit->dual *= 1 + length * dual_change(central, limit, strength);
        limit->slack *= 1 + length * slack_change(central, limit);
        gap += limit->slack * limit->dual / (double)central->limit_count;
    }
    for (size_t i = 0; i < central->program.assets; i++) weights[i] += length * central->step[i];
    return (NewtonProgress){length, greater(fall, rise), gap};
}

static void keep_in_bounds(const Program *program, double *weights) {
    for (size_t i = 0; i < program->assets; i++)
        weights[i] = clamped(weights[i], program->lower[i], program->upper[i]);
}

/* The barrier weakens fast after a long step and slowly after a short one. At epsilon Newton's
 * error is the square of the last change, so two small changes in a row leave only rounding. */
bool central_solve(Central *central, const double *drift, double epsilon, double *weights) {
    if (!(epsilon > 0)) return false;
    double strength = begin(central, drift, epsilon, weights);
    int settled = 0;
    for (int iteration = 0; iteration < MOST_ITERATIONS && settled < 2; iteration++) {
        set_gradient(central, drift, weights);
        bool last = strength == epsilon;
        if (!find_step(central, strength, last ? 1e-7 : 1e-3)) return false;
        NewtonProgress made = take_step(central, strength, weights);
        settled = last && made.change < 1e-4 ? settled + 1 : 0;
        double share = greater(0.02, (1 - made.length) * (1 - made.length));
        if (!last) strength = greater(epsilon, share * made.gap);
    }
    keep_in_bounds(&central->program, weights);
    return settled == 2;
}
