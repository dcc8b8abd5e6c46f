#include "check.h"

#include "runtime/run/run.h"
#include "runtime/shard/shard.h"

/* Added in floats or doubles as they come, these give a different total in each order. */
static void sum_is_free_of_order(void **state) {
    (void)state;
    const float forward[] = {1e9F, 1e-8F, -1e9F, 0.75F}, mixed[] = {1e9F, -1e9F, 0.75F, 1e-8F};
    double first = 0, second = 0;
    assert_ok(shard_sum(forward, 4, 1, &first));
    assert_ok(shard_sum(mixed, 4, 1, &second));
    assert_memory_equal(&first, &second, sizeof(double));
    assert_near(first, 0.75, 1e-6);
    double sum[2];
    assert_ok(shard_sum((float[]){1, 2, 3, -INFINITY}, 2, 2, sum));
    assert_true(isnan(sum[0]) && isnan(sum[1]));
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    (void)context;
    *piece = item.input[0] * (double)number;
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)context, (void)item, (void)number;
    *sum += *piece;
    return OK;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)context, (void)item;
    *output = *sum;
    if (*sum < 20) *pieces += 3;
    return OK;
}

static void items_go_on_until_concluded(void **state) {
    (void)state;
    SCRATCH(arena);
    Farm farm = {1, 1, 1, 1, 2, NULL, simulate, merge, conclude};
    double inputs[] = {1, 30}, outputs[2], work[] = {7, 7};
    assert_ok(farm_work_item(&farm, (FarmItem){0, inputs}, work, outputs));
    assert_near(outputs[0], 28, 0);
    Run *run = NULL;
    assert_ok(run_open(&arena, &(RunOptions){0}, NULL, &run));
    for (int again = 0; again < 2; again++, inputs[1]++) {
        assert_ok(run_gather(run, "same name", &farm, 2, inputs, outputs));
        assert_near(outputs[0], 28, 0);
        assert_near(outputs[1], inputs[1], 0);
    }
}

static void times_are_read_as_slurm_does(void **state) {
    (void)state;
    const char *good[] = {"90", "1:30", "1:02:03", "2-1", "1-0:5", "1-1:1:1", "UNLIMITED"};
    const double want[] = {5400, 90, 3723, 176400, 86700, 90061, 0};
    const char *bad[] = {"", "1h", "1.5", "-3", "1:2:3:4", "1:", "1-2-3", "1-2:3:4:5"};
    double seconds = 0;
    for (size_t i = 0; i < LENGTH(good); i++) {
        assert_ok(run_parse_time(good[i], &seconds));
        assert_near(seconds, want[i], 0);
    }
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_refused(run_parse_time(bad[i], &seconds), "not a time");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sum_is_free_of_order),
                                       cmocka_unit_test(items_go_on_until_concluded),
                                       cmocka_unit_test(times_are_read_as_slurm_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
