#include "qp/pivot.h"
#include "random_mandate.h"

static Qp *solver(Case *c) {
    Qp *qp;
    assert_ok(qp_create(c->arena, c->covariance, &c->mandate, &qp));
    return qp;
}

/* How far a value is outside its limits, or off the limit that its price says is binding. */
static double limit_error(double value, double lower, double upper, double price) {
    double outside = fmax(0, fmax(lower - value, value - upper));
    return price == 0 ? outside : fabs(value - (price > 0 ? upper : lower));
}

/* The KKT conditions, from the weights and shadow prices alone, relative to their terms' size. A
 * priced bound and a zero trade must hold exactly. */
static double kkt_error(Case *c, Qp *qp, QpTerms terms, const double *u) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    double *prices = zeros(c, n), *row_prices = zeros(c, m->rows);
    qp_prices(qp, prices, row_prices);
    double error = 0, stationarity = 0, size = 0, gross = 0.02;
    for (size_t i = 0; i < n; i++) {
        double left = terms.drift[i] - inner(c->covariance + i * n, u, n) - prices[i];
        double terms_size = fabs(terms.drift[i]) + terms.cost;
        for (size_t j = 0; j < n; j++) terms_size += fabs(c->covariance[i * n + j] * u[j]);
        for (size_t r = 0; r < m->rows; r++) {
            left -= row_prices[r] * m->matrix[r * n + i];
            terms_size += fabs(row_prices[r] * m->matrix[r * n + i]);
        }
        double trade = terms.cost > 0 ? u[i] - terms.holdings[i] : 0;
        double miss =
            trade == 0 ? fabs(left) - terms.cost : fabs(left - copysign(terms.cost, trade));
        if (!isfinite(left) || limit_error(u[i], m->lower[i], m->upper[i], prices[i]) > 0) return 1;
        stationarity = fmax(stationarity, miss);
        size = fmax(size, terms_size);
        gross += fabs(u[i]);
    }
    for (size_t r = 0; r < m->rows; r++) {
        const double *row = m->matrix + r * n;
        double miss =
            limit_error(inner(row, u, n), m->row_lower[r], m->row_upper[r], row_prices[r]);
        error = fmax(error, miss / (gross * sqrt(inner(row, row, n))));
    }
    return fmax(error, stationarity / size);
}

static double *solve_and_check(Case *c, Qp *qp, QpTerms terms) {
    double *u = zeros(c, c->mandate.assets);
    if (!qp_solve(qp, terms, u)) FAIL_TEST("case %u is unsolved", c->stream.item);
    double error = kkt_error(c, qp, terms, u);
    if (!(error < 1e-12)) FAIL_TEST("case %u has a KKT error of %g", c->stream.item, error);
    return u;
}

static QpTerms terms_of(Case *c, double cost) {
    return (QpTerms){.drift = c->drift, .cost = cost, .holdings = c->holdings};
}

static void random_mandates_meet_the_kkt_conditions(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 6000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        Qp *qp = solver(&c);
        for (int round = 0; round < 4; round++) {
            QpTerms terms = terms_of(&c, choice(&c, 2) ? 0.03 * uniform(&c) : 0);
            double *u = solve_and_check(&c, qp, terms), residual = qp_residual(qp, terms, u);
            if (!(residual < 1e-12)) FAIL_TEST("case %u has a residual of %g", seed, residual);
            assert_true(qp_objective(qp, terms, u) >= qp_objective(qp, terms, c.witness) - 1e-14);
            if (round == 2)
                qp_start_from(qp, c.holdings);
            else
                qp_keep_start(qp);
            draw_drift(&c, 1);
        }
    }
}

static void any_scale_of_covariance_drift_and_rows_is_solved(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        size_t n = c.mandate.assets;
        double scale = pow(10, 40 * uniform(&c) - 20),
               drift = scale * pow(10, 14 * uniform(&c) - 7);
        for (size_t i = 0; i < n * n; i++) c.covariance[i] *= scale;
        for (size_t r = 0; r < c.mandate.rows; r++) {
            double unit = pow(10, 16 * uniform(&c) - 8);
            for (size_t i = 0; i < n; i++) c.mandate.matrix[r * n + i] *= unit;
            c.mandate.row_lower[r] *= unit;
            c.mandate.row_upper[r] *= unit;
        }
        draw_drift(&c, drift);
        solve_and_check(&c, solver(&c), terms_of(&c, seed % 2 ? 0.01 * drift : 0));
    }
}

static void nearly_identical_assets_are_solved(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        size_t n = c.mandate.assets, twin = n - 1;
        for (size_t i = 0; i < twin; i++)
            c.covariance[i * n + twin] = c.covariance[twin * n + i] = c.covariance[i];
        c.covariance[n * n - 1] = c.covariance[0] * (1 + pow(10, -4 - 9 * uniform(&c)));
        if (choice(&c, 2)) c.drift[twin] = c.drift[0];
        solve_and_check(&c, solver(&c), terms_of(&c, choice(&c, 2) ? 0.01 : 0));
    }
}

static void fifty_names_at_their_cap_fill_the_budget_exactly(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 471, 11, 0.02);
    draw_drift(&c, 1e4);
    double *u = solve_and_check(&c, solver(&c), terms_of(&c, 0));
    size_t full = 0, empty = 0;
    for (size_t i = 0; i < 471; i++) full += u[i] == 0.02, empty += u[i] == 0;
    assert_int_equal(full, 50);
    assert_int_equal(empty, 421);
}

static void equal_assets_tie_without_cycling(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 100, 4, 0.02);
    for (size_t i = 0; i < 100; i++) {
        for (size_t j = 0; j < 100; j++) c.covariance[i * 100 + j] = i == j ? 0.04 : 0.01;
        c.drift[i] = 0.1;
    }
    double *u = solve_and_check(&c, solver(&c), terms_of(&c, 0));
    for (size_t i = 0; i < 100; i++) assert_near(u[i], 0.01, 1e-15);
}

static void large_problems_are_solved(void **state) {
    (void)state;
    for (int kind = 0; kind < 3; kind++) {
        SCRATCH(arena);
        Case c = kind ? long_only_case(&arena, 1000, 11, 0.02) : open_case(&arena, 1, 1000, 0);
        if (kind == 2) draw_drift(&c, 0.001), c.mandate.row_lower[0] = 1;
        solve_and_check(&c, solver(&c), terms_of(&c, 0));
    }
}

static void nearby_solves_agree_with_full_ones(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 1000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        size_t n = c.mandate.assets;
        Qp *qp = solver(&c), *fresh = solver(&c);
        QpTerms terms = terms_of(&c, seed % 2 ? 0.01 : 0);
        double *u = solve_and_check(&c, qp, terms), *near = zeros(&c, n), *drift = zeros(&c, n);
        for (int power = -8; power < 0; power += 3) {
            for (size_t i = 0; i < n; i++) drift[i] = c.drift[i] + pow(10, power) * normal(&c);
            QpTerms moved = {
                .drift = drift, .cost = terms.cost * (1 + pow(10, power)), .holdings = c.holdings};
            assert_true(qp_solve_nearby(qp, moved, near));
            double *full = solve_and_check(&c, fresh, moved);
            for (size_t i = 0; i < n; i++) assert_near(near[i], full[i], 1e-11);
        }
        assert_true(kkt_error(&c, qp, terms, u) < 1e-12);
    }
}

static void solutions_do_not_depend_on_earlier_solves(void **state) {
    (void)state;
    enum { STATES = 6 };
    for (uint32_t seed = 0; seed < 600; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        size_t n = c.mandate.assets, width = 2 * n + 1;
        double *drifts = zeros(&c, (STATES + 1) * n), *results[2];
        for (size_t i = 0; i < (STATES + 1) * n; i++) drifts[i] = 0.03 * normal(&c);
        for (size_t order = 0; order < 2; order++) {
            Qp *qp = solver(&c);
            results[order] = zeros(&c, STATES * width);
            solve_and_check(&c, qp, terms_of(&c, 0.01));
            if (seed % 3) qp_keep_start(qp);
            for (size_t turn = 0; turn < STATES; turn++) {
                size_t s = order ? STATES - 1 - turn : turn;
                double *result = results[order] + s * width;
                QpTerms terms = {.drift = drifts + s * n,
                                 .cost = 0.005 * (double)(s % 3),
                                 .holdings = c.holdings};
                assert_true(qp_solve(qp, terms, result));
                terms.drift += n;
                assert_true(qp_solve_nearby(qp, terms, result + n));
                result[2 * n] = qp_residual(qp, terms, c.witness);
            }
        }
        assert_memory_equal(results[0], results[1], STATES * width * sizeof(double));
    }
}

static void a_reloaded_solver_equals_a_new_one(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 80, 5, 0.05);
    Qp *qp = solver(&c);
    QpTerms terms = terms_of(&c, 0.002);
    assert_true(qp_residual(qp, terms, solve_and_check(&c, qp, terms)) < 1e-12);
    qp_keep_start(qp);
    draw_covariance(&c);
    for (size_t i = 0; i < 80; i += 3) c.mandate.upper[i] = 0;
    qp_reload(qp);
    Qp *fresh = solver(&c);
    assert_memory_equal(solve_and_check(&c, qp, terms), solve_and_check(&c, fresh, terms),
                        80 * sizeof(double));
    assert_true(qp_residual(qp, terms, c.holdings) == qp_residual(fresh, terms, c.holdings));
}

static void bad_terms_and_empty_mandates_are_unsolved(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 10, 0, 0.05);
    Qp *qp = solver(&c);
    double u[10], bad[] = {NAN, INFINITY, -INFINITY};
    for (size_t k = 0; k < LENGTH(bad); k++) {
        c.drift[3] = bad[k];
        assert_false(qp_solve(qp, terms_of(&c, 0), u));
        assert_true(isnan(qp_residual(qp, terms_of(&c, 0), c.holdings)));
        c.drift[3] = 0;
        assert_false(qp_solve(qp, terms_of(&c, bad[k]), u));
        solve_and_check(&c, qp, terms_of(&c, 0));
    }
    c.mandate.row_lower[0] = 0.6;
    assert_false(qp_solve(solver(&c), terms_of(&c, 0), u));
}

/* Few problems defeat the homotopy, so its fallback is run here by itself. */
static void the_dual_method_alone_finds_the_same_weights(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        QpTerms terms = terms_of(&c, seed % 2 ? 0.01 : 0);
        double *expected = solve_and_check(&c, solver(&c), terms);
        Program program;
        Point point;
        Pivots pivots;
        assert_ok(program_create(&arena, c.covariance, &c.mandate, &program));
        assert_ok(point_create(&arena, &program, &point));
        assert_ok(pivots_create(&arena, &program, &pivots));
        pivots.most_homotopy_steps = 0;
        assert_true(point_set_terms(&point, terms));
        point_place(&point, c.holdings, NULL);
        assert_int_equal(pivots_solve(&pivots, &point, false), PIVOT_SOLVED);
        for (size_t i = 0; i < program.assets; i++)
            assert_near(point.items.value[i], expected[i], 1e-11);
    }
}

/* With independent assets in a box, the step from 0 is  clip(drift / the largest variance). */
static void the_residual_and_objective_match_a_closed_form(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 60, 0, 0.01);
    for (size_t i = 0; i < 60; i++) {
        for (size_t j = 0; j < 60; j++) c.covariance[i * 60 + j] = i == j ? (double)i + 1 : 0;
        c.drift[i] = i ? -1 : 2;
    }
    Qp *qp = solver(&c);
    double *u = zeros(&c, 60);
    assert_near(qp_residual(qp, terms_of(&c, 0), u), 60 * 0.01, 1e-12);
    u[1] = 0.5;
    assert_near(qp_objective(qp, terms_of(&c, 3), u), -0.5 - 0.25 - 3 * (0.5 + 58.0 / 60), 1e-14);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_mandates_meet_the_kkt_conditions),
        cmocka_unit_test(any_scale_of_covariance_drift_and_rows_is_solved),
        cmocka_unit_test(nearly_identical_assets_are_solved),
        cmocka_unit_test(fifty_names_at_their_cap_fill_the_budget_exactly),
        cmocka_unit_test(equal_assets_tie_without_cycling),
        cmocka_unit_test(large_problems_are_solved),
        cmocka_unit_test(nearby_solves_agree_with_full_ones),
        cmocka_unit_test(solutions_do_not_depend_on_earlier_solves),
        cmocka_unit_test(the_dual_method_alone_finds_the_same_weights),
        cmocka_unit_test(the_residual_and_objective_match_a_closed_form),
        cmocka_unit_test(a_reloaded_solver_equals_a_new_one),
        cmocka_unit_test(bad_terms_and_empty_mandates_are_unsolved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
