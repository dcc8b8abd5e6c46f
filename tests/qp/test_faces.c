/* Lanes that wander through random mandates, against the general solver. */
#include "qp/faces.h"
#include "random_mandate.h"

enum { SIZE = 4, LANES = 16, STEPS = 12, MOST_ASSETS = 300 };

typedef struct {
    Case *c;
    Qp *qp;
    double *basis;
    _Alignas(64) DoubleField z[SIZE], out[SIZE + 1];
    Slope slopes[LANES];
    double weights[LANES * MOST_ASSETS];
} Wander;

static void solve_lane(const Wander *wander, size_t l, size_t moved, double by, double *fields,
                       double *weights) {
    Case *c = wander->c;
    size_t n = c->mandate.assets;
    memset(c->drift, 0, n * sizeof(double));
    for (size_t j = 0; j < SIZE; j++)
        for (size_t i = 0; i < n; i++)
            c->drift[i] += (wander->z[j][l] + (j == moved ? by : 0)) * wander->basis[j * n + i];
    assert_true(qp_solve(wander->qp, (QpTerms){.drift = c->drift}, weights));
    for (size_t j = 0; j < SIZE; j++) fields[j] = inner(wander->basis + j * n, weights, n);
}

/* A difference that straddles a change of face says nothing, and is known by its two sides. */
static size_t check_lane(const Wander *wander, size_t l) {
    size_t n = wander->c->mandate.assets, moved = l % SIZE, checked = 0;
    double weights[MOST_ASSETS], fields[SIZE], above[SIZE], below[SIZE], risk = 0;
    double bend = wander->c->mandate.caps[CAP_TRACKING].is_set ? 1e-10 : 1e-12;
    solve_lane(wander, l, moved, 1e-4, above, weights);
    solve_lane(wander, l, moved, -1e-4, below, weights);
    solve_lane(wander, l, moved, 0, fields, weights);
    for (size_t i = 0; i < n; i++) {
        assert_near(wander->weights[l * n + i], weights[i], 1e-7);
        risk += weights[i] * inner(wander->c->covariance + i * n, weights, n);
    }
    assert_near(wander->out[SIZE][l], risk, 1e-8);
    for (size_t j = 0; j < SIZE; j++) {
        assert_near(wander->out[j][l], fields[j], 1e-8);
        if (fabs(above[j] + below[j] - 2 * fields[j]) > bend) continue;
        assert_near(wander->slopes[l][moved * SIZE + j], (above[j] - below[j]) / 2e-4, 1e-6);
        checked++;
    }
    return checked;
}

static void wander_through(Case *c) {
    Wander wander = {.c = c, .basis = zeros(c, SIZE * c->mandate.assets)};
    Faces *faces = NULL;
    size_t checked = 0;
    for (size_t i = 0; i < SIZE * c->mandate.assets; i++)
        wander.basis[i] = 0.005 + 0.01 * normal(c);
    assert_ok(qp_create(c->arena, c->covariance, &c->mandate, &wander.qp));
    assert_ok(faces_create(c->arena, c->covariance, &c->mandate, wander.basis, SIZE,
                           (double[SIZE]){1}, &faces));
    if (choice(c, 3) == 0) faces_pair_lanes(faces);
    for (size_t step = 0; step < STEPS; step++) {
        if (step == STEPS / 2) faces_restart(faces);
        for (size_t j = 0; j < SIZE; j++)
            for (size_t l = 0; l < LANES; l++) wander.z[j][l] += normal(c) * (l % 2 ? 1 : 0.1);
        SIMD(faces_solve)(faces, wander.z, wander.out, LANES, wander.slopes, wander.weights);
        for (size_t l = 0; l < LANES; l += 3) checked += check_lane(&wander, l);
    }
    assert_true(checked > (size_t)STEPS * SIZE);
}

static void lanes_match_the_general_solver(void **unused) {
    (void)unused;
    for (uint32_t seed = 0; seed < 400; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        wander_through(&c);
    }
}

static void lanes_keep_the_caps(void **unused) {
    (void)unused;
    for (uint32_t seed = 0; seed < 600; seed++) {
        SCRATCH(arena);
        Case c = random_case(&arena, seed);
        for (size_t i = 0; i < c.mandate.assets; i++)
            c.mandate.lower[i] -= 0.1 * (double)choice(&c, 2);
        draw_caps(&c);
        wander_through(&c);
    }
}

/* Ten caps of a tenth make up the total exactly, so vertices are degenerate. */
static void lanes_cross_degenerate_vertices(void **unused) {
    (void)unused;
    for (size_t sectors = 0; sectors <= 10; sectors += 5) {
        SCRATCH(arena);
        Case c = long_only_case(&arena, 100, sectors, 0.1);
        wander_through(&c);
    }
}

static void lanes_that_watch_few_prices_miss_none(void **unused) {
    (void)unused;
    for (size_t sectors = 0; sectors <= 10; sectors += 10)
        for (size_t held = 10; held <= 40; held += 15) {
            SCRATCH(arena);
            Case c = long_only_case(&arena, MOST_ASSETS, sectors, 1 / (double)held);
            wander_through(&c);
        }
}

static void a_lane_that_is_not_finite_spoils_no_other(void **unused) {
    (void)unused;
    SCRATCH(arena);
    Case c = long_only_case(&arena, 5, 0, 0.5);
    Faces *faces = NULL;
    _Alignas(64) DoubleField z[1] = {{1, NAN, 1}}, out[2];
    assert_ok(faces_create(&arena, c.covariance, &c.mandate, c.drift, 1, z[0], &faces));
    SIMD(faces_solve)(faces, z, out, 3, NULL, NULL);
    assert_true(isnan(out[0][1]) && isnan(out[1][1]));
    assert_near(out[0][2], out[0][0], 0);
    z[0][1] = 1;
    SIMD(faces_solve)(faces, z, out, 3, NULL, NULL);
    assert_near(out[0][1], out[0][0], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_match_the_general_solver),
        cmocka_unit_test(lanes_keep_the_caps),
        cmocka_unit_test(lanes_cross_degenerate_vertices),
        cmocka_unit_test(lanes_that_watch_few_prices_miss_none),
        cmocka_unit_test(a_lane_that_is_not_finite_spoils_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
