/* Users' formulas: parsed into one graph, differentiated there, and compiled for blocks of lanes.
 * A formula can do nothing but arithmetic.
 *
 *     FormulaGraph *graph;
 *     size_t t, x;
 *     TRY(formula_graph_new(arena, &graph));
 *     TRY(formula_add_variable(graph, "t", &t));                  // numbered 0, 1, ...
 *     TRY(formula_add_variable(graph, "x", &x));
 *     TRY(formula_define(graph, "wage", "exp(0.02 * t + x)"));    // in any order
 *     TRY(formula_check_definitions(graph));
 *
 *     Formula outputs[2];
 *     TRY_IN(formula_parse(graph, "wage * if(t < 45, 1, 0.7)", &outputs[0]), "investor.income");
 *     TRY(formula_derivative(graph, outputs[0], x, &outputs[1]));
 *
 *     const FormulaProgram *program;
 *     FormulaWork *work;
 *     TRY(formula_compile(arena, graph, outputs, 2, &t, 1, &program));   // t is uniform
 *     TRY(formula_work_new(arena, program, &work));
 *     formula_evaluate(work, (const double *[]){&time, x_field}, two_fields, lanes);
 *
 * The language
 *   - Numbers, names, brackets, + - * /, and ^ (or **), with Python's precedence: -x^2 is -(x^2).
 *   - exp(x), log(x), sqrt(x), abs(x); min and max of two or more; if(condition, x, y).
 *   - < <= > >= give 1 or 0, and chain as in Python. A condition holds where it is not 0.
 *   - A name with other characters than letters, digits and _ goes in backticks: `BRK.B`.
 *
 * Arithmetic is IEEE's, so the caller checks that results are finite. A NaN passes through
 * everything but the branch that if() does not take, and a product with the constant 0.
 * At a kink, a derivative is that of one side; a jump adds nothing to it. In the chain rule zero
 * times anything is zero, so sqrt(max(x, 0)) has the slope 0 where x < 0.
 *
 * Every failure but that of memory is BAD_INPUT. Put the job's key before the message. */
#pragma once

#include "core/simd/lanes.h"

enum {
    FORMULA_MAX_TEXT = 100000,   /* bytes in one formula */
    FORMULA_MAX_DEPTH = 200,     /* of brackets, signs, powers and definitions within one another */
    FORMULA_MAX_NODES = 1 << 16, /* distinct operations in a graph, with those of derivatives */
    FORMULA_MAX_NAMES = 1 << 14, /* variables, definitions and tables */
    FORMULA_MAX_POINTS = 1 << 15, /* in all tables */
    FORMULA_MAX_BREAKS = 1 << 15,
};

/* ---- The graph ---- */

/* It holds no pointer and has one size, about 3 MB. Copy those bytes to another rank, or into a
 * second graph, and every Formula and variable means the same there. It only ever grows. */
typedef struct FormulaGraph FormulaGraph;

/* A node of a graph. Formulas that simplify to the same thing are equal as numbers. */
typedef uint32_t Formula;
enum { FORMULA_ZERO, FORMULA_ONE }; /* in every graph */

Status formula_graph_new(Arena *arena, FormulaGraph **graph);
size_t formula_graph_bytes(void);

/* Variables are numbered from 0 as they are added. One with a null name is hidden from users'
 * text: use such for the weights of formula_gradient. A name can be given only once. */
Status formula_add_variable(FormulaGraph *graph, const char *name, size_t *variable);
size_t formula_variable_count(const FormulaGraph *graph);
const char *formula_variable_name(const FormulaGraph *graph, size_t variable); /* "" if hidden */

/* The text is copied, and parsed at its first use, so it may name what is added later. */
Status formula_define(FormulaGraph *graph, const char *name, const char *text);

/* `name` stands for y, interpolated linearly in `variable`, and level beyond the ends.
 * x must not fall. An x that is given twice is a jump, at which the later y holds. */
Status formula_define_table(FormulaGraph *graph, const char *name, size_t variable, const double *x,
                            const double *y, size_t count);

/* Parses every definition, so that an unused one cannot hide a mistake. */
Status formula_check_definitions(FormulaGraph *graph);

/* A message reads "column 7: ...", after "in the definition of 'wage': " if the fault is there. */
Status formula_parse(FormulaGraph *graph, const char *text, Formula *formula);

/* What one name stands for, whatever characters it has. */
Status formula_look_up(FormulaGraph *graph, const char *name, Formula *formula);

/* ---- Building by hand ---- */

typedef enum {
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_POWER,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_LESS,
    FORMULA_LESS_EQUAL,
    FORMULA_NEGATE, /* this and the rest take one argument */
    FORMULA_EXP,
    FORMULA_LOG,
    FORMULA_SQRT,
    FORMULA_ABS,
} FormulaOperator;

/* These simplify as they go, and can be nested. If the graph fills up they return FORMULA_ZERO, and
 * formula_graph_status, and every later call that returns a Status, fails. */
Formula formula_constant(FormulaGraph *graph, double value);
Formula formula_variable(const FormulaGraph *graph, size_t variable);
Formula formula_unary(FormulaGraph *graph, FormulaOperator operation, Formula a);
Formula formula_binary(FormulaGraph *graph, FormulaOperator operation, Formula a, Formula b);
Formula formula_if(FormulaGraph *graph, Formula condition, Formula yes, Formula no);
Status formula_graph_status(const FormulaGraph *graph);

/* ---- Calculus. A result is a formula like any other, so repeat for higher orders. ---- */

Status formula_derivative(FormulaGraph *graph, Formula formula, size_t variable, Formula *slope);

/* gradient[j] = sum_i weights[i] d outputs[i] / d variables[j], by one reverse sweep, which costs
 * a few times the outputs' own work however many variables there are. The weights are held fixed.
 * For an adjoint step, make each a hidden variable, and pass its field to formula_evaluate. */
Status formula_gradient(FormulaGraph *graph, const Formula *outputs, const Formula *weights,
                        size_t output_count, const size_t *variables, size_t variable_count,
                        Formula *gradient);

/* Puts replacements[j] for variables[j], all at once. */
Status formula_substitute(FormulaGraph *graph, Formula formula, const size_t *variables,
                          const Formula *replacements, size_t count, Formula *result);

/* ---- Questions. They read the simplified form: x - x is constant, (x + 1) - x is not. ---- */

/* `value` may be null. */
bool formula_is_constant(const FormulaGraph *graph, Formula formula, double *value);

/* Sets used[v] for each of the graph's variables. */
void formula_dependencies(const FormulaGraph *graph, Formula formula, bool *used);

/* Whether formula = intercept + sum_j slopes[j] variables[j], with constant slopes. If so it sets
 * them and the intercept, which may be a formula of the other variables. */
Status formula_affine(FormulaGraph *graph, Formula formula, const size_t *variables, size_t count,
                      bool *affine, double *slopes, Formula *intercept);

typedef struct {
    double at;
    bool jump; /* of a comparison, or a table's repeated x; else a kink of min, max, abs or table */
} FormulaBreak;

/* Where any of the formulas may jump or bend as `variable` runs strictly between `from` and `to`,
 * in rising order and to 13 digits. A switch that also reads another variable, as in t < x, has no
 * fixed place and is left out. So may be one that flips and flips back within 1/4096 of the range,
 * with no other break between. */
Status formula_breaks(Arena *arena, FormulaGraph *graph, const Formula *formulas, size_t count,
                      size_t variable, double from, double to, FormulaBreak **breaks,
                      size_t *break_count);

/* ---- Evaluation ---- */

/* A program never changes, and reads the graph's tables, so the graph must outlive it. It holds
 * pointers: compile on each rank. A FormulaWork is its registers, for one thread. */
typedef struct FormulaProgram FormulaProgram;
typedef struct FormulaWork FormulaWork;

/* The outputs share their common parts. A `uniform` variable has one value for a whole block. What
 * depends on those alone is found in scalars, and again only when one of them has changed. */
Status formula_compile(Arena *arena, const FormulaGraph *graph, const Formula *outputs,
                       size_t output_count, const size_t *uniform, size_t uniform_count,
                       const FormulaProgram **program);
Status formula_work_new(Arena *arena, const FormulaProgram *program, FormulaWork **work);

/* inputs[v] is variable v's field, or points to its one value if it is uniform. Those that no
 * output depends on are not read. Output i fills outputs[i], which must not be an input.
 * Fields are aligned as an arena's are, and `lanes`, at most MAX_LANES, is rounded up to a whole
 * vector. A lane's result depends on no other lane. */
void formula_evaluate(FormulaWork *work, const double *const *inputs, DoubleField *outputs,
                      size_t lanes);

/* The same at one point, values[v], in scalars. The last digits may differ from a block's. */
void formula_evaluate_point(FormulaWork *work, const double *values, double *outputs);

/* One formula at one point, for checks: it compiles a program each time. */
Status formula_value(const FormulaGraph *graph, Formula formula, const double *values,
                     double *value);

/* ---- Building from text, with names of the program's own ----
 *
 *     formula_bind(scope, "x", x);
 *     formula_let(scope, "grown", "x * exp(0.02)");
 *     Formula twice = formula_of(scope, "2 * grown");
 *     TRY(formula_scope_status(scope));
 *
 * The text sees only the scope's names. Open a scope after users' formulas are parsed, and at most
 * one on a graph. A name must outlive the scope, and may be bound again. */
typedef struct FormulaScope FormulaScope;

Status formula_scope_new(Arena *arena, FormulaGraph *graph, FormulaScope **scope);
Formula formula_bind(FormulaScope *scope, const char *name, Formula formula);
Formula formula_bind_number(FormulaScope *scope, const char *name, double value);
Formula formula_of(FormulaScope *scope, const char *text);
Formula formula_let(FormulaScope *scope, const char *name, const char *text);

/* The first failure, after which the calls above return FORMULA_ZERO. */
Status formula_scope_status(const FormulaScope *scope);
