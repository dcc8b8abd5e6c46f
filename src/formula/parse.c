/* Text to nodes, by recursive descent:
 *
 *     comparison = sum {("<" | "<=" | ">" | ">=") sum}
 *     sum        = product {("+" | "-") product}
 *     product    = signed {("*" | "/") signed}
 *     signed     = ("+" | "-") signed | atom [("^" | "**") signed]
 *     atom       = number | name | name "(" comparison {"," comparison} ")" | "(" comparison ")"
 */
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/spelling.h"
#include "formula/internal.h"

typedef struct FormulaParser {
    FormulaGraph *graph;
    const char *text, *at;
    size_t depth;
    const FormulaName *definition;     /* whose text this is, if any */
    const struct FormulaParser *outer; /* the text that named it */
} FormulaParser;

static const struct {
    const char *name;
    int operation;
} FUNCTIONS[] = {
    {"exp", FORMULA_EXP}, {"log", FORMULA_LOG}, {"sqrt", FORMULA_SQRT}, {"abs", FORMULA_ABS},
    {"min", FORMULA_MIN}, {"max", FORMULA_MAX}, {"if", NODE_IF},
};

enum { SHOWN = 60 }; /* bytes of a name in a message */

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Puts the place before the message. */
static void locate(const FormulaParser *parser, const char *at) {
    if (!parser->text) return;
    size_t column = 1;
    for (const char *byte = parser->text; byte < at; byte++) column += !continues_character(*byte);
    error_prefix("column %zu", column);
    if (parser->definition)
        error_prefix("in the definition of '%s'", parser->graph->text + parser->definition->name);
}

#define REFUSE(parser, at, ...) (error_set(__VA_ARGS__), locate(parser, at), BAD_INPUT)

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* Any character beyond ASCII counts as a letter. */
static size_t word_length(const char *text) {
    size_t length = 0;
    for (;; length++) {
        unsigned char byte = (unsigned char)text[length], lower = byte | 0x20;
        bool letter = (lower >= 'a' && lower <= 'z') || byte == '_' || byte >= 0x80;
        if (!letter && !is_digit(text[length])) return length;
    }
}

static int shown(size_t length) {
    return (int)size_min(length, SHOWN);
}

static void skip_space(FormulaParser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool take(FormulaParser *parser, const char *token) {
    skip_space(parser);
    if (strncmp(parser->at, token, strlen(token)) != 0) return false;
    parser->at += strlen(token);
    return true;
}

static Status unexpected(const FormulaParser *parser, const char *due) {
    const char *at = parser->at;
    if (!*at) return REFUSE(parser, at, "the formula ends where %s is due", due);
    if (*at == '=' || (*at == '!' && at[1] == '='))
        return REFUSE(parser, at, "the comparisons are <, <=, > and >=");
    return REFUSE(parser, at, "found '%.*s' where %s is due", shown(size_max(1, word_length(at))),
                  at, due);
}

static Status parse_comparison(FormulaParser *parser, Formula *result);

static Status parse_whole(FormulaParser *parser, Formula *result) {
    if (strlen(parser->text) > FORMULA_MAX_TEXT)
        return REFUSE(parser, parser->text + FORMULA_MAX_TEXT,
                      "the formula is longer than %d bytes, the limit", FORMULA_MAX_TEXT);
    TRY(parse_comparison(parser, result));
    if (*parser->at == ')') return REFUSE(parser, parser->at, "this ')' closes nothing");
    if (*parser->at) return unexpected(parser, "an operator");
    TRY(formula_graph_status(parser->graph));
    double value;
    if (formula_is_constant(parser->graph, *result, &value) && !isfinite(value))
        return REFUSE(parser, parser->text, "the formula's value is not a finite number");
    return OK;
}

/* The decimal mark is a point, whatever the locale of a program that calls the library. */
static Status parse_number(FormulaParser *parser, Formula *result) {
    const char *start = parser->at;
    if (start[0] == '0' && (start[1] == 'x' || start[1] == 'X')) { /* strtod would take it */
        parser->at++;
        return unexpected(parser, "an operator");
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return FAIL(FAILED, "out of memory");
    char *end;
    double value = strtod_l(start, &end, plain);
    freelocale(plain);
    if (!isfinite(value)) return REFUSE(parser, start, "the number is too large");
    parser->at = end;
    *result = formula_constant(parser->graph, value);
    return OK;
}

static Status refuse_cycle(const FormulaParser *parser, const char *at, const FormulaName *name) {
    const char *text = parser->graph->text;
    char chain[ERROR_CAPACITY / 2] = "";
    for (const FormulaParser *link = parser; link && link->definition; link = link->outer) {
        size_t used = strlen(chain);
        snprintf(chain + used, sizeof(chain) - used, "%s is used by '%s'", used ? ", which" : "",
                 text + link->definition->name);
        if (link->definition == name) break;
    }
    return REFUSE(parser, at, "the definitions form a cycle: '%s'%s", text + name->name, chain);
}

static Status resolve(FormulaGraph *graph, FormulaName *name, const FormulaParser *outer) {
    if (name->state == NAME_READY) return OK;
    FormulaParser parser = {
        .graph = graph,
        .text = graph->text + name->text,
        .at = graph->text + name->text,
        .depth = outer ? outer->depth : 0,
        .definition = name,
        .outer = outer,
    };
    name->state = NAME_BEING_PARSED;
    Status status = parse_whole(&parser, &name->formula);
    name->state = status == OK ? NAME_READY : NAME_UNPARSED;
    return status;
}

static int find_function(const char *word, size_t length) {
    for (size_t i = 0; i < LENGTH(FUNCTIONS); i++)
        if (strlen(FUNCTIONS[i].name) == length && strncmp(FUNCTIONS[i].name, word, length) == 0)
            return FUNCTIONS[i].operation;
    return -1;
}

static Status refuse_name(const FormulaParser *parser, const char *word, size_t length) {
    const FormulaGraph *graph = parser->graph;
    if (find_function(word, length) >= 0)
        return REFUSE(parser, word, "'%.*s' is a function, and needs brackets", (int)length, word);
    const char *nearest = NULL;
    size_t least = SIZE_MAX, listed = 0;
    char list[ERROR_CAPACITY / 4] = "";
    for (size_t i = 0; i < graph->name_count; i++) {
        const char *known = graph->text + graph->names[i].name;
        if (!*known || &graph->names[i] == parser->definition) continue;
        size_t apart = spelling_distance(known, word, length), used = strlen(list);
        if (apart < least) {
            nearest = known;
            least = apart;
        }
        if (listed++ < 12)
            snprintf(list + used, sizeof(list) - used, "%s%.30s", used ? ", " : "", known);
    }
    if (least < length && least <= size_max(2, length / 3))
        return REFUSE(parser, word, "unknown name '%.*s'; did you mean '%s'?", shown(length), word,
                      nearest);
    return REFUSE(parser, word, "unknown name '%.*s'%s%s%s", shown(length), word,
                  listed ? "; the names are " : "", list, listed > 12 ? " and others" : "");
}

static Status parse_name(FormulaParser *parser, const char *word, size_t length, Formula *result) {
    FormulaName *name = name_find(parser->graph, word, length);
    if (!name) return refuse_name(parser, word, length);
    if (name->state == NAME_BEING_PARSED) return refuse_cycle(parser, word, name);
    TRY(resolve(parser->graph, name, parser));
    *result = name->formula;
    return OK;
}

static Status close_bracket(FormulaParser *parser, const char *open, bool takes_commas) {
    if (take(parser, ")")) return OK;
    if (*parser->at) return unexpected(parser, "an operator or ')'");
    return REFUSE(parser, open, "this '(' is never closed%s",
                  takes_commas ? "; inside YAML's { } or [ ], a comma ends a formula unless the "
                                 "formula is in quotes"
                               : "");
}

static Status parse_call(FormulaParser *parser, const char *word, size_t length, Formula *result) {
    int operation = find_function(word, length);
    if (operation < 0)
        return REFUSE(parser, word,
                      "'%.*s' is no function; they are exp, log, sqrt, abs, min, max and if",
                      shown(length), word);
    const char *open = parser->at - 1;
    FormulaNode node = {.operation = (int16_t)operation};
    size_t arity = node_arity(operation), count = 0;
    do {
        if (arity == 2 && count == 2) { /* min(a, b, c) = min(min(a, b), c) */
            node.arguments[0] = node_make(parser->graph, node);
            count = 1;
        }
        TRY(parse_comparison(parser, &node.arguments[size_min(count++, 2)]));
    } while (take(parser, ","));
    TRY(close_bracket(parser, open, arity > 1));
    static const char *const WANTED[] = {"", "one argument", "two or more arguments",
                                         "three arguments, as in if(a < b, x, y)"};
    if (count != arity)
        return REFUSE(parser, word, "%.*s takes %s", (int)length, word, WANTED[arity]);
    *result = node_make(parser->graph, node);
    return OK;
}

static Status parse_atom(FormulaParser *parser, Formula *result) {
    const char *start = parser->at;
    if (take(parser, "(")) {
        TRY(parse_comparison(parser, result));
        return close_bracket(parser, start, false);
    }
    if (take(parser, "`")) {
        size_t length = strcspn(parser->at, "`");
        if (!parser->at[length]) return REFUSE(parser, start, "this '`' is never closed");
        parser->at += length + 1;
        return parse_name(parser, start + 1, length, result);
    }
    if (is_digit(start[*start == '.'])) return parse_number(parser, result);
    size_t length = word_length(start);
    if (!length) return unexpected(parser, "a number, a name or '('");
    parser->at += length;
    if (take(parser, "(")) return parse_call(parser, start, length, result);
    return parse_name(parser, start, length, result);
}

/* Every recursion passes through here. */
static Status parse_signed(FormulaParser *parser, Formula *result) {
    skip_space(parser);
    if (++parser->depth > FORMULA_MAX_DEPTH)
        return REFUSE(parser, parser->at, "the formula is nested more than %d deep, the limit",
                      FORMULA_MAX_DEPTH);
    if (take(parser, "+")) {
        TRY(parse_signed(parser, result));
    } else if (take(parser, "-")) {
        TRY(parse_signed(parser, result));
        *result = formula_unary(parser->graph, FORMULA_NEGATE, *result);
    } else {
        TRY(parse_atom(parser, result));
        if (take(parser, "^") || take(parser, "**")) {
            Formula exponent = FORMULA_ZERO;
            TRY(parse_signed(parser, &exponent));
            *result = formula_binary(parser->graph, FORMULA_POWER, *result, exponent);
        }
    }
    parser->depth--;
    return OK;
}

static Status parse_product(FormulaParser *parser, Formula *result) {
    TRY(parse_signed(parser, result));
    for (;;) {
        bool times = take(parser, "*");
        if (!times && !take(parser, "/")) return OK;
        Formula next = FORMULA_ZERO;
        TRY(parse_signed(parser, &next));
        *result =
            formula_binary(parser->graph, times ? FORMULA_MULTIPLY : FORMULA_DIVIDE, *result, next);
    }
}

static Status parse_sum(FormulaParser *parser, Formula *result) {
    TRY(parse_product(parser, result));
    for (;;) {
        bool plus = take(parser, "+");
        if (!plus && !take(parser, "-")) return OK;
        Formula next = FORMULA_ZERO;
        TRY(parse_product(parser, &next));
        *result =
            formula_binary(parser->graph, plus ? FORMULA_ADD : FORMULA_SUBTRACT, *result, next);
    }
}

/* a < b < c is (a < b) (b < c). */
static Status parse_comparison(FormulaParser *parser, Formula *result) {
    TRY(parse_sum(parser, result));
    Formula left = *result, all = FORMULA_ONE;
    for (;;) {
        bool less = take(parser, "<");
        if (!less && !take(parser, ">")) return OK;
        bool or_equal = *parser->at == '=';
        parser->at += or_equal;
        Formula right = FORMULA_ZERO;
        TRY(parse_sum(parser, &right));
        Formula holds = formula_binary(parser->graph, or_equal ? FORMULA_LESS_EQUAL : FORMULA_LESS,
                                       less ? left : right, less ? right : left);
        all = formula_binary(parser->graph, FORMULA_MULTIPLY, all, holds);
        *result = all;
        left = right;
    }
}

Status formula_parse(FormulaGraph *graph, const char *text, Formula *formula) {
    return parse_whole(&(FormulaParser){.graph = graph, .text = text, .at = text}, formula);
}

Status formula_look_up(FormulaGraph *graph, const char *name, Formula *formula) {
    return parse_name(&(FormulaParser){.graph = graph}, name, strlen(name), formula);
}

Status formula_check_definitions(FormulaGraph *graph) {
    for (size_t i = 0; i < graph->name_count; i++) TRY(resolve(graph, &graph->names[i], NULL));
    return OK;
}
