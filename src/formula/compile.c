/* From nodes to a program: the uniform steps first, then vector instructions on few registers. */
#include <math.h>

#include "formula/internal.h"

enum { LARGEST_HALF_POWER = 64 };
static const uint32_t NO_PLACE = UINT32_MAX;

typedef struct {
    FormulaProgram *program;
    uint32_t *place_of;  /* by step */
    uint32_t *last_read; /* by step: the last step that reads it */
    uint32_t *spare;     /* registers that are free again */
    size_t spare_count;
} FormulaCompiler;

typedef enum { TIER_CONSTANT, TIER_UNIFORM, TIER_VARYING } StepTier;

static StepTier tier_of(const FormulaGraph *graph, const NodeSet *varying, Formula node) {
    if (node_set_has(varying, node)) return TIER_VARYING;
    return graph->nodes[node].operation == NODE_CONSTANT ? TIER_CONSTANT : TIER_UNIFORM;
}

static Status list_steps(Arena *arena, const Formula *outputs, const size_t *uniform,
                         size_t uniform_count, FormulaProgram *program) {
    SCRATCH(scratch);
    const FormulaGraph *graph = program->graph;
    NodeSet within, varying;
    Formula end = nodes_within(graph, outputs, program->output_count, &within);
    nodes_depending(graph, end, uniform, uniform_count, true, &varying);
    size_t count = 0;
    for (Formula i = 0; i < end; i++) count += node_set_has(&within, i);
    uint32_t *step_of;
    TRY(NEW(&scratch, step_of, end));
    TRY(NEW(arena, program->steps, count));
    TRY(NEW(arena, program->uniform_inputs, uniform_count));
    TRY(NEW(arena, program->output_steps, program->output_count));
    for (StepTier tier = TIER_CONSTANT; tier <= TIER_VARYING; tier++) {
        if (tier == TIER_UNIFORM) program->constant_steps = program->step_count;
        if (tier == TIER_VARYING) program->uniform_steps = program->step_count;
        for (Formula i = 0; i < end; i++) {
            if (!node_set_has(&within, i) || tier_of(graph, &varying, i) != tier) continue;
            FormulaNode step = graph->nodes[i];
            for (size_t k = 0; k < node_arity(step.operation); k++)
                step.arguments[k] = step_of[step.arguments[k]];
            step_of[i] = (uint32_t)program->step_count;
            program->steps[program->step_count++] = step;
            if (tier == TIER_UNIFORM && step.operation == NODE_VARIABLE)
                program->uniform_inputs[program->uniform_input_count++] = step_of[i];
        }
    }
    for (size_t i = 0; i < program->output_count; i++)
        program->output_steps[i] = step_of[outputs[i]];
    return OK;
}

static uint32_t add_place(FormulaProgram *program, FormulaPlaceKind kind, size_t index) {
    program->places[program->place_count] = (FormulaPlace){.kind = kind, .index = (uint32_t)index};
    return (uint32_t)program->place_count++;
}

/* Where a step's value can be read. Scalars and inputs get a place at their first use. */
static uint32_t source(FormulaCompiler *compiler, uint32_t step) {
    FormulaProgram *program = compiler->program;
    if (compiler->place_of[step] == NO_PLACE)
        compiler->place_of[step] =
            step < program->uniform_steps
                ? add_place(program, PLACE_SCALAR, step)
                : add_place(program, PLACE_INPUT, (size_t)program->steps[step].index);
    return compiler->place_of[step];
}

/* A constant power needs no call to pow. */
static void lower_power(const FormulaProgram *program, FormulaNode *node) {
    const FormulaNode *exponent = &program->steps[node->arguments[1]];
    if (node->operation != FORMULA_POWER || exponent->operation != NODE_CONSTANT) return;
    double halves = 2 * exponent->value;
    if (halves == 4) {
        node->operation = FORMULA_MULTIPLY;
        node->arguments[1] = node->arguments[0];
    } else if (halves == rint(halves) && fabs(halves) <= 2 * LARGEST_HALF_POWER) {
        node->operation = NODE_HALF_POWER;
        node->index = (int16_t)halves;
    } else if (exponent->value != rint(exponent->value)) {
        node->operation = NODE_REAL_POWER;
    }
}

/* The target may be an argument's register, since lanes are read before they are written. */
static void emit(FormulaCompiler *compiler, uint32_t step) {
    FormulaProgram *program = compiler->program;
    FormulaNode node = program->steps[step];
    lower_power(program, &node);
    size_t arity = node_arity(node.operation);
    for (size_t k = 0; k < LENGTH(node.arguments); k++) {
        if (k >= arity) {
            node.arguments[k] = node.arguments[0];
            continue;
        }
        uint32_t argument = node.arguments[k], place = source(compiler, argument);
        node.arguments[k] = place;
        if (compiler->last_read[argument] == step &&
            program->places[place].kind == PLACE_REGISTER) {
            compiler->spare[compiler->spare_count++] = place;
            compiler->last_read[argument] = 0;
        }
    }
    if (compiler->place_of[step] == NO_PLACE)
        compiler->place_of[step] =
            compiler->spare_count ? compiler->spare[--compiler->spare_count]
                                  : add_place(program, PLACE_REGISTER, program->register_count++);
    program->instructions[program->instruction_count++] =
        (FormulaInstruction){.node = node, .target = compiler->place_of[step]};
}

static bool is_computed(const FormulaProgram *program, size_t step) {
    return step >= program->uniform_steps && program->steps[step].operation != NODE_VARIABLE;
}

static void emit_all(FormulaCompiler *compiler) {
    FormulaProgram *program = compiler->program;
    for (uint32_t step = 0; step < program->step_count; step++) {
        const FormulaNode *node = &program->steps[step];
        compiler->place_of[step] = NO_PLACE;
        for (size_t k = 0; k < node_arity(node->operation); k++)
            compiler->last_read[node->arguments[k]] = step;
    }
    for (size_t i = 0; i < program->output_count; i++) {
        uint32_t step = program->output_steps[i], place = add_place(program, PLACE_OUTPUT, i);
        if (is_computed(program, step)) compiler->place_of[step] = place;
    }
    for (uint32_t step = 0; step < program->step_count; step++)
        if (is_computed(program, step)) emit(compiler, step);
    for (uint32_t i = 0; i < program->output_count; i++) {
        uint32_t from = source(compiler, program->output_steps[i]);
        FormulaNode copy = {.operation = NODE_COPY, .arguments = {from, from, from}};
        if (from != i)
            program->instructions[program->instruction_count++] =
                (FormulaInstruction){.node = copy, .target = i};
    }
}

Status formula_compile(Arena *arena, const FormulaGraph *graph, const Formula *outputs,
                       size_t output_count, const size_t *uniform, size_t uniform_count,
                       const FormulaProgram **compiled) {
    SCRATCH(scratch);
    FormulaProgram *program;
    TRY(formula_graph_status(graph));
    TRY(NEW(arena, program, 1));
    *program = (FormulaProgram){.graph = graph, .output_count = output_count};
    TRY(list_steps(arena, outputs, uniform, uniform_count, program));
    FormulaCompiler compiler = {.program = program};
    TRY(NEW(&scratch, compiler.place_of, program->step_count));
    TRY(NEW(&scratch, compiler.last_read, program->step_count));
    TRY(NEW(&scratch, compiler.spare, program->step_count));
    TRY(NEW(arena, program->places, program->step_count + output_count));
    TRY(NEW(arena, program->instructions, program->step_count + output_count));
    emit_all(&compiler);
    *compiled = program;
    return OK;
}
