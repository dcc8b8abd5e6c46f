/* Costs by name, impact and the caps, held to the optimality conditions written out afresh. */
#include <string.h>

#include "random_mandate.h"

static QpTerms draw_terms(Case *c) {
    size_t n = c->mandate.assets;
    double *costs = zeros(c, n), *impact = zeros(c, n);
    for (size_t i = 0; i < n; i++) {
        costs[i] = choice(c, 4) ? 0.03 * uniform(c) : 0;
        impact[i] = choice(c, 4) ? pow(10, 3 * uniform(c) - 2.5) : 0;
    }
    draw_drift(c, pow(10, 3 * uniform(c) - 1.5));
    QpTerms terms = {.drift = c->drift, .holdings = c->holdings};
    if (choice(c, 2)) terms.costs = costs;
    if (!terms.costs && choice(c, 2)) terms.cost = costs[0];
    if (choice(c, 2)) terms.impact = impact;
    return terms;
}

static double limit_error(double value, double lower, double upper, double price) {
    double outside = fmax(0, fmax(lower - value, value - upper));
    return price == 0 ? outside : fabs(value - (price > 0 ? upper : lower));
}

/* Takes the slope of charge |x| from `left`, or at a kink widens the room for it. */
static void explain(double charge, double x, double *left, double *room) {
    if (x == 0)
        *room += charge;
    else
        *left -= copysign(charge, x);
}

static double feasibility_error(Case *c, const double *u, const double *row_prices,
                                const double *caps, double *risk) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    double norms[CAPS] = {distance(u, NULL, n), distance(u, c->holdings, n),
                          tracking_error(c, u, risk)};
    double error = 0;
    for (CapKind k = 0; k < CAPS; k++) {
        double most = m->caps[k].is_set ? m->caps[k].most : INFINITY;
        error = fmax(error, limit_error(norms[k], -INFINITY, most, caps[k]));
    }
    for (size_t r = 0; r < m->rows; r++)
        error = fmax(error, limit_error(inner(m->matrix + r * n, u, n), m->row_lower[r],
                                        m->row_upper[r], row_prices[r]));
    return error / (0.1 + norms[CAP_GROSS]);
}

/* The problem is convex, so weights and prices that pass this are optimal. */
static double kkt_error(Case *c, Qp *qp, QpTerms terms, const double *u) {
    const Mandate *m = &c->mandate;
    size_t n = m->assets;
    double *prices = zeros(c, n), *row_prices = zeros(c, m->rows), *risk = zeros(c, n), caps[CAPS];
    qp_prices(qp, prices, row_prices);
    qp_cap_prices(qp, caps);
    double error = feasibility_error(c, u, row_prices, caps, risk), worst = 0, size = 0;
    double pull = caps[CAP_TRACKING] > 0 ? caps[CAP_TRACKING] / m->caps[CAP_TRACKING].most : 0;
    for (size_t i = 0; i < n; i++) {
        double trade = u[i] - c->holdings[i], room = 0;
        double left = terms.drift[i] - inner(c->covariance + i * n, u, n) - prices[i] -
                      pull * risk[i] - (terms.impact ? terms.impact[i] * trade : 0);
        for (size_t r = 0; r < m->rows; r++) left -= row_prices[r] * m->matrix[r * n + i];
        explain((terms.costs ? terms.costs[i] : terms.cost) + caps[CAP_TURNOVER], trade, &left,
                &room);
        explain(caps[CAP_GROSS], u[i], &left, &room);
        if (!isfinite(left) || limit_error(u[i], m->lower[i], m->upper[i], prices[i]) > 0) return 1;
        worst = fmax(worst, fabs(left) - room);
        size = fmax(size, 0.01 + fabs(terms.drift[i]) + fabs(prices[i]) + 0.01 * pull + room);
    }
    return fmax(error, worst / size);
}

static void random_mandates_with_caps_are_solved(void **state) {
    (void)state;
    size_t binding[CAPS] = {0};
    for (uint32_t seed = 0; seed < 4000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        size_t n = c.mandate.assets;
        double *u = zeros(&c, n), *near = zeros(&c, n), caps[CAPS];
        Qp *qp;
        draw_caps(&c);
        assert_ok(qp_create(&arena, c.covariance, &c.mandate, &qp));
        for (int round = 0; round < 3; round++) {
            QpTerms terms = draw_terms(&c);
            if (round && !qp_solve_nearby(qp, terms, near)) FAIL_TEST("case %u, nearby", seed);
            if (!qp_solve(qp, terms, u)) FAIL_TEST("case %u is unsolved", seed);
            double error = kkt_error(&c, qp, terms, u), residual = qp_residual(qp, terms, u);
            if (!(error < 1e-9)) FAIL_TEST("case %u has a KKT error of %g", seed, error);
            if (!(residual < 1e-9)) FAIL_TEST("case %u has a residual of %g", seed, residual);
            if (round && distance(u, near, n) > 1e-7) FAIL_TEST("case %u has two answers", seed);
            assert_true(qp_objective(qp, terms, u) >= qp_objective(qp, terms, c.witness) - 1e-10);
            qp_cap_prices(qp, caps);
            for (CapKind k = 0; k < CAPS; k++) binding[k] += caps[k] > 0;
            if (round) qp_start_from(qp, c.holdings);
            if (round) qp_start_cap_prices(qp, caps);
            if (!round) qp_keep_start(qp);
        }
    }
    for (CapKind k = 0; k < CAPS; k++) assert_true(binding[k] > 2000);
}

/* 130/30 around equal weights, which are also held. */
static Case fund(Arena *arena, size_t n) {
    Case c = long_only_case(arena, n, 8, 0.1);
    for (size_t i = 0; i < n; i++) c.mandate.lower[i] = -0.1;
    c.mandate.row_lower[0] = 1;
    c.mandate.benchmark = c.holdings;
    c.mandate.caps[CAP_GROSS] = (Cap){true, 1.6};
    c.mandate.caps[CAP_TURNOVER] = (Cap){true, 1.6};
    c.mandate.caps[CAP_TRACKING] = (Cap){true, 0.035};
    return c;
}

static double best_objective(Case *c, QpTerms terms, double caps[CAPS]) {
    double *u = zeros(c, c->mandate.assets);
    Qp *qp;
    assert_ok(qp_create(c->arena, c->covariance, &c->mandate, &qp));
    assert_true(qp_solve(qp, terms, u));
    assert_true(kkt_error(c, qp, terms, u) < 1e-11);
    qp_cap_prices(qp, caps);
    return qp_objective(qp, terms, u);
}

static void a_caps_price_is_the_gain_from_raising_it(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = fund(&arena, 320);
    QpTerms terms = {.drift = c.drift, .cost = 0.002, .holdings = c.holdings};
    double prices[CAPS], others[CAPS], step = 1e-7;
    best_objective(&c, terms, prices);
    for (CapKind k = 0; k < CAPS; k++) {
        c.mandate.caps[k].most += step;
        double gain = best_objective(&c, terms, others);
        c.mandate.caps[k].most -= 2 * step;
        gain -= best_objective(&c, terms, others);
        c.mandate.caps[k].most += step;
        assert_true(prices[k] > 1e-3);
        assert_true(fabs(gain / (2 * step) - prices[k]) < 1e-5 * prices[k]);
    }
}

static const char *conflict(Case *c, const double *holdings) {
    static char *names[] = {"total", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L"};
    c->mandate.row_names = names;
    Status status = mandate_check_caps(&c->mandate, c->covariance, holdings, names);
    return status == OK ? "" : error_message();
}

static void conflicts_name_only_the_limits_at_fault(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = fund(&arena, 12);
    assert_string_equal(conflict(&c, c.holdings), "");
    c.mandate.caps[CAP_GROSS].most = 1;
    assert_string_equal(conflict(&c, c.holdings), "");
    c.mandate.caps[CAP_GROSS].most = 0.999999;
    assert_string_equal(conflict(&c, c.holdings),
                        "no portfolio meets all of these, so relax one: max_gross at 0.999999; the "
                        "lower limit of total at 1");
    c = fund(&arena, 12);
    c.mandate.row_lower[0] = -INFINITY;
    c.mandate.caps[CAP_TURNOVER].most = 0.2;
    assert_string_equal(conflict(&c, NULL), "");
    assert_non_null(strstr(conflict(&c, zeros(&c, 12)),
                           "one: max_turnover at 0.2; max_tracking_error at 0.035"));
    c = fund(&arena, 12);
    c.mandate.upper[2] = 0;
    c.mandate.caps[CAP_TRACKING].most = 0.001;
    assert_non_null(strstr(conflict(&c, c.holdings), "one: max_tracking_error at 0.001; "));
    assert_non_null(strstr(conflict(&c, c.holdings), "C at 0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_mandates_with_caps_are_solved),
        cmocka_unit_test(a_caps_price_is_the_gain_from_raising_it),
        cmocka_unit_test(conflicts_name_only_the_limits_at_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
