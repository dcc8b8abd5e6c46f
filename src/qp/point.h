/* A working set, and a point that is kept consistent as it moves: a row's value is its activity,
 * and the assets' prices are  drift - Sigma u - A^T (the rows' prices). Impact is folded into the
 * drift and Sigma. */
#pragma once

#include "qp/factor.h"
#include "qp/qp.h"

typedef struct {
    const Program *program;
    Items items;
    double *drift, *holdings;
    double cost;            /* of every asset, or the largest of `costs` */
    double gross_price;     /* puts a second kink in each asset's penalty, at 0 */
    double *costs, *impact; /* the second is all 0 unless has_impact */
    bool has_costs, has_impact;
    bool is_stale;  /* the impact has changed since the factor and the prices were made */
    Margins scale;  /* of the terms that values and prices are sums of */
    Factor *factor; /* `own`, or that of the point it was copied from, until either changes */
    Factor own;
    double *asset_step, *row_step, *spread; /* scratch */
} Point;

/* A penalty's slopes to the left and the right of a place. */
typedef struct {
    double left, right;
} Kink;

static inline double point_cost(const Point *point, size_t asset) {
    return point->has_costs ? point->costs[asset] : point->cost;
}

/* Of  cost |u - holding| + gross_price |u|  at this weight; a row has no penalty. */
static inline Kink point_slopes(const Point *point, size_t item, double at) {
    if (item >= point->program->assets) return (Kink){0, 0};
    double cost = point_cost(point, item), holding = point->holdings[item];
    Kink kink = {at > holding ? cost : -cost, at >= holding ? cost : -cost};
    if (point->gross_price == 0) return kink;
    kink.left += at > 0 ? point->gross_price : -point->gross_price;
    kink.right += at >= 0 ? point->gross_price : -point->gross_price;
    return kink;
}

static inline bool point_has_kink(const Point *point, size_t asset, double at) {
    Kink kink = point_slopes(point, asset, at);
    return kink.left < kink.right;
}

Status point_create(Arena *arena, const Program *program, Point *point);

/* The copy shares the factor, so `from` must not change while `to` is in use. */
void point_copy(Point *to, const Point *from);
Factor *point_own_factor(Point *point);

/* Changes the terms and keeps the working set. False unless they are finite. */
bool point_set_terms(Point *point, QpTerms terms);

/* Takes the working set from weights and row prices (null for none): a weight is pinned at a limit
 * or a kink, and a row if it has a price. Rows that depend on others stay free. */
void point_place(Point *point, const double *weights, const double *row_prices);

/* Factorises the items' working set afresh, and recomputes the point. */
void point_rebuild(Point *point);

/* Sets an item's floor and ceiling from where it rests. */
void point_set_range(Point *point, size_t item);

/* Turns a pinned item free or a free one pinned, to rest at `edge`. The factor is the caller's. */
void point_flip(Point *point, size_t item, double edge);
void point_move_asset(Point *point, size_t asset, double weight);

/* Steps to the working set's optimum. */
void point_newton(Point *point);

/* Recomputes the point and steps until only rounding is left. False if that is never so. */
bool point_refine(Point *point);

void point_measure(Point *point);
Margins point_tolerance(const Point *point);

/* The weights, with those within rounding of a limit or a holding put on it. */
void point_weights(const Point *point, double *weights);
