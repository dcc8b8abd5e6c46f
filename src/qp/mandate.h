/* The feasible set:  lower <= u <= upper,  row_lower <= matrix u <= row_upper.
 * An absent limit is infinite, and equal limits are an equality. */
#pragma once

#include "core/arena.h"

typedef struct {
    size_t assets, rows;
    double *lower, *upper;         /* assets */
    double *matrix;                /* rows x assets */
    double *row_lower, *row_upper; /* rows */
    char **row_names;              /* rows; on rank 0 only */
} Mandate;

/* BAD_INPUT, naming the limits in conflict, if no portfolio meets them all. */
Status mandate_check(const Mandate *mandate, char *const *asset_names);

/* A point well inside the mandate. A limit is "tight" if every feasible portfolio meets it exactly,
 * as an equality or because of the others. The centre has slack in all the rest. */
typedef struct {
    double *centre;   /* assets */
    bool *fixed;      /* assets: the weight cannot move */
    bool *tight_rows; /* rows */
    size_t equalities;
    double *normals; /* equalities x assets: orthonormal, zero on fixed weights, and spanning the
                        tight rows there */
} Interior;

Status mandate_interior(Arena *arena, const Mandate *mandate, Interior *interior);
