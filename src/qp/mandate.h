/* The feasible set:  lower <= u <= upper,  row_lower <= matrix u <= row_upper.
 * An absent limit is infinite, and equal limits are an equality. A cap bounds a norm:
 *
 *     gross     |u|_1
 *     turnover  |u - holdings|_1,  in a decision that has holdings
 *     tracking  sqrt((u - benchmark).Sigma (u - benchmark)) */
#pragma once

#include "core/arena.h"

typedef enum { CAP_GROSS, CAP_TURNOVER, CAP_TRACKING, CAPS } CapKind;

typedef struct {
    bool is_set;
    double most;
} Cap;

/* The keys that set them. */
extern char *const CAP_NAMES[CAPS];

typedef struct {
    size_t assets, rows;
    double *lower, *upper;         /* assets */
    double *matrix;                /* rows x assets */
    double *row_lower, *row_upper; /* rows */
    char **row_names;              /* rows; on rank 0 only */
    Cap caps[CAPS];
    double *benchmark; /* assets; null without a cap on tracking */
} Mandate;

/* Whether a cap limits the weights themselves, whatever is held. */
static inline bool mandate_caps_weights(const Mandate *mandate) {
    return mandate->caps[CAP_GROSS].is_set || mandate->caps[CAP_TRACKING].is_set;
}

static inline bool mandate_has_caps(const Mandate *mandate) {
    return mandate_caps_weights(mandate) || mandate->caps[CAP_TURNOVER].is_set;
}

/* The upper limit of row 0 if that row is the sum of the weights; else infinite. */
double mandate_max_total(const Mandate *mandate);

/* BAD_INPUT, naming the limits in conflict, if no portfolio meets all the bounds and rows. */
Status mandate_check(const Mandate *mandate, char *const *asset_names);

/* After that, the same with the caps. A null covariance leaves out the cap on tracking, and null
 * holdings the cap on turnover. */
Status mandate_check_caps(const Mandate *mandate, const double *covariance, const double *holdings,
                          char *const *asset_names);

/* A point well inside the bounds and rows. A limit is "tight" if every feasible portfolio meets it
 * exactly, as an equality or because of the others. The centre has slack in all the rest. */
typedef struct {
    double *centre;   /* assets */
    bool *fixed;      /* assets: the weight cannot move */
    bool *tight_rows; /* rows */
    size_t equalities;
    double *normals; /* equalities x assets: orthonormal, zero on fixed weights, and spanning the
                        tight rows there */
} Interior;

Status mandate_interior(Arena *arena, const Mandate *mandate, Interior *interior);
