/* A program's instructions, each over all the lanes of a block. They match node_value. */
#include <stdlib.h>

#include "core/simd/vector.h"
#include "formula/internal.h"

/* All bits, which is a NaN, where `a` is one. */
INLINE Longs nan_bits(Doubles a) {
    return ~(Longs)(a <= INFINITY);
}

INLINE Doubles unless_nan(Doubles a, Doubles b, Doubles result) {
    return (Doubles)(nan_bits(a) | nan_bits(b) | (Longs)result);
}

INLINE Doubles truth(Longs mask) {
    return (Doubles)(mask & (Longs)doubles_of(1));
}

/* a^(halves / 2), by repeated squaring. */
INLINE Doubles half_power(Doubles a, int halves) {
    unsigned bits = (unsigned)abs(halves);
    Doubles result = bits & 1 ? doubles_sqrt(a) : doubles_of(1);
    for (bits >>= 1; bits; bits >>= 1) {
        if (bits & 1) result *= a;
        if (bits > 1) a *= a;
    }
    return halves < 0 ? 1 / result : result;
}

INLINE Doubles look_up(const FormulaGraph *graph, const FormulaNode *node, Doubles a) {
    for (int i = 0; i < DOUBLE_LANES; i++) a[i] = node_value(graph, node, a[i], 0, 0);
    return a;
}

#define READ(operand) DOUBLES((operand).values, lane &(operand).mask)
#define A READ(first)
#define B READ(second)
#define C READ(third)
#define CASE(operation, result)                                                                    \
    case operation:                                                                                \
        EACH_DOUBLES (lane, lanes) DOUBLES(target, lane) = (result);                               \
        break

void SIMD(formula_run)(const FormulaProgram *program, const FormulaOperand *places, size_t lanes) {
    for (size_t i = 0; i < program->instruction_count; i++) {
        const FormulaNode *node = &program->instructions[i].node;
        double *target = places[program->instructions[i].target].values;
        const FormulaOperand first = places[node->arguments[0]];
        const FormulaOperand second = places[node->arguments[1]];
        const FormulaOperand third = places[node->arguments[2]];
        switch (node->operation) {
            CASE(FORMULA_ADD, A + B);
            CASE(FORMULA_SUBTRACT, A - B);
            CASE(FORMULA_MULTIPLY, A * B);
            CASE(FORMULA_DIVIDE, A / B);
            CASE(FORMULA_POWER, unless_nan(A, B, SLEEF_DOUBLES(pow, u10)(A, B)));
            CASE(FORMULA_MIN, unless_nan(A, B, doubles_select((Longs)(A < B), A, B)));
            CASE(FORMULA_MAX, unless_nan(A, B, doubles_select((Longs)(A > B), A, B)));
            CASE(FORMULA_LESS, unless_nan(A, B, truth((Longs)(A < B))));
            CASE(FORMULA_LESS_EQUAL, unless_nan(A, B, truth((Longs)(A <= B))));
            CASE(FORMULA_NEGATE, -A);
            CASE(FORMULA_EXP, doubles_exp(A));
            CASE(FORMULA_LOG, doubles_log(A));
            CASE(FORMULA_SQRT, doubles_sqrt(A));
            CASE(FORMULA_ABS, (Doubles)((Longs)A & INT64_MAX));
            CASE(NODE_IF, unless_nan(A, A, doubles_select((Longs)(A != 0), B, C)));
            CASE(NODE_CHAIN, (Doubles)((Longs)((A != 0) & (B != 0)) & (Longs)(A * B)));
            CASE(NODE_COPY, A);
            CASE(NODE_HALF_POWER, half_power(A, node->index));
            CASE(NODE_REAL_POWER, doubles_exp(B * doubles_log(A)));
        default:
            EACH_DOUBLES (lane, lanes) DOUBLES(target, lane) = look_up(program->graph, node, A);
        }
    }
}
