/* The home tableau. With F the free assets and A the pinned rows, a force g and moves of the pinned
 * items give the free weights u and the rows' prices y by
 *
 *     Sigma_FF u + A_F^T y = g_F - Sigma_FU u_U        A_F u = the rows' moves - A_U u_U */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "qp/tableau.h"

static const size_t NO_PLACE = SIZE_MAX;

static double limit_of(const Mandate *mandate, size_t source, int side) {
    size_t n = mandate->assets;
    if (source < n) return (side < 0 ? mandate->lower : mandate->upper)[source];
    return (side < 0 ? mandate->row_lower : mandate->row_upper)[source - n];
}

static bool can_change(const Faces *faces, size_t source) {
    double lower = limit_of(faces->mandate, source, -1),
           upper = limit_of(faces->mandate, source, 1);
    return qp_pin(faces->qp, source) ? lower < upper : isfinite(lower) || isfinite(upper);
}

static void number_items(Faces *faces) {
    size_t n = faces->mandate->assets;
    for (size_t source = 0; source < faces->items; source++) {
        faces->watched += can_change(faces, source);
        faces->values += can_change(faces, source) && !qp_pin(faces->qp, source);
    }
    size_t next[] = {0, faces->values, faces->watched};
    for (size_t source = 0; source < faces->items; source++) {
        int pin = qp_pin(faces->qp, source);
        size_t item = next[can_change(faces, source) ? pin != 0 : 2]++;
        faces->source[item] = source;
        faces->home_pins[item] = (int8_t)pin;
        faces->lower[item] = limit_of(faces->mandate, source, -1);
        faces->upper[item] = limit_of(faces->mandate, source, 1);
        faces->place[source] = (source < n) == (pin == 0) ? faces->unknowns++ : NO_PLACE;
    }
}

/* Item `source`'s row of (Sigma; A). */
static const double *coefficients(const Faces *faces, size_t source) {
    size_t n = faces->mandate->assets;
    return source < n ? faces->covariance + source * n : faces->mandate->matrix + (source - n) * n;
}

static Status factorise(Arena *arena, Faces *faces) {
    size_t n = faces->mandate->assets, size = faces->unknowns;
    TRY(NEW(arena, faces->equations, size * size));
    TRY(NEW(arena, faces->pivots, size));
    for (size_t source = 0; source < faces->items; source++)
        for (size_t i = 0; faces->place[source] != NO_PLACE && i < n; i++)
            if (faces->place[i] != NO_PLACE)
                faces->equations[faces->place[source] * size + faces->place[i]] =
                    coefficients(faces, source)[i];
    if (size && LAPACKE_dsytrf(LAPACK_COL_MAJOR, 'U', (int)size, faces->equations, (int)size,
                               faces->pivots))
        return FAIL(FAILED, "the face that every path starts from could not be factorised");
    return OK;
}

/* Moves an asset's weight, or raises a row's price. faces->prices holds the assets' prices, and
 * then what is left of each row's move. */
static void push(const Faces *faces, size_t source, double amount) {
    const Mandate *mandate = faces->mandate;
    size_t n = mandate->assets;
    faces->weights[source] += amount;
    cblas_daxpy((int)n, -amount, coefficients(faces, source), 1, faces->prices, 1);
    if (source < n)
        cblas_daxpy((int)mandate->rows, -amount, mandate->matrix + source, (int)n,
                    faces->prices + n, 1);
}

/* From the forces and moves that faces->prices and faces->weights hold, which it clears. */
static bool solve_row(const Faces *faces, double *row) {
    size_t n = faces->mandate->assets;
    int size = (int)faces->unknowns;
    for (size_t source = 0; source < faces->items; source++)
        if (faces->place[source] != NO_PLACE)
            faces->solution[faces->place[source]] = faces->prices[source];
    if (size && LAPACKE_dsytrs_work(LAPACK_COL_MAJOR, 'U', size, 1, faces->equations, size,
                                    faces->pivots, faces->solution, size))
        return false;
    for (size_t source = 0; source < faces->items; source++)
        if (faces->place[source] != NO_PLACE)
            push(faces, source, faces->solution[faces->place[source]]);
    for (size_t item = 0; item < faces->items; item++) {
        size_t source = faces->source[item];
        row[item] = faces->place[source] != NO_PLACE ? faces->weights[source]
                    : source < n                     ? faces->prices[source]
                                                     : -faces->prices[source];
    }
    for (size_t j = 0; j < faces->size; j++)
        row[faces->width + j] = cblas_ddot((int)n, faces->basis + j * n, 1, faces->weights, 1);
    memset(faces->weights, 0, faces->items * sizeof(double));
    memset(faces->prices, 0, faces->items * sizeof(double));
    return true;
}

static void move_pinned(const Faces *faces, size_t source, double amount) {
    if (source < faces->mandate->assets)
        push(faces, source, amount);
    else
        faces->prices[source] += amount;
}

bool home_find_row(Faces *faces, size_t item) {
    size_t n = faces->mandate->assets, source = faces->source[item];
    if (faces->has_row[item]) return true;
    if (faces->home_pins[item])
        move_pinned(faces, source, 1);
    else if (source < n)
        faces->prices[source] = 1;
    else
        memcpy(faces->prices, coefficients(faces, source), n * sizeof(double));
    return faces->has_row[item] = solve_row(faces, home_item_row(faces, item));
}

static double pinned_value(const Faces *faces, size_t item) {
    return faces->home_pins[item] < 0 ? faces->lower[item] : faces->upper[item];
}

/* At z = 0 twice the objective is -u.Sigma u, which is the pinned values times their prices. */
static bool find_first_rows(Faces *faces) {
    size_t n = faces->mandate->assets, p = faces->size;
    double *constant = home_row(faces, p);
    for (size_t item = 0; item < faces->items; item++)
        if (faces->home_pins[item] && pinned_value(faces, item) != 0)
            move_pinned(faces, faces->source[item], pinned_value(faces, item));
    if (!solve_row(faces, constant)) return false;
    for (size_t item = 0; item < faces->items; item++)
        if (faces->home_pins[item])
            constant[faces->width + p] += pinned_value(faces, item) * constant[item];
    for (size_t j = 0; j < p; j++) {
        memcpy(faces->prices, faces->basis + j * n, n * sizeof(double));
        if (!solve_row(faces, home_row(faces, j))) return false;
        home_row(faces, j)[faces->width + p] = constant[faces->width + j];
    }
    return true;
}

Status home_create(Arena *arena, Faces *faces) {
    size_t items = faces->items;
    TRY(NEW(arena, faces->source, items));
    TRY(NEW(arena, faces->place, items));
    TRY(NEW(arena, faces->lower, items));
    TRY(NEW(arena, faces->upper, items));
    TRY(NEW(arena, faces->home_pins, items));
    TRY(NEW(arena, faces->has_row, items));
    TRY(NEW(arena, faces->solution, items));
    TRY(NEW(arena, faces->weights, items));
    TRY(NEW(arena, faces->prices, items));
    number_items(faces);
    TRY(NEW(arena, faces->table, (faces->size + 1 + faces->watched) * home_stride(faces)));
    TRY(factorise(arena, faces));
    return find_first_rows(faces)
               ? OK
               : FAIL(FAILED, "LAPACK could not solve on the face that every path starts from");
}
