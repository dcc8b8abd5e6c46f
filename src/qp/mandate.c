#include "qp/mandate.h"

#include <math.h>

#include "qp/projection.h"

char *const CAP_NAMES[CAPS] = {"max_gross", "max_turnover", "max_tracking_error"};

enum { NAMED_ASSETS = 3, NAMED_ROWS = 5, NAME_BYTES = 100 };

double mandate_max_total(const Mandate *mandate) {
    for (size_t i = 0; i < mandate->assets; i++)
        if (!mandate->rows || mandate->matrix[i] != 1) return INFINITY;
    return mandate->row_upper[0];
}

/* One side of the assets' bounds or of the rows' limits. */
typedef struct {
    const char *side;
    double sign; /* of its entries in a relation */
    bool of_rows;
    size_t count;
    const double *relation, *limits;
    char *const *names;
} LimitSide;

/* Appends "the lower bounds of 9 assets (A at 0.02, B at 0.02, ...)" or the like. */
static Status describe_side(Arena *arena, const LimitSide *side, char **text) {
    char *list = "";
    size_t members = 0, named = side->of_rows ? NAMED_ROWS : NAMED_ASSETS;
    for (size_t k = 0; k < side->count; k++)
        if (side->relation[k] * side->sign > 0 && ++members <= named)
            TRY(arena_format(arena, &list, "%s%s%.*s at %.12g", list, members > 1 ? ", " : "",
                             NAME_BYTES, side->names[k], side->limits[k]));
    if (members > named) TRY(arena_format(arena, &list, "%s, ...", list));
    if (!members) return OK;
    const char *joint = **text ? "; " : "", *noun = side->of_rows ? "limit" : "bound";
    if (members == 1)
        return arena_format(arena, text, "%s%sthe %s %s of %s", *text, joint, side->side, noun,
                            list);
    return arena_format(arena, text, "%s%sthe %s %ss of %zu %s (%s)", *text, joint, side->side,
                        noun, members, side->of_rows ? "sums" : "assets", list);
}

/* Names the limits in the relation, after those in `text`. */
static Status refuse_conflict(Arena *arena, const Mandate *mandate, char *const *asset_names,
                              const double *relation, char *text) {
    size_t assets = mandate->assets, rows = mandate->rows;
    const LimitSide sides[] = {
        {"lower", -1, true, rows, relation + assets, mandate->row_lower, mandate->row_names},
        {"upper", 1, true, rows, relation + assets, mandate->row_upper, mandate->row_names},
        {"lower", -1, false, assets, relation, mandate->lower, asset_names},
        {"upper", 1, false, assets, relation, mandate->upper, asset_names},
    };
    for (size_t s = 0; s < LENGTH(sides); s++) TRY(describe_side(arena, &sides[s], &text));
    return FAIL(BAD_INPUT, "no portfolio meets all of these, so relax one: %s", text);
}

static Status check_ranges(const double *lower, const double *upper, size_t count,
                           char *const *names, const char *noun) {
    for (size_t k = 0; k < count; k++)
        if (!(lower[k] <= upper[k]) || lower[k] == INFINITY || upper[k] == -INFINITY)
            return FAIL(BAD_INPUT,
                        "nothing lies between the lower %s of %s at %.12g and its upper "
                        "%s at %.12g",
                        noun, names[k], lower[k], noun, upper[k]);
    return OK;
}

Status mandate_check(const Mandate *mandate, char *const *asset_names) {
    TRY(check_ranges(mandate->lower, mandate->upper, mandate->assets, asset_names, "bound"));
    TRY(check_ranges(mandate->row_lower, mandate->row_upper, mandate->rows, mandate->row_names,
                     "limit"));
    SCRATCH(arena);
    Projection projection;
    double *weights;
    PivotOutcome outcome;
    TRY(projection_of_zero(&arena, mandate, &projection, &weights, &outcome));
    if (outcome == PIVOT_SOLVED) return OK;
    /* The relation ties one limit to independent others, so without any one the rest can be met. */
    return refuse_conflict(&arena, mandate, asset_names, projection.pivots.relation, "");
}

/* As the caps' prices grow without bound, so do those of the limits that stand in their way. */
static Status refuse_caps(Arena *arena, const Mandate *mandate, const Qp *qp,
                          char *const *asset_names) {
    size_t items = mandate->assets + mandate->rows;
    double *relation = NULL, largest = 0, cap_prices[CAPS];
    char *text = "";
    TRY(NEW(arena, relation, items));
    qp_prices(qp, relation, relation + mandate->assets);
    qp_cap_prices(qp, cap_prices);
    for (CapKind k = 0; k < CAPS; k++) {
        largest = greater(largest, cap_prices[k]);
        if (mandate->caps[k].is_set)
            TRY(arena_format(arena, &text, "%s%s%s at %.12g", text, *text ? "; " : "", CAP_NAMES[k],
                             mandate->caps[k].most));
    }
    for (size_t k = 0; k < items; k++)
        if (fabs(relation[k]) < 1e-5 * largest) relation[k] = 0;
    return refuse_conflict(arena, mandate, asset_names, relation, text);
}

Status mandate_check_caps(const Mandate *mandate, const double *covariance, const double *holdings,
                          char *const *asset_names) {
    SCRATCH(arena);
    Mandate tried = *mandate;
    Qp *qp = NULL;
    double *zero = NULL, *weights = NULL;
    tried.caps[CAP_TRACKING].is_set &= covariance != NULL;
    tried.caps[CAP_TURNOVER].is_set &= holdings != NULL;
    if (!mandate_has_caps(&tried)) return OK;
    TRY(NEW(&arena, zero, mandate->assets));
    TRY(NEW(&arena, weights, mandate->assets));
    TRY(qp_create(&arena, covariance, &tried, &qp));
    QpTerms terms = {.drift = zero, .holdings = holdings};
    if (qp_solve(qp, terms, weights)) return OK;
    for (CapKind k = 0; k < CAPS; k++) {
        if (!tried.caps[k].is_set) continue;
        tried.caps[k].is_set = false;
        tried.caps[k].is_set = qp_solve(qp, terms, weights);
    }
    qp_solve(qp, terms, weights);
    return refuse_caps(&arena, &tried, qp, asset_names);
}
