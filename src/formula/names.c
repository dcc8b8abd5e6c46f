/* What a formula can name: variables, definitions and tables. */
#include <math.h>
#include <string.h>

#include "formula/internal.h"

FormulaName *name_find(FormulaGraph *graph, const char *name, size_t length) {
    for (size_t i = 0; length && i < graph->name_count; i++) {
        const char *known = graph->text + graph->names[i].name;
        if (*known == *name && strncmp(known, name, length) == 0 && !known[length])
            return &graph->names[i];
    }
    return NULL;
}

static Status keep_text(FormulaGraph *graph, const char *text, uint32_t *place) {
    size_t size = strlen(text) + 1;
    if (size > FORMULA_ALL_TEXT - graph->text_used)
        return FAIL(BAD_INPUT, "the names and definitions are longer than %d bytes, the limit",
                    FORMULA_ALL_TEXT);
    *place = graph->text_used;
    memcpy(graph->text + *place, text, size);
    graph->text_used += (uint32_t)size;
    return OK;
}

static Status add_name(FormulaGraph *graph, const char *name, FormulaName entry) {
    if (graph->name_count == FORMULA_MAX_NAMES)
        return FAIL(BAD_INPUT, "formulas can have at most %d variables, definitions and tables",
                    FORMULA_MAX_NAMES);
    if (name && name_find(graph, name, strlen(name)))
        return FAIL(BAD_INPUT, "the name '%s' already has a meaning in formulas", name);
    if (name) TRY(keep_text(graph, name, &entry.name));
    graph->names[graph->name_count++] = entry;
    return formula_graph_status(graph);
}

Status formula_add_variable(FormulaGraph *graph, const char *name, size_t *variable) {
    FormulaNode node = {.operation = NODE_VARIABLE, .index = (int16_t)graph->variable_count};
    TRY(add_name(graph, name, (FormulaName){.formula = node_make(graph, node)}));
    *variable = graph->variable_count++;
    graph->variable_names[*variable] = (uint16_t)(graph->name_count - 1);
    return OK;
}

size_t formula_variable_count(const FormulaGraph *graph) {
    return graph->variable_count;
}

const char *formula_variable_name(const FormulaGraph *graph, size_t variable) {
    return graph->text + graph->names[graph->variable_names[variable]].name;
}

Formula formula_variable(const FormulaGraph *graph, size_t variable) {
    return graph->names[graph->variable_names[variable]].formula;
}

Status formula_define(FormulaGraph *graph, const char *name, const char *text) {
    FormulaName entry = {.state = NAME_UNPARSED};
    TRY(keep_text(graph, text, &entry.text));
    return add_name(graph, name, entry);
}

static Status check_points(const char *along, const double *x, const double *y, size_t count) {
    if (count == 0) return FAIL(BAD_INPUT, "the table has no rows");
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(x[i]) || !isfinite(y[i]))
            return FAIL(BAD_INPUT, "row %zu of the table is not finite", i + 1);
        if (i > 0 && x[i] < x[i - 1])
            return FAIL(BAD_INPUT, "%s falls from %g to %g at row %zu of the table; sort it by %s",
                        along, x[i - 1], x[i], i + 1, along);
        if (i > 1 && x[i] == x[i - 2])
            return FAIL(BAD_INPUT, "the table has %s = %g three times; twice makes a jump", along,
                        x[i]);
    }
    return OK;
}

Status formula_define_table(FormulaGraph *graph, const char *name, size_t variable, const double *x,
                            const double *y, size_t count) {
    if (count > FORMULA_MAX_POINTS - graph->point_count)
        return FAIL(BAD_INPUT, "the tables have more than %d rows, the limit", FORMULA_MAX_POINTS);
    TRY(check_points(formula_variable_name(graph, variable), x, y, count));
    FormulaNode node = {
        .operation = NODE_TABLE,
        .index = (int16_t)graph->name_count,
        .arguments = {formula_variable(graph, variable)},
    };
    FormulaName entry = {
        .first_point = graph->point_count,
        .point_count = (uint32_t)count,
        .formula = node_make(graph, node),
    };
    TRY(add_name(graph, name, entry));
    memcpy(graph->x + graph->point_count, x, count * sizeof(*x));
    memcpy(graph->y + graph->point_count, y, count * sizeof(*y));
    graph->point_count += (uint32_t)count;
    return OK;
}
