#include "check.h"

#include "core/random/philox.h"
#include "core/random/shocks.h"
#include "core/stats/moments.h"

static double normal_cdf(double x) {
    return erfc(-x / M_SQRT2) / 2;
}

static void number_lanes(Draws *draws, uint32_t sequence, uint32_t first) {
    draws->lanes = MAX_LANES;
    for (uint32_t l = 0; l < MAX_LANES; l++) {
        draws->sequence[l] = sequence;
        draws->point[l] = first + l;
    }
}

static Shocks make_dimensions(Arena *arena, size_t dimensions) {
    Shocks shocks;
    assert_ok(shocks_create(arena, 1, dimensions, true, &shocks));
    return shocks;
}

static void normals_are_the_quantiles_of_philox_words(void **unused) {
    (void)unused;
    SCRATCH(arena);
    Shocks shocks = make_dimensions(&arena, 4);
    Draws draws = {.stream = {.seed = 7, .purpose = PURPOSE_MAIN_BANK}};
    for (uint32_t block = 0; block < 500; block++) {
        number_lanes(&draws, 3, block * MAX_LANES);
        SIMD(normals_draw)(&draws, 4, shocks.rows);
        for (size_t l = 0; l < MAX_LANES; l++)
            for (size_t d = 0; d < 4; d++) {
                double uniform =
                    (philox_words(draws.stream, draws.point[l], 3, 0).v[d] + 0.5) * 0x1p-32;
                assert_near(normal_cdf(shocks.rows[d][l]), uniform,
                            1e-5 * fmin(uniform, 1 - uniform));
            }
    }
}

/* Any 2^7 consecutive points put one in each 128th of every axis, and one in each 16 x 8 box of the
 * first two. */
static void scrambled_sobol_points_stay_stratified(void **unused) {
    (void)unused;
    SCRATCH(arena);
    Shocks shocks = make_dimensions(&arena, SOBOL_DIMENSIONS);
    Draws draws = {.stream = {.seed = 1}, .sobol = shocks.sobol};
    number_lanes(&draws, 5, 1000 * MAX_LANES);
    SIMD(normals_draw)(&draws, SOBOL_DIMENSIONS, shocks.rows);
    size_t empty = 0;
    for (size_t d = 0; d <= SOBOL_DIMENSIONS; d++) {
        bool hit[MAX_LANES] = {0};
        for (size_t l = 0; l < MAX_LANES; l++)
            hit[d < SOBOL_DIMENSIONS ? (size_t)(MAX_LANES * normal_cdf(shocks.rows[d][l]))
                                     : (size_t)(16 * normal_cdf(shocks.rows[0][l])) * 8 +
                                           (size_t)(8 * normal_cdf(shocks.rows[1][l]))] = true;
        for (size_t cell = 0; cell < MAX_LANES; cell++) empty += !hit[cell];
    }
    assert_true(empty <= 1); /* float32 may round one point of 32,768 over a cell's edge */
}

/* One point from each of many scramblings is an ordinary sample. */
static void bridged_shocks_are_independent_standard_normals(void **unused) {
    (void)unused;
    enum { STEPS = 13, SIZE = 2 * STEPS, BLOCKS = 400 };
    SCRATCH(arena);
    Shocks shocks;
    assert_ok(shocks_create(&arena, STEPS, 2, true, &shocks));
    double products[SIZE][SIZE] = {{0}}, count = BLOCKS * MAX_LANES;
    Draws draws = {.lanes = MAX_LANES};
    for (uint32_t block = 0; block < BLOCKS; block++) {
        for (uint32_t l = 0; l < MAX_LANES; l++) draws.sequence[l] = l;
        draws.stream.item = block;
        SIMD(shocks_draw)(&shocks, &draws);
        for (size_t i = 0; i < SIZE; i++)
            for (size_t j = 0; j < SIZE; j++)
                for (size_t l = 0; l < MAX_LANES; l++)
                    products[i][j] += shocks.values[i][l] * shocks.values[j][l] / count;
    }
    for (size_t i = 0; i < SIZE; i++)
        for (size_t j = 0; j < SIZE; j++) assert_near(products[i][j], i == j, 6 / sqrt(count));
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void neighbouring_streams_share_no_numbers(void **unused) {
    (void)unused;
    enum { EACH = 2000, COUNT = 16 * EACH };
    static double values[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        unsigned s = i / EACH;
        values[i] = random_uniform(
            (RandomStream){41 + (s & 1), (Purpose)(s >> 1 & 1), s >> 2 & 1, s >> 3}, i % EACH);
    }
    qsort(values, COUNT, sizeof(double), by_value);
    for (size_t i = 1; i < COUNT; i++) assert_true(values[i] > values[i - 1]);
}

static void merged_moments_keep_a_tiny_variance(void **unused) {
    (void)unused;
    double values[] = {1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4, 1e9 + 10};
    Moments moments = moments_of(values, 2);
    moments_merge(&moments, moments_of(values + 2, 3));
    assert_near(moments.mean, 1e9 + 4, 1e-6);
    assert_near(moments.squares, 50, 1e-5);
    assert_near(moments_largest_share(moments), 36.0 / 50, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normals_are_the_quantiles_of_philox_words),
        cmocka_unit_test(scrambled_sobol_points_stay_stratified),
        cmocka_unit_test(bridged_shocks_are_independent_standard_normals),
        cmocka_unit_test(neighbouring_streams_share_no_numbers),
        cmocka_unit_test(merged_moments_keep_a_tiny_variance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
