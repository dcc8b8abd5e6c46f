#include "qp/projection.h"

#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 6, MOST_TRIALS = 30 };

Status projection_create(Arena *arena, const Program *program, Projection *projection) {
    Program *own = &projection->program;
    *own = *program;
    own->covariance = NULL;
    own->largest_deviation = 1;
    TRY(NEW(arena, own->deviation, own->assets));
    for (size_t i = 0; i < own->assets; i++) own->deviation[i] = 1;
    TRY(NEW(arena, projection->row_prices, own->rows));
    TRY(NEW(arena, projection->shifted, own->assets));
    TRY(point_create(arena, own, &projection->point));
    return pivots_create(arena, own, &projection->pivots);
}

/* The u that minimises  (u - x)^2 / 2 + cost |u - holding| + gross_price |u|. */
static double shrink(double x, double cost, double holding, double gross_price) {
    double between = holding > 0 ? clamped(x + cost - gross_price, 0, holding)
                                 : clamped(x - cost + gross_price, holding, 0);
    return clamped(between, x - cost - gross_price, x + cost + gross_price);
}

/* The answer without rows: shrink towards the kinks, and clip. */
static void shrink_and_clip(const Program *program, QpTerms terms, double *weights) {
    const double *x = terms.drift, *lower = program->lower, *upper = program->upper;
    if (terms.costs || terms.gross_price > 0)
        for (size_t i = 0; i < program->assets; i++) {
            double cost = terms.costs ? terms.costs[i] : terms.cost;
            double shrunk =
                shrink(x[i], cost, terms.holdings ? terms.holdings[i] : 0, terms.gross_price);
            weights[i] = clamped(shrunk, lower[i], upper[i]);
        }
    else if (terms.cost > 0 && terms.holdings)
        for (size_t i = 0; i < program->assets; i++)
            weights[i] = clamped(clamped(terms.holdings[i], x[i] - terms.cost, x[i] + terms.cost),
                                 lower[i], upper[i]);
    else
        for (size_t i = 0; i < program->assets; i++) weights[i] = clamped(x[i], lower[i], upper[i]);
}

static void set_price(Projection *projection, QpTerms terms, size_t row, double price,
                      double *weights) {
    const Program *program = &projection->program;
    double fall = projection->row_prices[row] - price;
    program->kernels->combine(projection->shifted, program_rows(program), &row, &fall, 1);
    projection->row_prices[row] = price;
    terms.drift = projection->shifted;
    shrink_and_clip(program, terms, weights);
}

/* How fast a row's activity falls as its price rises. */
static double stiffness(Projection *projection, QpTerms terms, const double *row, const double *u) {
    const Program *program = &projection->program;
    const double *lower = program->lower, *upper = program->upper;
    const double *kink = projection->point.cost > 0 ? projection->point.holdings : lower;
    double zero = terms.gross_price > 0 ? 0 : INFINITY;
    double *moving = projection->point.spread;
    for (size_t i = 0; i < program->assets; i++) {
        bool inside = (u[i] > lower[i]) & (u[i] < upper[i]) & (u[i] != kink[i]) & (u[i] != zero);
        moving[i] = row[i] * (inside ? 1.0 : 0.0);
    }
    return program->kernels->dot(moving, row, program->assets);
}

/* Finds one row's best price, the others held, by Newton's method within a bracket. Returns
 * whether it moved. */
static bool settle_row(Projection *projection, QpTerms terms, size_t row, double *weights) {
    const Program *program = &projection->program;
    const double *normal = program_row(program, row);
    size_t assets = program->assets;
    double lower = program->lower[assets + row], upper = program->upper[assets + row];
    double below = -INFINITY, above = INFINITY, stride = 0;
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        double price = projection->row_prices[row];
        double activity = program->kernels->dot(normal, weights, assets);
        double limit = price > 0 ? upper : price < 0 ? lower : clamped(activity, lower, upper);
        double excess = activity - limit;
        if (fabs(excess) <= 1e-12 * fabs(limit)) return trial > 0;
        *(excess > 0 ? &below : &above) = price;
        double slope = stiffness(projection, terms, normal, weights);
        stride =
            slope > 0 ? excess / slope : copysign(greater(fabs(excess), 4 * fabs(stride)), excess);
        double next = price + stride;
        if (next == price) return trial > 0;
        if (!(next > below && next < above)) next = (below + above) / 2;
        set_price(projection, terms, row, next * price < 0 ? 0 : next, weights);
    }
    return true;
}

/* Coordinate ascent on the rows' prices guesses the working set, and pivoting makes it exact. */
PivotOutcome projection_solve(Projection *projection, QpTerms terms, double *weights) {
    const Program *program = &projection->program;
    if (!point_set_terms(&projection->point, terms)) return PIVOT_UNSOLVED;
    shrink_and_clip(program, terms, weights);
    if (!program->rows) return PIVOT_SOLVED;
    memcpy(projection->shifted, terms.drift, program->assets * sizeof(double));
    memset(projection->row_prices, 0, program->rows * sizeof(double));
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool moved = false;
        for (size_t row = 0; row < program->rows; row++)
            moved |= settle_row(projection, terms, row, weights);
        if (!moved) break;
    }
    point_place(&projection->point, weights, projection->row_prices);
    PivotOutcome outcome = pivots_solve(&projection->pivots, &projection->point, false);
    point_weights(&projection->point, weights);
    return outcome;
}

Status projection_of_zero(Arena *arena, const Mandate *mandate, Projection *projection,
                          double **weights, PivotOutcome *outcome) {
    Program program;
    double *zero;
    TRY(program_create(arena, NULL, mandate, &program));
    TRY(projection_create(arena, &program, projection));
    TRY(NEW(arena, zero, mandate->assets));
    TRY(NEW(arena, *weights, mandate->assets));
    *outcome = projection_solve(projection, (QpTerms){.drift = zero}, *weights);
    if (*outcome != PIVOT_UNSOLVED) return OK;
    return FAIL(BAD_INPUT, "the limits are too nearly parallel to tell whether a portfolio meets "
                           "them; remove those that almost repeat others");
}
