/* What the solves of one covariance and mandate share. Items are the assets, then the rows. Rows
 * are scaled by powers of two to entries of about one, so that one tolerance suits every item. */
#pragma once

#include "qp/kernels.h"
#include "qp/mandate.h"

typedef struct {
    size_t assets, rows, items;
    const double *covariance; /* null for the identity */
    KernelTable kernels;
    double *lower, *upper;       /* items */
    double *matrix, *transposed; /* rows x assets, and assets x rows */
    double *row_scale;
    double *deviation, largest_deviation; /* square roots of the covariance's diagonal */
    size_t *counting;                     /* 0, 1, 2, ... */
} Program;

Status program_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      Program *program);

/* Reads the covariance's diagonal and the mandate again. */
void program_load(Program *program, const Mandate *mandate);

/* sum += factor Sigma u, at a cost in proportion to u's nonzeros. */
void program_add_risk(const Program *program, double factor, const double *u, double *sum);

void program_activities(const Program *program, const double *u, double *activities);

/* Of the covariance, by the Lanczos method. `work` holds 2 x assets values. */
double program_largest_eigenvalue(const Program *program, double *work);

static inline const double *program_row(const Program *program, size_t row) {
    return program->matrix + row * program->assets;
}

static inline Rows program_rows(const Program *program) {
    return (Rows){program->matrix, program->assets, program->assets};
}

static inline Rows program_columns(const Program *program) {
    return (Rows){program->transposed, program->rows, program->rows};
}

static inline Rows program_covariance(const Program *program) {
    return (Rows){program->covariance, program->assets, program->assets};
}
