/* Making the lanes, and their memory. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "qp/tableau.h"

enum { SLOPES_A_CHUNK = 1024 };

/* With fewer limits than this a pivot is too cheap to be worth saving. */
enum { LEAST_DEALT = 24 };

/* A weight or a row this far past its limit is rounding. */
static const double SLACK = 1e-9;

const float FLAT_SLOPE[MAX_FACE_SIZE * MAX_FACE_SIZE] = {0};

void lane_watch(const Faces *faces, FaceLane *lane, size_t item) {
    int pin = (int)lane->pins[item];
    bool is_value = !pin && !faces->home_pins[item], is_price = pin && faces->home_pins[item];
    lane->outputs.low[item] = is_value              ? faces->lower[item] - SLACK
                              : is_price && pin > 0 ? -faces->price_slack
                                                    : -INFINITY;
    lane->outputs.high[item] = is_value              ? faces->upper[item] + SLACK
                               : is_price && pin < 0 ? faces->price_slack
                                                     : INFINITY;
}

static void copy_watched(Watched to, Watched from, size_t count) {
    memcpy(to.at, from.at, count * sizeof(double));
    memcpy(to.low, from.low, count * sizeof(double));
    memcpy(to.high, from.high, count * sizeof(double));
}

static void copy_rows(FaceLane *to, const FaceLane *from) {
    size_t width = face_padded(from->count);
    for (size_t r = 0; r < from->count; r++)
        memcpy(to->tableau + r * to->capacity, from->tableau + r * from->capacity,
               width * sizeof(double));
    copy_watched(to->inputs, from->inputs, width);
    memcpy(to->item, from->item, from->count * sizeof(size_t));
    to->count = from->count;
}

bool lane_reserve(Faces *faces, FaceLane *lane, size_t rows) {
    if (rows <= lane->capacity) return true;
    FaceLane grown = *lane;
    size_t capacity = grown.capacity = face_padded(rows + rows / 4);
    if (NEW(&faces->growth, grown.tableau, (capacity + 3) * capacity) != OK ||
        NEW(&faces->growth, grown.item, capacity) != OK)
        return false;
    double *after = grown.tableau + capacity * capacity;
    grown.inputs = (Watched){after, after + capacity, after + 2 * capacity};
    if (lane->count) copy_rows(&grown, lane);
    *lane = grown;
    return true;
}

bool lane_copy(Faces *faces, FaceLane *to, const FaceLane *from) {
    if (!lane_reserve(faces, to, from->count)) return false;
    copy_rows(to, from);
    copy_watched(to->outputs, from->outputs, face_padded(faces->watched));
    memcpy(to->offset, from->offset, faces->width * sizeof(double));
    memcpy(to->pins, from->pins, faces->items);
    to->slope = from->slope;
    return true;
}

float *faces_new_slope(Faces *faces) {
    size_t p = faces->size;
    if (faces->next_slope == faces->last_slope) {
        size_t count = faces->watched || faces->lift ? SLOPES_A_CHUNK : 1;
        faces->last_slope = NULL;
        if (NEW(&faces->slopes, faces->next_slope, count * p * p) != OK) return NULL;
        faces->last_slope = faces->next_slope + count * p * p;
    }
    faces->next_slope += p * p;
    return faces->next_slope - p * p;
}

Slope lane_slope(Faces *faces, FaceLane *lane) {
    size_t p = faces->size;
    float *slope = faces_new_slope(faces);
    for (size_t r = 0; slope && r < p; r++)
        for (size_t c = 0; c < p; c++)
            slope[r * p + c] = (float)lane->tableau[r * lane->capacity + c];
    return lane->slope = slope;
}

void faces_pair_lanes(Faces *faces) {
    faces->twins = true;
}

void faces_restart(Faces *faces) {
    faces->started = faces->turns = 0;
    arena_free(&faces->slopes);
    faces->next_slope = faces->last_slope = NULL;
}

bool faces_solve_generally(Faces *faces, const double *z) {
    int n = (int)faces->mandate->assets;
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)faces->size, n, 1, faces->basis, n, z, 1, 0,
                faces->base, 1);
    return qp_solve(faces->qp, (QpTerms){.drift = faces->base}, faces->outputs);
}

static Status create_lane(Arena *arena, const Faces *faces, FaceLane *lane) {
    size_t watched = face_padded(faces->watched);
    TRY(NEW(arena, lane->offset, faces->width + 3 * watched));
    double *after = lane->offset + faces->width;
    lane->outputs = (Watched){after, after + watched, after + 2 * watched};
    return NEW(arena, lane->pins, faces->items);
}

static Status place_at_home(Faces *faces, const double *z) {
    FaceLane *home = &faces->home;
    size_t p = faces->size;
    if (!lane_reserve(faces, home, p + 1)) return FAILED;
    home->count = p + 1;
    for (size_t r = 0; r < home->capacity; r++) {
        if (r <= p)
            memcpy(home->tableau + r * home->capacity, home_row(faces, r) + faces->width,
                   (p + 1) * sizeof(double));
        home->inputs.low[r] = -INFINITY;
        home->inputs.high[r] = INFINITY;
    }
    memcpy(home->offset, home_row(faces, p), faces->width * sizeof(double));
    memcpy(home->pins, faces->home_pins, faces->items);
    for (size_t item = 0; item < face_padded(faces->watched); item++) {
        home->outputs.at[item] = home->offset[item];
        for (size_t j = 0; j < p; j++) home->outputs.at[item] += z[j] * home_row(faces, j)[item];
        home->outputs.low[item] = -INFINITY;
        home->outputs.high[item] = INFINITY;
        if (item < faces->watched) lane_watch(faces, home, item);
    }
    return OK;
}

static void free_memory(void *object) {
    Faces *faces = object;
    arena_free(&faces->growth);
    arena_free(&faces->slopes);
}

static Status create(Arena *arena, const double *covariance, const Mandate *mandate,
                     const double *basis, size_t size, const double *home, Faces **made) {
    size_t n = mandate->assets, items = n + mandate->rows, rows = face_padded(size + 2 + items);
    if (rows > MAX_FACE_ITEMS)
        return FAIL(BAD_INPUT, "the mandate has %zu weights and limits, and paths can keep %d",
                    items, MAX_FACE_ITEMS - MAX_FACE_SIZE - 2 * FACE_MULTIPLE);
    TRY(NEW(arena, *made, 1));
    Faces *faces = *made;
    *faces = (Faces){.covariance = covariance,
                     .basis = basis,
                     .mandate = mandate,
                     .size = size,
                     .items = items,
                     .width = face_padded(items),
                     .price_slack = INFINITY};
    for (size_t i = 0; i < n; i++)
        faces->price_slack = fmin(faces->price_slack, SLACK * covariance[i * (n + 1)]);
    TRY(arena_defer(arena, free_memory, faces));
    TRY(NEW(arena, faces->terms, rows));
    TRY(NEW(arena, faces->near, faces->width));
    TRY(NEW(arena, faces->inputs, rows));
    TRY(NEW(arena, faces->border, 2 * rows));
    TRY(NEW(arena, faces->base, faces->width));
    TRY(NEW(arena, faces->outputs, faces->width));
    TRY(qp_create(arena, covariance, mandate, &faces->qp));
    if (!faces_solve_generally(faces, home))
        return FAIL(FAILED, "the QP that every path starts from could not be solved");
    qp_keep_start(faces->qp);
    TRY(home_create(arena, faces));
    for (size_t l = 0; l < MAX_LANES; l++) TRY(create_lane(arena, faces, &faces->lanes[l]));
    TRY(create_lane(arena, faces, &faces->home));
    return place_at_home(faces, home);
}

static Status create_lifted(Arena *arena, const double *covariance, const Mandate *mandate,
                            const double *basis, size_t size, const double *home, Faces **faces) {
    Lift *lift = NULL;
    TRY(lift_create(arena, covariance, mandate, basis, size, home, &lift));
    TRY(create(arena, lift->covariance, &lift->mandate, lift->basis, lift->size, lift->home,
               faces));
    (*faces)->lift = lift;
    return OK;
}

Status faces_create(Arena *arena, const double *covariance, const Mandate *mandate,
                    const double *basis, size_t size, const double *home, Faces **made) {
    TRY((mandate_caps_weights(mandate) ? create_lifted : create)(arena, covariance, mandate, basis,
                                                                 size, home, made));
    Faces *faces = *made;
    int p = (int)size, n = (int)mandate->assets;
    if (faces->watched < LEAST_DEALT) return OK;
    faces->dealt = size;
    TRY(NEW(arena, faces->gram, size * size));
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, p, p, n, 1, basis, n, basis, n, 0,
                faces->gram, p);
    return NEW(arena, faces->kept, size);
}
