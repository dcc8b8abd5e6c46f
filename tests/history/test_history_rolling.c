#include "check.h"

#include "history/covariance.h"

enum { ROWS = 300, WIDTH = 9, LENGTH_OF_WINDOW = 50, KEPT = 4 };

static void estimate_afresh(const double *panel, size_t width, const Window *window, double *out) {
    SCRATCH(arena);
    RollingCovariance *estimator = NULL;
    double mean[KEPT];
    assert_ok(covariance_create(&arena, panel, width, SHRUNK_CORRELATION, &estimator));
    covariance_estimate(estimator, window, 1, mean, out);
}

/* A rolled window has the bits of one asked alone with no later data, and the value of the same
 * numbers copied out of the panel. */
static void rolling_depends_on_the_window_alone(void **state) {
    (void)state;
    static double panel[ROWS * WIDTH], past[ROWS * WIDTH], copy[LENGTH_OF_WINDOW * KEPT];
    static const size_t COLUMNS[KEPT] = {0, 2, 3, 8};
    for (size_t i = 0; i < LENGTH(panel); i++)
        panel[i] = i % WIDTH == 1 ? NAN : sin((double)(i * i));
    SCRATCH(arena);
    RollingCovariance *estimator = NULL;
    assert_ok(covariance_create(&arena, panel, WIDTH, SHRUNK_CORRELATION, &estimator));
    for (size_t end = LENGTH_OF_WINDOW; end <= ROWS; end++) {
        Window window = {end - LENGTH_OF_WINDOW, end, COLUMNS, KEPT};
        double mean[KEPT], rolled[KEPT * KEPT], alone[KEPT * KEPT], copied[KEPT * KEPT];
        covariance_estimate(estimator, &window, 1, mean, rolled);
        memcpy(past, panel, end * WIDTH * sizeof(double));
        estimate_afresh(past, WIDTH, &window, alone);
        assert_memory_equal(rolled, alone, sizeof(rolled));
        for (size_t i = 0; i < LENGTH(copy); i++)
            copy[i] = panel[(window.first + i / KEPT) * WIDTH + COLUMNS[i % KEPT]];
        estimate_afresh(copy, KEPT, &(Window){0, LENGTH_OF_WINDOW, NULL, KEPT}, copied);
        for (size_t i = 0; i < LENGTH(rolled); i++) assert_near(rolled[i], copied[i], 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rolling_depends_on_the_window_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
