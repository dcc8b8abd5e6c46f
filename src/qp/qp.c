#include "qp/qp.h"

#include <math.h>
#include <string.h>

#include "qp/caps.h"
#include "qp/projection.h"

enum { LEAST_TO_GUESS = 300, GUESS_STEPS = 80 };

typedef enum { START_COLD, START_WEIGHTS, START_KEPT } StartKind;

struct Qp {
    const Mandate *mandate;
    Program program;
    Point start, last, nearby;
    Pivots pivots;
    Projection projection;
    CapSearch caps;
    Multipliers start_multipliers, multipliers; /* the second are the last solution's */
    StartKind start_kind;
    bool solved;
    double *start_weights, *work, *guess, *step_costs;
    double largest_eigenvalue; /* 0 until it is needed */
};

static bool solve_priced(void *context, Point *point, QpTerms terms);

Status qp_create(Arena *arena, const double *covariance, const Mandate *mandate, Qp **qp) {
    TRY(NEW(arena, *qp, 1));
    Qp *made = *qp;
    made->mandate = mandate;
    TRY(program_create(arena, covariance, mandate, &made->program));
    TRY(point_create(arena, &made->program, &made->start));
    TRY(point_create(arena, &made->program, &made->last));
    TRY(point_create(arena, &made->program, &made->nearby));
    TRY(pivots_create(arena, &made->program, &made->pivots));
    TRY(projection_create(arena, &made->program, &made->projection));
    TRY(caps_create(arena, &made->program, mandate, solve_priced, made, &made->caps));
    TRY(NEW(arena, made->step_costs, mandate->assets));
    TRY(NEW(arena, made->start_weights, mandate->assets));
    TRY(NEW(arena, made->work, 2 * mandate->assets));
    return NEW(arena, made->guess, 3 * mandate->assets);
}

void qp_reload(Qp *qp) {
    program_load(&qp->program, qp->mandate);
    caps_reload(&qp->caps);
    qp->start_multipliers = (Multipliers){0};
    qp->start_kind = START_COLD;
    qp->solved = false;
    qp->largest_eigenvalue = 0;
}

void qp_keep_start(Qp *qp) {
    if (!qp->solved) return;
    point_copy(&qp->start, &qp->last);
    point_own_factor(&qp->start);
    qp->start_multipliers = qp->multipliers;
    qp->start_kind = START_KEPT;
}

void qp_start_from(Qp *qp, const double *weights) {
    memcpy(qp->start_weights, weights, qp->program.assets * sizeof(double));
    qp->start_multipliers = (Multipliers){0};
    qp->start_kind = START_WEIGHTS;
}

void qp_start_cap_prices(Qp *qp, const double prices[CAPS]) {
    for (CapKind k = 0; k < CAPS; k++)
        qp->start_multipliers.of[k] = prices[k] > 0 ? prices[k] / caps_unit(qp->mandate, k) : 0;
}

static bool begin(Qp *qp, QpTerms terms) {
    if (qp->start_kind == START_KEPT) point_copy(&qp->last, &qp->start);
    if (!point_set_terms(&qp->last, terms)) return false;
    if (qp->start_kind == START_WEIGHTS) point_place(&qp->last, qp->start_weights, NULL);
    if (qp->start_kind == START_COLD) {
        memset(qp->work, 0, qp->program.assets * sizeof(double));
        point_place(&qp->last, qp->last.cost > 0 ? terms.holdings : qp->work, NULL);
    }
    return true;
}

/* l: the largest curvature of the objective, or a bound on it. */
static double curvature(Qp *qp, QpTerms terms) {
    const Program *program = &qp->program;
    if (qp->largest_eigenvalue == 0)
        qp->largest_eigenvalue = program_largest_eigenvalue(program, qp->work);
    if (!terms.impact) return qp->largest_eigenvalue;
    return qp->largest_eigenvalue +
           program->kernels->largest_magnitude(terms.impact, program->assets);
}

/* prox(u + (drift - Sigma u - impact (u - holdings)) / l) */
static bool gradient_step(Qp *qp, QpTerms terms, const double *weights, double *moved) {
    const Program *program = &qp->program;
    size_t assets = program->assets;
    double length = 1 / curvature(qp, terms), *stepped = qp->work;
    memcpy(stepped, terms.drift, assets * sizeof(double));
    program_add_risk(program, -1, weights, stepped);
    for (size_t i = 0; terms.impact && i < assets; i++)
        stepped[i] -= terms.impact[i] * (weights[i] - terms.holdings[i]);
    for (size_t i = 0; i < assets; i++) stepped[i] = weights[i] + length * stepped[i];
    for (size_t i = 0; terms.costs && i < assets; i++) qp->step_costs[i] = length * terms.costs[i];
    QpTerms nearest = {.drift = stepped,
                       .cost = length * terms.cost,
                       .costs = terms.costs ? qp->step_costs : NULL,
                       .holdings = terms.holdings,
                       .gross_price = length * terms.gross_price};
    return projection_solve(&qp->projection, nearest, moved) == PIVOT_SOLVED;
}

/* Guesses the working set by accelerated gradient steps, each of which can change many items. */
static bool guess_working_set(Qp *qp, QpTerms terms) {
    size_t assets = qp->program.assets;
    const Items *items = &qp->last.items;
    double *u = qp->guess, *ahead = u + assets, *next = ahead + assets;
    for (size_t i = 0; i < assets; i++)
        u[i] = ahead[i] = items->pinned[i] ? items->value[i] : qp->pivots.trail[i];
    for (int step = 0; step < GUESS_STEPS; step++) {
        if (!gradient_step(qp, terms, ahead, next)) return false;
        double momentum = step / (step + 3.0);
        for (size_t i = 0; i < assets; i++) {
            ahead[i] = next[i] + momentum * (next[i] - u[i]);
            u[i] = next[i];
        }
    }
    point_place(&qp->last, u, qp->projection.row_prices);
    return true;
}

/* A pivot costs about as much as the free assets' share of a gradient step, so a large problem
 * turns to guess_working_set once its pivots have cost as much as that does. */
static bool solve(Qp *qp, QpTerms terms) {
    size_t assets = qp->program.assets;
    qp->pivots.work_limit = assets >= LEAST_TO_GUESS ? GUESS_STEPS * assets : 0;
    PivotOutcome outcome = pivots_solve(&qp->pivots, &qp->last, false);
    qp->pivots.work_limit = 0;
    if (outcome == PIVOT_TOO_FAR && guess_working_set(qp, terms))
        outcome = pivots_solve(&qp->pivots, &qp->last, false);
    return outcome == PIVOT_SOLVED;
}

static bool solve_priced(void *context, Point *point, QpTerms terms) {
    Qp *qp = context;
    if (!point_set_terms(point, terms)) return false;
    if (point == &qp->last) return solve(qp, terms);
    return pivots_solve(&qp->pivots, point, false) == PIVOT_SOLVED;
}

bool qp_solve(Qp *qp, QpTerms terms, double *weights) {
    qp->multipliers = (Multipliers){0};
    if (caps_apply(qp->mandate, terms)) {
        qp->multipliers = qp->start_multipliers;
        qp->solved = begin(qp, caps_charge(&qp->caps, terms, &qp->multipliers)) &&
                     caps_solve(&qp->caps, &qp->last, terms, &qp->multipliers);
    } else {
        qp->solved = begin(qp, terms) && solve(qp, terms);
    }
    if (qp->solved) point_weights(&qp->last, weights);
    return qp->solved;
}

bool qp_solve_nearby(Qp *qp, QpTerms terms, double *weights) {
    if (!qp->solved) return false;
    point_copy(&qp->nearby, &qp->last);
    Multipliers multipliers = qp->multipliers;
    bool solved = caps_apply(qp->mandate, terms)
                      ? caps_solve(&qp->caps, &qp->nearby, terms, &multipliers)
                      : point_set_terms(&qp->nearby, terms) &&
                            pivots_solve(&qp->pivots, &qp->nearby, true) == PIVOT_SOLVED;
    if (solved) point_weights(&qp->nearby, weights);
    return solved;
}

/* The part of a pinned item's price that the penalties do not explain. */
static double limit_price(const Qp *qp, size_t item) {
    const Items *items = &qp->last.items;
    if (!items->pinned[item]) return 0;
    double at = items->rest[item], price = items->price[item];
    Kink kink = point_slopes(&qp->last, item, at);
    double excess = price - clamped(price, kink.left, kink.right);
    bool binds = excess > 0 ? at >= qp->program.upper[item] : at <= qp->program.lower[item];
    return binds ? excess / caps_scale(&qp->multipliers) : 0;
}

void qp_prices(const Qp *qp, double *bound_prices, double *row_prices) {
    const Program *program = &qp->program;
    for (size_t i = 0; i < program->assets; i++) bound_prices[i] = limit_price(qp, i);
    for (size_t row = 0; row < program->rows; row++)
        row_prices[row] = program->row_scale[row] * limit_price(qp, program->assets + row);
}

void qp_cap_prices(const Qp *qp, double prices[CAPS]) {
    for (CapKind k = 0; k < CAPS; k++)
        prices[k] = qp->multipliers.of[k] * caps_unit(qp->mandate, k);
}

int qp_pin(const Qp *qp, size_t item) {
    const Items *items = &qp->last.items;
    if (!items->pinned[item]) return 0;
    return items->rest[item] > qp->program.lower[item] ? 1 : -1;
}

double qp_objective(Qp *qp, QpTerms terms, const double *weights) {
    const Program *program = &qp->program;
    memcpy(qp->work, terms.drift, program->assets * sizeof(double));
    program_add_risk(program, -0.5, weights, qp->work);
    double traded = 0, paid = 0;
    for (size_t i = 0; terms.holdings && i < program->assets; i++) {
        double trade = fabs(weights[i] - terms.holdings[i]);
        if (terms.impact) paid += terms.impact[i] * trade * trade / 2;
        if (terms.costs)
            paid += terms.costs[i] * trade;
        else if (terms.cost > 0)
            traded += trade;
    }
    return program->kernels->dot(qp->work, weights, program->assets) - terms.cost * traded - paid;
}

double qp_residual(Qp *qp, QpTerms terms, const double *weights) {
    const Program *program = &qp->program;
    double *moved = qp->work + program->assets;
    Multipliers multipliers = qp->multipliers;
    if (caps_apply(qp->mandate, terms)) terms = caps_charge(&qp->caps, terms, &multipliers);
    if (!gradient_step(qp, terms, weights, moved)) return NAN;
    for (size_t i = 0; i < program->assets; i++) moved[i] -= weights[i];
    return curvature(qp, terms) / caps_scale(&multipliers) *
           program->kernels->largest_magnitude(moved, program->assets);
}
