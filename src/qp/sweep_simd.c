/* One change of a lane's face, by sweeping its tableau. */
#include "qp/row_sums.h"
#include "qp/tableau.h"

/* A pivot must keep this share of the size of the terms that it is the sum of. */
static const double INDEPENDENCE = 1e-10;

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

bool SIMD(lane_add_item)(Faces *faces, FaceLane *lane, size_t item, int pin) {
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

bool SIMD(lane_drop_row)(Faces *faces, FaceLane *lane, size_t row, int side) {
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
