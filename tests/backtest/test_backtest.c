/* A walk on made-up adjoints: no real market makes power utility fail the curvature check. */
#include <math.h>

#include "backtest/adjoints.h"
#include "backtest/walk.h"
#include "check.h"

enum { N = 2, WINDOW = 10, DAYS = 3, ROWS = WINDOW + 2 + DAYS };

static Backtest make_backtest(void) {
    static double returns[ROWS][N], prices[ROWS][N], forecasts[ROWS][N];
    static double cash[ROWS], lower[N], upper[N] = {0.5, 0.5};
    static bool rebalances[DAYS] = {true, true, true};
    static uint8_t quotes[ROWS][N];
    static uint32_t streaks[ROWS][N];
    for (size_t t = 0; t < ROWS; t++)
        for (size_t i = 0; i < N; i++) {
            returns[t][i] = 0.01 * sin((double)(t * (i + 2)));
            prices[t][i] = t ? prices[t - 1][i] * (1 + returns[t][i]) : 10;
            forecasts[t][i] = -0.1, quotes[t][i] = QUOTED, streaks[t][i] = (uint32_t)t;
        }
    return (Backtest){.rules = {.per_year = 252,
                                .horizon = 1,
                                .stationarity = 1e-8,
                                .max_total = INFINITY,
                                .window = WINDOW,
                                .delay = 1,
                                .method = FORECAST_FILE,
                                .forecast_refit = 1,
                                .file_count = 1,
                                .half_lives = {NAN},
                                .step = 1},
                      .panel = {.rows = ROWS,
                                .assets = N,
                                .returns = returns[0],
                                .prices = prices[0],
                                .quotes = quotes[0],
                                .streaks = streaks[0],
                                .cash = cash,
                                .known_cash = cash,
                                .files = {forecasts[0]}},
                      .mandate = {.assets = N, .lower = lower, .upper = upper},
                      .first = WINDOW + 1,
                      .days = DAYS,
                      .dates = DAYS + 1,
                      .rebalances = rebalances,
                      .factors = 1};
}

static void bad_adjoints_give_way_to_the_actor_within_the_limits(void **state) {
    (void)state;
    Backtest backtest = make_backtest();
    Variant variant = {.risk_aversion = 2, .capital = 100};
    const double adjoints[DAYS][DAILY_VECTORS + DAILY_PARTS * N] = {
        {NO_FALLBACK, 0.5, 1, 0, 0, 0, 0.1, 0.2},
        {FALLBACK_CURVATURE, NAN, NAN, NAN, NAN, NAN, 0.1, 0.7},
        {NO_FALLBACK, 0.5, NAN, 0, 0, 0, 0.3, 0.2}};
    const double weights[DAYS][N] = {{0.5, 0}, {0.1, 0.5}, {0.3, 0.2}};
    const Fallback causes[DAYS] = {NO_FALLBACK, FALLBACK_CURVATURE, FALLBACK_STATIONARITY};
    double book[(DAYS + 1) * (BOOK_WEIGHTS + 2 * N)];
    assert_int_equal(backtest_walk(&backtest, &variant, DECODER, adjoints[0], book), OK);
    assert_memory_equal(book + book_offset(&backtest, BOOK_WEIGHTS), weights, sizeof(weights));
    for (size_t day = 0; day < DAYS; day++)
        assert_int_equal((int)book[book_offset(&backtest, BOOK_FALLBACK) + day], causes[day]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_adjoints_give_way_to_the_actor_within_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
