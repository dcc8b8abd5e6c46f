/* The coupled regression, with errors by the jackknife over replicates.
 *
 * The response is linear in the twins' offset d, so d need not be random. Rows of a Hadamard matrix
 * make the design orthogonal: the slopes are then plain means, which keeps all the gain of the
 * Sobol' points. Least squares is still needed where a budget does not fill the rows evenly. */
#include <math.h>
#include <string.h>

#include "portfolio/estimate/estimate.h"

/* X^T X beside X^T y. */
typedef double Equations[MAX_COSTATES][2 * MAX_COSTATES];

static void add_replicate(const Plan *plan, const double *cells, size_t replicate, size_t level,
                          double sign, Equations equations) {
    size_t m = plan->costates, r = plan->regressors;
    for (size_t row = 0; row < plan->design_rows; row++) {
        const double *cell = cells + (replicate * plan->design_rows + row) * plan->nested_cell;
        for (size_t a = 0; a < r; a++) {
            double x = sign * plan_design_sign(row, a);
            for (size_t b = 0; b < r; b++)
                equations[a][b] += x * plan_design_sign(row, b) * cell[0];
            for (size_t i = 0; i < m; i++) equations[a][r + i] += x * cell[1 + level * m + i];
        }
    }
}

/* Gauss-Jordan needs no pivoting on this tiny, nearly diagonal system. */
static void solve(const Plan *plan, Equations equations, Slopes slopes) {
    size_t m = plan->costates, r = plan->regressors;
    for (size_t a = 0; a < r; a++)
        for (size_t b = 0; b < r; b++) {
            if (b == a || equations[b][a] == 0) continue;
            double ratio = equations[b][a] / equations[a][a];
            for (size_t c = a; c < r + m; c++) equations[b][c] -= ratio * equations[a][c];
        }
    for (size_t i = 0; i < m; i++)
        for (size_t a = 0; a < m; a++)
            slopes[i][a] = a < r ? equations[a][r + i] / equations[a][a] : 0;
}

/* Replicate g deviates by (G - 1)(mean of the fits that leave one out - the fit that leaves g out).
 */
void coupled_regress(const Plan *plan, const double *cells, size_t level, Slopes slopes,
                     Slopes *deviations) {
    size_t m = plan->costates, count = plan->replicates,
           bytes = m * sizeof(Equations) / MAX_COSTATES;
    Equations all, rest;
    memset(all, 0, bytes);
    for (size_t g = 0; g < count; g++) add_replicate(plan, cells, g, level, 1, all);
    for (size_t g = 0; g < count; g++) {
        memcpy(rest, all, bytes);
        add_replicate(plan, cells, g, level, -1, rest);
        solve(plan, rest, deviations[g]);
    }
    solve(plan, all, slopes);
    for (size_t i = 0; i < m; i++)
        for (size_t a = 0; a < m; a++) {
            double mean = 0;
            for (size_t g = 0; g < count; g++) mean += deviations[g][i][a] / (double)count;
            for (size_t g = 0; g < count; g++)
                deviations[g][i][a] = (double)(count - 1) * (mean - deviations[g][i][a]);
        }
}
