/* qp_harvest ASSETS open|long|simplex STATES: times the solver's share of a harvest, on a random
 * market whose drift varies by a quarter of its spread from state to state. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/random/random.h"
#include "qp/qp.h"

enum { NEARBY = 16, NOISE = 1 << 14 };

typedef struct {
    size_t assets;
    Qp *qp;
    double *noise, *central, *drift, *moved, *weights, *actor;
} Harvest;

static Status set_up(Arena *arena, const char *kind, Mandate *mandate, Harvest *h) {
    static double one = 1;
    size_t n = h->assets;
    double *covariance;
    *mandate = (Mandate){n, !strcmp(kind, "simplex"), .row_lower = &one, .row_upper = &one};
    double **arrays[] = {&mandate->lower, &mandate->upper, &mandate->matrix, &h->central,
                         &h->drift,       &h->moved,       &h->weights,      &h->actor};
    for (size_t a = 0; a < LENGTH(arrays); a++) TRY(NEW(arena, *arrays[a], n));
    TRY(NEW(arena, covariance, n * n));
    TRY(NEW(arena, h->noise, NOISE + 2 * n));
    for (size_t k = 0; k < NOISE + 2 * n; k++) h->noise[k] = random_normal((RandomStream){0}, k);
    for (size_t i = 0; i < n; i++) {
        mandate->lower[i] = strcmp(kind, "open") ? 0 : -INFINITY;
        mandate->upper[i] = INFINITY;
        mandate->matrix[i] = 1;
        h->actor[i] = 1 / (double)n;
        h->central[i] = 0.01 + 0.04 * (1 + 2 * h->noise[n + i]) / (double)n;
        for (size_t j = 0; j < n; j++)
            covariance[i * n + j] = 0.01 + 0.002 * h->noise[i] * h->noise[j] + (i == j ? 0.04 : 0);
    }
    return qp_create(arena, covariance, mandate, &h->qp);
}

static void perturb(const Harvest *h, const double *from, double size, size_t draw, double *to) {
    const double *noise = h->noise + draw * 37 % NOISE;
    for (size_t i = 0; i < h->assets; i++) to[i] = from[i] + size * noise[i] / (double)h->assets;
}

/* Returns whether every solve succeeded and the solution beat the actor. */
static bool decode_state(const Harvest *h, size_t state) {
    QpTerms terms = {.drift = h->drift}, moved = {.drift = h->moved};
    perturb(h, h->central, 0.02, state, h->drift);
    perturb(h, h->drift, 1e-3, state + 1, h->moved);
    if (!qp_solve(h->qp, moved, h->weights) || !qp_solve(h->qp, terms, h->weights)) return false;
    bool good = qp_objective(h->qp, terms, h->weights) >= qp_objective(h->qp, terms, h->actor) &&
                qp_residual(h->qp, terms, h->weights) < 1e-12 &&
                qp_residual(h->qp, terms, h->actor) >= 0;
    for (size_t k = 0; k < NEARBY; k++) {
        perturb(h, h->drift, 1e-6, state + k, h->moved);
        good &= qp_solve_nearby(h->qp, moved, h->weights);
    }
    return good;
}

static Status run(size_t assets, const char *kind, size_t states) {
    SCRATCH(arena);
    Mandate mandate;
    Harvest h = {.assets = assets};
    TRY(set_up(&arena, kind, &mandate, &h));
    clock_t began = clock();
    if (!qp_solve(h.qp, (QpTerms){.drift = h.central}, h.weights)) return FAIL(FAILED, "unsolved");
    qp_keep_start(h.qp);
    clock_t started = clock();
    for (size_t state = 0; state < states; state++)
        if (!decode_state(&h, state)) return FAIL(FAILED, "state %zu failed", state);
    double microseconds = 1e6 / CLOCKS_PER_SEC;
    printf("first solve %.0f us, then %.1f us a state\n", (double)(started - began) * microseconds,
           (double)(clock() - started) * microseconds / (double)states);
    return OK;
}

int main(int count, char **words) {
    Status status = count == 4
                        ? run(strtoul(words[1], NULL, 10), words[2], strtoul(words[3], NULL, 10))
                        : FAIL(BAD_INPUT, "usage: qp_harvest ASSETS open|long|simplex STATES");
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
