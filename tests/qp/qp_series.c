/* qp_series PROBLEMS ANSWERS: solves a series of QPs under one mandate, as a backtest does.
 * Both files hold native doubles; bench/qp_series.py writes and reads them.
 *
 *     PROBLEMS  assets, rows, lower, upper, matrix, row_lower, row_upper, benchmark, the three caps
 *               (infinite if absent), and then for each: whether a covariance follows,
 *               [covariance], drift, holdings, start, costs, impact
 *     ANSWERS   for each: seconds, KKT residual, weights */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "qp/qp.h"

static Status read_values(FILE *file, double *values, size_t count) {
    if (fread(values, sizeof(double), count, file) == count) return OK;
    return FAIL(BAD_INPUT, "the problems end early");
}

static Status read_mandate(Arena *arena, FILE *file, Mandate *mandate) {
    double sizes[2];
    TRY(read_values(file, sizes, 2));
    size_t assets = mandate->assets = (size_t)sizes[0], rows = mandate->rows = (size_t)sizes[1];
    double **arrays[] = {&mandate->lower,     &mandate->upper,     &mandate->matrix,
                         &mandate->row_lower, &mandate->row_upper, &mandate->benchmark};
    size_t counts[] = {assets, assets, rows * assets, rows, rows, assets};
    for (size_t a = 0; a < LENGTH(arrays); a++) {
        TRY(NEW(arena, *arrays[a], counts[a]));
        TRY(read_values(file, *arrays[a], counts[a]));
    }
    for (Cap *cap = mandate->caps; cap < mandate->caps + CAPS; cap++) {
        TRY(read_values(file, &cap->most, 1));
        cap->is_set = isfinite(cap->most);
    }
    return OK;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static Status solve_series(FILE *problems, FILE *answers) {
    SCRATCH(arena);
    Mandate mandate = {0};
    TRY(read_mandate(&arena, problems, &mandate));
    size_t assets = mandate.assets;
    double is_new, cap_prices[CAPS] = {0}, *covariance, *vectors, *answer;
    Qp *qp;
    TRY(NEW(&arena, covariance, assets * assets));
    TRY(NEW(&arena, vectors, 5 * assets));
    TRY(NEW(&arena, answer, 2 + assets));
    TRY(qp_create(&arena, covariance, &mandate, &qp));
    while (read_values(problems, &is_new, 1) == OK) {
        if (is_new != 0) TRY(read_values(problems, covariance, assets * assets));
        TRY(read_values(problems, vectors, 5 * assets));
        QpTerms terms = {
            .drift = vectors, .holdings = vectors + assets, .costs = vectors + 3 * assets};
        for (size_t i = 0; i < assets; i++)
            if (vectors[4 * assets + i] > 0) terms.impact = vectors + 4 * assets;
        double began = now();
        if (is_new != 0) qp_reload(qp);
        qp_start_from(qp, vectors + 2 * assets);
        qp_start_cap_prices(qp, cap_prices);
        if (!qp_solve(qp, terms, answer + 2)) return FAIL(FAILED, "a problem is unsolved");
        answer[0] = now() - began;
        qp_cap_prices(qp, cap_prices);
        answer[1] = qp_residual(qp, terms, answer + 2);
        if (fwrite(answer, sizeof(double), 2 + assets, answers) != 2 + assets)
            return FAIL(FAILED, "cannot write the answers");
    }
    return OK;
}

int main(int count, char **words) {
    if (count != 3) return fputs("usage: qp_series PROBLEMS ANSWERS\n", stderr), BAD_INPUT;
    FILE *problems = fopen(words[1], "rb"), *answers = fopen(words[2], "wb");
    Status status = problems && answers ? solve_series(problems, answers)
                                        : FAIL(FAILED, "cannot open the files");
    if (problems) fclose(problems);
    if (answers && fclose(answers)) status = FAIL(FAILED, "cannot write the answers");
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
