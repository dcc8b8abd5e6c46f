/* The diffusion's step, adjoints and tallies, against finite differences and closed forms. */
#include "check.h"

#include "diffusion/estimate/verdict.h"
#include "diffusion/job/plan.h"

enum { MIDDLE = 50, STEPS = 100 };

static const char FOUR_MODES[] =
    "diffusion:\n"
    "  prior: {weights: [1, 2, 3, 4], means: [[1, 1], [-1, 1], [-1, -1], [1, -1]], std: 0.5}\n"
    "  observation: {matrix: [[1, 0.8]], value: [-0.5], std: 0.3}\n";

static const double START[] = {0.3, -0.2};

static void load(Arena *arena, const char *text, Steering steering, DiffusionPlan *plan, Sde *sde) {
    Job *job = NULL;
    assert_ok(job_parse(arena, "job", text, NULL, 0, &job));
    assert_ok(job_check(job, DIFFUSION_KEYS));
    assert_ok(diffusion_load(arena, "run", job, plan));
    assert_ok(sde_create(arena, &plan->model, steering, true, sde));
}

static void test_score_and_its_derivative(void **state) {
    (void)state;
    static const double score[] = {-0.177122067, -0.469936008}, z[] = {1, 2};
    static const double product[] = {-1.812211389, -4.023572651};
    SCRATCH(arena);
    DiffusionPlan plan;
    Sde sde;
    load(&arena, FOUR_MODES, (Steering){0}, &plan, &sde);
    sde_place(&sde, MIDDLE, START);
    SIMD(sde_steer)(&sde, MIDDLE);
    for (size_t j = 0; j < 2; j++) sde.adjoint[j][7] = z[j];
    sde.prior.pull_back(&sde.prior, MIDDLE, sde.adjoint, sde.work);
    TimeNode node = plan.model.nodes[MIDDLE];
    for (size_t j = 0; j < 2; j++) {
        assert_near((node.alpha * sde.mean[j][7] - START[j]) / node.variance, score[j], 1e-8);
        assert_near((node.alpha * sde.work[j][7] - z[j]) / node.variance, product[j], 1e-8);
    }
}

static void act_by_sine(void *context, const Sde *sde, size_t k) {
    (void)context;
    for (size_t j = 0; j < 2; j++)
        for (size_t l = 0; l < SDE_LANES; l++) sde->control[j][l] = sin(sde_state(sde, k)[j][l]);
}

static void pull_back_sine(void *context, const Sde *sde, size_t k, SdeLanes *z) {
    (void)context;
    for (size_t j = 0; j < 2; j++)
        for (size_t l = 0; l < SDE_LANES; l++) z[j][l] *= cos(sde_state(sde, k)[j][l]);
}

/* No shock is ever drawn, so the log-weight is r(X_N) - sum h |u|^2 / 2. */
static double walk_without_noise(const Sde *sde, const double *start) {
    sde_begin(sde, (RandomStream){0}, 0);
    sde_place(sde, MIDDLE, start);
    for (size_t k = MIDDLE; k < STEPS; k++) {
        SIMD(sde_steer)(sde, k);
        SIMD(sde_step)(sde, k);
    }
    SIMD(sde_finish)(sde);
    return sde->log_weight[0];
}

static void test_lean_and_full_adjoints(void **state) {
    (void)state;
    static const double due[2][2] = {{-5.368979593, -3.148486151}, {-7.730403147, -4.259291917}};
    SCRATCH(arena);
    DiffusionPlan plan;
    Sde sde;
    load(&arena, FOUR_MODES, (Steering){.act = act_by_sine, .pull_back = pull_back_sine}, &plan,
         &sde);
    for (size_t full = 0; full < 2; full++) {
        walk_without_noise(&sde, START);
        for (size_t k = STEPS; k-- > MIDDLE;) SIMD(sde_step_back)(&sde, k, full);
        for (size_t j = 0; j < 2; j++) assert_near(sde.adjoint[j][0] / due[full][j], 1, 1e-8);
    }
    double adjoint = sde.adjoint[0][0];
    double above = walk_without_noise(&sde, (double[]){START[0] + 1e-5, START[1]});
    double below = walk_without_noise(&sde, (double[]){START[0] - 1e-5, START[1]});
    assert_near(adjoint, (above - below) / 2e-5, 1e-7);
}

static void test_stationary_flow_stands_still(void **state) {
    (void)state;
    SCRATCH(arena);
    DiffusionPlan plan;
    Sde sde;
    load(&arena,
         "diffusion: {prior: {means: [[0]], std: 0.7071067811865476}, process: ou, theta: 0.5, "
         "noise: zero}",
         (Steering){0}, &plan, &sde);
    sde_begin(&sde, (RandomStream){0}, 0);
    sde_draw_start(&sde);
    sde_simulate(&sde, 0);
    for (size_t l = 0; l < SDE_LANES; l++) {
        assert_true(sde_state(&sde, 0)[0][l] != 0);
        assert_near(sde_state(&sde, STEPS)[0][l], sde_state(&sde, 0)[0][l], 1e-12);
    }
}

/* By quadrature: E[z | x] = alpha x + beta^2 m, under a base times exp(y - y^2) of y = z_1 - z_2.
 */
static void test_a_tilted_base_and_its_derivative(void **state) {
    (void)state;
    static const double alpha = 0.8, beta = 0.6, nudge = 0.01;
    const double given[] = {0.3, 0.7, 1, -1, -0.5, 0.5, 0.5, 0.2, 0.2, 0.3, 1.5, -0.4, -0.4, 0.6};
    SCRATCH(arena);
    GaussianBase base;
    BasePass pass;
    FloatField *x = NULL, *z = NULL, *terms = NULL;
    assert_ok(base_create(&arena, 2, 2, &base));
    for (size_t i = 0; i < LENGTH(given); i++) base.weights[i] = given[i];
    double mass = 0, moment = 0;
    for (size_t n = 0; n < (size_t)2 * 160 * 160; n++) {
        size_t i = n % 2, row = n / 2 / 160;
        double u = (double)(n / 2 % 160) / 10 - 8, v = (double)row / 10 - 8;
        const double *c = base.covariances + 4 * i, det = c[0] * c[3] - c[1] * c[2];
        double a = u - base.means[2 * i], b = v - base.means[2 * i + 1];
        double square = (c[3] * a * a - 2 * c[1] * a * b + c[0] * b * b) / det +
                        pow(hypot(START[0] - alpha * u, START[1] - alpha * v) / beta, 2);
        double weight = base.weights[i] / sqrt(det) * exp((u - v) * (1 - u + v) - square / 2);
        mass += weight;
        moment += weight * u;
    }
    base_tilt(&base, (double[]){1, -1}, 1, 2);
    assert_ok(base_pass_create(&arena, &base, &pass));
    assert_ok(NEW(&arena, x, 2));
    assert_ok(NEW(&arena, z, 2));
    assert_ok(NEW(&arena, terms, base_pass_rows(&pass)));
    for (size_t l = 0; l < 3; l++) {
        x[0][l] = (float)START[0];
        x[1][l] = (float)(START[1] + nudge * ((double)l - 1));
        z[0][l] = 1;
    }
    base_pass_set_time(&pass, alpha, beta, SDE_LANES);
    SIMD(base_denoise)(&pass, x, SDE_LANES, terms);
    assert_near(alpha * START[0] + beta * beta * pass.out[0][1], moment / mass, 1e-5);
    double slope = (pass.out[0][2] - pass.out[0][0]) / (2 * nudge);
    SIMD(base_pull_back)(&pass, terms, z, SDE_LANES);
    assert_near(pass.out[1][1], slope, 1e-3);
}

static SampleTally *new_tally(Arena *arena, const Diffusion *model) {
    double *values = NULL;
    assert_ok(NEW(arena, values, sample_tally_size(model)));
    return (SampleTally *)values;
}

static void test_failed_paths_are_counted_with_weight_zero(void **state) {
    (void)state;
    SCRATCH(arena);
    DiffusionPlan plan;
    Sde sde;
    SampleSummary summary;
    load(&arena, "diffusion: {prior: {means: [[0]], std: 1}}", (Steering){0}, &plan, &sde);
    SampleTally *block = new_tally(&arena, &plan.model), *total = new_tally(&arena, &plan.model);
    double *end = sde_state(&sde, STEPS)[0];
    for (size_t path = 0; path < 100000; path += SDE_LANES) {
        sde_begin(&sde, (RandomStream){.seed = 1}, path);
        sde_draw_start(&sde);
        sde_simulate(&sde, 0);
        for (size_t l = 0; l < SDE_LANES; l++) end[l] = end[l] > 0 ? NAN : end[l];
        SIMD(sde_finish)(&sde);
        sample_tally_block(&sde, SDE_LANES, block);
        sample_tally_merge(&plan.model, total, block);
    }
    assert_ok(sample_summarise(&arena, &plan.model, total, (SampleStandard){0}, &summary));
    print_message("failed %.4f, mean %.4f\n", summary.failed / summary.paths, summary.mean[0]);
    assert_int_equal(summary.status, SAMPLES_FAILED_PATHS);
    assert_near(summary.failed / summary.paths, 0.5, 0.01);
    assert_near(summary.mean[0], -sqrt(2 / M_PI), 0.015);
    assert_near(summary.log_evidence, log(1 - summary.failed / summary.paths), 1e-12);
}

/* Equal weights give the best effective size that there is, on one mode of the posterior's three.
 */
static void test_lost_mode_is_flagged_despite_perfect_weights(void **state) {
    (void)state;
    SCRATCH(arena);
    DiffusionPlan plan;
    Sde sde;
    SampleSummary summary;
    load(&arena, FOUR_MODES, (Steering){0}, &plan, &sde);
    SampleTally *block = new_tally(&arena, &plan.model), *total = new_tally(&arena, &plan.model);
    sde_place(&sde, STEPS, (double[]){0.6, -1.3});
    SIMD(sde_finish)(&sde);
    sample_tally_block(&sde, SDE_LANES, block);
    for (size_t i = 0; i < 100; i++) sample_tally_merge(&plan.model, total, block);
    SampleStandard lenient = {.biased = true, .tolerance = 1};
    assert_ok(sample_summarise(&arena, &plan.model, total, lenient, &summary));
    assert_near(summary.effective_size, summary.paths, 1e-6);
    assert_int_equal(summary.status, SAMPLES_LOST_MODE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_score_and_its_derivative),
        cmocka_unit_test(test_lean_and_full_adjoints),
        cmocka_unit_test(test_stationary_flow_stands_still),
        cmocka_unit_test(test_a_tilted_base_and_its_derivative),
        cmocka_unit_test(test_failed_paths_are_counted_with_weight_zero),
        cmocka_unit_test(test_lost_mode_is_flagged_despite_perfect_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
