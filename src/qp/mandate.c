#include "qp/mandate.h"

#include <math.h>

#include "qp/projection.h"

enum { NAMED_ASSETS = 3, NAMED_ROWS = 5, NAME_BYTES = 100 };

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

/* The relation ties one limit to independent others, so without any one the rest can be met. */
static Status refuse_conflict(Arena *arena, const Mandate *mandate, char *const *asset_names,
                              const double *relation) {
    size_t assets = mandate->assets, rows = mandate->rows;
    const LimitSide sides[] = {
        {"lower", -1, true, rows, relation + assets, mandate->row_lower, mandate->row_names},
        {"upper", 1, true, rows, relation + assets, mandate->row_upper, mandate->row_names},
        {"lower", -1, false, assets, relation, mandate->lower, asset_names},
        {"upper", 1, false, assets, relation, mandate->upper, asset_names},
    };
    char *text = "";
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
    return refuse_conflict(&arena, mandate, asset_names, projection.pivots.relation);
}
