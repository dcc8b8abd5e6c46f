/* Statistics of a dataset with a row for each state, read a window at a time. */
#pragma once

#include "io/store/store.h"

/* Rows that hold NaN are left out. A row's size is its largest magnitude. */
typedef struct {
    size_t rows;
    double total, mean, rms; /* over every entry */
    double typical, worst;   /* the RMS and the greatest of the rows' sizes */
} Digest;

/* Of `name`, less `other` unless that is null. Both take `prefix` before them. */
Status digest_dataset(Store *store, const char *prefix, const char *name, const char *other,
                      Digest *digest);

/* Calls `visit` on each row of `name`, beside that of `other` or null. */
typedef void RowVisitor(void *context, const double *row, const double *other, size_t width);
Status digest_visit(Store *store, const char *prefix, const char *name, const char *other,
                    RowVisitor *visit, void *context);

/* counts[s] is the number of states with status s; the last, of those with any other. */
Status digest_statuses(Store *store, const char *prefix, size_t *counts, size_t length);
