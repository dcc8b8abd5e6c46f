#include <math.h>
#include <string.h>

#include "backtest/decay.h"

/* Adds the squares of the differences a - b that are known, and their number. */
static void add_gaps(size_t n, const double *restrict a, const double *restrict b,
                     double *restrict squares, double *restrict counts) {
    for (size_t i = 0; i < n; i++) {
        double gap = a[i] - b[i], known = isnan(gap) ? 0 : gap;
        squares[i] += known * known;
        counts[i] += isnan(gap) ? 0.0 : 1.0;
    }
}

static void add_values(size_t n, const double *restrict row, double *restrict sums,
                       double *restrict counts) {
    for (size_t i = 0; i < n; i++) {
        sums[i] += isnan(row[i]) ? 0 : row[i];
        counts[i] += isnan(row[i]) ? 0.0 : 1.0;
    }
}

void SIMD(decay_add_up)(Decay *decay, const double *values, size_t n, Window rows) {
    double *sums[] = {decay->mean, decay->spread, decay->counts, decay->squares, decay->pairs};
    for (size_t v = 0; v < LENGTH(sums); v++) memset(sums[v], 0, n * sizeof(double));
    for (size_t row = rows.first; row < rows.end; row++)
        add_values(n, values + row * n, decay->mean, decay->counts);
    for (size_t i = 0; i < n; i++) decay->mean[i] /= fmax(decay->counts[i], 1);
    memset(decay->counts, 0, n * sizeof(double));
    for (size_t row = rows.first; row < rows.end; row++) {
        const double *now = values + row * n;
        add_gaps(n, now, decay->mean, decay->squares, decay->counts);
        if (row > rows.first) add_gaps(n, now, now - n, decay->spread, decay->pairs);
    }
}
