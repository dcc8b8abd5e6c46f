#include "qp/point.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { ARRAYS = 7, MOST_REFINEMENTS = 8 };

Status point_create(Arena *arena, const Program *program, Point *point) {
    size_t count = program->items;
    *point = (Point){.program = program, .items.count = count, .factor = &point->own};
    Items *items = &point->items;
    double *block,
        **arrays[ARRAYS] = {&items->value,   &items->price, &items->rest,    &items->floor,
                            &items->ceiling, &point->drift, &point->holdings};
    TRY(NEW(arena, block, ARRAYS * count));
    for (size_t a = 0; a < ARRAYS; a++) *arrays[a] = block + a * count;
    TRY(NEW(arena, items->pinned, count));
    TRY(NEW(arena, point->asset_step, program->assets));
    TRY(NEW(arena, point->row_step, program->rows));
    TRY(NEW(arena, point->spread, program->assets));
    TRY(NEW(arena, point->costs, program->assets));
    TRY(NEW(arena, point->impact, program->assets));
    return factor_create(arena, program, point->impact, &point->own);
}

void point_copy(Point *to, const Point *from) {
    size_t count = from->items.count;
    memcpy(to->items.value, from->items.value, ARRAYS * count * sizeof(double));
    memcpy(to->items.pinned, from->items.pinned, count * sizeof(int64_t));
    size_t bytes = from->program->assets * sizeof(double);
    if (from->has_costs) memcpy(to->costs, from->costs, bytes);
    if (from->has_impact || to->has_impact) memcpy(to->impact, from->impact, bytes);
    to->has_costs = from->has_costs;
    to->has_impact = from->has_impact;
    to->is_stale = from->is_stale;
    to->cost = from->cost;
    to->gross_price = from->gross_price;
    to->scale = from->scale;
    to->factor = from->factor;
}

Factor *point_own_factor(Point *point) {
    if (point->factor != &point->own) factor_copy(&point->own, point->factor);
    return point->factor = &point->own;
}

/* Keeps a free asset to the side of a kink on which the penalty has its slope. */
static void keep_to_side(Point *point, size_t asset, double at) {
    Items *items = &point->items;
    Kink kink = point_slopes(point, asset, at);
    if (kink.left == kink.right) return;
    if (items->rest[asset] >= kink.right)
        items->floor[asset] = greater(items->floor[asset], at);
    else
        items->ceiling[asset] = lesser(items->ceiling[asset], at);
}

/* A pinned item's price lies between the penalty's slopes to its left and right. A free item
 * rests at one slope, and its value lies where the penalty has that slope. */
void point_set_range(Point *point, size_t item) {
    Items *items = &point->items;
    double lower = point->program->lower[item], upper = point->program->upper[item];
    if (items->pinned[item]) {
        double rest = items->rest[item];
        Kink kink = point_slopes(point, item, rest);
        items->floor[item] = rest <= lower ? -INFINITY : kink.left;
        items->ceiling[item] = rest >= upper ? INFINITY : kink.right;
        return;
    }
    items->floor[item] = lower;
    items->ceiling[item] = upper;
    if (point->cost > 0) keep_to_side(point, item, point->holdings[item]);
    if (point->gross_price > 0) keep_to_side(point, item, 0);
}

void point_flip(Point *point, size_t item, double edge) {
    point->items.pinned[item] = !point->items.pinned[item];
    point->items.rest[item] = edge;
    point_set_range(point, item);
}

static double slope_at(const Point *point, size_t asset, double weight) {
    double lower = point->program->lower[asset], upper = point->program->upper[asset];
    Kink kink = point_slopes(point, asset, clamped(weight, lower, upper));
    return weight >= upper && upper > lower ? kink.left : kink.right;
}

/* The largest of values that must be finite and not negative; else NaN. */
static double largest_charge(const Program *program, const double *values) {
    bool negative = false;
    for (size_t i = 0; i < program->assets; i++) negative |= values[i] < 0;
    return negative ? NAN : program->kernels->largest_magnitude(values, program->assets);
}

/* Returns the drift, with the impact's pull towards the holdings. */
static const double *set_impact(Point *point, QpTerms terms) {
    if (!terms.impact && !point->has_impact) return terms.drift;
    point->has_impact = terms.impact != NULL;
    for (size_t i = 0; i < point->program->assets; i++) {
        double impact = terms.impact ? terms.impact[i] : 0;
        point->is_stale |= impact != point->impact[i];
        point->impact[i] = impact;
        point->spread[i] = terms.drift[i] + (terms.impact ? impact * terms.holdings[i] : 0);
    }
    return point->spread;
}

bool point_set_terms(Point *point, QpTerms terms) {
    const Program *program = point->program;
    size_t assets = program->assets, bytes = assets * sizeof(double);
    Items *items = &point->items;
    double cost = terms.costs ? largest_charge(program, terms.costs) : terms.cost;
    double total = program->kernels->sum_magnitudes(terms.drift, assets) + cost;
    if (terms.impact) total += largest_charge(program, terms.impact);
    if (cost > 0 || terms.impact) total += program->kernels->sum_magnitudes(terms.holdings, assets);
    if (!isfinite(total) || cost < 0) return false;
    const double *drift = set_impact(point, terms);
    for (size_t i = 0; i < assets; i++) items->price[i] += drift[i] - point->drift[i];
    memcpy(point->drift, drift, bytes);
    if (cost + terms.gross_price + point->cost + point->gross_price == 0) return true;
    point->cost = cost;
    point->gross_price = terms.gross_price;
    point->has_costs = terms.costs != NULL;
    if (terms.costs) memcpy(point->costs, terms.costs, bytes);
    if (cost > 0) memcpy(point->holdings, terms.holdings, bytes);
    for (size_t i = 0; i < assets; i++) {
        if (!items->pinned[i]) items->rest[i] = slope_at(point, i, items->value[i]);
        point_set_range(point, i);
    }
    return true;
}

void point_measure(Point *point) {
    const Program *program = point->program;
    KernelTable kernels = program->kernels;
    size_t assets = program->assets;
    const double *u = point->items.value;
    for (size_t i = 0; i < assets; i++) point->spread[i] = fabs(u[i]);
    double risk = kernels->dot(point->spread, program->deviation, assets);
    point->scale.price = kernels->largest_magnitude(point->drift, assets) + point->cost +
                         program->largest_deviation * risk +
                         kernels->sum_magnitudes(point->items.price + assets, program->rows);
    double stiffest = 0;
    for (size_t i = 0; point->has_impact && i < assets; i++)
        stiffest = greater(stiffest, point->impact[i] * point->spread[i]);
    point->scale.price += point->gross_price + stiffest;
    /* The second term keeps the scale positive for an empty portfolio. */
    double reach = point->scale.price / (program->largest_deviation * program->largest_deviation);
    point->scale.value = kernels->sum_magnitudes(u, assets) + 1e-4 * lesser(reach, 1);
}

Margins point_tolerance(const Point *point) {
    return (Margins){4 * DBL_EPSILON * point->scale.value, 4 * DBL_EPSILON * point->scale.price};
}

static void recompute(Point *point) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    size_t assets = program->assets, rows = factor->schur.size;
    Items *items = &point->items;
    for (size_t row = 0; row < program->rows; row++)
        if (!items->pinned[assets + row]) items->price[assets + row] = 0;
    for (size_t w = 0; w < rows; w++) point->row_step[w] = -items->price[assets + factor->rows[w]];
    memcpy(items->price, point->drift, assets * sizeof(double));
    program_add_risk(program, -1, items->value, items->price);
    for (size_t i = 0; point->has_impact && i < assets; i++)
        items->price[i] -= point->impact[i] * items->value[i];
    program->kernels->combine(items->price, program_rows(program), factor->rows, point->row_step,
                              rows);
    program_activities(program, items->value, items->value + assets);
    point_measure(point);
}

void point_rebuild(Point *point) {
    const Program *program = point->program;
    Items *items = &point->items;
    Factor *factor = point->factor = &point->own;
    factor_rebuild(factor, items->pinned);
    point->is_stale = false;
    for (size_t i = 0; i < program->assets; i++)
        if (items->pinned[i]) items->value[i] = items->rest[i];
    for (size_t k = program->assets; k < program->items; k++) {
        if (!items->pinned[k]) continue;
        if (factor_independence(factor, k) > CLEARLY_INDEPENDENT)
            factor_pin(factor, k);
        else
            point_flip(point, k, 0);
    }
    recompute(point);
}

void point_place(Point *point, const double *weights, const double *row_prices) {
    const Program *program = point->program;
    Items *items = &point->items;
    for (size_t i = 0; i < program->assets; i++) {
        double lower = program->lower[i], upper = program->upper[i];
        double u = items->value[i] = clamped(weights[i], lower, upper);
        items->pinned[i] = u == lower || u == upper || point_has_kink(point, i, u);
        items->rest[i] = items->pinned[i] ? u : slope_at(point, i, u);
        point_set_range(point, i);
    }
    for (size_t k = program->assets; k < program->items; k++) {
        double price = row_prices ? row_prices[k - program->assets] : 0;
        items->price[k] = 0;
        items->pinned[k] = price != 0;
        items->rest[k] = price > 0 ? program->upper[k] : price < 0 ? program->lower[k] : 0;
        point_set_range(point, k);
    }
    point_rebuild(point);
}

/* Passes a fall in the chosen weights on to every price. */
static void pass_on(Point *point, const size_t *chosen, const double *falls, size_t count) {
    const Program *program = point->program;
    if (program->covariance)
        program->kernels->combine(point->items.price, program_covariance(program), chosen, falls,
                                  count);
    else
        for (size_t k = 0; k < count; k++) point->items.price[chosen[k]] += falls[k];
}

void point_move_asset(Point *point, size_t asset, double weight) {
    const Program *program = point->program;
    double fall = point->items.value[asset] - weight, rise = -fall;
    pass_on(point, &asset, &fall, 1);
    if (point->has_impact) point->items.price[asset] += point->impact[asset] * fall;
    program->kernels->combine(point->items.value + program->assets, program_columns(program),
                              &asset, &rise, 1);
    point->items.value[asset] = weight;
}

/* The same for the free assets' step, in the pinned assets' prices alone, when those are fewer. */
static void pass_on_to_pinned(Point *point) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    size_t assets = program->assets;
    if (factor->risk.size == assets || !program->covariance) return;
    memset(point->spread, 0, assets * sizeof(double));
    for (size_t f = 0; f < factor->risk.size; f++)
        point->spread[factor->assets[f]] = point->asset_step[f];
    for (size_t i = 0; i < assets; i++)
        if (point->items.pinned[i])
            point->items.price[i] +=
                program->kernels->dot(program->covariance + i * assets, point->spread, assets);
}

/* Fills the steps with what the resting prices and activities lack. */
static void gather_defects(Point *point) {
    const Factor *factor = point->factor;
    const Items *items = &point->items;
    for (size_t f = 0; f < factor->risk.size; f++)
        point->asset_step[f] = items->price[factor->assets[f]] - items->rest[factor->assets[f]];
    for (size_t w = 0; w < factor->schur.size; w++) {
        size_t k = point->program->assets + factor->rows[w];
        point->row_step[w] = items->rest[k] - items->value[k];
    }
}

void point_newton(Point *point) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    Items *items = &point->items;
    size_t assets = program->assets, size = factor->risk.size, rows = factor->schur.size;
    double *step = point->asset_step, *row_step = point->row_step;
    gather_defects(point);
    factor_solve(factor, step, row_step);
    program->kernels->combine(items->value + assets, program_columns(program), factor->assets, step,
                              size);
    for (size_t f = 0; f < size; f++) step[f] = -step[f];
    for (size_t w = 0; w < rows; w++) {
        items->price[assets + factor->rows[w]] += row_step[w];
        row_step[w] = -row_step[w];
    }
    program->kernels->combine(items->price, program_rows(program), factor->rows, row_step, rows);
    if (5 * size > 3 * assets)
        pass_on_to_pinned(point);
    else
        pass_on(point, factor->assets, step, size);
    for (size_t f = 0; f < size; f++) {
        size_t i = factor->assets[f];
        items->value[i] -= step[f];
        items->price[i] = items->rest[i];
    }
}

static bool defects_within(Point *point, double tolerances) {
    KernelTable kernels = point->program->kernels;
    Margins tolerance = point_tolerance(point);
    gather_defects(point);
    return isfinite(tolerance.value + tolerance.price) &&
           kernels->largest_magnitude(point->asset_step, point->factor->risk.size) <=
               tolerances * tolerance.price &&
           kernels->largest_magnitude(point->row_step, point->factor->schur.size) <=
               tolerances * tolerance.value;
}

bool point_refine(Point *point) {
    for (int pass = 0; pass < MOST_REFINEMENTS; pass++) {
        recompute(point);
        if (defects_within(point, 0.5 * (1 << pass))) return true;
        point_newton(point);
    }
    return false;
}

void point_weights(const Point *point, double *weights) {
    const Program *program = point->program;
    program->kernels->snap(&point->items, program->assets, point_tolerance(point).value, weights);
}
