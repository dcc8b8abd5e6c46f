#include "io/job/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "io/job/internal.h"

/* The length of "section." in a path. */
static size_t section_length(const char *path) {
    return strcspn(path, ".") + 1;
}

bool sweep_takes_list(const Job *job, const Key *key, const char *path) {
    bool single = key->type <= KEY_CHOICE || key->type == KEY_TEXT || key->type == KEY_FILE;
    for (size_t i = 0; single && i < job->rule_count; i++)
        if (job->rules[i].key->type == KEY_SWEEP &&
            strncmp(job->rules[i].path, path, section_length(job->rules[i].path)) == 0)
            return true;
    return false;
}

Status sweep_check_list(Job *job, const Key *key, Node *list, const char *path) {
    if (list->kind != NODE_LIST || !list->count)
        return NODE_FAIL(job, list, path, "a sweep needs a list of numbers or other values");
    for (Node *item = list->first; item; item = item->next) {
        if (node_is_null(item))
            item->text = "null";
        else if (key)
            TRY(value_check(job, key, item, path));
    }
    return OK;
}

/* Checks the lists under the KEY_SWEEP key, or with a sweep adds them to it. */
typedef struct {
    Job *job;
    const char *path;
    JobSweep *sweep;
} AxisSearch;

static bool is_at_top(const AxisSearch *search) {
    return !strchr(search->path, '.');
}

/* Files are labelled without the folder that they share. Tables are labelled by their place in the
 * list, unless they are short and `spelt` is set. */
static Status label_values(Arena *arena, bool spelt, JobAxis *axis) {
    const char *first = axis->list->first->kind == NODE_SCALAR ? axis->list->first->text : "";
    size_t shared = *first == '/' ? strlen(first) : 0, count = 0;
    for (const Node *item = axis->list->first; item; item = item->next)
        while (shared && (first[shared - 1] != '/' || item->kind != NODE_SCALAR ||
                          strncmp(item->text, first, shared) != 0))
            shared--;
    TRY(NEW(arena, axis->labels, axis->count));
    for (const Node *item = axis->list->first; item; item = item->next, count++) {
        char **label = &axis->labels[count];
        if (item->kind == NODE_SCALAR && !strpbrk(item->text, "\t\n"))
            *label = item->text + shared;
        else if (spelt)
            TRY(node_print(arena, item, label));
        if (!*label || (item->kind != NODE_SCALAR && strlen(*label) > JOB_MAX_PATH))
            TRY(arena_format(arena, label, "#%zu", count + 1));
    }
    return OK;
}

static Status add_axis(const AxisSearch *search, const Node *list, const char *path) {
    JobSweep *sweep = search->sweep;
    for (size_t a = 0; a < sweep->axis_count; a++)
        if (strcmp(sweep->axes[a].path, path) == 0)
            return NODE_FAIL(search->job, list, path, "this key is swept twice; keep one list");
    if (sweep->axis_count == JOB_MAX_AXES)
        return NODE_FAIL(search->job, list, path, "more than %d keys are swept", JOB_MAX_AXES);
    JobAxis *axis = &sweep->axes[sweep->axis_count++];
    *axis = (JobAxis){.key = rule_key(search->job, path), .count = list->count, .list = list};
    TRY(arena_format(search->job->arena, &axis->path, "%s", path));
    return label_values(search->job->arena, is_at_top(search), axis);
}

/* `name` is a path within the section, or else from the top. */
static Status visit_named(const AxisSearch *search, Node *node, const char *name) {
    char path[JOB_MAX_PATH], section[JOB_MAX_PATH] = "";
    if (node->kind == NODE_MAPPING) {
        for (Node *child = node->first; child; child = child->next) {
            node_join(path, name, child->name);
            TRY(visit_named(search, child, path));
        }
        return OK;
    }
    if (!*name)
        return NODE_FAIL(search->job, node, search->path, "expected keys, each with a list");
    memcpy(section, search->path, section_length(search->path) - 1);
    node_join(path, section, name);
    if (!rule_key(search->job, path)) node_join(path, "", name);
    const Key *key = rule_key(search->job, path);
    bool whole = !key || key->type == KEY_SWITCH;
    if (whole ? !is_at_top(search) || !rule_under(search->job, path) : key->type == KEY_SWEEP)
        return NODE_FAIL(search->job, node, search->path, "there is no key '%.80s' to sweep", name);
    return search->sweep ? add_axis(search, node, path)
                         : sweep_check_list(search->job, key, node, search->path);
}

Status sweep_check_named(Job *job, Node *node, const char *path) {
    return visit_named(&(AxisSearch){.job = job, .path = path}, node, "");
}

static Status find_axes(const AxisSearch *search, Node *section, const char *parent) {
    for (Node *node = section->first; node; node = node->next) {
        char path[JOB_MAX_PATH];
        node_join(path, parent, node->name);
        const Key *key = rule_key(search->job, path);
        if (!key)
            TRY(find_axes(search, node, path));
        else if (key->type == KEY_SWEEP)
            TRY(visit_named(search, node, ""));
        else if (node->kind == NODE_LIST && sweep_takes_list(search->job, key, path))
            TRY(add_axis(search, node, path));
    }
    return OK;
}

/* Until the axes are sorted, `stride` holds the place of the key in the tables. */
static int compare_axes(const void *left, const void *right) {
    const JobAxis *a = left, *b = right;
    return a->stride != b->stride ? (a->stride > b->stride ? 1 : -1) : strcmp(a->path, b->path);
}

Status job_sweep(Job *job, const char *path, size_t most, JobSweep *sweep) {
    *sweep = (JobSweep){.path = path, .variants = 1};
    TRY(find_axes(&(AxisSearch){job, path, sweep}, &job->root, ""));
    for (size_t a = 0; a < sweep->axis_count; a++)
        sweep->axes[a].stride = (size_t)(rule_under(job, sweep->axes[a].path) - job->rules);
    if (strchr(path, '.')) qsort(sweep->axes, sweep->axis_count, sizeof(JobAxis), compare_axes);
    for (size_t a = sweep->axis_count; a--;) {
        sweep->axes[a].stride = sweep->variants;
        sweep->variants *= sweep->axes[a].count;
        if (sweep->variants > most)
            return JOB_FAIL(job, path, "the lists make more than %zu variants; split the sweep",
                            most);
    }
    return OK;
}

/* Copies the value, and keeps the name and the place of `to`. Text is shared. */
static Status copy_value(Arena *arena, const Node *from, Node *to) {
    *to = (Node){.kind = from->kind,
                 .spelling = from->spelling,
                 .names_file = from->names_file,
                 .name = to->name,
                 .text = from->text,
                 .line = from->line,
                 .set = from->set,
                 .next = to->next};
    Node *copies = NULL;
    TRY(NEW(arena, copies, from->count));
    for (const Node *child = from->first; child; child = child->next, copies++) {
        copies->name = child->name;
        TRY(copy_value(arena, child, copies));
        node_append(to, copies);
    }
    return OK;
}

Status job_variant(const Job *job, const JobSweep *sweep, size_t index, Job **variant) {
    TRY(NEW(job->arena, *variant, 1));
    **variant = *job;
    TRY(copy_value(job->arena, &job->root, &(*variant)->root));
    job_remove(*variant, sweep->path);
    for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++) {
        const Node *value = axis->list->first;
        for (size_t skip = index / axis->stride % axis->count; skip; skip--) value = value->next;
        Node *place = NULL;
        if (node_is_null(value)) {
            job_remove(*variant, axis->path);
            continue;
        }
        TRY(job_place(*variant, axis->path, value->set, &place));
        TRY(copy_value(job->arena, value, place));
    }
    return OK;
}

Status job_member(Arena *arena, const Job *job, const JobSweep *sweep, size_t index, Job **member) {
    Job base = *job;
    base.arena = arena;
    base.files = NULL;
    return job_variant(&base, sweep, index, member);
}

Status job_vary(Job *job, const char *path, const char *name, char *const *values, size_t count) {
    Node *list = NULL, *items = NULL;
    char *whole = NULL;
    if (!*name || strlen(path) + strlen(name) + 1 >= JOB_MAX_PATH)
        return FAIL(BAD_INPUT, "there is no key '%.80s' to sweep", name);
    TRY(arena_format(job->arena, &whole, "%s.%s", path, name));
    TRY(job_place(job, whole, NULL, &list));
    *list = (Node){.kind = NODE_LIST, .name = list->name, .next = list->next};
    TRY(NEW(job->arena, items, count));
    for (size_t i = 0; i < count; i++) {
        char *set = NULL;
        TRY(arena_format(job->arena, &set, "%s=%s", name, values[i]));
        items[i] = (Node){.text = "", .set = set};
        TRY(node_parse(job, values[i], strlen(values[i]), set, &items[i]));
        if (node_is_blank(&items[i]))
            return NODE_FAIL(job, &items[i], name, "no value is given; null removes a key");
        node_append(list, &items[i]);
    }
    return OK;
}

static bool same_value(const Node *a, const Node *b) {
    if (!b || a->kind != b->kind || a->count != b->count) return false;
    if (a->kind == NODE_SCALAR) return strcmp(a->text, b->text) == 0;
    for (a = a->first, b = b->first; a; a = a->next, b = b->next)
        if (!same_value(a, b)) return false;
    return true;
}

static Status adopt_defaults(Job *job, const JobSweep *sweep, Job *const *variants, size_t stride,
                             const Node *section, const char *parent) {
    for (const Node *node = section->first; node; node = node->next) {
        char path[JOB_MAX_PATH];
        node_join(path, parent, node->name);
        if (!rule_key(job, path)) {
            TRY(adopt_defaults(job, sweep, variants, stride, node, path));
            continue;
        }
        bool common = !node_find(&job->root, path);
        for (size_t a = 0; a < sweep->axis_count; a++)
            common &= strcmp(sweep->axes[a].path, path) != 0;
        for (size_t v = stride; common && v < sweep->variants; v += stride)
            common = same_value(node, node_find(&variants[v]->root, path));
        Node *place = NULL;
        if (common) TRY(job_place(job, path, NULL, &place));
        if (common) TRY(copy_value(job->arena, node, place));
    }
    return OK;
}

Status job_adopt(Job *job, const JobSweep *sweep, Job *const *variants, size_t stride) {
    SCRATCH(scratch);
    for (size_t v = 0; v < sweep->variants; v += stride)
        for (const char *rest = variants[v]->inputs; *rest; rest = strchr(rest, '\n') + 1) {
            char *line = NULL;
            TRY(arena_format(&scratch, &line, "%.*s\n", (int)strcspn(rest, "\n"), rest));
            if (!strstr(job->inputs, line))
                TRY(arena_format(job->arena, &job->inputs, "%s%s", job->inputs, line));
        }
    return adopt_defaults(job, sweep, variants, stride, &variants[0]->root, "");
}
