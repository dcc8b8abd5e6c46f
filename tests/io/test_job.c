#include "check.h"

#include "portfolio/stages/stages.h"

#define BASE                                                                                       \
    "market: {excess_return: [0.04, 0.05], covariance: [[0.04, 0.01], [0.01, 0.09]]}\n"            \
    "investor: {risk_aversion: 2, horizon: 1}\n"

static Problem problem;

static Status load(Arena *arena, const char *text, char *set, char **resolved) {
    Session session = {.arena = arena, .family = &PORTFOLIO_FAMILY, .command = "run"};
    TRY(job_parse(arena, "job.yaml", text, &set, set != NULL, &session.job));
    TRY(driver_load(&session));
    problem = ((const Solver *)session.context)->problem;
    return job_resolved(session.job, resolved);
}

static void expect_refusal(const char *text, char *set, const char *words) {
    SCRATCH(arena);
    char *resolved = NULL;
    assert_refused(load(&arena, text, set, &resolved), words);
}

static void mistakes_are_located(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {BASE "harvest:\n  pahts: 8\n",
         "job.yaml:4: harvest.pahts: unknown key; did you mean 'paths'"},
        {BASE "harvest:\n  paths: 8\nsteps: 4\n",
         ":5: steps: unknown key here; it belongs under harvest"},
        {BASE "harvest:\n  seed: 8\n", "belongs at the top level"},
        {BASE "harvest:\n  paths: 8\n    steps: 4\n", ":5: not valid YAML at 'steps: 4'"},
        {BASE "seed: 1\nseed: 2\n", ":4: seed: this key is repeated"},
        {BASE "harvest:\n\tpaths: 8\n", ":4: YAML does not allow a tab"},
        {BASE "harvest: {steps: 12.3}\n", ":3: harvest.steps: '12.3' is not a whole number"},
        {BASE "harvest: {steps: 1e5}\n", "at most 10000"},
        {BASE "harvest: {paths: 9}\n", "must be even"},
        {BASE "harvest: {tolerance: .nan}\n", "not a finite number"},
        {BASE "harvest: {graph: x}\n", "not one of fixed_latent, feedback"},
        {BASE "harvest: 3\n", "expected a mapping"},
        {BASE "seed: 18446744073709551616\n", "not a whole number from 0"},
        {BASE "seed: -1\n", "not a whole number from 0"},
        {BASE "seed: &a [*a]\n", "no finished anchor"},
        {BASE "seed: [[[[[[[[[[[[[[[[[[[[1\n", "deep"},
        {BASE "harvest:\n  graph: \"feedback\n  paths: 8\nseed: 1\n", ":4: not valid YAML"},
        {BASE "harvest:\n  graph: 'feedback\n  paths: 8\n  estimator: 'anchored'\n",
         ":4: not valid"},
        {BASE "states:\n  wealth: [1, 2\n\n\nseed: 1\n", ":4: not valid YAML"},
        {BASE "harvest:\n  paths: 8\n  steps 4\n\n\nseed: 1\n", ":5: not valid YAML"},
        {BASE "seed: !include seed.yaml\n", ":3: seed: the tag !include means nothing"},
        {BASE "seed: !!binary 1234\n", "the tag !!binary"},
        {BASE "!env seed: 1\n", "the tag !env"},
        {BASE "harvest: !!seq {paths: 8}\n", "the tag !!seq"},
        {BASE "seed: !!str null\n", "'null' is not a whole number"},
        {BASE "harvest: {<<: 3}\n", ":3: harvest: << takes a mapping"},
        {BASE "harvest: {<<: {steps: 2}, <<: {paths: 8}}\n", "repeated"},
        {BASE "harvest: {'<<': {steps: 2}}\n", "unknown key"},
        {BASE "harvest:\n  paths:\u00a08\n  steps: 4\n", ":4: this line has a no-break space"},
        {BASE "---\nseed: 1\n", "second YAML document"},
        {"", "investor.risk_aversion: this key is required"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) expect_refusal(cases[i][0], NULL, cases[i][1]);
    expect_refusal(BASE, "harvest.pathz=null", "did you mean 'paths'");
    expect_refusal(BASE, "harvest.paths", "KEY=VALUE");
    expect_refusal(BASE, "harvest.paths=x", "--set harvest.paths=x: harvest.paths:");
}

static void aliases_cannot_multiply_without_limit(void **state) {
    (void)state;
    SCRATCH(arena);
    char *text = "a: &a [1, 1]\n";
    for (int c = 'b'; c <= 'n'; c++)
        assert_ok(arena_format(&arena, &text, "%s%c: &%c [*%c, *%c, *%c, *%c]\n", text, c, c, c - 1,
                               c - 1, c - 1, c - 1));
    expect_refusal(text, NULL, "aliases included");
}

static void spelling_and_order_change_nothing(void **state) {
    (void)state;
    SCRATCH(arena);
    char *clean = NULL, *untidy = NULL;
    assert_ok(
        load(&arena, BASE "seed: 18446744073709551615\nharvest: {paths: 1000000}\n", NULL, &clean));
    assert_ok(
        load(&arena,
             "\xef\xbb\xbf# A comment\r\ninvestor:\r\n  horizon: 1.0\r\n  risk_aversion: +2\r\n"
             "harvest: {paths: 1e6, holdout: No}\r\nmarket:\r\n  covariance:\r\n"
             "  - [&v 4e-2, .01]\r\n  - [0.010, 0.09]\r\n  excess_return: [*v, 0.05]\r\n",
             "seed=18446744073709551615", &untidy));
    assert_string_equal(clean, untidy);
    assert_true(problem.settings.seed == UINT64_MAX);
    assert_int_equal(problem.settings.harvest.paths, 1000000);
}

static void merges_and_tags_give_the_plain_job(void **state) {
    (void)state;
    SCRATCH(arena);
    char *plain = NULL, *merged = NULL;
    assert_ok(load(&arena,
                   BASE "constraints:\n  linear:\n    a: {weights: [1, 0], max: 0.5}\n"
                        "    b: {weights: [0, 1], max: 0.5}\n    c: {weights: [1, 0], max: 0.75}\n",
                   NULL, &plain));
    assert_ok(load(&arena,
                   BASE "seed: !!null ''\nconstraints: !!map\n  linear:\n"
                        "    <<: {a: &a {weights: !!python/tuple [1, 0], max: !!float '0.5'}}\n"
                        "    b: {weights: [0, 1], <<: *a}\n    c: {<<: [{max: 0.75}, *a]}\n",
                   NULL, &merged));
    assert_string_equal(plain, merged);
}

static void the_chart_is_the_simplest_that_fits(void **state) {
    (void)state;
    SCRATCH(arena);
    char *resolved = NULL;
    char *sets[] = {[CHART_IDENTITY] = "constraints={}",
                    [CHART_SOFTPLUS] = "constraints={long_only: true, min_total: 0}",
                    [CHART_SOFTMAX] = "constraints={min_weight: 0, max_total: 2}",
                    [CHART_RADIAL] = "constraints={max_total: 1}"};
    for (size_t chart = 0; chart < LENGTH(sets); chart++) {
        assert_ok(load(&arena, BASE, sets[chart], &resolved));
        assert_int_equal(problem_chart(&problem), chart);
    }
}

static size_t pick(uint64_t *position, size_t count) {
    return (size_t)(random_uniform((RandomStream){.seed = 7}, (*position)++) * (double)count);
}

/* A mutated job is refused as bad input, or else its resolved form resolves to itself. */
static void mutated_jobs_are_refused_or_stable(void **state) {
    (void)state;
    static const char sample[] =
        "market:\n  excess_return: {A: 0.04, B: 0.05}\n  covariance: [[0.04, 0.01], [0.01, 0.09]]\n"
        "  factors: {mean_reversion: 1, long_run_mean: 0, covariance: 1, loading: &z [0, 0],\n"
        "    asset_covariance: *z}\ninvestor: {risk_aversion: 2, horizon: 1}\nconstraints:\n"
        "  max_weight: [1, 2]\n  linear: {x: {weights: {A: 1}, max: 1}}\n"
        "policy: {train: {hidden: [3], wealth: 1}}\nstates: {factors: [[0, 1]]}\nimprove:\n";
    static const char marks[] = " \n\t:,-[]{}&*'\"#.~e019Az";
    size_t accepted = 0;
    for (uint64_t trial = 0, position = 0; trial < 5000; trial++) {
        SCRATCH(arena);
        char text[sizeof(sample)], *first = NULL, *second = NULL;
        memcpy(text, sample, sizeof(sample));
        for (size_t edits = 1 + pick(&position, 2); edits > 0; edits--) {
            size_t place = pick(&position, sizeof(sample) - 1);
            text[place] = marks[pick(&position, sizeof(marks) - 1)];
        }
        Status status = load(&arena, text, NULL, &first);
        if (status == BAD_INPUT) continue;
        assert_ok(status);
        assert_ok(load(&arena, first, NULL, &second));
        assert_string_equal(first, second);
        accepted++;
    }
    assert_true(accepted > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_located),
        cmocka_unit_test(aliases_cannot_multiply_without_limit),
        cmocka_unit_test(spelling_and_order_change_nothing),
        cmocka_unit_test(merges_and_tags_give_the_plain_job),
        cmocka_unit_test(the_chart_is_the_simplest_that_fits),
        cmocka_unit_test(mutated_jobs_are_refused_or_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
