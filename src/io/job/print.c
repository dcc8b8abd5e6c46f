/* The resolved YAML and the help listing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/job/internal.h"

static void print_quoted(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\') fputc('\\', out);
        if (*c < ' ' || *c == 0x7f)
            fprintf(out, "\\x%02x", *c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
}

/* Keys are sorted, except the rows of a matrix, whose order may also be that of its columns. */
static Status print_value(FILE *out, const Node *node, const char *stand_in) {
    if (node->names_file && stand_in) return fputs(stand_in, out), OK;
    if (node->kind == NODE_SCALAR) {
        if (node->spelling == SPELT_TEXT) return print_quoted(out, node->text), OK;
        return fputs(node->text, out), OK;
    }
    SCRATCH(scratch);
    Node **sorted = NULL;
    bool mapping = node->kind == NODE_MAPPING;
    if (mapping && node->first && node->first->kind != NODE_LIST)
        TRY(node_children_by_name(&scratch, node, &sorted));
    fputc(mapping ? '{' : '[', out);
    size_t i = 0;
    for (const Node *next = node->first; next; next = next->next, i++) {
        const Node *item = sorted ? sorted[i] : next;
        if (i) fputs(", ", out);
        if (mapping) print_quoted(out, item->name), fputs(": ", out);
        TRY(print_value(out, item, stand_in));
    }
    fputc(mapping ? '}' : ']', out);
    return OK;
}

static Status print_section(FILE *out, const Job *job, const Node *section, const char *parent,
                            int indent, const char *stand_in);

static Status print_entry(FILE *out, const Job *job, const Node *node, const char *path, int indent,
                          const char *stand_in) {
    const Key *key = rule_key(job, path);
    fprintf(out, "%*s", indent, "");
    if (strchr(rule_under(job, path)->path, '*') && !key)
        print_quoted(out, node->name);
    else
        fputs(node->name, out);
    if ((!key || key->type == KEY_SWITCH) && node->count) {
        fputs(":\n", out);
        return print_section(out, job, node, path, indent + 2, stand_in);
    }
    fputs(": ", out);
    TRY(print_value(out, node, stand_in));
    fputc('\n', out);
    return OK;
}

/* Keys come in the order of the tables, and then of their names. */
static Status print_section(FILE *out, const Job *job, const Node *section, const char *parent,
                            int indent, const char *stand_in) {
    SCRATCH(scratch);
    Node **sorted = NULL;
    Rule *entries = NULL;
    size_t *ranks = NULL;
    TRY(node_children_by_name(&scratch, section, &sorted));
    TRY(NEW(&scratch, entries, section->count));
    TRY(NEW(&scratch, ranks, section->count));
    for (size_t i = 0; i < section->count; i++) {
        node_join(entries[i].path, parent, sorted[i]->name);
        ranks[i] = (size_t)(rule_under(job, entries[i].path) - job->rules);
    }
    for (size_t rank = 0; rank < job->rule_count; rank++)
        for (size_t i = 0; i < section->count; i++)
            if (ranks[i] == rank)
                TRY(print_entry(out, job, sorted[i], entries[i].path, indent, stand_in));
    return OK;
}

Status job_resolved(const Job *job, char **yaml) {
    return job_resolved_with(job, NULL, yaml);
}

static Status close_text(Arena *arena, FILE *out, char **text, Status status) {
    bool broken = ferror(out);
    broken |= fclose(out) != 0;
    TRY(arena_defer(arena, free, *text));
    return broken ? FAIL(FAILED, "out of memory") : status;
}

Status job_resolved_with(const Job *job, const char *stand_in, char **yaml) {
    size_t length = 0;
    FILE *out = open_memstream(yaml, &length);
    if (!out) return FAIL(FAILED, "out of memory");
    return close_text(job->arena, out, yaml, print_section(out, job, &job->root, "", 0, stand_in));
}

Status node_print(Arena *arena, const Node *node, char **text) {
    size_t length = 0;
    FILE *out = open_memstream(text, &length);
    if (!out) return FAIL(FAILED, "out of memory");
    return close_text(arena, out, text, print_value(out, node, NULL));
}

static Status add_help(Arena *arena, const char *section, const Key *key, char **text) {
    char path[JOB_MAX_PATH], *choices = "", *fallback = "";
    node_join(path, section, key->path);
    if (key->choices) TRY(value_choices(arena, key, &choices));
    if (key->fallback) TRY(arena_format(arena, &fallback, " (default %s)", key->fallback));
    return arena_format(arena, text, "%s%-36s %s%s%s%s%s\n", *text, path, key->help,
                        *choices ? ": " : "", choices, fallback,
                        key->flags & KEY_REQUIRED ? " (required)" : "");
}

Status job_help(Arena *arena, const KeyGroup *const *groups, char **text) {
    *text = "";
    for (; *groups; groups++)
        for (size_t i = 0; i < (*groups)->count; i++)
            TRY(add_help(arena, (*groups)->section, &(*groups)->keys[i], text));
    return OK;
}
