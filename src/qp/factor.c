#include "qp/factor.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

static double *row_of(const Triangle *triangle, size_t row) {
    return triangle->entries + row * triangle->stride;
}

static double *column_of(const Factor *factor, size_t column) {
    return factor->basis + column * factor->risk.stride;
}

/* Rows lie an odd number of cache lines apart, so that they do not contend for cache sets. */
static Status triangle_create(Arena *arena, size_t capacity, bool stored, Triangle *triangle) {
    *triangle = (Triangle){.stride = 8 * (divide_up(capacity, 8) | 1)};
    if (!stored) return OK;
    TRY(NEW(arena, triangle->entries, capacity * triangle->stride));
    return NEW(arena, triangle->inverse_diagonal, capacity);
}

Status factor_create(Arena *arena, const Program *program, const double *impact, Factor *factor) {
    size_t assets = program->assets, rows = size_min(program->rows, assets);
    factor->program = program;
    factor->impact = impact;
    TRY(triangle_create(arena, assets, program->covariance != NULL, &factor->risk));
    TRY(triangle_create(arena, rows, true, &factor->schur));
    TRY(NEW(arena, factor->assets, assets));
    TRY(NEW(arena, factor->rows, rows));
    TRY(NEW(arena, factor->basis, (rows + 1) * factor->risk.stride));
    TRY(NEW(arena, factor->spare_row, rows));
    TRY(NEW(arena, factor->overlap, rows));
    return NEW(arena, factor->rotations, assets);
}

static void triangle_copy(Triangle *to, const Triangle *from) {
    size_t size = to->size = from->size;
    if (!from->entries) return;
    for (size_t i = 0; i < size; i++)
        memcpy(row_of(to, i) + i, row_of(from, i) + i, (size - i) * sizeof(double));
    memcpy(to->inverse_diagonal, from->inverse_diagonal, size * sizeof(double));
}

void factor_copy(Factor *to, const Factor *from) {
    triangle_copy(&to->risk, &from->risk);
    triangle_copy(&to->schur, &from->schur);
    memcpy(to->assets, from->assets, from->risk.size * sizeof(size_t));
    memcpy(to->rows, from->rows, from->schur.size * sizeof(size_t));
    for (size_t w = 0; w < from->schur.size; w++)
        memcpy(column_of(to, w), column_of(from, w), from->risk.size * sizeof(double));
}

/* The rotation that takes (kept, lost) to (length, 0). */
static Rotation rotation_onto(double kept, double lost) {
    double length = sqrt(kept * kept + lost * lost);
    return length > 0 ? (Rotation){kept / length, lost / length} : (Rotation){1, 0};
}

static void invert_diagonal(Triangle *triangle, size_t i) {
    triangle->inverse_diagonal[i] = 1 / row_of(triangle, i)[i];
}

static void triangle_append(Triangle *triangle, const double *column, double diagonal) {
    size_t last = triangle->size++;
    for (size_t i = 0; i < last; i++) row_of(triangle, i)[last] = column[i];
    row_of(triangle, last)[last] = diagonal;
    invert_diagonal(triangle, last);
}

/* Deletes a column. Rotation i, of rows i and i + 1, restores the shape from that column on. */
static void triangle_delete(Factor *factor, Triangle *triangle, size_t column) {
    size_t size = --triangle->size;
    for (size_t i = 0; i <= size; i++) {
        size_t from = size_max(i, column + 1);
        double *row = row_of(triangle, i);
        memmove(row + from - 1, row + from, (size + 1 - from) * sizeof(double));
    }
    for (size_t i = column; i < size; i++) {
        double *row = row_of(triangle, i) + i, *next = row + triangle->stride;
        factor->rotations[i] = rotation_onto(*row, *next);
        factor->program->kernels->rotate(row, next, size - i, factor->rotations[i]);
        invert_diagonal(triangle, i);
    }
}

static void whiten(const Factor *factor, double *x) {
    if (factor->risk.entries) factor->program->kernels->forward(&factor->risk, x);
}

/* x += Q weights */
static void add_columns(const Factor *factor, double *x, const double *weights) {
    Rows columns = {factor->basis, factor->risk.stride, factor->risk.size};
    factor->program->kernels->combine(x, columns, factor->program->counting, weights,
                                      factor->schur.size);
}

/* Makes the spare column a unit vector orthogonal to Q, with Q^T of it in `overlap`. Returns the
 * length that was left. Gram-Schmidt needs a second pass to be orthogonal to rounding. */
static double orthonormalise_spare(Factor *factor) {
    KernelTable kernels = factor->program->kernels;
    size_t size = factor->risk.size, rows = factor->schur.size;
    double *spare = column_of(factor, rows);
    memset(factor->overlap, 0, rows * sizeof(double));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t w = 0; w < rows; w++) {
            factor->spare_row[w] = -kernels->dot(column_of(factor, w), spare, size);
            factor->overlap[w] -= factor->spare_row[w];
        }
        add_columns(factor, spare, factor->spare_row);
    }
    double length = sqrt(kernels->dot(spare, spare, size)), inverse = length > 0 ? 1 / length : 0;
    for (size_t i = 0; i < size; i++) spare[i] *= inverse;
    return length;
}

/* Rotates column w of Q with the spare column, and row w of R with the spare row. */
static void rotate_with_spare(Factor *factor, size_t w, Rotation by) {
    KernelTable kernels = factor->program->kernels;
    size_t rows = factor->schur.size;
    kernels->rotate(column_of(factor, w), column_of(factor, rows), factor->risk.size, by);
    kernels->rotate(row_of(&factor->schur, w) + w, factor->spare_row + w, rows - w, by);
    invert_diagonal(&factor->schur, w);
}

/* Appends the asset to U, leaving its column in `column`, and returns its diagonal. That is kept
 * above rounding, which a twin asset can bring it to: refinement removes the difference. */
static double extend_risk(Factor *factor, size_t asset, double *column) {
    const Program *program = factor->program;
    size_t size = factor->risk.size;
    const double *covariance = program->covariance + asset * program->assets;
    for (size_t i = 0; i < size; i++) column[i] = covariance[factor->assets[i]];
    whiten(factor, column);
    double own = covariance[asset] + factor->impact[asset];
    double left = own - program->kernels->dot(column, column, size);
    double diagonal = sqrt(greater(left, DBL_EPSILON * own));
    triangle_append(&factor->risk, column, diagonal);
    return diagonal;
}

/* Q R gains the row (a - R^T Q^T column) / diagonal, which is then rotated into R. */
static void release_asset(Factor *factor, size_t asset) {
    const Program *program = factor->program;
    size_t last = factor->risk.size, rows = factor->schur.size;
    double *spare = column_of(factor, rows), *added = factor->spare_row;
    for (size_t w = 0; w < rows; w++) added[w] = program_row(program, factor->rows[w])[asset];
    if (program->covariance) {
        double diagonal = extend_risk(factor, asset, spare);
        for (size_t w = 0; w < rows; w++) {
            double overlap = program->kernels->dot(column_of(factor, w), spare, last);
            for (size_t v = w; v < rows; v++) added[v] -= overlap * row_of(&factor->schur, w)[v];
            added[w] /= diagonal;
        }
    }
    factor->assets[last] = asset;
    factor->risk.size = last + 1;
    memset(spare, 0, last * sizeof(double));
    spare[last] = 1;
    for (size_t w = 0; w < rows; w++) {
        column_of(factor, w)[last] = 0;
        rotate_with_spare(factor, w, rotation_onto(row_of(&factor->schur, w)[w], added[w]));
    }
}

static size_t remove_entry(size_t *list, size_t count, size_t entry) {
    size_t place = 0;
    while (list[place] != entry) place++;
    memmove(list + place, list + place + 1, (count - place - 1) * sizeof(size_t));
    return place;
}

static void release_row(Factor *factor, size_t row) {
    size_t place = remove_entry(factor->rows, factor->schur.size, row);
    triangle_delete(factor, &factor->schur, place);
    for (size_t w = place; w < factor->schur.size; w++)
        factor->program->kernels->rotate(column_of(factor, w), column_of(factor, w + 1),
                                         factor->risk.size, factor->rotations[w]);
}

void factor_release(Factor *factor, size_t item) {
    size_t assets = factor->program->assets;
    if (item < assets)
        release_asset(factor, item);
    else
        release_row(factor, item - assets);
}

/* Takes the asset out of U, and carries its coordinate of Q and of the spare to the end. */
static void move_to_end(Factor *factor, size_t asset) {
    size_t size = factor->risk.size, place = remove_entry(factor->assets, size, asset);
    if (factor->risk.entries)
        triangle_delete(factor, &factor->risk, place);
    else
        for (size_t i = place; i + 1 < size; i++) factor->rotations[i] = (Rotation){0, 1};
    for (size_t w = 0; w <= factor->schur.size; w++) {
        double *column = column_of(factor, w), carried = column[place];
        for (size_t i = place; i + 1 < size; i++) {
            Rotation by = factor->rotations[i];
            column[i] = by.cosine * carried + by.sine * column[i + 1];
            carried = by.cosine * column[i + 1] - by.sine * carried;
        }
        column[size - 1] = carried;
    }
}

/* With the spare, Q's last row has unit length; it is rotated into the spare and dropped. */
static void pin_asset(Factor *factor, size_t asset) {
    size_t size = factor->risk.size, rows = factor->schur.size;
    move_to_end(factor, asset);
    factor->risk.size = size;
    memset(factor->spare_row, 0, rows * sizeof(double));
    const double *spare = column_of(factor, rows);
    for (size_t w = rows; w-- > 0;)
        rotate_with_spare(factor, w,
                          rotation_onto(spare[size - 1], -column_of(factor, w)[size - 1]));
    factor->risk.size = size - 1;
}

double factor_independence(Factor *factor, size_t item) {
    const Program *program = factor->program;
    size_t size = factor->risk.size, rows = factor->schur.size, assets = program->assets;
    if (rows == size) return 0;
    if (item < assets && !rows) return 1;
    double *spare = column_of(factor, rows);
    for (size_t i = 0; i < size; i++)
        spare[i] = item < assets ? factor->assets[i] == item
                                 : program_row(program, item - assets)[factor->assets[i]];
    whiten(factor, spare);
    double length = sqrt(program->kernels->dot(spare, spare, size));
    factor->spare_length = orthonormalise_spare(factor);
    return length > 0 ? factor->spare_length / length : 0;
}

void factor_pin(Factor *factor, size_t item) {
    size_t assets = factor->program->assets;
    if (item < assets) {
        pin_asset(factor, item);
        return;
    }
    factor->rows[factor->schur.size] = item - assets;
    triangle_append(&factor->schur, factor->overlap, factor->spare_length);
}

static bool factor_at_once(Factor *factor, size_t size) {
    const Program *program = factor->program;
    Triangle *risk = &factor->risk;
    for (size_t i = 0; i < size; i++) {
        const double *covariance = program->covariance + factor->assets[i] * program->assets;
        for (size_t j = i; j < size; j++) row_of(risk, i)[j] = covariance[factor->assets[j]];
        row_of(risk, i)[i] += factor->impact[factor->assets[i]];
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)size, risk->entries, (int)risk->stride))
        return false;
    for (size_t i = 0; i < size; i++) invert_diagonal(risk, i);
    return true;
}

void factor_rebuild(Factor *factor, const int64_t *pinned) {
    enum { LEAST_FOR_LAPACK = 64 };
    size_t size = 0;
    for (size_t i = 0; i < factor->program->assets; i++)
        if (!pinned[i]) factor->assets[size++] = i;
    factor->schur.size = factor->risk.size = 0;
    if (!factor->risk.entries || (size >= LEAST_FOR_LAPACK && factor_at_once(factor, size)))
        factor->risk.size = size;
    while (factor->risk.size < size)
        extend_risk(factor, factor->assets[factor->risk.size], factor->basis);
}

/* With v = U^-T p and t = R^-T q - Q^T v:  x = U^-1 (v + Q t),  y = -R^-1 t. */
void factor_solve(const Factor *factor, double *p, double *q) {
    KernelTable kernels = factor->program->kernels;
    size_t rows = factor->schur.size;
    whiten(factor, p);
    if (rows) {
        kernels->forward(&factor->schur, q);
        for (size_t w = 0; w < rows; w++)
            q[w] -= kernels->dot(column_of(factor, w), p, factor->risk.size);
        add_columns(factor, p, q);
        for (size_t w = 0; w < rows; w++) q[w] = -q[w];
        kernels->backward(&factor->schur, q);
    }
    if (factor->risk.entries) kernels->backward(&factor->risk, p);
}
