/* The shocks of a diffusion, against Random123's own Philox and the C library's erfc. */
#include "check.h"

#include "core/random/normals.h"
#include "core/random/philox.h"

static void test_normals_are_quantiles_of_philox_words(void **state) {
    (void)state;
    enum { DIMENSIONS = 2000 };
    static _Alignas(64) FloatField fields[DIMENSIONS];
    static float *rows[DIMENSIONS];
    Draws draws = {.lanes = MAX_LANES, .stream = {0xFEDCBA9876543210U, PURPOSE_EVALUATION, 3, 77}};
    for (uint32_t l = 0; l < MAX_LANES; l++) draws.point[l] = 7 * l, draws.sequence[l] = ~l;
    for (size_t d = 0; d < DIMENSIONS; d++) rows[d] = fields[d];
    SIMD(normals_draw)(&draws, DIMENSIONS, rows);
    for (uint32_t d = 0; d < DIMENSIONS; d++)
        for (size_t l = 0; l < MAX_LANES; l++) {
            uint32_t word =
                philox_words(draws.stream, draws.point[l], draws.sequence[l], d / 4).v[d % 4];
            double z = fields[d][l], density = exp(-z * z / 2) / sqrt(2 * M_PI);
            assert_near(erfc(-z / M_SQRT2) / 2, (word + 0.5) * 0x1p-32, 3e-6 * density);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_normals_are_quantiles_of_philox_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
