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

/* Membership is as of the day that trades on this row, so later delistings bias nothing. */
static void make_signals(Ridge *ridge, size_t row) {
    const Rules *rules = &ridge->backtest->rules;
    const Panel *panel = &ridge->backtest->panel;
    size_t n = panel->assets, month = rules_periods(rules, 1.0 / 12),
           year = rules_periods(rules, 1);
    const size_t spans[SIGNALS][2] = {
        {0, 1}, {0, rules_periods(rules, 1.0 / 52)}, {0, month}, {month, year}};
    const bool *members = panel->members ? panel->members + (row + rules->delay) * n : NULL;
    for (size_t s = 0; s < SIGNALS; s++) {
        double *signal = ridge->signals + s * n;
        for (size_t i = 0; i < n; i++) {
            bool counts = panel->streaks[row * n + i] >= year && (!members || members[i]);
            signal[i] = counts ? panel->prices[(row - spans[s][0]) * n + i] /
                                     panel->prices[(row - spans[s][1]) * n + i]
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
    make_signals(ridge, row);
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

void ridge_predict(Ridge *ridge, size_t row, double *forecast) {
    const Rules *rules = &ridge->backtest->rules;
    size_t n = ridge->backtest->panel.assets;
    make_signals(ridge, row);
    for (size_t i = 0; i < n; i++) {
        double expected = ridge->coefficients[0];
        for (size_t s = 0; s < SIGNALS; s++)
            expected += ridge->coefficients[1 + s] * ridge->signals[s * n + i];
        forecast[i] = rules->per_year * expected - rules->rate;
    }
}
