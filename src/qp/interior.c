/* Finds a mandate's interior by drawing every limit in by a margin. If no portfolio is left, the
 * proof of that shows either the limits that are tight, or how much margin they can spare. */
#include <math.h>
#include <string.h>

#include "qp/barrier.h"
#include "qp/projection.h"

/* Room below this share of the limits' size counts as none. */
static const double NO_ROOM = 1e-11;

typedef struct {
    Projection projection;
    double *lower, *upper; /* items: the mandate's, made equal where tight */
    double *anchor;        /* items: the values at the portfolio nearest to 0 */
    double size;
} InteriorSearch;

/* At the anchor's value rather than the limit's, so that tight limits agree even in rounding. */
static void make_tight(InteriorSearch *search, size_t k) {
    search->lower[k] = search->upper[k] = search->anchor[k];
}

static Status search_create(Arena *arena, const Mandate *mandate, InteriorSearch *search) {
    double *nearest;
    PivotOutcome outcome;
    TRY(projection_of_zero(arena, mandate, &search->projection, &nearest, &outcome));
    if (outcome != PIVOT_SOLVED) return FAIL(BAD_INPUT, "no portfolio meets all the limits");
    const Program *program = &search->projection.program;
    TRY(NEW(arena, search->lower, program->items));
    TRY(NEW(arena, search->upper, program->items));
    TRY(NEW(arena, search->anchor, program->items));
    memcpy(search->lower, program->lower, program->items * sizeof(double));
    memcpy(search->upper, program->upper, program->items * sizeof(double));
    memcpy(search->anchor, nearest, program->assets * sizeof(double));
    program_activities(program, nearest, search->anchor + program->assets);
    search->size = program->kernels->sum_magnitudes(nearest, program->assets) + 1e-3;
    for (size_t k = 0; k < program->items; k++)
        if (search->upper[k] - search->lower[k] <= NO_ROOM * search->size) make_tight(search, k);
    return OK;
}

/* Learns from a proof that the margin is too wide, and returns the next to try. */
static double next_margin(InteriorSearch *search, double margin) {
    const Program *program = &search->projection.program;
    const double *relation = search->projection.pivots.relation;
    double room = 0, takers = 0, largest = 0;
    for (size_t k = 0; k < program->items; k++) {
        if (relation[k] == 0 || search->lower[k] == search->upper[k]) continue;
        double limit = relation[k] > 0 ? search->upper[k] : search->lower[k];
        room += relation[k] * (limit - search->anchor[k]);
        takers += fabs(relation[k]);
        largest = greater(largest, fabs(relation[k]));
    }
    if (takers == 0) return 0;
    if (room > NO_ROOM * search->size * largest) return lesser(margin, room / takers) / 2;
    for (size_t k = 0; k < program->items; k++)
        if (relation[k] != 0) make_tight(search, k);
    return margin;
}

/* Finds the tight limits, and a portfolio with slack in all the others. */
static bool find_slack(InteriorSearch *search, double *weights) {
    Program *program = &search->projection.program;
    for (double margin = 0.25 / (double)program->assets; margin > 0;) {
        for (size_t k = 0; k < program->items; k++) {
            double depth = lesser(margin, (search->upper[k] - search->lower[k]) / 4);
            program->lower[k] = search->lower[k] + depth;
            program->upper[k] = search->upper[k] - depth;
        }
        PivotOutcome outcome =
            projection_solve(&search->projection, (QpTerms){.drift = search->anchor}, weights);
        if (outcome != PIVOT_INFEASIBLE) return outcome == PIVOT_SOLVED;
        margin = next_margin(search, margin);
    }
    return false;
}

/* Gram-Schmidt, twice over, on the tight rows without the fixed weights. */
static void span_tight_rows(const Program *program, Interior *interior) {
    KernelTable kernels = program->kernels;
    size_t assets = program->assets;
    Rows normals = {interior->normals, assets, assets};
    interior->equalities = 0;
    for (size_t row = 0; row < program->rows; row++) {
        if (!interior->tight_rows[row]) continue;
        double *normal = interior->normals + interior->equalities * assets;
        for (size_t i = 0; i < assets; i++)
            normal[i] = interior->fixed[i] ? 0 : program_row(program, row)[i];
        for (size_t turn = 0; turn < 2 * interior->equalities; turn++) {
            size_t e = turn % interior->equalities;
            double minus = -kernels->dot(interior->normals + e * assets, normal, assets);
            kernels->combine(normal, normals, &e, &minus, 1);
        }
        double length = sqrt(kernels->dot(normal, normal, assets));
        if (length <= 10 * NO_ROOM) continue;
        for (size_t i = 0; i < assets; i++) normal[i] /= length;
        interior->equalities++;
    }
}

/* Fixes the weights that the tight rows determine, and returns whether there were any. */
static bool fix_determined(size_t assets, Interior *interior) {
    bool any = false;
    for (size_t i = 0; i < assets; i++) {
        double spanned = 0;
        for (size_t e = 0; e < interior->equalities; e++)
            spanned += interior->normals[e * assets + i] * interior->normals[e * assets + i];
        if (spanned > 1 - 1e-14) any = interior->fixed[i] = true;
    }
    return any;
}

static Status describe_tight(Arena *arena, const InteriorSearch *search, Interior *interior) {
    const Program *program = &search->projection.program;
    size_t assets = program->assets, tight = 0;
    TRY(NEW(arena, interior->fixed, assets));
    TRY(NEW(arena, interior->tight_rows, program->rows));
    for (size_t i = 0; i < assets; i++) interior->fixed[i] = search->lower[i] == search->upper[i];
    for (size_t row = 0; row < program->rows; row++) {
        interior->tight_rows[row] = search->lower[assets + row] == search->upper[assets + row];
        tight += interior->tight_rows[row];
    }
    TRY(NEW(arena, interior->normals, tight * assets));
    span_tight_rows(program, interior);
    if (fix_determined(assets, interior)) span_tight_rows(program, interior);
    return OK;
}

/* The centre minimises  |n (u - anchor)|^2 / 2 - sum log slack,  so that where the limits leave it
 * free, a weight settles about 1/n from the anchor. */
Status mandate_interior(Arena *arena, const Mandate *mandate, Interior *interior) {
    SCRATCH(scratch);
    InteriorSearch search;
    Barrier *barrier;
    TRY(search_create(&scratch, mandate, &search));
    TRY(NEW(arena, interior->centre, mandate->assets));
    if (find_slack(&search, interior->centre)) {
        TRY(describe_tight(arena, &search, interior));
        TRY(barrier_create_at(&scratch, NULL, mandate, interior, &barrier));
        double unit = 1 / (double)mandate->assets;
        if (barrier_solve(barrier, search.anchor, unit * unit, interior->centre)) return OK;
    }
    return FAIL(BAD_INPUT, "the limits leave too thin a set of portfolios to find its centre; "
                           "widen those that almost meet, or make them equal");
}
