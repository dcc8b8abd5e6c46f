/* Formulas against C's own arithmetic and finite differences, and the parser against noise. */
#include <stdio.h>

#include "check.h"
#include "core/random/random.h"
#include "formula/formula.h"

enum { T, X, Y, VARIABLES, POINTS = 24, TEXT_SIZE = 1 << 14 };

static const double KNOTS[] = {0, 1, 1, 4}, LEVELS[] = {2, 3, 5, -1};

static FormulaGraph *new_graph(Arena *arena) {
    FormulaGraph *graph;
    size_t variable;
    assert_ok(formula_graph_new(arena, &graph));
    assert_ok(formula_add_variable(graph, "t", &variable));
    assert_ok(formula_add_variable(graph, "x", &variable));
    assert_ok(formula_add_variable(graph, "y", &variable));
    assert_ok(formula_define_table(graph, "table", T, KNOTS, LEVELS, LENGTH(KNOTS)));
    assert_ok(formula_define(graph, "income", "2 * wage"));
    assert_ok(formula_define(graph, "wage", "x + 1"));
    return graph;
}

static Formula parsed(FormulaGraph *graph, const char *text) {
    Formula formula;
    assert_ok(formula_parse(graph, text, &formula));
    return formula;
}

static double value_at(FormulaGraph *graph, Formula formula, const double *point) {
    double value;
    assert_ok(formula_value(graph, formula, point, &value));
    return value;
}

static Formula slope_of(FormulaGraph *graph, Formula formula, size_t variable) {
    assert_ok(formula_derivative(graph, formula, variable, &formula));
    return formula;
}

static double uniform(uint64_t *position) {
    return random_uniform((RandomStream){.seed = 15}, (*position)++);
}

static size_t pick(uint64_t *position, size_t count) {
    return (size_t)(uniform(position) * (double)count);
}

static void precedence_is_pythons(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"-x^2", -9},
        {"2^-y^2", 1.0 / 16},
        {"y^x^y", 512},
        {"y**x*2", 16},
        {"x-y-1", 0},
        {"12/x/y", 2},
        {"1+x*-y", -5},
        {"1 < y < x", 1},
        {"x > y > 2", 0},
        {"x >= 1+y", 1},
        {"min(x, 7, y)", 2},
        {" .5e1 +\n1.", 6},
        {"income", 8},
        {"`wage`^2", 16},
        {"table", 2.5},
        {"(-x)^3", -27},
        {"max(x,y,9,1)", 9},
        {"(t < 1) * x", 3},
        {"if(y<x, 1, log(-x))", 1},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_near(value_at(graph, parsed(graph, cases[i].text), (double[]){0.5, 3, 2}),
                    cases[i].value, 1e-14);
    const double times[] = {-1, 1, 2.5, 9}, levels[] = {2, 5, 2, -1}, slopes[] = {0, -2, -2, 0};
    Formula table = parsed(graph, "table");
    for (size_t i = 0; i < LENGTH(times); i++) {
        assert_near(value_at(graph, table, &times[i]), levels[i], 1e-14);
        assert_near(value_at(graph, slope_of(graph, table, T), &times[i]), slopes[i], 1e-14);
    }
    assert_int_equal(parsed(graph, "exp(y*x + 0) * 1"), parsed(graph, "exp(x*y)"));
}

/* A random formula as text, and its value at a point, found without the graph. The same position
 * gives the same formula. */
static double invent(uint64_t *position, int depth, const double *point, char *text) {
    if (depth == 0) {
        size_t leaf = pick(position, 4);
        double number = (double)pick(position, 9) / 4;
        if (leaf < VARIABLES)
            sprintf(text, "%c", "txy"[leaf]);
        else
            sprintf(text, "%g", number);
        return leaf < VARIABLES ? point[leaf] : number;
    }
    static const char *const FORMS[] = {
        "(%s + %s)",
        "(%s - %s)",
        "(%s * %s)",
        "(%s / (1 + %s^2))",
        "exp(-abs(%s))",
        "log(2 + %s^2)",
        "sqrt(1 + abs(%s))",
        "min(%s, %s)",
        "max(%s, %s)",
        "if(x < 1, %s, %s)",
        "(1 + abs(%s))^-2.5",
        "(1 + %s^2)^0.3",
        "(2 + abs(%s))^min(%s, 2)",
        "(-%s^3)",
        "(%s * (%s >= 0.9))",
    };
    char left[TEXT_SIZE / 4], right[TEXT_SIZE / 4];
    size_t form = pick(position, LENGTH(FORMS));
    double a = invent(position, depth - 1, point, left);
    double b = invent(position, (int)pick(position, (size_t)depth), point, right);
    const double values[] = {
        a + b,
        a - b,
        a * b,
        a / (1 + b * b),
        exp(-fabs(a)),
        log(2 + a * a),
        sqrt(1 + fabs(a)),
        fmin(a, b),
        fmax(a, b),
        point[X] < 1 ? a : b,
        pow(1 + fabs(a), -2.5),
        pow(1 + a * a, 0.3),
        pow(2 + fabs(a), fmin(b, 2)),
        -a * a * a,
        a * (b >= 0.9),
    };
    char bare[TEXT_SIZE / 4 - 2];
    snprintf(bare, sizeof(bare), FORMS[form], left, right);
    sprintf(text, "(%s)", bare);
    return values[form];
}

static void assert_close(double got, double want, double tolerance) {
    assert_near(got, want, tolerance * (1 + fabs(want)));
}

static void blocks_match_plain_arithmetic(void **state) {
    (void)state;
    enum { OUTPUTS = 12 };
    for (uint64_t trial = 0; trial < 60; trial++) {
        SCRATCH(arena);
        FormulaGraph *graph = new_graph(&arena), *copy;
        char text[TEXT_SIZE];
        Formula outputs[OUTPUTS];
        uint64_t starts[OUTPUTS], position = trial << 32;
        for (int i = 0; i < OUTPUTS; i++) {
            starts[i] = i == OUTPUTS - 1 ? starts[4] : position; /* one output comes twice */
            position = starts[i];
            invent(&position, i == OUTPUTS - 1 ? 4 : i % 6, (double[VARIABLES]){0}, text);
            outputs[i] = parsed(graph, text);
        }
        assert_ok(formula_graph_new(&arena, &copy));
        memcpy(copy, graph, formula_graph_bytes());
        memset(graph, 0, formula_graph_bytes());
        const FormulaProgram *program;
        FormulaWork *work;
        DoubleField *in, *out;
        assert_ok(
            formula_compile(&arena, copy, outputs, OUTPUTS, &(size_t){T}, trial % 2, &program));
        assert_ok(formula_work_new(&arena, program, &work));
        assert_ok(NEW(&arena, in, VARIABLES));
        assert_ok(NEW(&arena, out, OUTPUTS));
        for (int round = 0; round < 4; round++) {
            for (size_t lane = 0; lane < POINTS; lane++)
                for (size_t v = 0; v < VARIABLES; v++)
                    in[v][lane] = v == T ? (round > 1) * 0.7 : 3 * uniform(&position) - 1;
            formula_evaluate(work, (const double *[]){in[T], in[X], in[Y]}, out, POINTS);
            for (size_t lane = 0; lane < POINTS; lane += 5)
                for (int i = 0; i < OUTPUTS; i++) {
                    double point[] = {in[T][lane], in[X][lane], in[Y][lane]};
                    int depth = i == OUTPUTS - 1 ? 4 : i % 6;
                    assert_close(out[i][lane], invent(&(uint64_t){starts[i]}, depth, point, text),
                                 1e-11);
                }
            if (round == 2) formula_evaluate_point(work, (double[]){5, 5, 5}, out[0]);
        }
    }
}

static double difference(FormulaGraph *graph, Formula formula, const double *point, size_t v) {
    double up[VARIABLES], down[VARIABLES];
    for (size_t i = 0; i < VARIABLES; i++) {
        up[i] = point[i] + (i == v) * 1e-6;
        down[i] = point[i] - (i == v) * 1e-6;
    }
    return (value_at(graph, formula, up) - value_at(graph, formula, down)) / 2e-6;
}

static void derivatives_match_finite_differences(void **state) {
    (void)state;
    for (uint64_t trial = 0; trial < 200; trial++) {
        SCRATCH(arena);
        FormulaGraph *graph = new_graph(&arena);
        uint64_t position = (trial + 1000) << 32;
        double point[VARIABLES + 2];
        for (size_t v = 0; v < LENGTH(point); v++) point[v] = 2 * uniform(&position) - 0.5;
        char text[TEXT_SIZE];
        Formula outputs[2], weights[2], gradient[VARIABLES];
        for (size_t i = 0; i < 2; i++) {
            size_t weight;
            invent(&position, 4, point, text);
            outputs[i] = parsed(graph, text);
            assert_ok(formula_add_variable(graph, NULL, &weight));
            weights[i] = formula_variable(graph, weight);
        }
        assert_ok(formula_gradient(graph, outputs, weights, 2, (size_t[]){T, X, Y}, 3, gradient));
        for (size_t v = 0; v < VARIABLES; v++)
            assert_close(value_at(graph, gradient[v], point),
                         point[VARIABLES] * difference(graph, outputs[0], point, v) +
                             point[VARIABLES + 1] * difference(graph, outputs[1], point, v),
                         1e-6);
        Formula formula = outputs[0];
        for (int order = 1; order <= 3; order++) {
            size_t v = pick(&position, VARIABLES);
            Formula slope = slope_of(graph, formula, v);
            assert_close(value_at(graph, slope, point), difference(graph, formula, point, v), 1e-5);
            formula = slope;
        }
    }
}

/* Lane 0 of a block, which must agree with the scalar. */
static double both_ways(FormulaGraph *graph, Formula formula, double x) {
    SCRATCH(arena);
    const FormulaProgram *program;
    FormulaWork *work;
    DoubleField *fields;
    assert_ok(formula_compile(&arena, graph, &formula, 1, NULL, 0, &program));
    assert_ok(formula_work_new(&arena, program, &work));
    assert_ok(NEW(&arena, fields, 2));
    fields[0][0] = x;
    formula_evaluate(work, (const double *[]){fields[0], fields[0], fields[0]}, fields + 1, 1);
    double scalar = value_at(graph, formula, (double[]){x, x, x});
    if (isnan(scalar))
        assert_true(isnan(fields[1][0]));
    else
        assert_close(fields[1][0], scalar, 1e-14);
    return scalar;
}

static void only_a_branch_not_taken_hides_a_nan(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    const char *guarded[] = {"sqrt(max(x, 0))", "if(x > 0, x * log(x), 0)", "max(x, 0)^0.3"};
    for (size_t i = 0; i < LENGTH(guarded); i++) {
        Formula formula = parsed(graph, guarded[i]), reverse;
        assert_ok(formula_gradient(graph, &formula, &(Formula){FORMULA_ONE}, 1, &(size_t){X}, 1,
                                   &reverse));
        assert_near(both_ways(graph, reverse, -1), 0, 0);
        assert_near(both_ways(graph, slope_of(graph, slope_of(graph, formula, X), X), -1), 0, 0);
    }
    const char *bad[] = {"min(log(x), 1)", "max(1, log(x))", "if(log(x) < 1, 2, 3)", "x^1.5"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_true(isnan(both_ways(graph, parsed(graph, bad[i]), -1)));
    assert_near(both_ways(graph, parsed(graph, "table + x^-9 + x^100"), -1), 2, 1e-14);
}

static void structure_is_recognised(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    const size_t both[] = {X, Y};
    bool affine, used[VARIABLES];
    double slopes[2], value;
    Formula intercept, swapped;
    Formula line = parsed(graph, "3 * (income - y / 4) + exp(t)");
    assert_ok(formula_affine(graph, line, both, 2, &affine, slopes, &intercept));
    assert_true(affine && slopes[0] == 6 && slopes[1] == -0.75);
    assert_int_equal(intercept, parsed(graph, "6 + exp(t)"));
    const char *others[] = {"x * y", "t * x", "x + (y < 1)", "abs(x)", "1 / x", "if(x < 0, 1, 2)"};
    for (size_t i = 0; i < LENGTH(others); i++) {
        assert_ok(
            formula_affine(graph, parsed(graph, others[i]), both, 2, &affine, slopes, &intercept));
        assert_false(affine);
    }
    formula_dependencies(graph, parsed(graph, "income + 0 * y + table"), used);
    assert_true(used[T] && used[X] && !used[Y]);
    formula_dependencies(graph, parsed(graph, "wage"), used);
    assert_false(used[T]);
    assert_true(formula_is_constant(graph, parsed(graph, "2^3 + (x - x)"), &value) && value == 8);
    Formula images[] = {parsed(graph, "y"), parsed(graph, "x + t")};
    assert_ok(formula_substitute(graph, parsed(graph, "x / y"), both, images, 2, &swapped));
    assert_int_equal(swapped, parsed(graph, "y / (x + t)"));
}

static void jumps_and_kinks_are_found(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    Formula formulas[] = {
        parsed(graph, "x * if(t <= 45, 1, 0.7) + min(t, 45) + table + (t < x) + (t < 80)"),
        parsed(graph, "max(t^2, 50) + (abs(t - 20.01) < 0.001)"),
    };
    const FormulaBreak expected[] = {{1, true},      {4, false},     {sqrt(50), false},
                                     {20.009, true}, {20.01, false}, {20.011, true},
                                     {45, true}};
    FormulaBreak *breaks;
    size_t count;
    assert_ok(formula_breaks(&arena, graph, formulas, 2, T, 0, 80, &breaks, &count));
    assert_int_equal(count, LENGTH(expected));
    for (size_t i = 0; i < LENGTH(expected); i++) {
        assert_near(breaks[i].at, expected[i].at, i == 2 ? 1e-12 : 0);
        assert_int_equal(breaks[i].jump, expected[i].jump);
    }
    assert_ok(formula_breaks(&arena, graph, &(Formula){FORMULA_ONE}, 1, T, 0, 1, &breaks, &count));
    assert_int_equal(count, 0);
}

static void mistakes_are_named_with_their_column(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    const char *cases[][2] = {
        {"", "column 1: the formula ends where a number"},
        {"2 x", "column 3: found 'x' where an operator is due"},
        {"0x10", "column 2: found 'x10'"},
        {"1 + incme", "column 5: unknown name 'incme'; did you mean 'income'?"},
        {"salary", "the names are t, x, y, table, income, wage"},
        {"if(t < 45", "column 3: this '(' is never closed; inside YAML's"},
        {"(x))", "column 4: this ')' closes nothing"},
        {"sin(x)", "'sin' is no function"},
        {"exp(x, y)", "exp takes one argument"},
        {"if(x, 1, 2, 3)", "if takes three"},
        {"min(x)", "two or more"},
        {"x == 1", "column 3: the comparisons are"},
        {"1e999", "too large"},
        {"log(0)", "not a finite number"},
        {"a", "in the definition of 'b': column 5: the definitions form a cycle: 'a' is used by "
              "'b', which is used by 'a'"},
    };
    Formula formula;
    assert_refused(formula_define(graph, "x", "1"), "'x' already has a meaning");
    assert_refused(formula_define_table(graph, "z", T, LEVELS, KNOTS, 4), "t falls from 5 to -1");
    assert_refused(formula_parse(graph, cases[4][0], &formula), cases[4][1]);
    assert_ok(formula_define(graph, "a", "b"));
    assert_ok(formula_define(graph, "b", "1 + a"));
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_refused(formula_parse(graph, cases[i][0], &formula), cases[i][1]);
    assert_refused(formula_check_definitions(graph), "cycle");
}

static void limits_are_kept(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    Formula formula;
    char *text;
    assert_ok(NEW(&arena, text, FORMULA_MAX_TEXT + 2));
    memset(text, '(', FORMULA_MAX_TEXT);
    assert_refused(formula_parse(graph, text, &formula), "nested more than 200 deep");
    text[FORMULA_MAX_TEXT] = '1';
    assert_refused(formula_parse(graph, text, &formula), "longer than 100000 bytes");
    for (size_t i = 0; i <= FORMULA_MAX_TEXT; i++) text[i] = "x*y/"[i % 4];
    text[FORMULA_MAX_TEXT - 1] = 0;
    assert_ok(formula_parse(graph, text, &formula));
    assert_refused(formula_derivative(graph, formula, X, &formula), "more than 65536 operations");
}

static void noise_is_parsed_or_refused(void **state) {
    (void)state;
    SCRATCH(arena);
    FormulaGraph *graph = new_graph(&arena);
    const char *tokens[] = {"x", "t", "wage", "table", "1", "0", "2.5",  "e",    ".",
                            "+", "-", "*",    "/",     "^", "(", ")",    ",",    "<",
                            "=", " ", "min(", "if(",   "`", "é", "log(", "\xff", "%s"};
    size_t accepted = 0;
    uint64_t position = (uint64_t)1 << 50;
    for (int trial = 0; trial < 30000; trial++) {
        char text[TEXT_SIZE] = "", tail[TEXT_SIZE];
        if (trial % 8 == 0) invent(&position, 2, (double[VARIABLES]){0}, text);
        for (size_t count = 1 + pick(&position, 5); count > 0; count--) {
            size_t at = pick(&position, strlen(text) + 1);
            snprintf(tail, sizeof(tail), "%s", text + at);
            snprintf(text + at, sizeof(text) - at, "%s%.999s",
                     tokens[pick(&position, LENGTH(tokens))], tail);
        }
        Formula formula;
        Status status = formula_parse(graph, text, &formula);
        if (status == OK) value_at(graph, slope_of(graph, formula, X), (double[]){1, 2, 3});
        if (status != OK) assert_refused(status, "column ");
        accepted += status == OK;
    }
    assert_in_range(accepted, 1000, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precedence_is_pythons),
        cmocka_unit_test(blocks_match_plain_arithmetic),
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(only_a_branch_not_taken_hides_a_nan),
        cmocka_unit_test(structure_is_recognised),
        cmocka_unit_test(jumps_and_kinks_are_found),
        cmocka_unit_test(mistakes_are_named_with_their_column),
        cmocka_unit_test(limits_are_kept),
        cmocka_unit_test(noise_is_parsed_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
