/* Checking a job against its tables, and storing its values. */
#include <stdlib.h>
#include <string.h>

#include "io/job/internal.h"

static Status check_section(Job *job, Node *section, const char *path);

/* A switch that is off stays a scalar; every other section ends as a mapping. */
static Status check_node(Job *job, Node *node, const char *path) {
    const Key *key = rule_key(job, path);
    if (key && key->type == KEY_SWEEP) return sweep_check_named(job, node, path);
    if (key && node->kind == NODE_LIST && sweep_takes_list(job, key, path))
        return sweep_check_list(job, key, node, path);
    if (key && key->type != KEY_SWITCH) return value_check(job, key, node, path);
    bool on = false;
    if (key && node->kind == NODE_SCALAR && value_as_flag(node->text, &on) && !on) {
        node->text = "false", node->spelling = SPELT_PLAIN;
        return OK;
    }
    if (on || node_is_blank(node)) node->kind = NODE_MAPPING;
    if (node->kind == NODE_MAPPING) return check_section(job, node, path);
    const Rule *example = rule_under(job, path);
    if (key) return NODE_FAIL(job, node, path, "expected true, false or a mapping of keys");
    return NODE_FAIL(job, node, path, "expected a mapping of keys, such as %s", example->path);
}

static Status check_section(Job *job, Node *section, const char *parent) {
    if (section->count > JOB_MAX_SECTION_KEYS)
        return NODE_FAIL(job, section, parent, "more than %d keys", JOB_MAX_SECTION_KEYS);
    const char *previous = "";
    for (Node *node = section->first; node; previous = node->name, node = node->next) {
        char path[JOB_MAX_PATH];
        node_join(path, parent, node->name);
        if (!*node->name || strlen(node->name) > JOB_MAX_NAME)
            return NODE_FAIL(job, node, path, "a key has 1 to %d characters", JOB_MAX_NAME);
        if (strchr(node->name, '.') || !rule_under(job, path)) {
            rule_suggest(job, parent, node->name, previous);
            return node_blame(job, node, path), BAD_INPUT;
        }
        if (node_is_null(node))
            node_remove(section, node);
        else
            TRY(check_node(job, node, path));
    }
    return OK;
}

static Status check_removals(const Job *job) {
    for (const Node *note = job->removed.first; note; note = note->next) {
        if (rule_under(job, note->name)) continue;
        const char *dot = strrchr(note->name, '.');
        char *parent = NULL;
        TRY(arena_format(job->arena, &parent, "%.*s", dot ? (int)(dot - note->name) : 0,
                         note->name));
        if (rule_under(job, parent) && !rule_key(job, parent))
            rule_suggest(job, parent, dot ? dot + 1 : note->name, "");
        else
            error_set("there is no such key to remove");
        return node_blame(job, note, note->name), BAD_INPUT;
    }
    return OK;
}

Status job_check(Job *job, const KeyGroup *const *groups) {
    size_t total = 0;
    for (size_t g = 0; groups[g]; g++) total += groups[g]->count;
    TRY(NEW(job->arena, job->rules, total));
    job->rule_count = 0;
    for (size_t g = 0; groups[g]; g++)
        for (size_t i = 0; i < groups[g]->count; i++) {
            Rule *rule = &job->rules[job->rule_count++];
            rule->key = &groups[g]->keys[i];
            node_join(rule->path, groups[g]->section, rule->key->path);
        }
    TRY(check_section(job, &job->root, ""));
    return check_removals(job);
}

static void store_value(const Key *key, const Node *node, void *field) {
    size_t *counts = field;
    switch (key->type) {
    case KEY_FLAG:
        value_as_flag(node->text, field);
        break;
    case KEY_NUMBER:
        *(double *)field = value_as_number(node);
        break;
    case KEY_COUNT:
        *counts = (size_t)strtod(node->text, NULL);
        break;
    case KEY_SEED:
        *(uint64_t *)field = strtoull(node->text, NULL, 10);
        break;
    case KEY_CHOICE:
        for (unsigned i = 0; key->choices[i]; i++)
            if (strcmp(key->choices[i], node->text) == 0)
                *(unsigned *)field = key->first_choice + i;
        break;
    case KEY_RANGE:
        value_as_range(node, field);
        break;
    case KEY_COUNTS:
        *counts++ = node->count;
        for (const Node *item = node->first; item; item = item->next)
            *counts++ = (size_t)strtod(item->text, NULL);
        break;
    case KEY_TEXT:
        *(const char **)field = node->text;
        break;
    default:
        break;
    }
}

Status job_fill(Job *job, const KeyGroup *group, void *target) {
    for (const Key *key = group->keys; key < group->keys + group->count; key++) {
        if (strchr(key->path, '*')) continue;
        char path[JOB_MAX_PATH];
        node_join(path, group->section, key->path);
        if (key->fallback) TRY(job_default(job, path, "%s", key->fallback));
        const Node *node = node_find(&job->root, path);
        if (node)
            store_value(key, node, (char *)target + key->offset);
        else if (key->flags & KEY_REQUIRED)
            return JOB_FAIL(job, path, "this key is required: %s", key->help);
    }
    return OK;
}
