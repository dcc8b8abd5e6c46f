#include "qp/qp.h"

#include <math.h>
#include <string.h>

#include "qp/projection.h"

enum { LEAST_TO_GUESS = 300, GUESS_STEPS = 80 };

typedef enum { START_COLD, START_WEIGHTS, START_KEPT } StartKind;

struct Qp {
    const Mandate *mandate;
    Program program;
    Point start, last, nearby;
    Pivots pivots;
    Projection projection;
    StartKind start_kind;
    bool solved;
    double *start_weights, *work, *guess;
    double largest_eigenvalue; /* 0 until it is needed */
};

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
    TRY(NEW(arena, made->start_weights, mandate->assets));
    TRY(NEW(arena, made->work, 2 * mandate->assets));
    return NEW(arena, made->guess, 3 * mandate->assets);
}

void qp_reload(Qp *qp) {
    program_load(&qp->program, qp->mandate);
    qp->start_kind = START_COLD;
    qp->solved = false;
    qp->largest_eigenvalue = 0;
}

void qp_keep_start(Qp *qp) {
    if (!qp->solved) return;
    point_copy(&qp->start, &qp->last);
    point_own_factor(&qp->start);
    qp->start_kind = START_KEPT;
}

void qp_start_from(Qp *qp, const double *weights) {
    memcpy(qp->start_weights, weights, qp->program.assets * sizeof(double));
    qp->start_kind = START_WEIGHTS;
}

static bool begin(Qp *qp, QpTerms terms) {
    if (qp->start_kind == START_KEPT) point_copy(&qp->last, &qp->start);
    if (!point_set_terms(&qp->last, terms)) return false;
    if (qp->start_kind == START_WEIGHTS) point_place(&qp->last, qp->start_weights, NULL);
    if (qp->start_kind == START_COLD) {
        memset(qp->work, 0, qp->program.assets * sizeof(double));
        point_place(&qp->last, terms.cost > 0 ? terms.holdings : qp->work, NULL);
    }
    return true;
}

/* prox(u + (drift - Sigma u) / l) */
static bool gradient_step(Qp *qp, QpTerms terms, const double *weights, double *moved) {
    const Program *program = &qp->program;
    if (qp->largest_eigenvalue == 0)
        qp->largest_eigenvalue = program_largest_eigenvalue(program, qp->work);
    double length = 1 / qp->largest_eigenvalue, *stepped = qp->work;
    memcpy(stepped, terms.drift, program->assets * sizeof(double));
    program_add_risk(program, -1, weights, stepped);
    for (size_t i = 0; i < program->assets; i++) stepped[i] = weights[i] + length * stepped[i];
    QpTerms nearest = {stepped, length * terms.cost, terms.holdings};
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

bool qp_solve(Qp *qp, QpTerms terms, double *weights) {
    qp->solved = begin(qp, terms) && solve(qp, terms);
    if (qp->solved) point_weights(&qp->last, weights);
    return qp->solved;
}

bool qp_solve_nearby(Qp *qp, QpTerms terms, double *weights) {
    if (!qp->solved) return false;
    point_copy(&qp->nearby, &qp->last);
    bool solved = point_set_terms(&qp->nearby, terms) &&
                  pivots_solve(&qp->pivots, &qp->nearby, true) == PIVOT_SOLVED;
    if (solved) point_weights(&qp->nearby, weights);
    return solved;
}

/* The part of a pinned item's price that the trading cost does not explain. */
static double limit_price(const Qp *qp, size_t item, double cost) {
    const Items *items = &qp->last.items;
    if (!items->pinned[item]) return 0;
    double at = items->rest[item], price = items->price[item], holding = qp->last.holdings[item];
    double excess =
        price - clamped(price, at > holding ? cost : -cost, at < holding ? -cost : cost);
    return (excess > 0 ? at >= qp->program.upper[item] : at <= qp->program.lower[item]) ? excess
                                                                                        : 0;
}

void qp_prices(const Qp *qp, double *bound_prices, double *row_prices) {
    const Program *program = &qp->program;
    for (size_t i = 0; i < program->assets; i++)
        bound_prices[i] = limit_price(qp, i, qp->last.cost);
    for (size_t row = 0; row < program->rows; row++)
        row_prices[row] = program->row_scale[row] * limit_price(qp, program->assets + row, 0);
}

double qp_objective(Qp *qp, QpTerms terms, const double *weights) {
    const Program *program = &qp->program;
    memcpy(qp->work, terms.drift, program->assets * sizeof(double));
    program_add_risk(program, -0.5, weights, qp->work);
    double traded = 0;
    if (terms.cost > 0)
        for (size_t i = 0; i < program->assets; i++) traded += fabs(weights[i] - terms.holdings[i]);
    return program->kernels->dot(qp->work, weights, program->assets) - terms.cost * traded;
}

double qp_residual(Qp *qp, QpTerms terms, const double *weights) {
    const Program *program = &qp->program;
    double *moved = qp->work + program->assets;
    if (!gradient_step(qp, terms, weights, moved)) return NAN;
    for (size_t i = 0; i < program->assets; i++) moved[i] -= weights[i];
    return qp->largest_eigenvalue * program->kernels->largest_magnitude(moved, program->assets);
}
