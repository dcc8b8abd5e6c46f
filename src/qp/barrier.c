#include "qp/barrier.h"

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

struct Barrier {
    Program program;
    Conjugate conjugate;
    Inequality *limits;
    size_t limit_count;
    double *start, *step;
};

static void list_limits(Barrier *barrier) {
    const Program *program = &barrier->program;
    for (size_t k = 0; k < program->items; k++) {
        double slacks[] = {barrier->start[k] - program->lower[k],
                           program->upper[k] - barrier->start[k]};
        for (size_t side = 0; side < 2; side++)
            if (!barrier->conjugate.held[k] && isfinite(slacks[side]))
                barrier->limits[barrier->limit_count++] =
                    (Inequality){.item = k, .sign = side ? -1 : 1, .start = slacks[side]};
    }
}

Status barrier_create_at(Arena *arena, const double *covariance, const Mandate *mandate,
                         const Interior *interior, Barrier **barrier) {
    size_t assets = mandate->assets, items = assets + mandate->rows;
    TRY(NEW(arena, *barrier, 1));
    Barrier *made = *barrier;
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
    return OK;
}

Status barrier_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      Barrier **barrier) {
    SCRATCH(scratch);
    Interior interior;
    TRY(mandate_interior(&scratch, mandate, &interior));
    return barrier_create_at(arena, covariance, mandate, &interior, barrier);
}

static void set_gradient(Barrier *barrier, const double *drift, const double *weights) {
    const Program *program = &barrier->program;
    double *gradient = barrier->conjugate.residual;
    memcpy(gradient, drift, program->assets * sizeof(double));
    memset(gradient + program->assets, 0, program->rows * sizeof(double));
    program_add_risk(program, -1, weights, gradient);
}

/* Starts on a barrier strong enough to balance the gradient at a typical slack, and returns it. */
static double begin(Barrier *barrier, const double *drift, double epsilon, double *weights) {
    const Program *program = &barrier->program;
    memcpy(weights, barrier->start, program->assets * sizeof(double));
    set_gradient(barrier, drift, weights);
    double pull = program->kernels->largest_magnitude(barrier->conjugate.residual, program->assets);
    double strength = greater(epsilon, pull / (double)program->assets);
    for (size_t j = 0; j < barrier->limit_count; j++) {
        Inequality *limit = &barrier->limits[j];
        limit->slack = limit->start;
        limit->dual = strength / limit->start;
    }
    return barrier->limit_count ? strength : epsilon;
}

static bool find_step(Barrier *barrier, double strength, double reduction) {
    Conjugate *conjugate = &barrier->conjugate;
    memset(conjugate->curvature, 0, barrier->program.items * sizeof(double));
    for (size_t j = 0; j < barrier->limit_count; j++) {
        const Inequality *limit = &barrier->limits[j];
        conjugate->curvature[limit->item] += limit->dual / limit->slack;
        conjugate->residual[limit->item] += limit->sign * strength / limit->slack;
    }
    return conjugate_solve(conjugate, reduction, barrier->step);
}

/* The step's relative changes in a slack and its dual, which aim their product at `strength`. */
static double slack_change(const Barrier *barrier, const Inequality *limit) {
    return limit->sign * barrier->step[limit->item] / limit->slack;
}

static double dual_change(const Barrier *barrier, const Inequality *limit, double strength) {
    return strength / (limit->slack * limit->dual) - 1 - slack_change(barrier, limit);
}

typedef struct {
    double length; /* the share of the step that was taken */
    double change; /* the step's largest relative change in a slack or a dual */
    double gap;    /* the mean of slack times dual after it */
} NewtonProgress;

static NewtonProgress take_step(Barrier *barrier, double strength, double *weights) {
    double fall = 0, rise = 0, gap = 0;
    for (size_t j = 0; j < barrier->limit_count; j++) {
        double slack = slack_change(barrier, &barrier->limits[j]);
        double dual = dual_change(barrier, &barrier->limits[j], strength);
        fall = greater(fall, -lesser(slack, dual));
        rise = greater(rise, greater(slack, dual));
    }
    double length = fall > 0.99 ? 0.99 / fall : 1;
    for (size_t j = 0; j < barrier->limit_count; j++) {
        Inequality *limit = &barrier->limits[j];
        limit->dual *= 1 + length * dual_change(barrier, limit, strength);
        limit->slack *= 1 + length * slack_change(barrier, limit);
        gap += limit->slack * limit->dual / (double)barrier->limit_count;
    }
    for (size_t i = 0; i < barrier->program.assets; i++) weights[i] += length * barrier->step[i];
    return (NewtonProgress){length, greater(fall, rise), gap};
}

/* The barrier weakens fast after a long step and slowly after a short one. At epsilon Newton's
 * error is the square of the last change, so two small changes in a row leave only rounding. */
bool barrier_solve(Barrier *barrier, const double *drift, double epsilon, double *weights) {
    if (!(epsilon > 0)) return false;
    double strength = begin(barrier, drift, epsilon, weights);
    int settled = 0;
    for (int iteration = 0; iteration < MOST_ITERATIONS && settled < 2; iteration++) {
        set_gradient(barrier, drift, weights);
        bool last = strength == epsilon;
        if (!find_step(barrier, strength, last ? 1e-7 : 1e-3)) return false;
        NewtonProgress made = take_step(barrier, strength, weights);
        settled = last && made.change < 1e-4 ? settled + 1 : 0;
        double share = greater(0.02, (1 - made.length) * (1 - made.length));
        if (!last) strength = greater(epsilon, share * made.gap);
    }
    for (size_t i = 0; i < barrier->program.assets; i++)
        weights[i] = clamped(weights[i], barrier->program.lower[i], barrier->program.upper[i]);
    return settled == 2;
}

/* Halves the count of doubles between two that are not negative, so 63 halvings part any pair. */
static double midway(double below, double above) {
    uint64_t bits[2];
    double ends[] = {fabs(below), above};
    memcpy(bits, ends, sizeof bits);
    bits[0] += (bits[1] - bits[0]) / 2;
    memcpy(ends, bits, sizeof bits);
    return ends[0];
}

/* The slope c^-risk_aversion - price + epsilon / (c - low) - epsilon / (high - c) falls with c. */
double barrier_consumption(double risk_aversion, double price, double low, double high,
                           double epsilon) {
    if (isnan(price)) return NAN;
    double below = fmax(low, 0), above = high;
    while (below < above) {
        double c = midway(below, above);
        if (c == below) break;
        double slope = pow(c, -risk_aversion) - price + epsilon / (c - low) - epsilon / (high - c);
        *(slope > 0 ? &below : &above) = c;
    }
    return below;
}
