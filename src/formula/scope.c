/* Text with the program's own names. Each name becomes a numbered slot, which is then replaced. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/name.h"
#include "formula/internal.h"

enum { SLOTS = 16, MOST_BINDINGS = 128, LONGEST_TEXT = 1024 };

struct FormulaScope {
    FormulaGraph *graph;
    size_t slots[SLOTS], count;
    const char *names[MOST_BINDINGS];
    Formula values[MOST_BINDINGS];
    Status status;
};

Status formula_scope_new(Arena *arena, FormulaGraph *graph, FormulaScope **scope) {
    TRY(NEW(arena, *scope, 1));
    (*scope)->graph = graph;
    for (size_t i = 0; i < SLOTS; i++)
        TRY(formula_add_variable(graph, NAME("$%zu", i), &(*scope)->slots[i]));
    return OK;
}

static size_t find(const FormulaScope *scope, const char *name, size_t length) {
    size_t i = 0;
    while (i < scope->count &&
           (strncmp(scope->names[i], name, length) != 0 || scope->names[i][length]))
        i++;
    return i;
}

Formula formula_bind(FormulaScope *scope, const char *name, Formula formula) {
    size_t i = find(scope, name, strlen(name));
    if (i == MOST_BINDINGS) scope->status = FAIL(FAILED, "no room for the name %s", name);
    if (scope->status != OK) return FORMULA_ZERO;
    scope->count += i == scope->count;
    scope->names[i] = name;
    return scope->values[i] = formula;
}

Formula formula_bind_number(FormulaScope *scope, const char *name, double value) {
    return formula_bind(scope, name, formula_constant(scope->graph, value));
}

static Status build(const FormulaScope *scope, const char *text, Formula *formula) {
    char marked[LONGEST_TEXT];
    Formula values[SLOTS];
    size_t used = 0, written = 0;
    for (const char *c = text; *c;) {
        size_t length = size_max(strspn(c, "abcdefghijklmnopqrstuvwxyz_0123456789"), 1);
        bool is_name = islower((unsigned char)*c) && c[length] != '(';
        size_t found = is_name ? find(scope, c, length) : 0, room = sizeof(marked) - written;
        if (room < length + 8 || (is_name && (found == scope->count || used == SLOTS)))
            return FAIL(FAILED, "the formula %s cannot be built at '%s'", text, c);
        written += (size_t)(is_name ? snprintf(marked + written, room, "`$%zu`", used)
                                    : snprintf(marked + written, room, "%.*s", (int)length, c));
        if (is_name) values[used++] = scope->values[found];
        c += length;
    }
    TRY(formula_parse(scope->graph, marked, formula));
    return formula_substitute(scope->graph, *formula, scope->slots, values, used, formula);
}

Formula formula_of(FormulaScope *scope, const char *text) {
    Formula formula = FORMULA_ZERO;
    if (scope->status == OK) scope->status = build(scope, text, &formula);
    return scope->status == OK ? formula : FORMULA_ZERO;
}

Formula formula_let(FormulaScope *scope, const char *name, const char *text) {
    return formula_bind(scope, name, formula_of(scope, text));
}

Status formula_scope_status(const FormulaScope *scope) {
    return scope->status != OK ? scope->status : formula_graph_status(scope->graph);
}
