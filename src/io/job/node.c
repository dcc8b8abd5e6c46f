#include "io/job/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void node_append(Node *parent, Node *child) {
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
}

void node_remove(Node *parent, const Node *child) {
    Node *previous = NULL;
    for (Node *node = parent->first; node != child; node = node->next) previous = node;
    *(previous ? &previous->next : &parent->first) = child->next;
    if (parent->last == child) parent->last = previous;
    parent->count--;
}

Node *node_child(const Node *parent, const char *name, size_t length) {
    if (parent->kind != NODE_MAPPING) return NULL;
    for (Node *child = parent->first; child; child = child->next)
        if (strncmp(child->name, name, length) == 0 && !child->name[length]) return child;
    return NULL;
}

Node *node_find(const Node *root, const char *path) {
    size_t length = strcspn(path, ".");
    Node *child = node_child(root, path, length);
    return child && path[length] ? node_find(child, path + length + 1) : child;
}

bool node_is_blank(const Node *node) {
    return node->kind == NODE_SCALAR && !*node->text;
}

bool node_is_null(const Node *node) {
    return node->kind == NODE_SCALAR && node->spelling == SPELT_PLAIN &&
           (strcasecmp(node->text, "null") == 0 || strcmp(node->text, "~") == 0);
}

static int compare_names(const void *left, const void *right) {
    const Node *a = *(Node *const *)left, *b = *(Node *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

Status node_children_by_name(Arena *arena, const Node *mapping, Node ***children) {
    TRY(NEW(arena, *children, mapping->count));
    size_t i = 0;
    for (Node *child = mapping->first; child; child = child->next) (*children)[i++] = child;
    qsort(*children, mapping->count, sizeof(Node *), compare_names);
    return OK;
}

void node_join(char path[JOB_MAX_PATH], const char *parent, const char *name) {
    snprintf(path, JOB_MAX_PATH, "%.150s%s%.100s", parent, *parent && *name ? "." : "", name);
}

void node_blame(const Job *job, const Node *node, const char *path) {
    if (*path) error_prefix("%s", path);
    if (node->set)
        error_prefix("%s: --set %.80s", job->name, node->set);
    else if (node->line)
        error_prefix("%s:%zu", job->name, node->line);
    else
        error_prefix("%s", job->name);
}

void job_blame(const Job *job, const char *path) {
    const Node *node = &job->root, *given = node;
    for (const char *part = path; *part; part += *part == '.') {
        size_t length = strcspn(part, ".");
        node = node_child(node, part, length);
        if (!node) break;
        if (node->line || node->set) given = node;
        part += length;
    }
    node_blame(job, given, path);
}
