/* decide_states JOB: the decoder's weights for given adjoints, for bench/trading_grid.py. It reads
 * native doubles until its input ends, and writes the weights for each record:
 *
 *     horizon, the factors, P_XY / lambda_X for each factor, the holdings */
#include <stdio.h>
#include <string.h>

#include "portfolio/decode/hamiltonian.h"
#include "portfolio/job/load.h"

static Status decide_all(Arena *arena, const Model *model) {
    const Problem *problem = model->problem;
    size_t n = model->assets, k = model->factors, size = 1 + 2 * k + n;
    double *record = NULL, *work = NULL, *weights = NULL, state[STATE_FACTORS + MAX_FACTORS] = {1};
    Qp *qp = NULL;
    Costs costs = problem->costs;
    TRY(NEW(arena, record, size));
    TRY(NEW(arena, work, HAMILTONIAN_VECTORS * n));
    TRY(NEW(arena, weights, n));
    TRY(qp_create(arena, problem->market.covariance, &problem->mandate, &qp));
    costs.holdings = record + 1 + 2 * k;
    WealthAdjoints adjoints = {
        .lambda = 1, .hessian = {-problem->investor.risk_aversion}, .hedging = true};
    while (fread(record, sizeof(double), size, stdin) == size) {
        memcpy(state + STATE_HORIZON, record, (1 + k) * sizeof(double));
        memcpy(adjoints.hessian + 1, record + 1 + k, k * sizeof(double));
        if (!qp_solve(qp, hamiltonian_make(model, &costs, state, &adjoints, work).terms, weights))
            return FAIL(FAILED, "a state is unsolved");
        if (fwrite(weights, sizeof(double), n, stdout) != n) return FAIL(FAILED, "cannot write");
    }
    return OK;
}

static Status run(const char *path) {
    SCRATCH(arena);
    Job *job = NULL;
    Problem problem;
    StateSource states;
    Model model;
    TRY(job_read(&arena, path, NULL, 0, &job));
    TRY(job_check(job, PORTFOLIO_KEYS));
    TRY(problem_load(&arena, job, &problem, &states));
    TRY(model_create(&arena, &problem, &model));
    return decide_all(&arena, &model);
}

int main(int count, char **words) {
    Status status = count == 2 ? run(words[1]) : FAIL(BAD_INPUT, "usage: decide_states JOB");
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
