/* The active-set iteration: from any working set to the optimal one, an item at a time. */
#pragma once

#include "qp/point.h"

typedef enum { PIVOT_SOLVED, PIVOT_INFEASIBLE, PIVOT_UNSOLVED, PIVOT_TOO_FAR } PivotOutcome;

typedef struct {
    double *trail; /* items: where each moving value or price has got to, always in range */

    /* items: multiples of the items' normals that sum to zero. After PIVOT_INFEASIBLE they prove
     * it: those of upper limits are positive, and their sum over the limits is negative. */
    double *relation;
    size_t *waived, waivers; /* items out of range by rounding alone, since the last release */
    /* Unless 0, the free assets summed over the pivots may not pass this: PIVOT_TOO_FAR. */
    size_t work_limit;
    size_t most_homotopy_steps; /* after which the dual method takes over */
} Pivots;

Status pivots_create(Arena *arena, const Program *program, Pivots *pivots);

/* `refined` says that the point solved almost the same terms, so a small step needs no refining. */
PivotOutcome pivots_solve(Pivots *pivots, Point *point, bool refined);
