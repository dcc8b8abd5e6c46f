#include "portfolio/policy/riccati.h"

#include <math.h>
#include <string.h>

enum { MAX_SIZE = MAX_FACTORS * MAX_COSTATES, MAX_INTERVALS = 1 << 16 };

/* Entry (f, j) of H = (I; (b D)), for which alpha + A Y + C (b + D Y) = V H (1, Y). */
static double stacked(const double *slope, size_t m, size_t f, size_t j) {
    return f < m ? f == j : slope[(f - m) * m + j];
}

/* With S = (b D) and Omega the factors' covariance, row i of dS/dtau is that of
 *     D Omega S + (1 - gamma) / gamma H_Y^T products H - kappa S + (D kappa theta, -D kappa) */
static void find_rate(const Problem *problem, const double *products, const double *slope,
                      double *rate) {
    const Market *market = &problem->market;
    size_t k = market->factors, m = 1 + k, columns = m + k;
    double gamma = problem->investor.risk_aversion;
    for (size_t i = 0; i < k; i++) {
        const double *d = slope + i * m + 1;
        double *row = rate + i * m, weight[MAX_COSTATES + MAX_FACTORS] = {0};
        for (size_t f = 0; f < columns; f++)
            for (size_t g = 0; g < columns; g++)
                weight[g] +=
                    (1 - gamma) / gamma * stacked(slope, m, f, 1 + i) * products[f * columns + g];
        for (size_t j = 0; j < m; j++) row[j] = -market->mean_reversion[i] * slope[i * m + j];
        for (size_t f = 0; f < k; f++) {
            row[0] += d[f] * market->mean_reversion[f] * market->long_run_mean[f];
            row[1 + f] -= d[f] * market->mean_reversion[f];
            for (size_t g = 0; g < k; g++)
                weight[m + g] += d[f] * market->factor_covariance[f * k + g];
        }
        for (size_t g = 0; g < columns; g++)
            for (size_t j = 0; j < m; j++) row[j] += weight[g] * stacked(slope, m, g, j);
    }
}

/* One classical Runge-Kutta step. Returns its distance from the trapezoid rule, over the change. */
static double step_knot(const Problem *problem, const double *products, size_t size, double h,
                        const double *from, double *to) {
    double rate[MAX_SIZE], trial[MAX_SIZE] = {0}, error = 0, scale = 1e-9;
    memcpy(rate, from + size, size * sizeof(double));
    for (size_t i = 0; i < size; i++) to[i] = from[i] + h / 6 * rate[i];
    for (int stage = 1; stage < 4; stage++) {
        for (size_t i = 0; i < size; i++) trial[i] = from[i] + (stage < 3 ? h / 2 : h) * rate[i];
        find_rate(problem, products, trial, rate);
        for (size_t i = 0; i < size; i++) to[i] += (stage < 3 ? h / 3 : h / 6) * rate[i];
    }
    find_rate(problem, products, to, to + size);
    for (size_t i = 0; i < size; i++) {
        error += fabs(to[i] - from[i] - h / 2 * (from[size + i] + to[size + i]));
        scale += fabs(to[i]) + h * fabs(to[size + i]);
    }
    return error / scale;
}

/* False if the grid is too coarse, or the solution is infinite. */
static bool integrate(const Problem *problem, const double *products, const Riccati *riccati) {
    size_t size = riccati->size;
    find_rate(problem, products, riccati->knots, riccati->knots + size);
    for (size_t i = 0; i < riccati->intervals; i++) {
        double *knot = riccati->knots + 2 * size * i;
        if (!(step_knot(problem, products, size, riccati->interval, knot, knot + 2 * size) < 1e-5))
            return false;
    }
    return true;
}

Status riccati_solve(Arena *arena, const Problem *problem, const double *products,
                     Riccati *riccati) {
    size_t k = problem->market.factors;
    for (size_t intervals = 256; intervals <= MAX_INTERVALS; intervals *= 4) {
        *riccati =
            (Riccati){k * (1 + k), intervals, problem->investor.horizon / (double)intervals, NULL};
        TRY(NEW(arena, riccati->knots, 2 * riccati->size * (intervals + 1)));
        if (integrate(problem, products, riccati)) return OK;
    }
    return FAIL(BAD_INPUT,
                "without constraints, expected utility is infinite or nearly so within %g years; "
                "shorten investor.horizon, raise investor.risk_aversion or add constraints",
                problem->investor.horizon);
}

/* Cubic Hermite interpolation. */
void riccati_at(const Riccati *riccati, double horizon, double *slope) {
    size_t size = riccati->size;
    double h = riccati->interval, position = horizon / h;
    size_t interval = size_min((size_t)position, riccati->intervals - 1);
    const double *left = riccati->knots + 2 * size * interval, *right = left + 2 * size;
    double t = position - (double)interval, s = 1 - t;
    for (size_t i = 0; i < size; i++)
        slope[i] = s * s * ((1 + 2 * t) * left[i] + t * h * left[size + i]) +
                   t * t * ((1 + 2 * s) * right[i] - s * h * right[size + i]);
}
