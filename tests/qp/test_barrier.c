#include "qp/barrier.h"
#include "random_mandate.h"

static double *solve(Case *c, Barrier *barrier, double epsilon) {
    double *u = zeros(c, c->mandate.assets);
    if (!barrier_solve(barrier, c->drift, epsilon, u))
        FAIL_TEST("case %u is unsolved at %g", c->stream.item, epsilon);
    return u;
}

static Barrier *barrier_of(Case *c) {
    Barrier *barrier;
    assert_ok(barrier_create(c->arena, c->covariance, &c->mandate, &barrier));
    return barrier;
}

/* The objective's gradient within the equalities, from the weights alone. */
static double largest_slope(Case *c, const Interior *in, const double *u, double epsilon) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    double *slope = zeros(c, n), largest = 0;
    for (size_t i = 0; i < n; i++) {
        if (in->fixed[i]) continue;
        slope[i] = c->drift[i] - inner(c->covariance + i * n, u, n) +
                   epsilon / (u[i] - m->lower[i]) - epsilon / (m->upper[i] - u[i]);
        for (size_t r = 0; r < m->rows; r++) {
            double w = inner(m->matrix + r * n, u, n), entry = m->matrix[r * n + i];
            if (!in->tight_rows[r] && entry != 0)
                slope[i] +=
                    entry * epsilon * (1 / (w - m->row_lower[r]) - 1 / (m->row_upper[r] - w));
        }
    }
    for (size_t e = 0; e < in->equalities; e++) {
        double along = inner(slope, in->normals + e * n, n);
        for (size_t i = 0; i < n; i++) slope[i] -= along * in->normals[e * n + i];
    }
    for (size_t i = 0; i < n; i++) largest += fabs(slope[i]);
    return largest;
}

/* What one rounding of the gross weight does to that gradient through the rows' slacks. */
static double slope_rounding(Case *c, const Interior *in, const double *u, double epsilon) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    double gross = 0, bend = 0;
    for (size_t i = 0; i < n; i++) gross += fabs(u[i]);
    for (size_t r = 0; r < m->rows; r++) {
        const double *row = m->matrix + r * n;
        double w = inner(row, u, n), slack = fmin(w - m->row_lower[r], m->row_upper[r] - w);
        if (!in->tight_rows[r]) bend += epsilon * inner(row, row, n) / (slack * slack);
    }
    return 0x1p-52 * gross * bend;
}

static void solutions_are_stationary(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 2000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        Interior in;
        assert_ok(mandate_interior(&arena, &c.mandate, &in));
        double epsilon = pow(10, -(double)choice(&c, 6));
        double *u = solve(&c, barrier_of(&c), epsilon), slope = largest_slope(&c, &in, u, epsilon);
        if (!(slope < 1e-9 + 4 * slope_rounding(&c, &in, u, epsilon)))
            FAIL_TEST("case %u has a slope of %g at %g", seed, slope, epsilon);
    }
}

/* On the central path the objective falls short by at most epsilon for each slack. */
static void check_approach(Case *c) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    Qp *qp;
    QpTerms terms = {.drift = c->drift};
    double *best = zeros(c, n);
    assert_ok(qp_create(c->arena, c->covariance, m, &qp));
    assert_true(qp_solve(qp, terms, best));
    Barrier *barrier = barrier_of(c);
    for (int power = -4; power >= -10; power -= 3) {
        double epsilon = pow(10, power), *u = solve(c, barrier, epsilon);
        double gap = qp_objective(qp, terms, best) - qp_objective(qp, terms, u);
        if (!(gap > -1e-12 && gap < 2 * epsilon * (double)(n + m->rows)))
            FAIL_TEST("case %u has a gap of %g at %g", c->stream.item, gap, epsilon);
        for (size_t r = 0; r < m->rows; r++) {
            const double *row = m->matrix + r * n;
            double w = inner(row, u, n), rounding = 1e-12 * sqrt(inner(row, row, n));
            if (w < m->row_lower[r] - rounding || w > m->row_upper[r] + rounding)
                FAIL_TEST("case %u breaks row %zu at %g", c->stream.item, r, epsilon);
        }
    }
}

static void solutions_tend_to_the_qp(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 2000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        check_approach(&c);
    }
    for (int power = -2; power < 3; power += 2) {
        SCRATCH(arena);
        Case c = long_only_case(&arena, 471, 11, 0.02);
        draw_drift(&c, pow(10, power));
        check_approach(&c);
    }
}

static void solves_are_independent_and_refuse_bad_terms(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 40, 3, 0.1);
    Barrier *barrier = barrier_of(&c);
    double *first = solve(&c, barrier, 1e-6), u[40], drift[40] = {NAN};
    assert_false(barrier_solve(barrier, drift, 1e-6, u));
    assert_false(barrier_solve(barrier, c.drift, 0, u));
    assert_memory_equal(first, solve(&c, barrier, 1e-6), sizeof u);
}

static void consumption_is_stationary_and_tends_to_the_clip(void **state) {
    (void)state;
    const double prices[] = {1, 400, 1e6}, highs[] = {0.2, INFINITY};
    for (size_t k = 0; k < LENGTH(prices) * LENGTH(highs); k++) {
        double price = prices[k / 2], high = highs[k % 2];
        double c = barrier_consumption(2, price, 0.01, high, 0.1);
        assert_near(1 / (c * c) + 0.1 / (c - 0.01) - 0.1 / (high - c), price, 1e-9 * price);
        assert_near(barrier_consumption(2, price, 0.01, high, 1e-10),
                    fmin(fmax(1 / sqrt(price), 0.01), high), 1e-9);
    }
    assert_true(barrier_consumption(2, 3, 0.05, 0.05, 1e-3) == 0.05);
    assert_near(barrier_consumption(1, 4, 0, INFINITY, 1), 0.5, 1e-15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solutions_are_stationary),
        cmocka_unit_test(solutions_tend_to_the_qp),
        cmocka_unit_test(solves_are_independent_and_refuse_bad_terms),
        cmocka_unit_test(consumption_is_stationary_and_tends_to_the_clip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
