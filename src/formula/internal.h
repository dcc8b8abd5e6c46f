/* The layout of a graph and of a program. */
#pragma once

#include "formula/formula.h"

/* The operations beyond FormulaOperator's. */
enum {
    NODE_CONSTANT = FORMULA_ABS + 1,
    NODE_VARIABLE,
    NODE_IF,
    NODE_CHAIN, /* a product that is 0 if either factor is, even if the other is not finite */
    NODE_TABLE,
    NODE_TABLE_SLOPE,
    NODE_TABLE_PIECE, /* how many of the table's x are at most the argument */
    /* Only in a program's vector code: */
    NODE_COPY,
    NODE_HALF_POWER, /* a^(index / 2), by products and a root */
    NODE_REAL_POWER, /* exp(b log a), for a constant b that is no whole number */
};

/* Arguments come before their node, so one pass in order visits a formula from its leaves up.
 * Unused arguments are FORMULA_ZERO. There is no padding, so nodes compare as bytes. */
typedef struct {
    double value; /* of a constant */
    Formula arguments[3];
    int16_t operation;
    int16_t index; /* a variable's number, or a table's among the names */
} FormulaNode;

typedef enum { NAME_READY, NAME_UNPARSED, NAME_BEING_PARSED } FormulaNameState;

typedef struct {
    uint32_t name, text; /* places in the graph's text */
    uint32_t first_point, point_count;
    Formula formula;
    FormulaNameState state;
} FormulaName;

enum { FORMULA_BUCKETS = 2 * FORMULA_MAX_NODES, FORMULA_ALL_TEXT = 1 << 19 };

struct FormulaGraph {
    uint32_t node_count, name_count, variable_count, point_count, text_used;
    bool full;
    FormulaNode nodes[FORMULA_MAX_NODES];
    uint32_t buckets[FORMULA_BUCKETS]; /* a hash table of nodes, each plus 1 */
    FormulaName names[FORMULA_MAX_NAMES];
    uint16_t variable_names[FORMULA_MAX_NAMES];
    double x[FORMULA_MAX_POINTS], y[FORMULA_MAX_POINTS];
    char text[FORMULA_ALL_TEXT];
};

size_t node_arity(int operation);

/* The simplest formula that equals this node, added to the graph if it is new. */
Formula node_make(FormulaGraph *graph, FormulaNode node);

/* For any node but a variable, given its arguments' values. */
double node_value(const FormulaGraph *graph, const FormulaNode *node, double a, double b, double c);

typedef struct {
    uint64_t words[FORMULA_MAX_NODES / 64];
} NodeSet;

static inline bool node_set_has(const NodeSet *set, Formula node) {
    return (set->words[node / 64] >> (node % 64)) & 1;
}

static inline void node_set_add(NodeSet *set, Formula node) {
    set->words[node / 64] |= (uint64_t)1 << (node % 64);
}

/* The formulas' nodes. Returns one more than the last of them. */
Formula nodes_within(const FormulaGraph *graph, const Formula *formulas, size_t count,
                     NodeSet *within);

/* The nodes before `end` that depend on any of the variables, or on any of the `others` instead. */
void nodes_depending(const FormulaGraph *graph, Formula end, const size_t *variables, size_t count,
                     bool others, NodeSet *depending);

/* Null if there is none. */
FormulaName *name_find(FormulaGraph *graph, const char *name, size_t length);

/* A place is a field, or a scalar that has been spread over one vector. Output i is place i. */
typedef enum { PLACE_OUTPUT, PLACE_INPUT, PLACE_SCALAR, PLACE_REGISTER } FormulaPlaceKind;

typedef struct {
    FormulaPlaceKind kind;
    uint32_t index; /* of the output, the variable, the step or the register */
} FormulaPlace;

typedef struct {
    FormulaNode node; /* its arguments are places */
    uint32_t target;
} FormulaInstruction;

struct FormulaProgram {
    const FormulaGraph *graph;
    /* The nodes in use: constants, uniform ones, and the rest. Their arguments are steps. */
    FormulaNode *steps;
    size_t step_count, constant_steps, uniform_steps;
    uint32_t *uniform_inputs; /* the steps that read a uniform variable */
    size_t uniform_input_count;
    uint32_t *output_steps;
    size_t output_count;
    FormulaPlace *places;
    size_t place_count, register_count;
    FormulaInstruction *instructions;
    size_t instruction_count;
};

/* Lane l of a place is at values[l & mask]: the mask is 0 for a scalar. */
typedef struct {
    double *values;
    size_t mask;
} FormulaOperand;

SIMD_DECLARE(void, formula_run,
             (const FormulaProgram *program, const FormulaOperand *places, size_t lanes));
