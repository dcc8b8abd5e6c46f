/* The API as a guest in another program: its arguments, its threads and the host's settings. */
#include <cblas.h>
#include <costate/costate.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static char path[] = "/tmp/costate-api-XXXXXX";
static const char JOB[] = "market: {generate: {kind: lko, assets: 3}}\n"
                          "investor: {risk_aversion: 3, horizon: 2}\n"
                          "harvest: {paths: 512}\n";
static const double FACTOR = 0.1;
static const CostateState STATE = {
    .wealth = 2, .horizon = 1, .factors = &FACTOR, .factor_count = 1};

static int write_job(void **unused) {
    (void)unused;
    FILE *file = fdopen(mkstemp(path), "w");
    if (!file) return 1;
    fputs(JOB, file);
    return fclose(file);
}

static int remove_job(void **unused) {
    (void)unused;
    return unlink(path);
}

static Costate *open_job(void) {
    Costate *costate = NULL;
    assert_int_equal(costate_open_job(path, NULL, &costate), COSTATE_OK);
    return costate;
}

static void assert_bad_input(CostateCode code, const char *words) {
    assert_int_equal(code, COSTATE_BAD_INPUT);
    if (!strstr(costate_message(), words)) fail_msg("%s", costate_message());
}

static void describes_the_problem(void **unused) {
    (void)unused;
    Costate *costate = open_job();
    assert_int_equal(costate_asset_count(costate), 3);
    assert_int_equal(costate_factor_count(costate), 1);
    assert_true(costate_horizon(costate) == 2);
    assert_string_equal(costate_asset_name(costate, 2), "asset_3");
    assert_string_equal(costate_factor_name(costate, 0), "factor_1");
    assert_null(costate_asset_name(costate, 3));
    assert_null(costate_factor_name(costate, 1));
    costate_close(costate);
}

static void a_batch_gives_each_states_own_answer(void **unused) {
    (void)unused;
    enum { COUNT = 3, ASSETS = 3 };
    Costate *costate = NULL;
    assert_bad_input(costate_open_text("market: 1", NULL, &costate), "the job:1: market");
    assert_int_equal(costate_open_text(JOB, NULL, &costate), COSTATE_OK);
    double wealth[COUNT] = {1, 2, 3}, horizon[COUNT] = {2, 1, 0.5}, factor[COUNT] = {0, 0.1, -0.1};
    double decided[COUNT][ASSETS], acted[COUNT][ASSETS], errors[COUNT], alone[ASSETS];
    const double *factors[] = {factor};
    CostateStates states = {COUNT, wealth, horizon, factors, .factor_count = 1, .first_row = 5};
    CostateDecisions decisions = {.weights = decided[0], .weights_error = errors};
    assert_int_equal(costate_decide_batch(costate, &states, NULL, &decisions), COSTATE_OK);
    assert_int_equal(costate_act_batch(costate, &states, acted[0], NULL), COSTATE_OK);
    for (uint32_t i = 0; i < COUNT; i++) {
        CostateState state = {wealth[i], horizon[i], factor + i, .factor_count = 1, .row = 5 + i};
        CostateDecision decision = {.weights = alone};
        assert_int_equal(costate_decide(costate, &state, NULL, &decision), COSTATE_OK);
        assert_memory_equal(alone, decided[i], sizeof(alone));
        assert_int_equal(costate_act(costate, &state, alone, NULL), COSTATE_OK);
        assert_memory_equal(alone, acted[i], sizeof(alone));
        for (size_t a = 0; a < ASSETS; a++) assert_true(fabs(decided[i][a] - alone[a]) < errors[i]);
    }
    wealth[2] = -1;
    errors[0] = NAN;
    assert_bad_input(costate_decide_batch(costate, &states, NULL, &decisions), "state 7: wealth");
    assert_true(isnan(errors[0]));
    factors[0] = NULL;
    assert_bad_input(costate_act_batch(costate, &states, acted[0], NULL), "may be null");
    costate_close(costate);
}

static void refuses_bad_arguments_and_carries_on(void **unused) {
    (void)unused;
    Costate *costate = open_job(), *other = costate;
    double weights[3] = {7}, holdings[3] = {0, NAN, 0};
    CostateDecision decision = {.weights = weights};
    assert_bad_input(costate_open_job(path, (const char *[]){"sead=1", NULL}, &other), "seed");
    assert_null(other);
    assert_bad_input(costate_open_result(NULL, NULL, &other), "null");
    assert_bad_input(costate_decide(other, &STATE, NULL, &decision), "null");
    assert_bad_input(costate_decide(costate, &STATE, NULL, &(CostateDecision){0}), "null");
    assert_bad_input(costate_decide(costate, &STATE, holdings, &decision), "holding of asset_2");
    assert_bad_input(costate_act(costate, NULL, weights, NULL), "null");
    assert_bad_input(
        costate_act(costate, &(CostateState){.wealth = 1, .horizon = 1}, weights, NULL),
        "has 0 factors, but the market has 1");
    assert_true(weights[0] == 7);
    assert_int_equal(costate_decide(costate, &STATE, NULL, &decision), COSTATE_OK);
    costate_close(other);
    costate_close(costate);
}

typedef struct {
    Costate *costate;
    double weights[3];
    pthread_t thread;
} Worker;

static void *work(void *context) {
    Worker *worker = context;
    CostateDecision decision = {.weights = worker->weights};
    for (int i = 0; i < 20; i++)
        if (costate_decide(worker->costate, &STATE, NULL, &decision) != COSTATE_OK) return worker;
    return NULL;
}

static void threads_agree_and_leave_the_host_as_it_was(void **unused) {
    (void)unused;
    openblas_set_num_threads(2);
    int blas_threads = openblas_get_num_threads();
    Worker workers[3] = {{.costate = open_job()}, {.costate = open_job()}, {.costate = open_job()}};
    assert_null(work(&workers[0]));
    for (int i = 1; i < 3; i++)
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 1; i < 3; i++) {
        void *failed = NULL;
        assert_int_equal(pthread_join(workers[i].thread, &failed), 0);
        assert_null(failed);
        assert_memory_equal(workers[i].weights, workers[0].weights, sizeof(workers[0].weights));
    }
    assert_int_equal(openblas_get_num_threads(), blas_threads);
    assert_true(uselocale(NULL) == LC_GLOBAL_LOCALE);
    for (int i = 0; i < 3; i++) costate_close(workers[i].costate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_the_problem),
        cmocka_unit_test(a_batch_gives_each_states_own_answer),
        cmocka_unit_test(refuses_bad_arguments_and_carries_on),
        cmocka_unit_test(threads_agree_and_leave_the_host_as_it_was),
    };
    return cmocka_run_group_tests(tests, write_job, remove_job);
}
