#include <stdio.h>

#include "random_mandate.h"

static char **names(Case *c, const char *stem, size_t count) {
    char **list;
    assert_ok(NEW(c->arena, list, count));
    for (size_t k = 0; k < count; k++)
        assert_ok(arena_format(c->arena, &list[k], "%s%zu", stem, k));
    return list;
}

static Status check(Case *c) {
    c->mandate.row_names = names(c, "R", c->mandate.rows);
    return mandate_check(&c->mandate, names(c, "A", c->mandate.assets));
}

static void conflicts_are_named(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 30, 5, 0.02);
    assert_ok(check(&c));
    c.mandate.row_lower[0] = 1;
    assert_refused(check(&c),
                   "relax one: the lower limit of R0 at 1; the upper bounds of 30 assets "
                   "(A0 at 0.02, A1 at 0.02, A2 at 0.02, ...)");
    c = long_only_case(&arena, 30, 3, 1);
    c.mandate.row_lower[0] = 0.8;
    assert_refused(check(&c), "R0 at 0.8; the upper limits of 3 sums (R1 at 0.25, R2 at 0.25, R3");
    assert_null(strstr(error_message(), "bound"));
    c.mandate.row_lower[2] = 0.3;
    assert_refused(check(&c), "the lower limit of R2 at 0.3 and its upper limit at 0.25");
    c.mandate.lower[4] = NAN;
    assert_refused(check(&c), "the lower bound of A4");
}

static void a_conflict_is_told_from_rounding(void **state) {
    (void)state;
    for (size_t n = 1; n < 500; n += 47) {
        SCRATCH(arena);
        Case c = long_only_case(&arena, n, 0, 1 / (double)n);
        c.mandate.row_lower[0] = 1;
        assert_ok(check(&c));
        c.mandate.upper[0] -= 1e-12;
        assert_refused(check(&c), "no portfolio");
    }
}

static double *limit_of(Mandate *m, size_t item, bool upper) {
    if (item < m->assets) return (upper ? m->upper : m->lower) + item;
    return (upper ? m->row_upper : m->row_lower) + item - m->assets;
}

/* Removes the limits that the message does not name, and lists the rest. */
static size_t keep_named(Mandate *m, const char *message, double **kept) {
    size_t count = 0;
    for (size_t k = 0; k < 2 * (m->assets + m->rows); k++) {
        size_t item = k / 2;
        bool upper = k % 2, asset = item < m->assets;
        char heading[32], name[32];
        snprintf(heading, sizeof heading, "%s %s", upper ? "upper" : "lower", asset ? "bo" : "li");
        snprintf(name, sizeof name, "%c%zu at", asset ? 'A' : 'R', asset ? item : item - m->assets);
        const char *part = strstr(message, heading), *found = part ? strstr(part, name) : NULL;
        if (found && found < part + strcspn(part, ";"))
            kept[count++] = limit_of(m, item, upper);
        else
            *limit_of(m, item, upper) = upper ? INFINITY : -INFINITY;
    }
    return count;
}

static void the_named_limits_conflict_and_none_is_spare(void **state) {
    (void)state;
    size_t conflicts = 0;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        Mandate *m = &c.mandate;
        assert_ok(check(&c));
        for (size_t r = 0; r < m->rows; r++) {
            double shift = 0.1 * normal(&c);
            m->row_lower[r] += shift, m->row_upper[r] += shift;
        }
        if (check(&c) == OK || strstr(error_message(), "...")) continue;
        double *kept[32];
        size_t count = keep_named(m, error_message(), kept);
        assert_refused(check(&c), "no portfolio");
        for (size_t k = 0; k < count; k++) {
            double limit = *kept[k];
            bool upper = false;
            for (size_t item = 0; item < m->assets + m->rows; item++)
                upper |= kept[k] == limit_of(m, item, true);
            *kept[k] = upper ? INFINITY : -INFINITY;
            assert_ok(check(&c));
            *kept[k] = limit;
        }
        conflicts++;
    }
    assert_true(conflicts > 500);
}

/* How far a linear form moves from the centre when the QP pulls it each way. */
static double freedom(Case *c, Qp *qp, const double *form, const double *centre) {
    size_t n = c->mandate.assets;
    double *u = zeros(c, n), moved = 0;
    for (int sign = -1; sign < 2; sign += 2) {
        for (size_t i = 0; i < n; i++) c->drift[i] = 100 * sign * form[i];
        assert_true(qp_solve(qp, (QpTerms){.drift = c->drift}, u));
        moved = fmax(moved, fabs(inner(form, u, n) - inner(form, centre, n)));
    }
    return moved;
}

static void check_normals(const Mandate *m, const Interior *in) {
    size_t n = m->assets;
    for (size_t e = 0; e < in->equalities; e++) {
        for (size_t f = 0; f <= e; f++)
            assert_near(inner(in->normals + e * n, in->normals + f * n, n), e == f, 1e-14);
        for (size_t i = 0; i < n; i++) assert_true(!in->fixed[i] || in->normals[e * n + i] == 0);
    }
    for (size_t r = 0; r < m->rows; r++) {
        const double *row = m->matrix + r * n;
        double left = 0;
        for (size_t i = 0; i < n; i++) left += in->fixed[i] ? 0 : row[i] * row[i];
        for (size_t e = 0; e < in->equalities; e++)
            left -= pow(inner(row, in->normals + e * n, n), 2);
        if (in->tight_rows[r]) assert_near(left, 0, 1e-13 * inner(row, row, n));
    }
}

static void centres_have_slack_in_all_that_can_move(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        const Mandate *m = &c.mandate;
        size_t n = m->assets;
        Interior in;
        Qp *qp;
        if (mandate_interior(&arena, m, &in) != OK) FAIL_TEST("case %u: %s", seed, error_message());
        assert_ok(qp_create(&arena, c.covariance, m, &qp));
        for (size_t k = 0; k < n + m->rows; k++) {
            double *form = k < n ? zeros(&c, n) : m->matrix + (k - n) * n;
            if (k < n) form[k] = 1;
            double value = inner(form, in.centre, n), length = sqrt(inner(form, form, n));
            double slack = fmin(value - *limit_of(&c.mandate, k, false),
                                *limit_of(&c.mandate, k, true) - value);
            bool tight = k < n ? in.fixed[k] : in.tight_rows[k - n];
            if (slack < (tight ? -1e-13 : 1e-7) * length ||
                (tight && freedom(&c, qp, form, in.centre) > 1e-9 * length))
                FAIL_TEST("case %u: item %zu has slack %g", seed, k, slack);
        }
        check_normals(m, &in);
    }
}

static void large_mandates_are_well_centred(void **state) {
    (void)state;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 2000, 11, 0.02);
    Interior in;
    assert_ok(mandate_interior(&arena, &c.mandate, &in));
    for (size_t i = 0; i < 2000; i++) assert_near(2000 * in.centre[i], 0.9, 0.1);
    assert_int_equal(in.equalities, 0);
    c = long_only_case(&arena, 471, 4, 0.02);
    c.mandate.row_lower[0] = 1;
    assert_ok(mandate_interior(&arena, &c.mandate, &in));
    for (size_t i = 0; i < 471; i++) assert_near(471 * in.centre[i], 1, 0.01);
    assert_int_equal(in.equalities, 4);
    c = long_only_case(&arena, 50, 0, 0.02);
    c.mandate.row_lower[0] = 1;
    assert_ok(mandate_interior(&arena, &c.mandate, &in));
    for (size_t i = 0; i < 50; i++) assert_true(in.fixed[i] && in.centre[i] == 0.02);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conflicts_are_named),
        cmocka_unit_test(a_conflict_is_told_from_rounding),
        cmocka_unit_test(the_named_limits_conflict_and_none_is_spare),
        cmocka_unit_test(centres_have_slack_in_all_that_can_move),
        cmocka_unit_test(large_mandates_are_well_centred),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
