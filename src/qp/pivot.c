#include "qp/pivot.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Entries of a relation below this share of its largest are rounding. */
static const double NEGLIGIBLE = 1e-11;

Status pivots_create(Arena *arena, const Program *program, Pivots *pivots) {
    *pivots = (Pivots){.most_homotopy_steps = 8 * program->items + 32};
    TRY(NEW(arena, pivots->trail, program->items));
    TRY(NEW(arena, pivots->relation, program->items));
    return NEW(arena, pivots->waived, program->items);
}

static void end_waivers(Pivots *pivots, Point *point) {
    while (pivots->waivers) {
        size_t k = pivots->waived[--pivots->waivers];
        point_set_range(point, k);
        pivots->trail[k] =
            clamped(pivots->trail[k], point->items.floor[k], point->items.ceiling[k]);
    }
}

static void flip(Pivots *pivots, Point *point, size_t item, double edge) {
    pivots->trail[item] = point->items.rest[item];
    point_flip(point, item, edge);
}

static void release(Pivots *pivots, Point *point, size_t item, double edge) {
    const Program *program = point->program;
    factor_release(point_own_factor(point), item);
    flip(pivots, point, item, edge);
    end_waivers(pivots, point);
    if (item < program->assets) return;
    size_t row = item - program->assets;
    double price = point->items.price[item];
    program->kernels->combine(point->items.price, program_rows(program), &row, &price, 1);
    point->items.price[item] = 0;
}

/* Completes the pinning of an item that has been flipped. */
static void pin(Point *point, size_t item) {
    factor_pin(point->factor, item);
    if (item < point->program->assets) point_move_asset(point, item, point->items.rest[item]);
}

/* Adds the pinned rows that best cancel the relation on the free assets. Returns what is left. */
static double cancel_on_free_assets(double *relation, Point *point) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    size_t rows = factor->schur.size;
    for (size_t f = 0; f < factor->risk.size; f++)
        point->asset_step[f] = relation[factor->assets[f]];
    memset(point->row_step, 0, rows * sizeof(double));
    factor_solve(factor, point->asset_step, point->row_step);
    for (size_t w = 0; w < rows; w++) {
        relation[program->assets + factor->rows[w]] += point->row_step[w];
        point->row_step[w] = -point->row_step[w];
    }
    program->kernels->combine(relation, program_rows(program), factor->rows, point->row_step, rows);
    double left = 0;
    for (size_t f = 0; f < factor->risk.size; f++)
        left = greater(left, fabs(relation[factor->assets[f]]));
    return left;
}

/* Whether the pinned items fix this one; if so, the relation has `sign` of it. The verdict rests
 * on the normals themselves, so an ill-conditioned covariance cannot sway it. */
static bool find_relation(double *relation, Point *point, size_t item, double sign) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    memset(relation, 0, program->items * sizeof(double));
    relation[item] = item < program->assets ? -sign : sign;
    if (item >= program->assets)
        for (size_t i = 0; i < program->assets; i++)
            relation[i] = -sign * program_row(program, item - program->assets)[i];
    double left = INFINITY, largest = 1;
    for (int pass = 0; pass < 3 && left > DBL_EPSILON * largest; pass++) {
        left = cancel_on_free_assets(relation, point);
        largest = greater(1, program->kernels->largest_magnitude(relation, program->items));
    }
    if (left > NEGLIGIBLE * largest && factor->schur.size < factor->risk.size) return false;
    for (size_t f = 0; f < factor->risk.size; f++) relation[factor->assets[f]] = 0;
    for (size_t k = 0; k < program->items; k++)
        relation[k] = fabs(relation[k]) > NEGLIGIBLE * largest ? relation[k] : 0;
    relation[item] = sign;
    return true;
}

/* Whether the pinned limits put the item past `edge` by more than their rounding. */
static bool truly_out_of_range(const Pivots *pivots, const Point *point, size_t item, double edge) {
    const Items *items = &point->items;
    const Factor *factor = point->factor;
    KernelTable kernels = point->program->kernels;
    const double *relation = pivots->relation;
    double room = relation[item] * edge, size = fabs(edge);
    for (size_t f = 0; f < factor->risk.size; f++) size += fabs(pivots->trail[factor->assets[f]]);
    for (size_t k = 0; k < items->count; k++) {
        if (relation[k] == 0 || k == item) continue;
        room += relation[k] * items->rest[k];
        size += fabs(items->rest[k]);
    }
    return room < -16 * DBL_EPSILON * size * kernels->largest_magnitude(relation, items->count);
}

/* The pinned item whose price leaves its range first along the relation. The tolerance settles
 * ties in favour of the largest entry. */
static size_t first_to_yield(const Pivots *pivots, const Point *point) {
    const Items *items = &point->items;
    double tolerance = point_tolerance(point).price + DBL_MIN, least = INFINITY;
    size_t first = items->count;
    for (size_t k = 0; k < items->count; k++) {
        double rate = pivots->relation[k];
        if (rate == 0) continue;
        double edge = rate > 0 ? items->ceiling[k] : items->floor[k];
        double room = fabs(edge - pivots->trail[k]) + tolerance;
        if (room < least * fabs(rate)) least = room / fabs(rate), first = k;
    }
    return first;
}

/* Pins an item that the pinned ones fix, in place of one of them. It may itself yield, and pass
 * through its holding. False if none can. */
static bool exchange(Pivots *pivots, Point *point, size_t item, double edge) {
    const Items *items = &point->items;
    const double *relation = pivots->relation;
    flip(pivots, point, item, edge);
    size_t leaving = first_to_yield(pivots, point);
    if (leaving == items->count) return false;
    double reached = relation[leaving] > 0 ? items->ceiling[leaving] : items->floor[leaving];
    double length = (reached - pivots->trail[leaving]) / relation[leaving];
    for (size_t k = 0; k < items->count; k++)
        pivots->trail[k] =
            clamped(pivots->trail[k] + length * relation[k], items->floor[k], items->ceiling[k]);
    if (leaving == item) {
        flip(pivots, point, item, reached);
        return true;
    }
    release(pivots, point, leaving, reached);
    factor_independence(point->factor, item);
    pin(point, item);
    return true;
}

/* Follows the line to where the item leaves its range, and flips it. False if infeasible. */
static bool pivot(Pivots *pivots, Point *point, size_t item, bool follow) {
    const Items *items = &point->items;
    double x = items_moving(items, item), from = pivots->trail[item];
    double edge = clamped(x, items->floor[item], items->ceiling[item]);
    if (follow) point->program->kernels->advance(items, pivots->trail, (edge - from) / (x - from));
    if (items->pinned[item]) {
        release(pivots, point, item, edge);
    } else if (factor_independence(point_own_factor(point), item) > CLEARLY_INDEPENDENT ||
               !find_relation(pivots->relation, point, item, x > edge ? 1 : -1)) {
        flip(pivots, point, item, edge);
        pin(point, item);
    } else if (truly_out_of_range(pivots, point, item, edge)) {
        return exchange(pivots, point, item, edge);
    } else {
        pivots->waived[pivots->waivers++] = item;
        items->floor[item] = -INFINITY;
        items->ceiling[item] = INFINITY;
    }
    return true;
}

/* Items out of range start a little inside it, so that the furthest out leave first. */
static void seed_trail(Pivots *pivots, const Point *point) {
    Margins margin = {0.25 * point->scale.value / (double)point->program->assets,
                      1e-3 * point->scale.price};
    point->program->kernels->seed(&point->items, pivots->trail, margin);
}

static size_t first_exit(const Pivots *pivots, const Point *point, Margins tolerance) {
    return point->program->kernels->first_exit(&point->items, pivots->trail, tolerance);
}

/* The trail is the optimum of a perturbed problem, and follows it as the perturbation shrinks to
 * nothing. This keeps the free set small, but ties could make it cycle, so it may give up. */
static PivotOutcome solve_by_homotopy(Pivots *pivots, Point *point) {
    bool refined = false;
    size_t count = point->items.count, work = 0;
    seed_trail(pivots, point);
    for (size_t step = 0; step < pivots->most_homotopy_steps; step++) {
        size_t item = first_exit(pivots, point, point_tolerance(point));
        if (item == count) {
            if (refined) return PIVOT_SOLVED;
            refined = point_refine(point);
            if (!refined) break;
            continue;
        }
        work += point->factor->risk.size;
        if (pivots->work_limit && work > pivots->work_limit) return PIVOT_TOO_FAR;
        if (!pivot(pivots, point, item, true)) break;
        point_newton(point);
        refined = false;
    }
    return PIVOT_UNSOLVED;
}

static size_t worst_value(const Point *point, double tolerance) {
    const Items *items = &point->items;
    size_t worst = items->count;
    for (size_t k = 0; k < items->count; k++) {
        double out =
            greater(items->floor[k] - items->value[k], items->value[k] - items->ceiling[k]);
        if (!items->pinned[k] && out > tolerance) tolerance = out, worst = k;
    }
    return worst;
}

/* The dual method of Goldfarb and Idnani: an item is pinned only once every price is in range, so
 * the dual objective improves from each such working set to the next and none comes twice. Lest
 * rounding undo that, every point is refined, and the tolerance doubles after each long spell. */
static PivotOutcome solve_by_dual(Pivots *pivots, Point *point) {
    enum { SPELLS = 10 };
    size_t count = point->items.count, spell = 8 * count + 32;
    point_rebuild(point);
    for (size_t step = 0; step < SPELLS * spell; step++) {
        bool refined = point_refine(point);
        if (!isfinite(point->scale.value + point->scale.price)) break;
        if (!step) seed_trail(pivots, point);
        double slack = 1 << (step / spell);
        Margins tolerance = point_tolerance(point);
        size_t item = first_exit(pivots, point, (Margins){INFINITY, slack * tolerance.price});
        bool follow = item < count;
        if (!follow) {
            point->program->kernels->advance(&point->items, pivots->trail, 1);
            item = worst_value(point, slack * tolerance.value);
        }
        if (item == count) return refined ? PIVOT_SOLVED : PIVOT_UNSOLVED;
        if (!pivot(pivots, point, item, follow)) return PIVOT_INFEASIBLE;
    }
    return PIVOT_UNSOLVED;
}

/* Assets that are few beside the free ones barely disturb each other, so they can flip together
 * and share one step. False if they are too many, or too few to gain by it. */
static bool flip_together(Pivots *pivots, Point *point) {
    enum { FREE_PER_FLIP = 4 };
    const Items *items = &point->items;
    size_t most = point->factor->risk.size / FREE_PER_FLIP, count = 0, *chosen = pivots->waived;
    Margins tolerance = point_tolerance(point);
    if (most < 2 || point->program->kernels->all_in_range(items, tolerance)) return false;
    for (size_t i = 0; i < point->program->assets; i++) {
        double x = items_moving(items, i),
               allowed = items->pinned[i] ? tolerance.price : tolerance.value;
        pivots->trail[i] = clamped(x, items->floor[i], items->ceiling[i]);
        if (fabs(x - pivots->trail[i]) > allowed) chosen[count++] = i;
    }
    if (count < 2 || count > most) return false;
    for (size_t c = 0; c < count; c++) {
        size_t i = chosen[c];
        if (items->pinned[i]) {
            release(pivots, point, i, pivots->trail[i]);
        } else if (factor_independence(point_own_factor(point), i) > CLEARLY_INDEPENDENT) {
            flip(pivots, point, i, pivots->trail[i]);
            pin(point, i);
        }
    }
    point_newton(point);
    return true;
}

/* Whether the last step's rounding is lost in that of the point itself. */
static bool step_was_small(const Point *point) {
    const Program *program = point->program;
    const Factor *factor = point->factor;
    double step = program->kernels->sum_magnitudes(point->asset_step, factor->risk.size);
    for (size_t w = 0; w < factor->schur.size; w++) {
        size_t k = program->assets + factor->rows[w];
        if (fabs(point->items.value[k] - point->items.rest[k]) > point_tolerance(point).value)
            return false;
    }
    return step <= point->scale.value / 16;
}

PivotOutcome pivots_solve(Pivots *pivots, Point *point, bool refined) {
    if (point->is_stale) point_rebuild(point);
    point_newton(point);
    if (refined && step_was_small(point) &&
        point->program->kernels->all_in_range(&point->items, point_tolerance(point)))
        return PIVOT_SOLVED;
    point_measure(point);
    for (int round = 0; round < 3; round++)
        if (!flip_together(pivots, point)) break;
    PivotOutcome outcome = solve_by_homotopy(pivots, point);
    end_waivers(pivots, point);
    if (outcome == PIVOT_UNSOLVED) outcome = solve_by_dual(pivots, point);
    end_waivers(pivots, point);
    return outcome;
}
