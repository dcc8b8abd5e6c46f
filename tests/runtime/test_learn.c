#include "check.h"

#include "runtime/learn.h"

enum { STEPS = 300 };

/* A gradient of 1 on the first parameter, which drops to 0 from the update in `context` on. */
static void differentiate(void *context, size_t step, size_t part, float *gradient, float *loss) {
    (void)part;
    gradient[0] += step < *(const size_t *)context ? 1.0F : 0.0F;
    *loss += 1;
}

/* How far a fit moves that parameter. */
static double distance(FitOptions options, size_t cutoff) {
    SCRATCH(arena);
    Run *run = NULL;
    float parameters[2] = {0};
    Net net = {.layers = 1, .width = {1, 1}, .parameters = parameters};
    FitResult result;
    options.parts = 1;
    options.learning_rate = 0.01;
    options.differentiate = differentiate;
    options.context = &cutoff;
    assert_ok(run_open(&arena, &(RunOptions){0}, NULL, &run));
    assert_ok(net_learn(&arena, run, "fit", &options, &net, &result));
    assert_int_equal(result.steps, options.steps);
    return -parameters[0] / options.learning_rate;
}

/* Under a constant gradient every update of Adam is as long as the rate. */
static void updates_have_the_length_of_the_rate(void **state) {
    (void)state;
    assert_near(distance((FitOptions){.steps = STEPS}, SIZE_MAX), STEPS, 1e-2);
    assert_near(distance((FitOptions){.steps = STEPS / 3, .minibatches = 3}, SIZE_MAX), STEPS,
                1e-2);
    assert_near(distance((FitOptions){.steps = STEPS, .warmup_steps = 101}, SIZE_MAX), STEPS - 50,
                1e-2);
}

/* After one unit gradient, a moment with decay b is (1 - b) b^(t-1) / (1 - b^t) at update t. */
static double moment(double decay, int t) {
    return (1 - decay) * pow(decay, t - 1) / (1 - pow(decay, t));
}

static void beta2_sets_the_memory_of_the_second_moment(void **state) {
    (void)state;
    const double asked[] = {0, 0.99}, meant[] = {0.999, 0.99};
    for (size_t i = 0; i < LENGTH(asked); i++) {
        double expected = 0;
        for (int t = 1; t <= STEPS; t++) expected += moment(0.9, t) / sqrt(moment(meant[i], t));
        assert_near(distance((FitOptions){.steps = STEPS, .beta2 = asked[i]}, 1), expected, 1e-4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(updates_have_the_length_of_the_rate),
        cmocka_unit_test(beta2_sets_the_memory_of_the_second_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
