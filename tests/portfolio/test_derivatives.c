/* Training gradients and feedback derivatives against finite differences, for every chart and
 * activation. */
#include "check.h"

#include "portfolio/job/load.h"
#include "portfolio/paths/pathwise.h"
#include "portfolio/paths/tape.h"
#include "portfolio/paths/value.h"
#include "portfolio/stages/stages.h"

enum { STEPS = 4, WIDTH = 32, LANES = 2 * WIDTH, COSTATES = 3 };

static const char *const ACTIVATIONS[] = {ACTIVATION_NAMES};

static const struct {
    ChartKind chart;
    const char *constraints;
} MANDATES[] = {
    {CHART_IDENTITY, "{}"},
    {CHART_SOFTPLUS, "{long_only: true}"},
    {CHART_SOFTMAX, "{long_only: true, max_total: 0.9}"},
    {CHART_RADIAL, "{long_only: true, max_weight: 0.6, max_total: 1}"},
    {CHART_RADIAL, "{min_weight: -0.1, max_weight: 0.4, min_total: 1, max_total: 1}"},
    {CHART_RADIAL, "{max_weight: 0.3, min_total: 0.2}"},
};

typedef void Check(Arena *arena, Solver *solver);

static void for_each_actor(Check *check) {
    static const double aversions[] = {3, 1, 0.5};
    for (size_t i = 0; i < LENGTH(MANDATES) * LENGTH(ACTIVATIONS); i++) {
        SCRATCH(arena);
        Solver solver = {0};
        size_t mandate = i / LENGTH(ACTIVATIONS);
        char *text = NULL;
        Job *job = NULL;
        assert_ok(arena_format(&arena, &text,
                               "seed: %zu\nmarket: {generate: {kind: affine, assets: 5, factors: "
                               "2}}\nconstraints: %s\n"
                               "investor: {risk_aversion: %g, horizon: 1, discount: 0.1, "
                               "consumption: {max_rate: 0.7}}\n"
                               "policy: {train: {hidden: [9, 7], activation: %s, wealth_input: "
                               "true, start: random}}\n",
                               i, MANDATES[mandate].constraints, aversions[(i + mandate) % 3],
                               ACTIVATIONS[i % LENGTH(ACTIVATIONS)]));
        assert_ok(job_parse(&arena, "test", text, NULL, 0, &job));
        assert_ok(job_check(job, PORTFOLIO_KEYS));
        assert_ok(problem_load(&arena, job, &solver.problem, &solver.states));
        assert_ok(solver_prepare(&arena, &solver));
        assert_int_equal(solver.problem.actor.chart, MANDATES[mandate].chart);
        Net *net = &solver.problem.actor.net;
        for (size_t p = 0; p < net_size(net); p++) net->parameters[p] *= 1.5F;
        check(&arena, &solver);
    }
}

static void draw_shocks(const Shocks *shocks) {
    Draws draws = {.lanes = WIDTH};
    for (uint32_t l = 0; l < WIDTH; l++) draws.point[l] = l;
    SIMD(shocks_draw)(shocks, &draws);
}

static const double START[] = {1.3, 0.8, 0.35, 0.2};

/* The lanes start apart, so that no kink lies in the way of them all. */
static void start_lanes(Walk *walk, bool tilted) {
    walk_start(walk, START, STEPS, LANES, tilted);
    walk->alike = false;
    for (size_t l = 0; l < LANES; l++) walk->state[PATH_FACTORS][l] += 0.005 * (double)l;
}

static double utility_of(const Investor *investor, double value) {
    return investor->risk_aversion == 1 ? value : value / (1 - investor->risk_aversion);
}

static double taped_utility(Tape *tape, bool tilted) {
    double total = 0;
    start_lanes(&tape->walk, tilted);
    tape_record(tape);
    for (size_t l = 0; l < LANES; l++)
        total += utility_of(&tape->walk.policy->model->problem->investor, tape->values[l]);
    return total;
}

static double slope_in(Tape *tape, bool tilted, float *parameter, float move) {
    float own = *parameter, above = own + move, below = own - move;
    *parameter = above;
    double rise = taped_utility(tape, tilted);
    *parameter = below;
    rise -= taped_utility(tape, tilted);
    *parameter = own;
    return rise / (above - below);
}

static void check_gradient_under(Arena *arena, Solver *solver, bool tilted) {
    const Net *net = &solver->problem.actor.net;
    Tape tape;
    float *gradient = NULL;
    _Alignas(64) DoubleField ones;
    double misses = 0, norm = 0;
    assert_ok(tape_create(arena, &solver->first, STEPS, tilted, &tape));
    assert_ok(NEW(arena, gradient, net_size(net)));
    for (size_t l = 0; l < LANES; l++) ones[l] = 1;
    draw_shocks(&tape.shocks);
    taped_utility(&tape, tilted);
    SIMD(tape_backward)(&tape, ones, gradient);
    for (size_t p = 0; p < net_size(net); p++) {
        /* The shorter move is noisier, but less often straddles a kink. */
        double miss = fabs(slope_in(&tape, tilted, &net->parameters[p], 3e-3F) - gradient[p]);
        miss = fmin(miss, fabs(slope_in(&tape, tilted, &net->parameters[p], 3e-4F) - gradient[p]));
        misses = hypot(misses, miss);
        norm = hypot(norm, gradient[p]);
    }
    assert_true(norm > 1);
    assert_near(misses / norm, 0, 1e-3);
}

static void check_gradient(Arena *arena, Solver *solver) {
    check_gradient_under(arena, solver, true);
    check_gradient_under(arena, solver, false);
}

static void gradients_match_finite_differences(void **unused) {
    (void)unused;
    for_each_actor(check_gradient);
}

typedef struct {
    Walk walk;
    Shocks shocks;
    Pathwise pathwise;
} Bench;

static void add_value(void *context, const Walk *walk) {
    value_add_term(walk, context);
}

/* Each lane's utility and then its gradient, from a start moved along one axis of (log X, Y). */
static void walk_moved(Bench *bench, size_t axis, double move, DoubleField *out) {
    Observer observer = {.term = add_value, .context = memset(out, 0, sizeof(DoubleField))};
    for (int pass = 0; pass < 2; pass++) {
        start_lanes(&bench->walk, false);
        for (size_t l = 0; l < LANES; l++) {
            bench->walk.state[axis ? PATH_FACTORS + axis - 1 : PATH_LOG_WEALTH][l] += move;
            if (!axis) bench->walk.state[PATH_GROWTH][l] += move;
        }
        if (pass == 0) SIMD(walk_finish)(&bench->walk, &bench->shocks, WIDTH, &observer);
        if (pass == 1)
            pathwise_finish(&bench->pathwise, WANT_GRADIENT, &bench->walk, &bench->shocks, WIDTH);
    }
    for (size_t l = 0; l < LANES; l++)
        out[0][l] = utility_of(&bench->walk.policy->model->problem->investor, out[0][l]);
    memcpy(out + 1, bench->pathwise.gradient, COSTATES * sizeof(DoubleField));
}

/* A difference that straddles a kink, of the activation or of the radial chart, spoils its lane. */
static void expect_slopes(const double *above, const double *below, double move,
                          const double *claimed) {
    size_t agreeing = 0;
    for (size_t l = 0; l < LANES; l++)
        agreeing +=
            fabs((above[l] - below[l]) / (2 * move) - claimed[l]) < 2e-3 * (0.1 + fabs(claimed[l]));
    assert_true(agreeing >= LANES * 3 / 4);
}

static void check_feedback(Arena *arena, Solver *solver) {
    const double move = 2e-3;
    Bench bench;
    DoubleField claimed[COSTATES + 6], above[1 + COSTATES], below[1 + COSTATES];
    assert_ok(walk_create(arena, &solver->first, 1, &bench.walk));
    assert_ok(shocks_create(arena, STEPS, COSTATES, false, &bench.shocks));
    assert_ok(pathwise_create(arena, &solver->first, FEEDBACK, &bench.pathwise));
    draw_shocks(&bench.shocks);
    start_lanes(&bench.walk, false);
    pathwise_finish(&bench.pathwise, WANT_HESSIAN, &bench.walk, &bench.shocks, WIDTH);
    memcpy(claimed, bench.pathwise.gradient, sizeof(claimed));
    for (size_t i = 0, entry = COSTATES; i < COSTATES; i++) {
        walk_moved(&bench, i, move, above);
        walk_moved(&bench, i, -move, below);
        expect_slopes(above[0], below[0], move, claimed[i]);
        for (size_t j = i; j < COSTATES; j++)
            expect_slopes(above[1 + j], below[1 + j], move, claimed[entry++]);
    }
}

static void feedback_derivatives_match_finite_differences(void **unused) {
    (void)unused;
    for_each_actor(check_feedback);
}

static void check_feasible(Arena *arena, Solver *solver) {
    const Mandate *mandate = &solver->problem.mandate;
    const Net *net = &solver->problem.actor.net;
    PolicyPass pass;
    assert_ok(policy_pass_create(arena, &solver->first, &pass));
    for (size_t p = 0; p < net_size(net); p++) net->parameters[p] *= 2;
    for (size_t s = 0; s < 200; s++) {
        double state[MAX_STATE_SIZE], weights[5], rate = 0, total = 0;
        states_draw((RandomStream){0}, s, &solver->ranges, state);
        solver->first.act(&solver->first, &pass, state, weights, &rate);
        for (size_t i = 0; i < 5; i++) {
            assert_true(weights[i] >= mandate->lower[i] - 1e-7 &&
                        weights[i] <= mandate->upper[i] + 1e-7);
            total += weights[i];
        }
        assert_true(rate > 0 && rate <= 0.7);
        if (mandate->rows)
            assert_true(total >= mandate->row_lower[0] - 1e-6 &&
                        total <= mandate->row_upper[0] + 1e-6);
    }
}

static void every_chart_is_feasible(void **unused) {
    (void)unused;
    for_each_actor(check_feasible);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(feedback_derivatives_match_finite_differences),
        cmocka_unit_test(every_chart_is_feasible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
