/* Jumps and kinks in one variable. Each switch in the formulas has a position: which side of a
 * comparison holds, or which piece of a table. Where the positions differ at the ends of an
 * interval, it is halved until the change is found. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formula/internal.h"

enum { INTERVALS = 4096, HALVINGS = 48 };

typedef struct {
    FormulaWork *work;
    size_t variable, switch_count;
    double from, to;
    double *values;    /* of the variables */
    double *jump_size; /* by switch: a move of its position by so much is a jump */
    double *middles;   /* positions, for each depth of halving */
    FormulaBreak *breaks;
    size_t break_count;
} BreakSearch;

/* FORMULA_ZERO if the node is no switch. */
static Formula position_of(FormulaGraph *graph, Formula self, double *jump_size) {
    FormulaNode node = graph->nodes[self];
    *jump_size = INFINITY;
    switch (node.operation) {
    case FORMULA_LESS:
    case FORMULA_LESS_EQUAL:
        *jump_size = 1;
        return self;
    case FORMULA_MIN:
    case FORMULA_MAX:
    case FORMULA_ABS:
        return formula_binary(graph, FORMULA_LESS, node.arguments[0], node.arguments[1]);
    case NODE_TABLE:
    case NODE_TABLE_SLOPE:
        *jump_size = node.operation == NODE_TABLE ? 2 : 1; /* over a piece of no length */
        node.operation = NODE_TABLE_PIECE;
        return node_make(graph, node);
    default:
        return FORMULA_ZERO;
    }
}

static void positions_at(BreakSearch *search, double at, double *positions) {
    search->values[search->variable] = at;
    formula_evaluate_point(search->work, search->values, positions);
    for (size_t i = 0; i < search->switch_count; i++)
        if (isnan(positions[i])) positions[i] = -1;
}

static Status record(BreakSearch *search, double at, bool jump) {
    double width = search->to - search->from, close = 1e-12 * fmax(width, fabs(at));
    char digits[32];
    snprintf(digits, sizeof(digits), "%.13g", fabs(at) < 1e-15 * width ? 0 : at);
    at = strtod(digits, NULL);
    if (at - search->from <= close || search->to - at <= close) return OK;
    if (search->break_count && at - search->breaks[search->break_count - 1].at <= close) {
        search->breaks[search->break_count - 1].jump |= jump;
        return OK;
    }
    if (search->break_count == FORMULA_MAX_BREAKS)
        return FAIL(BAD_INPUT, "the formulas have more than %d jumps and kinks, the limit",
                    FORMULA_MAX_BREAKS);
    search->breaks[search->break_count++] = (FormulaBreak){.at = at, .jump = jump};
    return OK;
}

static Status bisect(BreakSearch *search, double low, double high, const double *at_low,
                     const double *at_high, size_t depth) {
    bool moved = false, jump = false;
    for (size_t i = 0; i < search->switch_count; i++) {
        moved |= at_low[i] != at_high[i];
        jump |= fabs(at_low[i] - at_high[i]) >= search->jump_size[i];
    }
    if (!moved) return OK;
    double middle = (low + high) / 2;
    if (depth == HALVINGS || middle <= low || middle >= high) return record(search, middle, jump);
    double *at_middle = search->middles + depth * search->switch_count;
    positions_at(search, middle, at_middle);
    TRY(bisect(search, low, middle, at_low, at_middle, depth + 1));
    return bisect(search, middle, high, at_middle, at_high, depth + 1);
}

static Status compile_switches(Arena *arena, FormulaGraph *graph, const Formula *formulas,
                               size_t count, BreakSearch *search) {
    NodeSet within, others;
    Formula end = nodes_within(graph, formulas, count, &within), *positions;
    nodes_depending(graph, end, &search->variable, 1, true, &others);
    TRY(NEW(arena, positions, end));
    TRY(NEW(arena, search->jump_size, end));
    for (Formula i = 0; i < end; i++) {
        if (!node_set_has(&within, i) || node_set_has(&others, i)) continue;
        size_t next = search->switch_count;
        positions[next] = position_of(graph, i, &search->jump_size[next]);
        search->switch_count += positions[next] != FORMULA_ZERO;
    }
    const FormulaProgram *program;
    TRY(formula_compile(arena, graph, positions, search->switch_count, NULL, 0, &program));
    return formula_work_new(arena, program, &search->work);
}

Status formula_breaks(Arena *arena, FormulaGraph *graph, const Formula *formulas, size_t count,
                      size_t variable, double from, double to, FormulaBreak **breaks,
                      size_t *break_count) {
    SCRATCH(scratch);
    BreakSearch search = {.variable = variable, .from = from, .to = to};
    TRY(compile_switches(&scratch, graph, formulas, count, &search));
    size_t switches = search.switch_count;
    double *ends;
    TRY(NEW(&scratch, search.values, graph->variable_count));
    TRY(NEW(&scratch, search.middles, HALVINGS * switches));
    TRY(NEW(&scratch, search.breaks, FORMULA_MAX_BREAKS));
    TRY(NEW(&scratch, ends, 2 * switches));
    positions_at(&search, from, ends);
    double low = from;
    for (size_t i = 1; switches && from < to && i <= INTERVALS; i++) {
        double high = from + (to - from) * (double)i / INTERVALS;
        positions_at(&search, high, ends + switches);
        TRY(bisect(&search, low, high, ends, ends + switches, 0));
        memcpy(ends, ends + switches, switches * sizeof(*ends));
        low = high;
    }
    TRY(NEW(arena, *breaks, search.break_count));
    memcpy(*breaks, search.breaks, search.break_count * sizeof(**breaks));
    *break_count = search.break_count;
    return OK;
}
