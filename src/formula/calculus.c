/* Derivatives and substitution. Each is one pass over a formula's nodes. */
#include "formula/internal.h"

static Formula chain(FormulaGraph *graph, Formula a, Formula b) {
    return node_make(graph, (FormulaNode){.operation = NODE_CHAIN, .arguments = {a, b}});
}

static Formula quotient(FormulaGraph *graph, Formula a, Formula b) {
    return formula_binary(graph, FORMULA_DIVIDE, a, b);
}

/* The derivative of a smooth node in one of its arguments. */
static Formula partial(FormulaGraph *graph, Formula self, size_t argument) {
    FormulaNode node = graph->nodes[self];
    Formula a = node.arguments[0], b = node.arguments[1];
    switch (node.operation) {
    case FORMULA_ADD:
        return FORMULA_ONE;
    case FORMULA_SUBTRACT:
        return formula_constant(graph, argument ? -1 : 1);
    case FORMULA_NEGATE:
        return formula_constant(graph, -1);
    case FORMULA_MULTIPLY:
    case NODE_CHAIN:
        return argument ? a : b;
    case FORMULA_DIVIDE:
        if (argument) return formula_unary(graph, FORMULA_NEGATE, quotient(graph, self, b));
        return quotient(graph, FORMULA_ONE, b);
    case FORMULA_POWER: {
        if (argument) return chain(graph, self, formula_unary(graph, FORMULA_LOG, a));
        Formula lower = formula_binary(graph, FORMULA_SUBTRACT, b, FORMULA_ONE);
        return chain(graph, b, formula_binary(graph, FORMULA_POWER, a, lower));
    }
    case FORMULA_EXP:
        return self;
    case FORMULA_LOG:
        return quotient(graph, FORMULA_ONE, a);
    case FORMULA_SQRT:
        return quotient(graph, formula_constant(graph, 0.5), self);
    case NODE_TABLE:
        node.operation = NODE_TABLE_SLOPE;
        return node_make(graph, node);
    default:
        return FORMULA_ZERO;
    }
}

/* seed * d self / d argument: a tangent on its way up, or an adjoint on its way down. */
static Formula carry(FormulaGraph *graph, Formula self, size_t argument, Formula seed) {
    if (seed == FORMULA_ZERO) return FORMULA_ZERO;
    FormulaNode node = graph->nodes[self];
    Formula a = node.arguments[0], b = node.arguments[1];
    switch (node.operation) {
    case FORMULA_ABS: {
        Formula negative = formula_binary(graph, FORMULA_LESS, a, FORMULA_ZERO);
        return formula_if(graph, negative, formula_unary(graph, FORMULA_NEGATE, seed), seed);
    }
    case FORMULA_MIN:
    case FORMULA_MAX: {
        Formula first = node.operation == FORMULA_MIN ? formula_binary(graph, FORMULA_LESS, a, b)
                                                      : formula_binary(graph, FORMULA_LESS, b, a);
        return formula_if(graph, first, argument ? FORMULA_ZERO : seed,
                          argument ? seed : FORMULA_ZERO);
    }
    case NODE_IF:
        return formula_if(graph, a, argument == 1 ? seed : FORMULA_ZERO,
                          argument == 2 ? seed : FORMULA_ZERO);
    default:
        return chain(graph, seed, partial(graph, self, argument));
    }
}

static void accumulate(FormulaGraph *graph, Formula *sum, Formula term) {
    *sum = formula_binary(graph, FORMULA_ADD, *sum, term);
}

Status formula_derivative(FormulaGraph *graph, Formula formula, size_t variable, Formula *slope) {
    SCRATCH(scratch);
    NodeSet within;
    Formula end = nodes_within(graph, &formula, 1, &within), *tangents;
    TRY(NEW(&scratch, tangents, graph->node_count));
    tangents[formula_variable(graph, variable)] = FORMULA_ONE;
    for (Formula i = 0; i < end; i++) {
        if (!node_set_has(&within, i)) continue;
        const FormulaNode *node = &graph->nodes[i];
        for (size_t k = 0; k < node_arity(node->operation); k++)
            accumulate(graph, &tangents[i], carry(graph, i, k, tangents[node->arguments[k]]));
    }
    *slope = tangents[formula];
    return formula_graph_status(graph);
}

Status formula_gradient(FormulaGraph *graph, const Formula *outputs, const Formula *weights,
                        size_t output_count, const size_t *variables, size_t variable_count,
                        Formula *gradient) {
    SCRATCH(scratch);
    NodeSet active;
    Formula end = graph->node_count, *adjoints;
    TRY(NEW(&scratch, adjoints, end));
    nodes_depending(graph, end, variables, variable_count, false, &active);
    for (size_t i = 0; i < output_count; i++)
        if (node_set_has(&active, outputs[i])) accumulate(graph, &adjoints[outputs[i]], weights[i]);
    for (Formula i = end; i-- > 0;) {
        if (adjoints[i] == FORMULA_ZERO) continue;
        const FormulaNode *node = &graph->nodes[i];
        for (size_t k = 0; k < node_arity(node->operation); k++)
            if (node_set_has(&active, node->arguments[k]))
                accumulate(graph, &adjoints[node->arguments[k]], carry(graph, i, k, adjoints[i]));
    }
    for (size_t j = 0; j < variable_count; j++)
        gradient[j] = adjoints[formula_variable(graph, variables[j])];
    return formula_graph_status(graph);
}

Status formula_substitute(FormulaGraph *graph, Formula formula, const size_t *variables,
                          const Formula *replacements, size_t count, Formula *result) {
    SCRATCH(scratch);
    NodeSet within;
    Formula end = nodes_within(graph, &formula, 1, &within), *images;
    TRY(NEW(&scratch, images, graph->node_count));
    for (Formula i = 0; i < end; i++) images[i] = i;
    for (size_t j = 0; j < count; j++)
        images[formula_variable(graph, variables[j])] = replacements[j];
    for (Formula i = 0; i < end; i++) {
        FormulaNode node = graph->nodes[i];
        if (!node_set_has(&within, i) || node_arity(node.operation) == 0) continue;
        for (size_t k = 0; k < LENGTH(node.arguments); k++)
            node.arguments[k] = images[node.arguments[k]];
        images[i] = node_make(graph, node);
    }
    *result = images[formula];
    return formula_graph_status(graph);
}
