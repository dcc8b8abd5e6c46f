/* Following a lane from face to face. Vectors run along the tableaux' rows. */
#include <string.h>

#include "qp/row_sums.h"
#include "qp/tableau.h"

enum { LISTED_SPAN = 4 };

/* With fewer prices than this, all are watched at every pivot. */
enum { LEAST_SCREENED = 128 };

/* Added to an output's number in its key. */
enum { OUTPUT_TAG = MAX_FACE_ITEMS };

/* The outputs with the unknown inputs at 0. */
INLINE void find_base(const Faces *faces, const FaceLane *lane, const double *z, size_t length) {
    RowSum rows = {.start = lane->offset,
                   .amounts = z,
                   .first = faces->table,
                   .stride = home_stride(faces),
                   .count = faces->size};
    add_rows(rows, faces->base, length);
}

/* V u, the constant's gradient, and the unknown inputs. */
INLINE void find_inputs(const Faces *faces, const FaceLane *lane, const double *z) {
    RowSum rows = {.start = lane->tableau + faces->size * lane->capacity,
                   .amounts = z,
                   .first = lane->tableau,
                   .stride = lane->capacity,
                   .count = faces->size};
    add_rows(rows, faces->inputs, lane->count);
}

INLINE RowSum output_rows(const Faces *faces, const FaceLane *lane) {
    size_t first = faces->size + 1;
    for (size_t r = first; r < lane->count; r++)
        faces->terms[r - first] = home_item_row(faces, lane->item[r]);
    return (RowSum){.start = faces->base,
                    .amounts = faces->inputs + first,
                    .listed = faces->terms,
                    .count = lane->count - first};
}

INLINE void find_outputs(const Faces *faces, const FaceLane *lane, size_t length) {
    add_rows(output_rows(faces, lane), faces->outputs, length);
}

/* Some vectors of an array: those from `start` on, or else those that begin where listed. */
typedef struct {
    size_t start, count;
    const size_t *listed;
} Vectors;

INLINE Vectors vectors_between(size_t start, size_t end) {
    return (Vectors){start, divide_up(end - start, DOUBLE_LANES), NULL};
}

INLINE size_t vector_at(Vectors vectors, size_t s) {
    return vectors.listed ? vectors.listed[s] : vectors.start + s * DOUBLE_LANES;
}

INLINE void find_listed_outputs(const Faces *faces, const FaceLane *lane, Vectors vectors) {
    RowSum rows = output_rows(faces, lane);
    for (size_t first = 0; first < vectors.count; first += LISTED_SPAN) {
        size_t at[LISTED_SPAN];
        Doubles part[LISTED_SPAN];
        for (size_t s = 0; s < LISTED_SPAN; s++) {
            at[s] = vectors.listed[size_min(first + s, vectors.count - 1)];
            part[s] = DOUBLES(rows.start, at[s]);
        }
        for (size_t r = 0; r < rows.count; r++)
            for (size_t s = 0; s < LISTED_SPAN; s++)
                part[s] += rows.amounts[r] * DOUBLES(rows.listed[r], at[s]);
        for (size_t s = 0; s < LISTED_SPAN; s++) DOUBLES(faces->outputs, at[s]) = part[s];
    }
}

/* The first limit on the way: an item's output, or a row's input, and the side that it leaves by.
 */
typedef struct {
    double share;
    size_t index;
    int side;
    bool is_input;
} FaceChange;

INLINE Longs are_outside(Watched watched, const double *end, size_t v) {
    return (Longs)(DOUBLES(end, v) < DOUBLES(watched.low, v)) |
           (Longs)(DOUBLES(end, v) > DOUBLES(watched.high, v));
}

INLINE Longs any_outside(Watched watched, const double *end, Vectors vectors) {
    Longs outside = {0};
    for (size_t s = 0; s < vectors.count; s++)
        outside |= are_outside(watched, end, vector_at(vectors, s));
    return outside;
}

/* A branch for each limit would be mispredicted. So each has a key, which is 1 + its share of the
 * way with its number in the last bits, and the least key wins. */
INLINE Doubles least_keys(Watched watched, const double *end, Vectors vectors, uint64_t tag,
                          Doubles least) {
    Longs number;
    for (int i = 0; i < DOUBLE_LANES; i++) number[i] = tag + (size_t)i;
    for (size_t s = 0; s < vectors.count; s++) {
        size_t v = vector_at(vectors, s);
        Doubles to = DOUBLES(end, v), at = DOUBLES(watched.at, v), high = DOUBLES(watched.high, v);
        Doubles share =
            (doubles_select((Longs)(to > high), high, DOUBLES(watched.low, v)) - at) / (to - at);
        share = (Doubles)((Longs)share & (Longs)(share > 0) & (Longs)(share <= 1));
        Doubles key =
            (Doubles)(((Longs)(1 + share) & ~(2 * (uint64_t)OUTPUT_TAG - 1)) | (number + v));
        least = doubles_select(are_outside(watched, end, v) & (Longs)(key < least), key, least);
    }
    return least;
}

INLINE FaceChange find_first(const Faces *faces, const FaceLane *lane, Vectors inputs,
                             Vectors outputs) {
    Doubles keys = least_keys(lane->inputs, faces->inputs, inputs, 0, doubles_of(INFINITY));
    Longs bits = (Longs)least_keys(lane->outputs, faces->outputs, outputs, OUTPUT_TAG, keys);
    uint64_t least = bits[0];
    for (int i = 1; i < DOUBLE_LANES; i++) least = bits[i] < least ? bits[i] : least;
    size_t i = (size_t)(least & (OUTPUT_TAG - 1));
    bool is_input = !(least & OUTPUT_TAG);
    const Watched *watched = is_input ? &lane->inputs : &lane->outputs;
    double end = (is_input ? faces->inputs : faces->outputs)[i];
    bool above = end > watched->high[i];
    double share =
        ((above ? watched->high : watched->low)[i] - watched->at[i]) / (end - watched->at[i]);
    return (FaceChange){share > 0 && share <= 1 ? share : 0, i, above ? 1 : -1, is_input};
}

INLINE void advance(double *at, const double *end, Vectors vectors, double share) {
    for (size_t s = 0; s < vectors.count; s++) {
        size_t v = vector_at(vectors, s);
        DOUBLES(at, v) += share * (DOUBLES(end, v) - DOUBLES(at, v));
    }
}

/* Goes as far towards z as the inputs and these outputs allow. False if that is the whole way. */
INLINE bool go_towards(const Faces *faces, FaceLane *lane, const double *z, Vectors outputs,
                       FaceChange *first) {
    Vectors inputs = vectors_between((faces->size + 1) / DOUBLE_LANES * DOUBLE_LANES, lane->count);
    find_inputs(faces, lane, z);
    if (outputs.listed)
        find_listed_outputs(faces, lane, outputs);
    else
        find_outputs(faces, lane, faces->watched);
    bool stops = longs_signs(any_outside(lane->inputs, faces->inputs, inputs) |
                             any_outside(lane->outputs, faces->outputs, outputs));
    if (stops) *first = find_first(faces, lane, inputs, outputs);
    double share = stops ? first->share : 1;
    advance(lane->inputs.at, faces->inputs, inputs, share);
    advance(lane->outputs.at, faces->outputs, outputs, share);
    return stops;
}

/* The outputs to watch until the next look at all: every value, and the prices that are set to
 * turn. A price that is not watched stands still, as if its item's drift were bent to hold it, and
 * that look straightens the drift again. */
INLINE Vectors list_near(const Faces *faces, const FaceLane *lane) {
    size_t count = 0;
    EACH_DOUBLES (v, faces->watched) {
        faces->near[count] = v;
        count += v < faces->values || longs_signs(are_outside(lane->outputs, faces->outputs, v));
    }
    return (Vectors){.count = count, .listed = faces->near};
}

/* Puts the lane on the face that the general solver finds. Freeing comes first, so that the pinned
 * limits are independent throughout. */
static bool place_generally(Faces *faces, FaceLane *lane, const double *z) {
    if (!faces_solve_generally(faces, z) || !lane_copy(faces, lane, &faces->home)) return false;
    for (size_t item = 0; item < faces->watched; item++)
        if (lane->pins[item] && lane->pins[item] != qp_pin(faces->qp, faces->source[item]) &&
            !SIMD(lane_add_item)(faces, lane, item, 0))
            return false;
    for (size_t row = lane->count; row-- > faces->size + 1;) {
        int pin = qp_pin(faces->qp, faces->source[lane->item[row]]);
        if (pin && !SIMD(lane_drop_row)(faces, lane, row, pin)) return false;
    }
    for (size_t item = 0; item < faces->watched; item++) {
        int pin = qp_pin(faces->qp, faces->source[item]);
        if (pin && !faces->home_pins[item] && !SIMD(lane_add_item)(faces, lane, item, pin))
            return false;
    }
    find_base(faces, lane, z, faces->watched);
    find_inputs(faces, lane, z);
    find_outputs(faces, lane, faces->watched);
    memcpy(lane->inputs.at, faces->inputs, lane->count * sizeof(double));
    memcpy(lane->outputs.at, faces->outputs, faces->watched * sizeof(double));
    return true;
}

/* Leaves the optimal face's inputs in faces->inputs. Ties can make the path circle or stall, and
 * the general solver then finds the face. */
INLINE bool follow(Faces *faces, FaceLane *lane, const double *z) {
    FaceChange first = {0};
    Vectors near = {0};
    find_base(faces, lane, z, faces->watched);
    for (size_t turn = 0; turn < 2 * faces->watched + 8; turn++) {
        if (!near.listed || !go_towards(faces, lane, z, near, &first)) {
            if (!go_towards(faces, lane, z, vectors_between(0, faces->watched), &first))
                return true;
            if (faces->watched - faces->values >= LEAST_SCREENED) near = list_near(faces, lane);
        }
        faces->turns++;
        if (first.is_input ? !SIMD(lane_drop_row)(faces, lane, first.index, first.side)
                           : !SIMD(lane_add_item)(faces, lane, first.index,
                                                  lane->pins[first.index] ? 0 : first.side))
            break;
    }
    return place_generally(faces, lane, z);
}

bool SIMD(lane_follow)(Faces *faces, FaceLane *lane, const double *z) {
    return follow(faces, lane, z);
}

/* A freed weight's move is from the bound that it left. */
void SIMD(lane_weights)(const Faces *faces, const FaceLane *lane, const double *z,
                        double *weights) {
    double *values = faces->outputs;
    find_base(faces, lane, z, faces->items);
    find_outputs(faces, lane, faces->items);
    for (size_t row = faces->size + 1; row < lane->count; row++) {
        size_t item = lane->item[row];
        if (faces->home_pins[item])
            values[item] =
                faces->inputs[row] +
                (lane->inputs.low[row] == -MOVE_SLACK ? faces->lower : faces->upper)[item];
    }
    for (size_t item = 0; item < faces->items; item++) {
        double lower = faces->lower[item], upper = faces->upper[item];
        if (faces->source[item] >= faces->mandate->assets) continue;
        weights[faces->source[item]] = !lane->pins[item] ? fmin(fmax(values[item], lower), upper)
                                       : lane->pins[item] < 0 ? lower
                                                              : upper;
    }
}

static bool solve_lane(Faces *faces, size_t l, const double *z, Slope *slope) {
    FaceLane *lane = &faces->lanes[l];
    if (!lane_start(faces, l) || !follow(faces, lane, z)) return false;
    if (slope) *slope = lane->slope ? lane->slope : lane_slope(faces, lane);
    return !slope || *slope;
}

/* u.Sigma u = z.V u - the constant's gradient. A lane that fails starts afresh the next time. */
void SIMD(faces_solve)(Faces *faces, DoubleField *z, DoubleField *out, size_t lanes, Slope *slopes,
                       double *weights) {
    SIMD(faces_deal)(faces, z, lanes >> faces->twins);
    if (faces->lift) {
        lift_solve(faces, z, out, lanes, slopes, weights);
        return;
    }
    size_t p = faces->size, n = faces->mandate->assets;
    for (size_t turn = 0; turn < lanes; turn++) {
        size_t l = lane_in_turn(faces, turn, lanes), place = turn >> faces->twins;
        double terms[MAX_FACE_SIZE], total = 0;
        for (size_t j = 0; j < p; j++) total += terms[j] = z[j][l];
        if (isfinite(total) && solve_lane(faces, place, terms, slopes ? slopes + l : NULL)) {
            for (size_t j = 0; j <= p; j++) out[j][l] = faces->inputs[j];
            if (weights) SIMD(lane_weights)(faces, &faces->lanes[place], terms, weights + l * n);
            continue;
        }
        faces->lanes[place].count = 0;
        if (slopes) slopes[l] = FLAT_SLOPE;
        for (size_t j = 0; j <= p; j++) out[j][l] = NAN;
        for (size_t i = 0; weights && i < n; i++) weights[l * n + i] = NAN;
    }
    EACH_DOUBLES (l, lanes) {
        Doubles risk = -DOUBLES(out[p], l);
        for (size_t j = 0; j < p; j++) risk += DOUBLES(z[j], l) * DOUBLES(out[j], l);
        DOUBLES(out[p], l) = risk;
    }
}
