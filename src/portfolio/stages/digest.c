/* Statistics of a dataset with a row for each state, read a window at a time. */
#include <math.h>
#include <string.h>

#include "portfolio/stages/parts.h"

enum { WINDOW_VALUES = 1 << 15 };

Status digest_visit(Store *store, const char *prefix, const char *name, const char *other,
                    RowVisitor *visit, void *context) {
    SCRATCH(scratch);
    const char *names[2] = {NAME("%s%s", prefix, name), other ? NAME("%s%s", prefix, other) : NULL};
    double *values[2] = {0};
    size_t datasets = other ? 2 : 1;
    Shape shape;
    TRY(store_shape(store, names[0], &shape));
    if (shape.rank == 0 || shape.count == 0) return OK;
    size_t rows = shape.extent[0], width = shape.count / rows,
           window = divide_up(WINDOW_VALUES, width);
    for (size_t i = 0; i < datasets; i++) {
        TRY(store_check_rows(store, names[i], rows, width));
        TRY(NEW(&scratch, values[i], window * width));
    }
    for (size_t first = 0; first < rows; first += window) {
        size_t count = size_min(window, rows - first);
        for (size_t i = 0; i < datasets; i++)
            TRY(store_read_rows(store, names[i], first, count, values[i]));
        for (size_t r = 0; r < count; r++)
            visit(context, values[0] + r * width, other ? values[1] + r * width : NULL, width);
    }
    return OK;
}

static void add_row(void *context, const double *row, const double *other, size_t width) {
    Digest *sums = context;
    double total = 0, squares = 0, size = 0;
    for (size_t i = 0; i < width; i++) {
        double value = row[i] - (other ? other[i] : 0);
        total += value;
        squares += value * value;
        size = fabs(value) > size ? fabs(value) : size;
    }
    if (isnan(total)) return;
    sums->rows++;
    sums->total += total;
    sums->mean += total / (double)width;
    sums->rms += squares / (double)width;
    sums->typical += size * size;
    sums->worst = fmax(sums->worst, size);
}

Status digest_dataset(Store *store, const char *prefix, const char *name, const char *other,
                      Digest *digest) {
    *digest = (Digest){.worst = NAN};
    TRY(digest_visit(store, prefix, name, other, add_row, digest));
    double rows = (double)digest->rows;
    digest->mean /= rows;
    digest->rms = sqrt(digest->rms / rows);
    digest->typical = sqrt(digest->typical / rows);
    return OK;
}

typedef struct {
    size_t *counts, last;
} StatusCensus;

static void count_status(void *context, const double *status, const double *other, size_t width) {
    (void)other, (void)width;
    const StatusCensus *census = context;
    bool known = *status >= 0 && *status < (double)census->last;
    census->counts[known ? (size_t)*status : census->last]++;
}

Status digest_statuses(Store *store, const char *prefix, size_t *counts, size_t length) {
    StatusCensus census = {memset(counts, 0, length * sizeof(size_t)), length - 1};
    return digest_visit(store, prefix, "states/status", NULL, count_status, &census);
}
