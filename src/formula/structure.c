/* What a formula depends on, and how. */
#include <math.h>
#include <string.h>

#include "formula/internal.h"

static bool node_reads_any(const FormulaNode *node, const NodeSet *set) {
    for (size_t k = 0; k < node_arity(node->operation); k++)
        if (node_set_has(set, node->arguments[k])) return true;
    return false;
}

Formula nodes_within(const FormulaGraph *graph, const Formula *formulas, size_t count,
                     NodeSet *within) {
    memset(within, 0, sizeof(*within));
    Formula end = 0;
    for (size_t i = 0; i < count; i++) {
        node_set_add(within, formulas[i]);
        if (formulas[i] >= end) end = formulas[i] + 1;
    }
    for (Formula i = end; i-- > 0;) {
        if (!node_set_has(within, i)) continue;
        const FormulaNode *node = &graph->nodes[i];
        for (size_t k = 0; k < node_arity(node->operation); k++)
            node_set_add(within, node->arguments[k]);
    }
    return end;
}

void nodes_depending(const FormulaGraph *graph, Formula end, const size_t *variables, size_t count,
                     bool others, NodeSet *depending) {
    NodeSet listed = {0};
    for (size_t j = 0; j < count; j++) node_set_add(&listed, formula_variable(graph, variables[j]));
    memset(depending, 0, sizeof(*depending));
    for (Formula i = 0; i < end; i++) {
        const FormulaNode *node = &graph->nodes[i];
        if (node->operation == NODE_VARIABLE ? node_set_has(&listed, i) != others
                                             : node_reads_any(node, depending))
            node_set_add(depending, i);
    }
}

void formula_dependencies(const FormulaGraph *graph, Formula formula, bool *used) {
    NodeSet within;
    nodes_within(graph, &formula, 1, &within);
    for (size_t v = 0; v < graph->variable_count; v++)
        used[v] = node_set_has(&within, formula_variable(graph, v));
}

/* Whether a node that reads active nodes is linear in them. Slopes alone would not tell, since a
 * step's is zero. */
static bool is_linear(const FormulaNode *node, const NodeSet *active) {
    bool first = node_set_has(active, node->arguments[0]);
    bool second = node_set_has(active, node->arguments[1]);
    switch (node->operation) {
    case NODE_VARIABLE:
    case FORMULA_ADD:
    case FORMULA_SUBTRACT:
    case FORMULA_NEGATE:
        return true;
    case FORMULA_MULTIPLY:
    case NODE_CHAIN:
        return !first || !second;
    case FORMULA_DIVIDE:
        return !second;
    default:
        return false;
    }
}

Status formula_affine(FormulaGraph *graph, Formula formula, const size_t *variables, size_t count,
                      bool *affine, double *slopes, Formula *intercept) {
    SCRATCH(scratch);
    NodeSet within, active;
    Formula end = nodes_within(graph, &formula, 1, &within), *gradient, *zeros;
    nodes_depending(graph, end, variables, count, false, &active);
    *affine = false;
    for (Formula i = 0; i < end; i++)
        if (node_set_has(&within, i) && node_set_has(&active, i) &&
            !is_linear(&graph->nodes[i], &active))
            return OK;
    TRY(NEW(&scratch, gradient, count));
    TRY(NEW(&scratch, zeros, count));
    TRY(formula_gradient(graph, &formula, &(Formula){FORMULA_ONE}, 1, variables, count, gradient));
    for (size_t j = 0; j < count; j++)
        if (!formula_is_constant(graph, gradient[j], &slopes[j]) || !isfinite(slopes[j])) return OK;
    *affine = true;
    return formula_substitute(graph, formula, variables, zeros, count, intercept);
}
