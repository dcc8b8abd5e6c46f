/* The tableaux behind faces.h. Items are the assets and the rows of limits.
 *
 * At home each item has an input and an output. A free item's input is a force on it, which is
 * minus its price, and its output is its value. A pinned item's input is its move, and its output
 * its price. The objective is a quadratic form in the inputs, z and the constant 1, whose gradient
 * is the outputs and V u. The home tableau T is its matrix.
 *
 * A lane pins a free item, or frees a pinned one, by making its input unknown and fixing its
 * output: at the limit, or at a price of 0. Its own tableau is T on (z, 1, those items), swept on
 * the items. */
#pragma once

#include <lapacke.h>

#include "qp/lift.h"

enum { MAX_FACE_ITEMS = 1 << 15 };
enum { FACE_MULTIPLE = 8 }; /* the widest vector of doubles */

/* How far a freed weight may pass the ends of its range. */
static const double MOVE_SLACK = 1e-9;

/* Values that must stay in ranges, and where they are on the lane's way. */
typedef struct {
    double *at, *low, *high;
} Watched;

typedef struct {
    size_t count, capacity; /* of the tableau's rows, which are `capacity` apart */
    double *tableau;
    size_t *item;    /* of each row past the constant's */
    Watched inputs;  /* by row */
    Watched outputs; /* by item */
    double *offset;  /* the outputs at z = 0, with the unknown inputs at 0 */
    int8_t *pins;    /* -1 or 1 at a lower or an upper limit, else 0 */
    Slope slope;     /* null until it is asked for */
} FaceLane;

/* Items are numbered so that the first `watched` are those that can change their pin, and the
 * first `values` of those are free at home. */
struct Faces {
    const double *covariance, *basis;
    const Mandate *mandate;
    const Lift *lift; /* null without caps on weights; else the rest describes its larger problem */
    size_t size, items, watched, values; /* p, n + m */
    size_t width;                        /* items, padded */
    size_t *source;                      /* each item's asset, or n + its row */
    double *lower, *upper, price_slack;
    int8_t *home_pins;
    /* T's rows, for z, the constant and then the watched items: the outputs, and after `width` of
     * them those for z and the constant. An item's row is found when a lane first needs it. */
    double *table;
    bool *has_row;
    size_t unknowns,
        *place; /* the home's equations, and each free asset's and pinned row's place */
    double *equations, *solution, *weights, *prices;
    lapack_int *pivots;
    Qp *qp;
    FaceLane home, lanes[MAX_LANES];
    bool twins;
    /* For deal_simd.c: how many of the terms it reads, or 0 if the problem is too small to gain. */
    size_t dealt, turns; /* and the pivots since the last deal */
    double *gram;
    DoubleField *kept;
    size_t parent[MAX_LANES]; /* whose face a lane starts from; its own number for the home */
    size_t started;           /* lanes that have a place */
    Arena growth, slopes;     /* hold the lanes' tableaux, and their slopes until a restart */
    float *next_slope, *last_slope;
    size_t *near;                             /* see list_near */
    const double **terms;                     /* rows to be added up */
    double *inputs, *base, *outputs, *border; /* work space */
};

static inline size_t face_padded(size_t count) {
    return divide_up(count, FACE_MULTIPLE) * FACE_MULTIPLE;
}

/* An odd number of cache lines, so that a column's entries do not compete for one set of them. */
static inline size_t home_stride(const Faces *faces) {
    return (faces->width + face_padded(faces->size + 1)) | FACE_MULTIPLE;
}

static inline double *home_row(const Faces *faces, size_t row) {
    return faces->table + row * home_stride(faces);
}

static inline double *home_item_row(const Faces *faces, size_t item) {
    return home_row(faces, faces->size + 1 + item);
}

/* home.c. Factorises the face that the general solver has just found, and fills T's first rows. */
Status home_create(Arena *arena, Faces *faces);

/* False if LAPACK fails. */
bool home_find_row(Faces *faces, size_t item);

/* faces.c. Those that return a truth are false for want of memory, or of a solution. */
bool faces_solve_generally(Faces *faces, const double *z);
bool lane_reserve(Faces *faces, FaceLane *lane, size_t rows);
bool lane_copy(Faces *faces, FaceLane *to, const FaceLane *from);
float *faces_new_slope(Faces *faces);
Slope lane_slope(Faces *faces, FaceLane *lane);

/* That of a lane which has failed. */
extern const float FLAT_SLOPE[MAX_FACE_SIZE * MAX_FACE_SIZE];

/* Unless lane l has a place, gives it its parent's, or the home. */
static inline bool lane_start(Faces *faces, size_t l) {
    FaceLane *lane = &faces->lanes[l];
    if (l < faces->started && lane->count) return true;
    const FaceLane *parent = &faces->lanes[l < faces->started ? l : faces->parent[l]];
    faces->started = size_max(faces->started, l + 1);
    return lane_copy(faces, lane, parent != lane && parent->count ? parent : &faces->home);
}

/* Twins are solved one after the other. */
static inline size_t lane_in_turn(const Faces *faces, size_t turn, size_t lanes) {
    return faces->twins ? turn / 2 + turn % 2 * (lanes / 2) : turn;
}

/* sweep_simd.c. Pins an item that is free at home, or with a `pin` of 0 frees one that is pinned
 * there. */
SIMD_DECLARE(bool, lane_add_item, (Faces * faces, FaceLane *lane, size_t item, int pin));

/* Fixes a row's input again: a force at 0, or a move at the end of its range on that side. */
SIMD_DECLARE(bool, lane_drop_row, (Faces * faces, FaceLane *lane, size_t row, int side));

/* deal_simd.c: before the first `count` lanes move to z. */
SIMD_DECLARE(void, faces_deal, (Faces * faces, DoubleField *z, size_t count));

/* faces_simd.c: moves a lane to the optimal face for z; and then writes its weights. */
SIMD_DECLARE(bool, lane_follow, (Faces * faces, FaceLane *lane, const double *z));
SIMD_DECLARE(void, lane_weights,
             (const Faces *faces, const FaceLane *lane, const double *z, double *weights));

/* Sets the range of an item's output from its pin. */
void lane_watch(const Faces *faces, FaceLane *lane, size_t item);
