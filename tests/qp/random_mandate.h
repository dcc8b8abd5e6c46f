/* Seeded random problems for the decoders' tests. Each mandate holds its `witness`. */
#pragma once

#include "check.h"
#include "core/random/random.h"
#include "qp/qp.h"

typedef struct {
    RandomStream stream;
    uint64_t drawn;
    Arena *arena;
    Mandate mandate;
    double *covariance, *witness, *drift, *holdings;
} Case;

static inline double uniform(Case *c) {
    return random_uniform(c->stream, c->drawn++);
}

static inline double normal(Case *c) {
    return random_normal(c->stream, c->drawn++);
}

static inline size_t choice(Case *c, size_t count) {
    return (size_t)(uniform(c) * (double)count);
}

static inline double *zeros(Case *c, size_t count) {
    double *values;
    assert_ok(NEW(c->arena, values, count));
    return values;
}

static inline double inner(const double *a, const double *b, size_t count) {
    long double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (long double)a[i] * b[i];
    return (double)sum;
}

/* Three common factors and a specific variance. */
static inline void draw_covariance(Case *c) {
    size_t n = c->mandate.assets;
    double *loadings = zeros(c, 3 * n);
    for (size_t i = 0; i < 3 * n; i++) loadings[i] = (i % 3 ? 0 : 0.15) + 0.07 * normal(c);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            c->covariance[i * n + j] = inner(loadings + 3 * i, loadings + 3 * j, 3);
        c->covariance[i * n + i] += 0.01 + 0.05 * uniform(c);
    }
}

static inline void draw_drift(Case *c, double scale) {
    for (size_t i = 0; i < c->mandate.assets; i++) c->drift[i] = scale * (0.02 + 0.05 * normal(c));
}

/* No limits yet, and rows of zeros. */
static inline Case open_case(Arena *arena, uint32_t seed, size_t assets, size_t rows) {
    Case c = {.stream = {.seed = 7, .item = seed}, .arena = arena};
    c.mandate = (Mandate){.assets = assets,
                          .rows = rows,
                          .lower = zeros(&c, assets),
                          .upper = zeros(&c, assets),
                          .matrix = zeros(&c, rows * assets),
                          .row_lower = zeros(&c, rows),
                          .row_upper = zeros(&c, rows)};
    for (size_t i = 0; i < assets; i++) c.mandate.lower[i] = -(c.mandate.upper[i] = INFINITY);
    for (size_t r = 0; r < rows; r++) c.mandate.row_lower[r] = -(c.mandate.row_upper[r] = INFINITY);
    c.covariance = zeros(&c, assets * assets);
    c.witness = zeros(&c, assets);
    c.drift = zeros(&c, assets);
    c.holdings = zeros(&c, assets);
    draw_covariance(&c);
    draw_drift(&c, 1);
    return c;
}

/* Often zero, so that many limits meet at the witness. */
static inline double draw_room(Case *c, double share_tight) {
    if (uniform(c) < share_tight) return 0;
    return choice(c, 3) ? 0.02 * (double)(1 + choice(c, 8)) : INFINITY;
}

/* The total, a group, general entries, one asset, or a combination of earlier rows. */
static inline void draw_row(Case *c, size_t r) {
    size_t n = c->mandate.assets, kind = choice(c, r ? 6 : 4), single = choice(c, n);
    double *row = c->mandate.matrix + r * n;
    const double *a = c->mandate.matrix + choice(c, r) * n,
                 *b = c->mandate.matrix + choice(c, r) * n;
    for (size_t i = 0; i < n; i++) {
        double entries[] = {1, choice(c, 3) == 0, normal(c), i == single, -3 * a[i], a[i] + b[i]};
        row[i] = entries[kind];
    }
}

static inline Case random_case(Arena *arena, uint32_t seed) {
    size_t n = 1 + seed % (seed % 7 ? 12 : 61), rows = seed / 5 % (seed % 11 ? 7 : 25);
    Case c = open_case(arena, seed, n, rows);
    double share_tight = 0.2 * (double)choice(&c, 4);
    for (size_t i = 0; i < n; i++) {
        c.witness[i] = 0.02 * (double)choice(&c, 5);
        c.mandate.lower[i] = c.witness[i] - draw_room(&c, share_tight);
        c.mandate.upper[i] = c.witness[i] + draw_room(&c, share_tight);
        c.holdings[i] = c.witness[i] + (choice(&c, 2) ? 0 : 0.05 * normal(&c));
    }
    for (size_t r = 0; r < rows; r++) {
        draw_row(&c, r);
        double activity = inner(c.mandate.matrix + r * n, c.witness, n);
        c.mandate.row_lower[r] = activity - draw_room(&c, share_tight);
        c.mandate.row_upper[r] = activity + draw_room(&c, share_tight);
    }
    return c;
}

/* Long only up to `cap`, with row 0 the total and the other rows sectors. */
static inline Case long_only_case(Arena *arena, size_t assets, size_t sectors, double cap) {
    Case c = open_case(arena, 1, assets, 1 + sectors);
    for (size_t i = 0; i < assets; i++) {
        c.mandate.lower[i] = 0;
        c.mandate.upper[i] = cap;
        c.mandate.matrix[i] = 1;
        if (sectors) c.mandate.matrix[(1 + i % sectors) * assets + i] = 1;
        c.holdings[i] = 1 / (double)assets;
    }
    for (size_t r = 0; r <= sectors; r++) c.mandate.row_upper[r] = r ? 0.25 : 1;
    return c;
}

static inline double distance(const double *u, const double *centre, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++) sum += fabs(u[i] - (centre ? centre[i] : 0));
    return sum;
}

/* Leaves Sigma (u - benchmark) in `risk`. */
static inline double tracking_error(Case *c, const double *u, double *risk) {
    size_t n = c->mandate.assets;
    double *gap = zeros(c, n);
    for (size_t i = 0; i < n; i++) gap[i] = u[i] - c->mandate.benchmark[i];
    for (size_t i = 0; i < n; i++) risk[i] = inner(c->covariance + i * n, gap, n);
    return sqrt(inner(gap, risk, n));
}

/* Caps that the witness meets, the two that are polyhedral often with no room at all. */
static inline void draw_caps(Case *c) {
    Mandate *m = &c->mandate;
    size_t n = m->assets, chosen = 1 + choice(c, 7);
    m->benchmark = zeros(c, n);
    for (size_t i = 0; i < n; i++) m->benchmark[i] = choice(c, 4) ? 0.1 * uniform(c) : 0;
    double at[CAPS] = {distance(c->witness, NULL, n), distance(c->witness, c->holdings, n),
                       tracking_error(c, c->witness, zeros(c, n)) * 1.001 + 1e-4};
    for (CapKind k = 0; k < CAPS; k++)
        m->caps[k] = (Cap){chosen >> k & 1, at[k] * (choice(c, 3) ? 1 + uniform(c) : 1)};
}
