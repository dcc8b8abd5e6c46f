/* Running a program: its scalar steps, and the places that its vector code reads. */
#include <math.h>

#include "formula/internal.h"

enum { WIDEST_VECTOR = 8 };

struct FormulaWork {
    const FormulaProgram *program;
    double *scalars; /* by step */
    bool hoisted;    /* whether the places hold the uniform steps of `scalars` */
    FormulaOperand *places;
};

static void spread(const FormulaWork *work, size_t place) {
    double value = work->scalars[work->program->places[place].index];
    for (size_t lane = 0; lane < WIDEST_VECTOR; lane++) work->places[place].values[lane] = value;
}

Status formula_work_new(Arena *arena, const FormulaProgram *program, FormulaWork **made) {
    FormulaWork *work;
    DoubleField *registers;
    double(*vectors)[WIDEST_VECTOR];
    TRY(NEW(arena, work, 1));
    TRY(NEW(arena, work->scalars, program->step_count));
    TRY(NEW(arena, work->places, program->place_count));
    TRY(NEW(arena, registers, program->register_count));
    TRY(NEW(arena, vectors, program->uniform_steps));
    work->program = program;
    for (size_t i = 0; i < program->constant_steps; i++) work->scalars[i] = program->steps[i].value;
    for (size_t i = 0; i < program->place_count; i++) {
        FormulaPlace place = program->places[i];
        work->places[i].mask = place.kind == PLACE_SCALAR ? 0 : SIZE_MAX;
        if (place.kind == PLACE_SCALAR) work->places[i].values = vectors[place.index];
        if (place.kind == PLACE_REGISTER) work->places[i].values = registers[place.index];
        if (place.kind == PLACE_SCALAR) spread(work, i);
    }
    *made = work;
    return OK;
}

/* Variables take `values`, or if that is null keep what they hold. */
static void run_steps(FormulaWork *work, size_t count, const double *values) {
    double *scalars = work->scalars;
    for (size_t i = work->program->constant_steps; i < count; i++) {
        const FormulaNode *step = &work->program->steps[i];
        const Formula *from = step->arguments;
        if (step->operation != NODE_VARIABLE)
            scalars[i] = node_value(work->program->graph, step, scalars[from[0]], scalars[from[1]],
                                    scalars[from[2]]);
        else if (values)
            scalars[i] = values[step->index];
    }
}

static void hoist(FormulaWork *work, const double *const *inputs) {
    const FormulaProgram *program = work->program;
    for (size_t i = 0; i < program->uniform_input_count; i++) {
        uint32_t step = program->uniform_inputs[i];
        double value = *inputs[program->steps[step].index], held = work->scalars[step];
        if (value != held || !signbit(value) != !signbit(held)) work->hoisted = false;
        work->scalars[step] = value;
    }
    if (work->hoisted) return;
    run_steps(work, program->uniform_steps, NULL);
    for (size_t i = 0; i < program->place_count; i++)
        if (program->places[i].kind == PLACE_SCALAR &&
            program->places[i].index >= program->constant_steps)
            spread(work, i);
    work->hoisted = true;
}

void formula_evaluate(FormulaWork *work, const double *const *inputs, DoubleField *outputs,
                      size_t lanes) {
    const FormulaProgram *program = work->program;
    hoist(work, inputs);
    for (size_t i = 0; i < program->place_count; i++) {
        FormulaPlace place = program->places[i];
        if (place.kind == PLACE_OUTPUT) work->places[i].values = outputs[place.index];
        if (place.kind == PLACE_INPUT) work->places[i].values = (double *)inputs[place.index];
    }
    SIMD(formula_run)(program, work->places, lanes);
}

void formula_evaluate_point(FormulaWork *work, const double *values, double *outputs) {
    const FormulaProgram *program = work->program;
    work->hoisted = false;
    run_steps(work, program->step_count, values);
    for (size_t i = 0; i < program->output_count; i++)
        outputs[i] = work->scalars[program->output_steps[i]];
}

Status formula_value(const FormulaGraph *graph, Formula formula, const double *values,
                     double *value) {
    SCRATCH(scratch);
    const FormulaProgram *program;
    FormulaWork *work;
    TRY(formula_compile(&scratch, graph, &formula, 1, NULL, 0, &program));
    TRY(formula_work_new(&scratch, program, &work));
    formula_evaluate_point(work, values, value);
    return OK;
}
