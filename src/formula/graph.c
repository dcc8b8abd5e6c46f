/* Nodes: their values, their simplification, and the table that keeps each once. */
#include <math.h>
#include <string.h>

#include "formula/internal.h"

size_t node_arity(int operation) {
    if (operation == NODE_CONSTANT || operation == NODE_VARIABLE) return 0;
    if (operation == NODE_IF) return 3;
    if (operation == NODE_CHAIN || operation == NODE_REAL_POWER) return 2;
    return operation < FORMULA_NEGATE ? 2 : 1;
}

static double table_value(const FormulaGraph *graph, const FormulaNode *node, double at) {
    const FormulaName *table = &graph->names[node->index];
    const double *x = graph->x + table->first_point, *y = graph->y + table->first_point;
    if (isnan(at)) return at;
    size_t piece = 0;
    for (size_t end = table->point_count; piece < end;) {
        size_t middle = (piece + end) / 2;
        if (x[middle] <= at)
            piece = middle + 1;
        else
            end = middle;
    }
    if (node->operation == NODE_TABLE_PIECE) return (double)piece;
    bool inside = piece > 0 && piece < table->point_count;
    double slope = inside ? (y[piece] - y[piece - 1]) / (x[piece] - x[piece - 1]) : 0;
    if (node->operation == NODE_TABLE_SLOPE) return slope;
    return inside ? y[piece - 1] + slope * (at - x[piece - 1]) : y[piece ? piece - 1 : 0];
}

double node_value(const FormulaGraph *graph, const FormulaNode *node, double a, double b,
                  double c) {
    switch (node->operation) {
    case FORMULA_ADD:
        return a + b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_DIVIDE:
        return a / b;
    case FORMULA_POWER:
        return isunordered(a, b) ? NAN : pow(a, b);
    case FORMULA_MIN:
        return isunordered(a, b) ? NAN : fmin(a, b);
    case FORMULA_MAX:
        return isunordered(a, b) ? NAN : fmax(a, b);
    case FORMULA_LESS:
        return isunordered(a, b) ? NAN : (double)(a < b);
    case FORMULA_LESS_EQUAL:
        return isunordered(a, b) ? NAN : (double)(a <= b);
    case FORMULA_NEGATE:
        return -a;
    case FORMULA_EXP:
        return exp(a);
    case FORMULA_LOG:
        return log(a);
    case FORMULA_SQRT:
        return sqrt(a);
    case FORMULA_ABS:
        return fabs(a);
    case NODE_CONSTANT:
        return node->value;
    case NODE_IF:
        return isnan(a) ? a : a != 0 ? b : c;
    case NODE_CHAIN:
        return a == 0 || b == 0 ? 0 : a * b;
    default:
        return table_value(graph, node, a);
    }
}

static Formula intern(FormulaGraph *graph, FormulaNode node) {
    uint64_t words[3], hash = 0;
    _Static_assert(sizeof(words) == sizeof(node), "a node has no padding");
    memcpy(words, &node, sizeof(words));
    for (size_t i = 0; i < LENGTH(words); i++) {
        hash = (hash ^ words[i]) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    size_t bucket = hash % FORMULA_BUCKETS;
    for (; graph->buckets[bucket]; bucket = (bucket + 1) % FORMULA_BUCKETS) {
        uint64_t known[3];
        memcpy(known, &graph->nodes[graph->buckets[bucket] - 1], sizeof(known));
        if (memcmp(known, words, sizeof(words)) == 0) return graph->buckets[bucket] - 1;
    }
    if (graph->node_count == FORMULA_MAX_NODES) {
        graph->full = true;
        return FORMULA_ZERO;
    }
    graph->nodes[graph->node_count] = node;
    graph->buckets[bucket] = ++graph->node_count;
    return graph->node_count - 1;
}

Formula formula_constant(FormulaGraph *graph, double value) {
    return intern(graph, (FormulaNode){.operation = NODE_CONSTANT, .value = value ? value : 0});
}

bool formula_is_constant(const FormulaGraph *graph, Formula formula, double *value) {
    if (graph->nodes[formula].operation != NODE_CONSTANT) return false;
    if (value) *value = graph->nodes[formula].value;
    return true;
}

static const Formula NO_RULE = UINT32_MAX;

/* A constant factor, if there is one, is `a`. */
static Formula simplify_product(FormulaGraph *graph, int operation, Formula a, Formula b) {
    double factor, inner;
    if (!formula_is_constant(graph, a, &factor)) return NO_RULE;
    if (factor == 0) return FORMULA_ZERO;
    if (factor == 1) return b;
    if (factor == -1) return formula_unary(graph, FORMULA_NEGATE, b);
    if (!isfinite(factor)) return NO_RULE;
    if (operation == NODE_CHAIN) return formula_binary(graph, FORMULA_MULTIPLY, a, b);
    const FormulaNode *other = &graph->nodes[b];
    if (other->operation == FORMULA_NEGATE)
        return formula_binary(graph, FORMULA_MULTIPLY, formula_constant(graph, -factor),
                              other->arguments[0]);
    if (other->operation == FORMULA_MULTIPLY &&
        formula_is_constant(graph, other->arguments[0], &inner) && isnormal(factor * inner))
        return formula_binary(graph, FORMULA_MULTIPLY, formula_constant(graph, factor * inner),
                              other->arguments[1]);
    return NO_RULE;
}

static Formula simplify(FormulaGraph *graph, const FormulaNode *node) {
    Formula a = node->arguments[0], b = node->arguments[1], c = node->arguments[2];
    const FormulaNode *first = &graph->nodes[a];
    switch (node->operation) {
    case FORMULA_ADD:
        return a == FORMULA_ZERO ? b : NO_RULE;
    case FORMULA_SUBTRACT:
        if (a == b) return FORMULA_ZERO;
        if (a == FORMULA_ZERO) return formula_unary(graph, FORMULA_NEGATE, b);
        return b == FORMULA_ZERO ? a : NO_RULE;
    case FORMULA_MULTIPLY:
    case NODE_CHAIN:
        return simplify_product(graph, node->operation, a, b);
    case FORMULA_DIVIDE:
        return b == FORMULA_ONE ? a : NO_RULE;
    case FORMULA_POWER:
        return b == FORMULA_ZERO ? FORMULA_ONE : b == FORMULA_ONE ? a : NO_RULE;
    case FORMULA_MIN:
    case FORMULA_MAX:
        return a == b ? a : NO_RULE;
    case FORMULA_NEGATE:
        return first->operation == FORMULA_NEGATE ? first->arguments[0] : NO_RULE;
    case FORMULA_LOG:
        return first->operation == FORMULA_EXP ? first->arguments[0] : NO_RULE;
    case NODE_IF:
        if (first->operation != NODE_CONSTANT) return b == c ? b : NO_RULE;
        return isnan(first->value) ? a : first->value != 0 ? b : c;
    default:
        return NO_RULE;
    }
}

/* Where order does not matter a constant goes first, or else the older node. */
static void order_arguments(const FormulaGraph *graph, FormulaNode *node) {
    int operation = node->operation;
    if (operation != FORMULA_ADD && operation != FORMULA_MULTIPLY && operation != NODE_CHAIN)
        return;
    Formula a = node->arguments[0], b = node->arguments[1];
    if (formula_is_constant(graph, a, NULL)) return;
    if (formula_is_constant(graph, b, NULL) || b < a) {
        node->arguments[0] = b;
        node->arguments[1] = a;
    }
}

Formula node_make(FormulaGraph *graph, FormulaNode node) {
    if (node_arity(node.operation) == 0) return intern(graph, node);
    double values[3];
    bool constant = true;
    for (size_t i = 0; i < LENGTH(values); i++)
        constant = constant && formula_is_constant(graph, node.arguments[i], &values[i]);
    if (constant)
        return formula_constant(graph, node_value(graph, &node, values[0], values[1], values[2]));
    order_arguments(graph, &node);
    Formula simpler = simplify(graph, &node);
    return simpler == NO_RULE ? intern(graph, node) : simpler;
}

Formula formula_unary(FormulaGraph *graph, FormulaOperator operation, Formula a) {
    return node_make(graph, (FormulaNode){.operation = (int16_t)operation, .arguments = {a}});
}

Formula formula_binary(FormulaGraph *graph, FormulaOperator operation, Formula a, Formula b) {
    return node_make(graph, (FormulaNode){.operation = (int16_t)operation, .arguments = {a, b}});
}

Formula formula_if(FormulaGraph *graph, Formula condition, Formula yes, Formula no) {
    return node_make(graph, (FormulaNode){.operation = NODE_IF, .arguments = {condition, yes, no}});
}

Status formula_graph_new(Arena *arena, FormulaGraph **graph) {
    TRY(NEW(arena, *graph, 1));
    formula_constant(*graph, 0);
    formula_constant(*graph, 1);
    (*graph)->text_used = 1; /* the empty name */
    return OK;
}

size_t formula_graph_bytes(void) {
    return sizeof(FormulaGraph);
}

Status formula_graph_status(const FormulaGraph *graph) {
    if (!graph->full) return OK;
    return FAIL(BAD_INPUT,
                "the formulas and their derivatives need more than %d operations, the limit",
                FORMULA_MAX_NODES);
}
