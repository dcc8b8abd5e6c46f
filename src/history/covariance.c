#include "history/covariance.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "history/fourth_powers.h"

/* The sums are made afresh whenever the window's end is a multiple of RESTART, and rolled from
 * there. That bounds the rounding error, and makes it depend on the window alone. */
enum { RESTART = 64, BLOCK_ROWS = 128, TILE = 16 };

struct RollingCovariance {
    const double *panel;
    size_t width;
    CovarianceMethod method;
    double *scales;          /* width */
    size_t length, end;      /* the sums cover up to `length` rows before `end` */
    double *sums, *products; /* of x and of x x^T (lower triangle), with gaps as 0 */
    double *block;           /* BLOCK_ROWS x width */
};

Status covariance_create(Arena *arena, const double *panel, size_t width, CovarianceMethod method,
                         RollingCovariance **estimator) {
    TRY(NEW(arena, *estimator, 1));
    RollingCovariance *self = *estimator;
    *self = (RollingCovariance){.panel = panel, .width = width, .method = method};
    TRY(NEW(arena, self->scales, width));
    TRY(NEW(arena, self->sums, width));
    TRY(NEW(arena, self->products, width * width));
    return NEW(arena, self->block, BLOCK_ROWS * width);
}

static double filled(double value) {
    return isnan(value) ? 0 : value;
}

static void restart(RollingCovariance *self, size_t length, size_t end) {
    size_t width = self->width;
    memset(self->sums, 0, width * sizeof(double));
    memset(self->products, 0, width * width * sizeof(double));
    for (size_t first = end - size_min(length, end); first < end; first += BLOCK_ROWS) {
        size_t rows = size_min(BLOCK_ROWS, end - first);
        for (size_t t = 0; t < rows; t++)
            for (size_t i = 0; i < width; i++)
                self->sums[i] += self->block[t * width + i] =
                    filled(self->panel[(first + t) * width + i]);
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)width, (int)rows, 1, self->block,
                    (int)width, 1, self->products, (int)width);
    }
    self->length = length;
    self->end = end;
}

/* x x^T - y y^T = ((x + y)(x - y)^T + (x - y)(x + y)^T) / 2: one pass adds x and drops y. */
static void roll(RollingCovariance *self) {
    size_t width = self->width, end = self->end++;
    double *sum = self->block, *difference = self->block + width;
    for (size_t i = 0; i < width; i++) {
        double added = filled(self->panel[end * width + i]);
        double dropped =
            end >= self->length ? filled(self->panel[(end - self->length) * width + i]) : 0;
        sum[i] = added + dropped;
        self->sums[i] += difference[i] = added - dropped;
    }
    cblas_dsyr2(CblasRowMajor, CblasLower, (int)width, 0.5, sum, 1, difference, 1, self->products,
                (int)width);
}

/* The mean over t of |z_t|^4, where z is x less its mean, times the scales. `own` gets the part
 * that comes from the diagonal of z z^T. Whole rows are read, with a scale of 0 outside
 * the window. */
static double fourth_moment(const RollingCovariance *self, const Window *window, const double *mean,
                            double *own) {
    size_t width = self->width;
    double *centres = self->block, *scales = centres + width;
    memset(self->block, 0, 2 * width * sizeof(double));
    for (size_t i = 0; i < window->count; i++) {
        centres[window_column(window, i)] = mean[i];
        scales[window_column(window, i)] = self->scales[i];
    }
    FourthPowers sums = SIMD(sum_fourth_powers)(self->panel + window->first * width, self->length,
                                                width, centres, scales);
    *own = sums.diagonal / (double)self->length;
    return sums.whole / (double)self->length;
}

/* Writes the lower triangle of the sample covariance S and the scales that the method gives each
 * column. Returns the sum of squares, off the diagonal, of S so scaled. */
static double sample_covariance(RollingCovariance *self, const Window *window, const double *mean,
                                double *covariance) {
    double norm = 0, weight = 1 / (double)self->length, *scales = self->scales;
    double *scaled = self->block;
    for (size_t i = 0; i < window->count; i++) {
        const double *products = self->products + window_column(window, i) * self->width;
        double *row = covariance + i * window->count, centre = mean[i];
        for (size_t j = 0; j <= i; j++)
            row[j] = weight * products[window_column(window, j)] - centre * mean[j];
        bool moves = row[i] > 1e-12 * centre * centre + 1e-18;
        scales[i] = self->method == LEDOIT_WOLF ? 1 : moves ? 1 / sqrt(row[i]) : 0;
        for (size_t j = 0; j < i; j++) scaled[j] = row[j] * scales[j];
        norm += 2 * scales[i] * scales[i] * cblas_ddot((int)i, scaled, 1, scaled, 1);
    }
    return norm;
}

/* Scales the lower triangle and mirrors it, some rows at a time to stay in the cache. */
static void scale_and_mirror(double *matrix, size_t size, double factor) {
    for (size_t top = 0; top < size; top += TILE) {
        size_t bottom = size_min(top + TILE, size);
        for (size_t j = 0; j < bottom; j++)
            for (size_t i = size_max(top, j); i < bottom; i++)
                matrix[j * size + i] = matrix[i * size + j] *= factor;
    }
}

/* The intensity is min(b / d, 1): d is the squared distance of S from its target, and
 * b = (mean |z_t|^4 - |S|^2) / T the part of that which is noise. Ledoit and Wolf's target is m I,
 * with m the mean variance. For correlations it is I, and both sums leave out the diagonal
 * (Schaefer and Strimmer, 2005). */
static double intensity(const RollingCovariance *self, const Window *window, const double *mean,
                        const double *covariance, double norm, double level) {
    if (self->method == SAMPLE_COVARIANCE) return 0;
    double own = 0, fourth = fourth_moment(self, window, mean, &own), distance = norm;
    if (self->method == SHRUNK_CORRELATION) fourth -= own;
    for (size_t i = 0; i < window->count && self->method == LEDOIT_WOLF; i++) {
        double variance = covariance[i * window->count + i];
        norm += variance * variance;
        distance += (variance - level) * (variance - level);
    }
    double noise = (fourth - norm) / (double)self->length;
    return distance > 0 && noise > 0 ? fmin(noise / distance, 1) : 0;
}

/* A column that never moves has shown nothing of its risk, and is given the mean variance. */
double covariance_estimate(RollingCovariance *self, const Window *window, double scale,
                           double *mean, double *covariance) {
    size_t length = window->end - window->first, start = window->end / RESTART * RESTART;
    size_t count = window->count;
    if (length != self->length || self->end < start || self->end > window->end)
        restart(self, length, start);
    while (self->end < window->end) roll(self);
    for (size_t i = 0; i < count; i++)
        mean[i] = self->sums[window_column(window, i)] / (double)length;
    double norm = sample_covariance(self, window, mean, covariance), level = 0;
    for (size_t i = 0; i < count; i++) level += covariance[i * count + i] / (double)count;
    double shrinkage = intensity(self, window, mean, covariance, norm, level);
    double *variances = self->block;
    for (size_t i = 0; i < count; i++) {
        double variance = self->scales[i] > 0 ? covariance[i * count + i] : level;
        variances[i] =
            variance + (self->method == LEDOIT_WOLF ? shrinkage * (level - variance) : 0);
    }
    scale_and_mirror(covariance, count, scale * (1 - shrinkage));
    for (size_t i = 0; i < count; i++) covariance[i * count + i] = scale * variances[i];
    return shrinkage;
}
