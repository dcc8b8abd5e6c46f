/* Looking keys up, and guessing what an unknown one was meant to be. */
#include <stdio.h>
#include <string.h>

#include "core/spelling.h"
#include "io/job/internal.h"

/* What follows `path` in a rule's path: "" or more parts. Null if it does not begin so. */
static const char *remainder_of(const char *rule, const char *path) {
    while (*path) {
        size_t ours = strcspn(rule, "."), theirs = strcspn(path, ".");
        if (!ours || (*rule != '*' && (ours != theirs || strncmp(rule, path, ours) != 0)))
            return NULL;
        rule += ours + (rule[ours] == '.');
        path += theirs + (path[theirs] == '.');
    }
    return rule;
}

const Rule *rule_under(const Job *job, const char *path) {
    for (size_t i = 0; i < job->rule_count; i++)
        if (remainder_of(job->rules[i].path, path)) return &job->rules[i];
    return NULL;
}

const Key *rule_key(const Job *job, const char *path) {
    for (size_t i = 0; i < job->rule_count; i++) {
        const char *rest = remainder_of(job->rules[i].path, path);
        if (rest && !*rest) return job->rules[i].key;
    }
    return NULL;
}

typedef struct {
    const char *nearest;
    size_t distance;
    char list[ERROR_CAPACITY / 2];
} Siblings;

static void survey_siblings(const Job *job, const char *parent, const char *name, Siblings *found) {
    *found = (Siblings){.nearest = "", .distance = SIZE_MAX};
    for (size_t i = 0; i < job->rule_count; i++) {
        const char *part = remainder_of(job->rules[i].path, parent);
        if (!part || !*part) continue;
        size_t length = strcspn(part, "."), apart = spelling_distance(name, part, length);
        if (apart < found->distance) found->nearest = part, found->distance = apart;
        char entry[LONGEST_NAME + 3];
        snprintf(entry, sizeof(entry), " %.*s,", (int)length, part);
        size_t used = strlen(found->list);
        if (!strstr(found->list, entry))
            snprintf(found->list + used, sizeof(found->list) - used, "%s", entry);
    }
    if (*found->list) found->list[strlen(found->list) - 1] = 0;
}

/* Of the sections that have a key of this name, the one whose path is most like `near`. */
static bool find_home(const Job *job, const char *name, const char *near, char *home) {
    size_t best = 0;
    for (size_t i = 0; i < job->rule_count; i++) {
        const char *path = job->rules[i].path;
        for (size_t start = 0; path[start]; start += path[start] == '.') {
            const char *part = path + start;
            size_t length = strcspn(part, "."), shared = 0;
            while (shared < start && path[shared] == near[shared]) shared++;
            size_t score = (shared + 1) * JOB_MAX_PATH - start;
            if (length == strlen(name) && strncmp(part, name, length) == 0 && score > best) {
                best = score;
                snprintf(home, JOB_MAX_PATH, "%.*s", start ? (int)start - 1 : 0, path);
            }
            start += length;
        }
    }
    return best > 0;
}

/* Sets the message for an unknown key. `previous` is the key written just before it, or "". */
void rule_suggest(const Job *job, const char *parent, const char *name, const char *previous) {
    Siblings siblings;
    char near[JOB_MAX_PATH], home[JOB_MAX_PATH];
    node_join(near, parent, previous);
    bool elsewhere = find_home(job, name, near, home);
    survey_siblings(job, parent, name, &siblings);
    if (strchr(name, '.'))
        error_set("a key may not hold a dot; nest it, as in 'harvest: {paths: 1024}'");
    else if (siblings.distance > 1 && elsewhere)
        error_set("unknown key here; it belongs %s%s, so check its indentation",
                  *home ? "under " : "at the top level", home);
    else if (siblings.distance <= size_max(2, strlen(name) / 3))
        error_set("unknown key; did you mean '%.*s'?", (int)strcspn(siblings.nearest, "."),
                  siblings.nearest);
    else
        error_set("unknown key; the keys here are%s", siblings.list);
}
