/* The reward: a quadratic or an observation, and a formula that adds to either. Under a mixture and
 * without a formula it stays a quadratic, which has an exact posterior. */
#include <math.h>

#include "core/name.h"
#include "diffusion/job/plan.h"

typedef struct {
    double constant, observation_std;
    const char *formula;
} GivenReward;

#define AT(field) offsetof(GivenReward, field)

static const Key keys[] = {
    {"observation.matrix", KEY_DATA, .help = "A in y = A x + noise (default the names in y)"},
    {"observation.value", KEY_DATA, .help = "y"},
    {"observation.std", KEY_NUMBER, AT(observation_std), .help = "of the noise in y", POSITIVE},
    {"reward.constant", KEY_NUMBER, AT(constant), .help = "r0 in r = r0 + l.x - x.Qx/2"},
    {"reward.linear", KEY_DATA, .help = "l (default 0)"},
    {"reward.quadratic", KEY_DATA, .help = "Q (default 0)"},
    {"reward.formula", KEY_TEXT, AT(formula),
     .help = "of the columns, by name; it adds to the rest"},
};
const KeyGroup DIFFUSION_REWARD_KEYS = KEY_GROUP("diffusion", keys);

static const Key definition_keys[] = {
    {"*", KEY_TEXT, .help = "a formula of the columns, which others can name"},
};
const KeyGroup DIFFUSION_DEFINITION_KEYS = KEY_GROUP("define", definition_keys);

static const char MATRIX[] = "diffusion.observation.matrix",
                  VALUE[] = "diffusion.observation.value";

/* y = A x + N(0, std^2 I) */
typedef struct {
    size_t rows;
    double *matrix, *values, std;
} LinearObservation;

/* Variable j is column j. */
static Status load_graph(Arena *arena, DiffusionPlan *plan, FormulaGraph **graph) {
    Job *job = plan->job;
    char **names = NULL;
    size_t count = 0, variable = 0;
    TRY(formula_graph_new(arena, graph));
    for (size_t j = 0; j < plan->coordinates.count; j++)
        JOB_TRY(job, "diffusion.prior",
                formula_add_variable(*graph, plan->coordinates.names[j], &variable));
    TRY(job_names(job, "define", &names, &count));
    for (size_t i = 0; i < count; i++) {
        const char *text = "";
        Key key = {.path = names[i], .type = KEY_TEXT};
        TRY(job_fill(job, &(KeyGroup){"define", &key, 1}, (void *)&text));
        JOB_TRY(job, NAME("define.%s", names[i]), formula_define(*graph, names[i], text));
    }
    JOB_TRY(job, "define", formula_check_definitions(*graph));
    return OK;
}

/* Without a matrix, each observed value names a column, or a definition that is linear in them. */
static Status read_named_row(FormulaGraph *graph, const char *name, double *row, double *value) {
    size_t count = formula_variable_count(graph), variables[MAX_DIMENSION];
    Formula formula = FORMULA_ZERO, intercept = FORMULA_ZERO;
    bool affine = false;
    double offset = 0;
    for (size_t j = 0; j < count; j++) variables[j] = j;
    TRY(formula_look_up(graph, name, &formula));
    TRY(formula_affine(graph, formula, variables, count, &affine, row, &intercept));
    if (!affine || !formula_is_constant(graph, intercept, &offset))
        return FAIL(BAD_INPUT,
                    "'%s' is not linear in the columns; write its log-likelihood as "
                    "diffusion.reward.formula",
                    name);
    *value -= offset;
    return OK;
}

/* A matrix that names its columns may leave out those that are zero. */
static Status read_matrix(DiffusionPlan *plan, Labels rows, double *matrix) {
    SCRATCH(scratch);
    Job *job = plan->job;
    Labels all = plan->coordinates;
    Table table;
    TRY(job_raw_matrix(job, MATRIX, rows.count, all.count, &table));
    if (!table.column_labels || table.columns >= all.count)
        return job_arrange(job, MATRIX, &table, rows, all, matrix);
    Labels named = {table.column_labels, table.columns, all.noun};
    size_t *place = NULL;
    double *values = NULL;
    TRY(NEW(&scratch, place, named.count));
    TRY(NEW(&scratch, values, rows.count * named.count));
    JOB_TRY(job, MATRIX,
            table_match_labels(all.names, all.count, named.names, named.count, all.noun,
                               TABLE_ALLOW_EXTRA, place));
    TRY(job_arrange(job, MATRIX, &table, rows, named, values));
    for (size_t p = 0; p < rows.count; p++)
        for (size_t j = 0; j < named.count; j++)
            matrix[p * all.count + place[j]] = values[p * named.count + j];
    return OK;
}

static Status load_observation(Arena *arena, DiffusionPlan *plan, FormulaGraph *graph,
                               LinearObservation *seen) {
    Job *job = plan->job;
    size_t d = plan->coordinates.count;
    Table y;
    Labels rows;
    if (job_has(job, "diffusion.reward.linear") || job_has(job, "diffusion.reward.quadratic") ||
        job_has(job, "diffusion.reward.constant"))
        return JOB_FAIL(job, "diffusion.reward",
                        "give a quadratic reward or an observation, not both");
    if (seen->std == 0)
        return JOB_FAIL(job, "diffusion.observation.std", "this key is required: the noise in y");
    TRY(job_raw_vector(job, VALUE, 0, &y));
    if (!y.rows || y.rows > MAX_OBSERVATIONS)
        return JOB_FAIL(job, VALUE, "expected 1 to %d values, not %zu", MAX_OBSERVATIONS, y.rows);
    seen->rows = y.rows;
    seen->values = y.values;
    TRY(diffusion_label(arena, y.row_labels, y.rows, "y", "observed value", &rows));
    TRY(NEW(arena, seen->matrix, y.rows * d));
    if (job_has(job, MATRIX) || !y.row_labels) return read_matrix(plan, rows, seen->matrix);
    for (size_t p = 0; p < y.rows; p++)
        JOB_TRY(job, VALUE,
                read_named_row(graph, rows.names[p], seen->matrix + p * d, &y.values[p]));
    return OK;
}

/* Q = A^T A / s^2,  l = A^T y / s^2,  r0 = the perfect fit's - |y|^2 / (2 s^2) */
static void observe(Diffusion *model, const LinearObservation *seen) {
    size_t d = model->columns;
    double precision = 1 / (seen->std * seen->std);
    for (size_t p = 0; p < seen->rows; p++) {
        const double *row = seen->matrix + p * d, y = seen->values[p];
        model->constant -= precision * y * y / 2;
        for (size_t a = 0; a < d; a++) {
            model->linear[a] += precision * row[a] * y;
            for (size_t b = 0; b < d; b++)
                model->quadratic[a * d + b] += precision * (row[a] * row[b]);
        }
    }
}

/* x.Qx depends only on the symmetric part of Q. */
static Status load_quadratic(DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    size_t d = model->columns;
    double *q = model->quadratic;
    TRY(job_vector(plan->job, "diffusion.reward.linear", plan->coordinates,
                   JOB_OPTIONAL | JOB_ONE_FOR_ALL, model->linear));
    if (job_has(plan->job, "diffusion.reward.quadratic"))
        TRY(job_matrix(plan->job, "diffusion.reward.quadratic", plan->coordinates,
                       plan->coordinates, q));
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++)
            q[a * d + b] = q[b * d + a] = (q[a * d + b] + q[b * d + a]) / 2;
    return OK;
}

/* offset + scale row.x */
static Formula linear_form(FormulaGraph *graph, double offset, double scale, const double *row) {
    Formula sum = formula_constant(graph, offset);
    for (size_t j = 0; j < formula_variable_count(graph); j++) {
        Formula weight = formula_constant(graph, scale * row[j]);
        Formula term = formula_binary(graph, FORMULA_MULTIPLY, weight, formula_variable(graph, j));
        sum = formula_binary(graph, FORMULA_ADD, sum, term);
    }
    return sum;
}

/* Adds the model's quadratic, and the observation's squared residuals, to its formula. */
static Status join_formula(Diffusion *model, const LinearObservation *seen) {
    FormulaGraph *graph = model->graph;
    size_t d = model->columns;
    Formula sum = linear_form(graph, model->constant, 1, model->linear);
    for (size_t j = 0; j < d; j++) {
        Formula half = linear_form(graph, 0, -0.5, model->quadratic + j * d);
        Formula term = formula_binary(graph, FORMULA_MULTIPLY, half, formula_variable(graph, j));
        sum = formula_binary(graph, FORMULA_ADD, sum, term);
    }
    for (size_t p = 0; p < seen->rows; p++) {
        double scale = M_SQRT1_2 / seen->std;
        Formula miss = linear_form(graph, -scale * seen->values[p], scale, seen->matrix + p * d);
        Formula square = formula_binary(graph, FORMULA_POWER, miss, formula_constant(graph, 2));
        sum = formula_binary(graph, FORMULA_SUBTRACT, sum, square);
    }
    model->formula = formula_binary(graph, FORMULA_ADD, model->formula, sum);
    return formula_graph_status(graph);
}

Status diffusion_load_reward(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    Job *job = plan->job;
    FormulaGraph *graph = NULL;
    GivenReward given = {0};
    TRY(job_fill(job, &DIFFUSION_REWARD_KEYS, &given));
    TRY(load_graph(arena, plan, &graph));
    TRY(NEW(arena, model->linear, model->columns));
    TRY(NEW(arena, model->quadratic, model->columns * model->columns));
    LinearObservation seen = {.std = given.observation_std};
    TRY(job_has(job, "diffusion.observation") ? load_observation(arena, plan, graph, &seen)
                                              : load_quadratic(plan));
    model->perfect_fit =
        seen.rows ? -(double)seen.rows * log(2 * M_PI * seen.std * seen.std) / 2 : NAN;
    model->constant = seen.rows ? model->perfect_fit : given.constant;
    if (!given.formula && !diffusion_has_network(model)) {
        observe(model, &seen);
        return OK;
    }
    model->graph = graph;
    if (given.formula)
        JOB_TRY(job, "diffusion.reward.formula",
                formula_parse(graph, given.formula, &model->formula));
    JOB_TRY(job, "diffusion", join_formula(model, &seen));
    return OK;
}
