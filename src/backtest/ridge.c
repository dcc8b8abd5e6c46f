#include "backtest/ridge.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

/* X^T X and X^T y over one row's names. */
struct RidgeSums {
    bool made;
    double gram[RIDGE_TERMS][RIDGE_TERMS], target[RIDGE_TERMS];
};

size_t ridge_first_row(const Rules *rules) {
    return rules_periods(rules, 1) + rules->delay + rules_periods(rules, 1.0 / 12);
}

Status ridge_create(Arena *arena, const Backtest *backtest, Ridge *ridge) {
    *ridge = (Ridge){.backtest = backtest};
    TRY(NEW(arena, ridge->sums, backtest->panel.rows));
    return NEW(arena, ridge->signals, SIGNALS * backtest->panel.assets);
}

/* Over the values that are not NaN. Equal values become 0. */
static void standardise(double *values, size_t length) {
    double count = 0, total = 0, squares = 0;
    for (size_t i = 0; i < length; i++)
        if (!isnan(values[i])) count++, total += values[i];
    if (count == 0) return;
    double mean = total / count;
    for (size_t i = 0; i < length; i++)
        if (!isnan(values[i])) squares += (values[i] - mean) * (values[i] - mean);
    double spread = sqrt(squares / count), scale = spread > 1e-12 ? 1 / spread : 0;
    for (size_t i = 0; i < length; i++) values[i] = (values[i] - mean) * scale;
}

/* A signal is the return from `from` periods ago until `to` periods ago. */
typedef struct {
    size_t to, from;
} ReturnSpan;

static ReturnSpan span_of(const Rules *rules, size_t signal) {
    size_t month = rules_periods(rules, 1.0 / 12);
    const ReturnSpan spans[SIGNALS] = {
        {0, 1}, {0, rules_periods(rules, 1.0 / 52)}, {0, month}, {month, rules_periods(rules, 1)}};
    return spans[signal];
}

/* A sum of L returns has autocorrelations 1 - lag / L, which add up to (L + 1) / 2. */
double ridge_persistence(const Rules *rules, size_t signal) {
    ReturnSpan span = span_of(rules, signal);
    double length = fmax((double)(span.from - span.to), 1);
    return (length - 1) / (length + 1);
}

static double price_before(const Panel *panel, size_t row, size_t periods, size_t asset) {
    return periods > row ? 1 : panel->prices[(row - periods) * panel->assets + asset];
}

/* Membership is as of the day that trades on this row, so later delistings bias nothing. */
void ridge_observe(Ridge *ridge, size_t row) {
    const Rules *rules = &ridge->backtest->rules;
    const Panel *panel = &ridge->backtest->panel;
    size_t n = panel->assets, year = rules_periods(rules, 1);
    const bool *members = panel->members ? panel->members + (row + rules->delay) * n : NULL;
    for (size_t s = 0; s < SIGNALS; s++) {
        double *signal = ridge->signals + s * n;
        ReturnSpan span = span_of(rules, s);
        for (size_t i = 0; i < n; i++) {
            bool counts = panel->streaks[row * n + i] >= year && (!members || members[i]);
            signal[i] = counts ? price_before(panel, row, span.to, i) /
                                     price_before(panel, row, span.from, i)
                               : NAN;
        }
        standardise(signal, n);
    }
}

static const struct RidgeSums *sums_of(Ridge *ridge, size_t row) {
    struct RidgeSums *sums = &ridge->sums[row];
    if (sums->made) return sums;
    const Panel *panel = &ridge->backtest->panel;
    size_t n = panel->assets;
    const double *targets = panel->returns + (row + ridge->backtest->rules.delay + 1) * n;
    ridge_observe(ridge, row);
    for (size_t i = 0; i < n; i++) {
        if (isnan(ridge->signals[i] + targets[i])) continue;
        double x[RIDGE_TERMS] = {1};
        for (size_t s = 0; s < SIGNALS; s++) x[1 + s] = ridge->signals[s * n + i];
        for (size_t a = 0; a < RIDGE_TERMS; a++) {
            sums->target[a] += x[a] * targets[i];
            for (size_t b = 0; b < RIDGE_TERMS; b++) sums->gram[a][b] += x[a] * x[b];
        }
    }
    sums->made = true;
    return sums;
}

/* With no sample the matrix is singular, and the coefficients stay 0. */
void ridge_fit(Ridge *ridge, size_t known) {
    const Rules *rules = &ridge->backtest->rules;
    size_t end = known - rules->delay;
    double gram[RIDGE_TERMS][RIDGE_TERMS] = {{0}}, *solution = ridge->coefficients;
    for (size_t a = 0; a < RIDGE_TERMS; a++) solution[a] = 0, gram[a][a] = a ? rules->penalty : 0;
    for (size_t row = end - size_min(end, rules->window); row < end; row++) {
        const struct RidgeSums *sums = sums_of(ridge, row);
        cblas_daxpy(RIDGE_TERMS, 1, sums->target, 1, solution, 1);
        cblas_daxpy(RIDGE_TERMS * RIDGE_TERMS, 1, (const double *)sums->gram, 1, (double *)gram, 1);
    }
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', RIDGE_TERMS, 1, gram[0], RIDGE_TERMS, solution,
                           RIDGE_TERMS))
        for (size_t a = 0; a < RIDGE_TERMS; a++) solution[a] = 0;
}

double ridge_predict(const Ridge *ridge, size_t asset, double parts[SIGNALS]) {
    const Rules *rules = &ridge->backtest->rules;
    double expected = ridge->coefficients[0];
    for (size_t s = 0; s < SIGNALS; s++) {
        double part =
            ridge->coefficients[1 + s] * ridge->signals[s * ridge->backtest->panel.assets + asset];
        parts[s] = rules->per_year * part;
        expected += part;
    }
    return rules->per_year * expected - rules->rate;
}
