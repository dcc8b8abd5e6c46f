/* YAML's merge key. A mapping's own keys win over merged ones, and earlier merged over later. */
#include <search.h>
#include <string.h>

#include "io/job/internal.h"

static int compare_names(const void *left, const void *right) {
    return strcmp(((const Node *)left)->name, ((const Node *)right)->name);
}

static void keep_node(void *node) {
    (void)node;
}

static void forget_names(void **names) {
    tdestroy(*names, keep_node);
}

static Status note_name(const Node *node, void **names, bool *is_new) {
    const Node *const *found = tsearch(node, names, compare_names);
    if (!found) return FAIL(FAILED, "out of memory");
    *is_new = *found == node;
    return OK;
}

/* The entries are copied, since an anchor may still name their own mapping. */
static Status add_entries(const Job *job, const Node *source, const char *path, void **names,
                          Node *mapping) {
    if (source->kind != NODE_MAPPING)
        return NODE_FAIL(job, source, path,
                         "<< takes a mapping or a list of them, as in '<<: *base'");
    for (const Node *entry = source->first; entry; entry = entry->next) {
        bool is_new = false;
        TRY(note_name(entry, names, &is_new));
        if (!is_new) continue;
        Node *copy = NULL;
        TRY(NEW(job->arena, copy, 1));
        *copy = *entry;
        copy->next = NULL;
        node_append(mapping, copy);
    }
    return OK;
}

Status node_merge(const Job *job, Node *mapping, const Node *merge, const char *path) {
    void *names __attribute__((cleanup(forget_names))) = NULL;
    bool is_new = false;
    for (const Node *entry = mapping->first; entry; entry = entry->next)
        TRY(note_name(entry, &names, &is_new));
    Node *entry = mapping->first;
    mapping->first = mapping->last = NULL;
    mapping->count = 0;
    for (Node *next = NULL; entry; entry = next) {
        next = entry->next;
        entry->next = NULL;
        if (entry != merge)
            node_append(mapping, entry);
        else if (merge->kind != NODE_LIST)
            TRY(add_entries(job, merge, path, &names, mapping));
        else
            for (const Node *source = merge->first; source; source = source->next)
                TRY(add_entries(job, source, path, &names, mapping));
    }
    return OK;
}
