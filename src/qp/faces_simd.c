/* Following a lane from face to face. Vectors run along the tableaux' rows. */
#include <string.h>

#include "core/simd/vector.h"
#include "qp/tableau.h"

/* A pivot must keep this share of the size of the terms that it is the sum of. */
static const double INDEPENDENCE = 1e-10;

static const double MOVE_SLACK = 1e-9;

enum { WIDE_SPAN = 7 };

/* Added to an output's number in its key. */
enum { OUTPUT_TAG = MAX_FACE_ITEMS };

/* sum = start + the rows times their amounts. The rows are `stride` apart, or else listed. */
typedef struct {
    const double *start, *amounts, *first;
    const double *const *listed;
    size_t stride, count;
} RowSum;

INLINE void add_span(RowSum rows, double *sum, size_t i, const size_t span) {
    Doubles part[WIDE_SPAN];
#pragma GCC unroll 7
    for (size_t s = 0; s < span; s++) part[s] = DOUBLES(rows.start, i + s * DOUBLE_LANES);
    for (size_t r = 0; r < rows.count; r++) {
        const double *row = rows.listed ? rows.listed[r] : rows.first + r * rows.stride;
#pragma GCC unroll 7
        for (size_t s = 0; s < span; s++)
            part[s] += rows.amounts[r] * DOUBLES(row, i + s * DOUBLE_LANES);
    }
#pragma GCC unroll 7
    for (size_t s = 0; s < span; s++) DOUBLES(sum, i + s * DOUBLE_LANES) = part[s];
}

INLINE void add_rows(RowSum rows, double *sum, size_t length) {
    size_t i = 0, left = divide_up(length, DOUBLE_LANES);
    for (; left >= WIDE_SPAN; left -= WIDE_SPAN, i += (size_t)WIDE_SPAN * DOUBLE_LANES)
        add_span(rows, sum, i, WIDE_SPAN);
    if (left & 4) add_span(rows, sum, i, 4);
    if (left & 2) add_span(rows, sum, i + (left & 4) * DOUBLE_LANES, 2);
    if (left & 1) add_span(rows, sum, i + (left & 6) * DOUBLE_LANES, 1);
}

/* The outputs with the unknown inputs at 0. */
INLINE void find_base(const Faces *faces, const FaceLane *lane, const double *z, size_t length) {
    RowSum rows = {.start = lane->offset,
                   .amounts = z,
                   .first = faces->table,
                   .stride = (size_t)(home_row(faces, 1) - faces->table),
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

INLINE void find_outputs(const Faces *faces, const FaceLane *lane, size_t length) {
    size_t first = faces->size + 1;
    for (size_t r = first; r < lane->count; r++)
        faces->terms[r - first] = home_item_row(faces, lane->item[r]);
    RowSum rows = {.start = faces->base,
                   .amounts = faces->inputs + first,
                   .listed = faces->terms,
                   .count = lane->count - first};
    add_rows(rows, faces->outputs, length);
}

/* tableau -= row row^T / pivot. The row is zero past the lane's count. */
static void sweep(const FaceLane *lane, const double *row, double pivot) {
    double scale = 1 / pivot;
    for (size_t r = 0, count = lane->count; r < count; r++) {
        double *own = lane->tableau + r * lane->capacity, times = scale * row[r];
        EACH_DOUBLES (c, count) DOUBLES(own, c) -= times * DOUBLES(row, c);
    }
}

static void set_range(Watched watched, size_t index, double at, double low, double high) {
    watched.at[index] = at;
    watched.low[index] = low;
    watched.high[index] = high;
}

/* The item's row of the lane's tableau, were it there unswept, with its output fixed at `target`.
 * Returns its diagonal entry, or 0 if the item depends on those that are pinned. */
static double find_border(const Faces *faces, const FaceLane *lane, size_t item, double target,
                          double *border) {
    size_t p = faces->size, first = p + 1, count = lane->count;
    const double *home = home_item_row(faces, item);
    double *amounts = faces->inputs, pivot = home[item], size = fabs(pivot);
    EACH_DOUBLES (c, face_padded(count + 1))
        DOUBLES(border, c) = c < p ? DOUBLES(home, faces->width + c) : doubles_of(0);
    border[p] = lane->offset[item] - target;
    for (size_t r = first; r < count; r++) amounts[r - first] = home[lane->item[r]];
    RowSum rows = {.start = border,
                   .amounts = amounts,
                   .first = lane->tableau + first * lane->capacity,
                   .stride = lane->capacity,
                   .count = count - first};
    add_rows(rows, border, count);
    for (size_t c = count; c < face_padded(count); c++) border[c] = 0;
    for (size_t r = first; r < count; r++) {
        pivot += amounts[r - first] * border[r];
        size += fabs(amounts[r - first] * border[r]);
    }
    return (faces->home_pins[item] ? -pivot : pivot) > INDEPENDENCE * size ? pivot : 0;
}

/* Pins an item that is free at home, or with a `pin` of 0 frees one that is pinned there. */
static bool add_item(Faces *faces, FaceLane *lane, size_t item, int pin) {
    if (!home_find_row(faces, item) || !lane_reserve(faces, lane, lane->count + 1)) return false;
    double *border = faces->border, room = faces->upper[item] - faces->lower[item];
    double pivot = find_border(faces, lane, item,
                               !pin      ? 0
                               : pin < 0 ? faces->lower[item]
                                         : faces->upper[item],
                               border);
    if (pivot == 0) return false;
    sweep(lane, border, pivot);
    size_t last = lane->count++;
    double *row = lane->tableau + last * lane->capacity;
    border[last] = 1;
    EACH_DOUBLES (c, face_padded(last + 1)) DOUBLES(row, c) = DOUBLES(border, c) * (-1 / pivot);
    for (size_t r = 0; r < last; r++) lane->tableau[r * lane->capacity + last] = row[r];
    for (size_t r = last; r < face_padded(last + 1); r++)
        set_range(lane->inputs, r, 0, -INFINITY, INFINITY);
    lane->item[last] = item;
    if (!pin && lane->pins[item] < 0)
        set_range(lane->inputs, last, 0, -MOVE_SLACK, room + MOVE_SLACK);
    if (!pin && lane->pins[item] > 0)
        set_range(lane->inputs, last, 0, -room - MOVE_SLACK, MOVE_SLACK);
    if (pin < 0 && room > 0) lane->inputs.low[last] = -faces->price_slack;
    if (pin > 0 && room > 0) lane->inputs.high[last] = faces->price_slack;
    lane->pins[item] = (int8_t)pin;
    lane_watch(faces, lane, item);
    lane->slope = NULL;
    return true;
}

/* Fixes a row's input again: a force at 0, or a move at the end of its range on that side. */
static bool drop_row(Faces *faces, FaceLane *lane, size_t row, int side) {
    size_t item = lane->item[row], p = faces->size, last = lane->count - 1, stride = lane->capacity;
    double *border = faces->border, *tableau = lane->tableau, pivot = tableau[row * (stride + 1)];
    bool moves = faces->home_pins[item],
         far = moves && (side > 0) == (lane->inputs.low[row] == -MOVE_SLACK);
    double move = far ? side * (faces->upper[item] - faces->lower[item]) : 0;
    const double *home = home_item_row(faces, item);
    if (moves && !(pivot * fabs(home[item]) > INDEPENDENCE)) return false;
    EACH_DOUBLES (c, face_padded(last + 1)) DOUBLES(border, c) = DOUBLES(tableau + row * stride, c);
    for (size_t c = last + 1; c < face_padded(last + 1); c++) border[c] = 0;
    border[p] -= move;
    sweep(lane, border, pivot);
    EACH_DOUBLES (c, last + 1)
        DOUBLES(tableau + row * stride, c) = DOUBLES(tableau + last * stride, c);
    for (size_t r = 0; r < last; r++) tableau[r * stride + row] = tableau[r * stride + last];
    lane->item[row] = lane->item[last];
    set_range(lane->inputs, row, lane->inputs.at[last], lane->inputs.low[last],
              lane->inputs.high[last]);
    set_range(lane->inputs, last, 0, -INFINITY, INFINITY);
    lane->count = last;
    if (far) {
        EACH_DOUBLES (i, faces->width) DOUBLES(lane->offset, i) += move * DOUBLES(home, i);
        EACH_DOUBLES (i, faces->watched) DOUBLES(faces->base, i) += move * DOUBLES(home, i);
    }
    lane->pins[item] = (int8_t)(moves ? side : 0);
    lane_watch(faces, lane, item);
    lane->slope = NULL;
    return true;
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

INLINE Longs any_outside(Watched watched, const double *end, size_t start, size_t count) {
    Longs outside = {0};
    for (size_t v = start; v < count; v += DOUBLE_LANES) outside |= are_outside(watched, end, v);
    return outside;
}

/* A branch for each limit would be mispredicted. So each has a key, which is 1 + its share of the
 * way with its number in the last bits, and the least key wins. */
INLINE Doubles least_keys(Watched watched, const double *end, size_t start, size_t count,
                          uint64_t tag, Doubles least) {
    Longs number;
    for (int i = 0; i < DOUBLE_LANES; i++) number[i] = tag + start + (size_t)i;
    for (size_t v = start; v < count; v += DOUBLE_LANES, number += DOUBLE_LANES) {
        Doubles to = DOUBLES(end, v), at = DOUBLES(watched.at, v), high = DOUBLES(watched.high, v);
        Doubles share =
            (doubles_select((Longs)(to > high), high, DOUBLES(watched.low, v)) - at) / (to - at);
        share = (Doubles)((Longs)share & (Longs)(share > 0) & (Longs)(share <= 1));
        Doubles key = (Doubles)(((Longs)(1 + share) & ~(2 * (uint64_t)OUTPUT_TAG - 1)) | number);
        least = doubles_select(are_outside(watched, end, v) & (Longs)(key < least), key, least);
    }
    return least;
}

INLINE FaceChange find_first(const Faces *faces, const FaceLane *lane, size_t start) {
    Doubles keys =
        least_keys(lane->inputs, faces->inputs, start, lane->count, 0, doubles_of(INFINITY));
    Longs bits =
        (Longs)least_keys(lane->outputs, faces->outputs, 0, faces->watched, OUTPUT_TAG, keys);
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

INLINE void advance(double *at, const double *end, size_t start, size_t count, double share) {
    for (size_t i = start; i < count; i += DOUBLE_LANES)
        DOUBLES(at, i) += share * (DOUBLES(end, i) - DOUBLES(at, i));
}

/* Goes as far towards z as the lane's face allows. False if that is the whole way. */
INLINE bool go_towards(const Faces *faces, FaceLane *lane, const double *z, FaceChange *first) {
    size_t start = (faces->size + 1) / DOUBLE_LANES * DOUBLE_LANES;
    find_inputs(faces, lane, z);
    find_outputs(faces, lane, faces->watched);
    bool stops = longs_signs(any_outside(lane->inputs, faces->inputs, start, lane->count) |
                             any_outside(lane->outputs, faces->outputs, 0, faces->watched));
    if (stops) *first = find_first(faces, lane, start);
    double share = stops ? first->share : 1;
    advance(lane->inputs.at, faces->inputs, start, lane->count, share);
    advance(lane->outputs.at, faces->outputs, 0, faces->watched, share);
    return stops;
}

/* Puts the lane on the face that the general solver finds. Freeing comes first, so that the pinned
 * limits are independent throughout. */
static bool place_generally(Faces *faces, FaceLane *lane, const double *z) {
    if (!faces_solve_generally(faces, z) || !lane_copy(faces, lane, &faces->home)) return false;
    for (size_t item = 0; item < faces->watched; item++)
        if (lane->pins[item] && lane->pins[item] != qp_pin(faces->qp, faces->source[item]) &&
            !add_item(faces, lane, item, 0))
            return false;
    for (size_t row = lane->count; row-- > faces->size + 1;) {
        int pin = qp_pin(faces->qp, faces->source[lane->item[row]]);
        if (pin && !drop_row(faces, lane, row, pin)) return false;
    }
    for (size_t item = 0; item < faces->watched; item++) {
        int pin = qp_pin(faces->qp, faces->source[item]);
        if (pin && !faces->home_pins[item] && !add_item(faces, lane, item, pin)) return false;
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
    find_base(faces, lane, z, faces->watched);
    for (size_t turn = 0; turn < 2 * faces->watched + 8; turn++) {
        if (!go_towards(faces, lane, z, &first)) return true;
        faces->turns++;
        if (first.is_input
                ? !drop_row(faces, lane, first.index, first.side)
                : !add_item(faces, lane, first.index, lane->pins[first.index] ? 0 : first.side))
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
