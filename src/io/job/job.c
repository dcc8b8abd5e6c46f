/* Reading a job, and changing it by overrides and defaults. */
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "io/job/internal.h"

/* `section:`, `section: true` and the like may gain keys. */
static bool opens_as_section(const Node *node) {
    bool flag = false;
    return node->kind == NODE_SCALAR &&
           (!*node->text || node_is_null(node) || value_as_flag(node->text, &flag));
}

Status job_place(Job *job, const char *path, const char *set, Node **placed) {
    Node *node = &job->root;
    for (const char *part = path; *part; part += *part == '.') {
        if (opens_as_section(node)) node->kind = NODE_MAPPING;
        if (node->kind != NODE_MAPPING)
            return JOB_FAIL(job, path, "'%s' is a value, with no keys to set; replace it whole",
                            node->name);
        size_t length = strcspn(part, ".");
        Node *child = node_child(node, part, length);
        if (!child) {
            TRY(NEW(job->arena, child, 1));
            *child = (Node){.text = "", .set = set};
            TRY(arena_format(job->arena, &child->name, "%.*s", (int)length, part));
            node_append(node, child);
        }
        node = child;
        part += length;
    }
    *placed = node;
    return OK;
}

static Status assign(Job *job, const char *path, Node value, Node **node) {
    TRY(job_place(job, path, value.set, node));
    value.name = (*node)->name, value.next = (*node)->next;
    **node = value;
    return OK;
}

void job_remove(Job *job, const char *path) {
    const Node *node = node_find(&job->root, path);
    if (!node) return;
    const char *dot = strrchr(path, '.');
    char parent[JOB_MAX_PATH];
    snprintf(parent, sizeof(parent), "%.*s", dot ? (int)(dot - path) : 0, path);
    node_remove(dot ? node_find(&job->root, parent) : &job->root, node);
    job_unlist_removed_files(job);
}

/* A removal that meets no key is noted, so that job_check can tell a misspelt one. */
static Status apply_removal(Job *job, char *path, const char *set) {
    if (node_find(&job->root, path)) return job_remove(job, path), OK;
    Node *note = NULL;
    TRY(NEW(job->arena, note, 1));
    *note = (Node){.name = path, .set = set};
    node_append(&job->removed, note);
    return OK;
}

static Status apply_set(Job *job, const char *given) {
    char *set = NULL, *path = NULL;
    TRY(arena_format(job->arena, &set, "%s", given));
    Node value = {.text = "", .set = set}, *node = NULL;
    size_t length = strcspn(set, "=");
    if (!set[length] || !length || length >= JOB_MAX_PATH || set[length - 1] == '.')
        return NODE_FAIL(job, &value, "", "write KEY=VALUE, as in harvest.paths=1024");
    TRY(arena_format(job->arena, &path, "%.*s", (int)length, set));
    TRY(node_parse(job, set + length + 1, strlen(set + length + 1), set, &value));
    if (node_is_blank(&value))
        return NODE_FAIL(job, &value, path, "no value is given; null removes a key");
    return node_is_null(&value) ? apply_removal(job, path, set) : assign(job, path, value, &node);
}

static Status build(Arena *arena, const char *name, const char *text, size_t length,
                    char *const *sets, size_t count, Job **made) {
    TRY(NEW(arena, *made, 1));
    Job *job = *made;
    *job = (Job){.arena = arena, .folder = ".", .inputs = "", .root.kind = NODE_MAPPING};
    TRY(arena_format(arena, &job->name, "%s", name));
    if (length > JOB_MAX_BYTES)
        return JOB_FAIL(job, "", "a job file may hold %d MB at most; put large tables in CSV files",
                        JOB_MAX_BYTES >> 20);
    Node root = {.text = "", .line = 1};
    TRY(node_parse(job, text, length, NULL, &root));
    if (root.kind == NODE_MAPPING)
        job->root = root;
    else if (!opens_as_section(&root))
        return NODE_FAIL(job, &root, "", "a job is a YAML mapping, with lines such as 'seed: 1'");
    for (size_t i = 0; i < count; i++) TRY(apply_set(job, sets[i]));
    return OK;
}

Status job_parse(Arena *arena, const char *name, const char *text, char *const *sets,
                 size_t set_count, Job **job) {
    return build(arena, name, text, strlen(text), sets, set_count, job);
}

Status job_read(Arena *arena, const char *path, char *const *sets, size_t set_count, Job **job) {
    SCRATCH(scratch);
    char *text = NULL, *copy = NULL;
    TRY(NEW(&scratch, text, (size_t)JOB_MAX_BYTES + 2));
    bool piped = strcmp(path, "-") == 0;
    FILE *file = piped ? stdin : fopen(path, "rb");
    if (!file) return FAIL(BAD_INPUT, "%s: cannot open the job: %s", path, strerror(errno));
    size_t length = fread(text, 1, (size_t)JOB_MAX_BYTES + 1, file);
    int problem = ferror(file) ? errno : 0;
    if (!piped) fclose(file);
    if (problem) return FAIL(BAD_INPUT, "%s: cannot read the job: %s", path, strerror(problem));
    TRY(build(arena, path, text, length, sets, set_count, job));
    TRY(arena_format(arena, &copy, "%s", path));
    (*job)->folder = dirname(copy);
    return job_list_file(*job, "", path);
}

bool job_is_off(const Job *job, const char *path) {
    const Key *key = rule_key(job, path);
    const Node *node = node_find(&job->root, path);
    return key && key->type == KEY_SWITCH && node && node->kind == NODE_SCALAR;
}

bool job_has(const Job *job, const char *path) {
    return node_find(&job->root, path) && !job_is_off(job, path);
}

bool job_says(const Job *job, const char *path, const char *word) {
    const Node *node = node_find(&job->root, path);
    return node && node->kind == NODE_SCALAR && strcmp(node->text, word) == 0;
}

Status job_default(Job *job, const char *path, const char *format, ...) {
    if (job_has(job, path)) return OK;
    const Key *key = rule_key(job, path);
    if (!key) return FAIL(FAILED, "no table holds the key %s", path);
    char text[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    Node value = {.text = ""}, *node = NULL;
    TRY(node_parse(job, text, strlen(text), NULL, &value));
    TRY(assign(job, path, value, &node));
    return value_check(job, key, node, path);
}
