/* The document behind a Job. Private to this folder. */
#pragma once

#include "io/job/keys.h"

enum {
    JOB_MAX_BYTES = 32 << 20, /* of the file, and of its text once aliases are expanded */
    JOB_MAX_NODES = 1000000,
    JOB_MAX_DEPTH = 16,
    JOB_MAX_ANCHORS = 256,
    JOB_MAX_SECTION_KEYS = 10000,
    JOB_MAX_NAME = 100,
    JOB_MAX_PATH = 256,
};

typedef enum { NODE_SCALAR, NODE_LIST, NODE_MAPPING } NodeKind;

/* How a scalar is written: plain ones may be null, and the resolved YAML quotes text. */
typedef enum { SPELT_PLAIN, SPELT_TEXT } Spelling;

typedef struct Node {
    NodeKind kind;
    Spelling spelling;
    bool names_file, is_formula;
    char *name, *text; /* its key in a mapping; a scalar's value, canonical once checked */
    size_t line;       /* 0 unless it is from the job's own text */
    const char *set;   /* the override that it is from, if any */
    size_t count;
    struct Node *first, *last, *next;
} Node;

/* A key with its whole path. */
typedef struct {
    char path[JOB_MAX_PATH];
    const Key *key;
} Rule;

struct Job {
    Arena *arena;
    char *name, *folder, *inputs;
    JobFile *files;
    Node root;
    Node removed; /* overrides to null that met no key, each named by its path */
    Rule *rules;
    size_t rule_count;
};

/* node.c */
void node_append(Node *parent, Node *child);
void node_remove(Node *parent, const Node *child);
Node *node_child(const Node *parent, const char *name, size_t length);
Node *node_find(const Node *root, const char *path);
bool node_is_blank(const Node *node);
bool node_is_null(const Node *node);
Status node_children_by_name(Arena *arena, const Node *mapping, Node ***children);
void node_join(char path[JOB_MAX_PATH], const char *parent, const char *name);
void node_blame(const Job *job, const Node *node, const char *path);

#define NODE_FAIL(job, node, path, ...)                                                            \
    (error_set(__VA_ARGS__), node_blame(job, node, path), BAD_INPUT)

/* parse.c. Nodes take their lines from the text, unless they belong to the override `set`. */
Status node_parse(const Job *job, const char *text, size_t length, const char *set, Node *node);

/* job.c: the node at a path, made (empty, with its parents) if need be. */
Status job_place(Job *job, const char *path, const char *set, Node **node);

/* files.c: adds to job_files what the key at `path` names; "" is the job itself. */
Status job_list_file(Job *job, const char *path, const char *name);
void job_unlist_removed_files(Job *job);

/* merge.c: replaces a mapping's merge key, `<<`, by the entries that it stands for. */
Status node_merge(const Job *job, Node *mapping, const Node *merge, const char *path);

/* print.c: a value as YAML on one line. */
Status node_print(Arena *arena, const Node *node, char **text);

/* rules.c. The first rule for that path or for a key below it; null if there is none. */
const Rule *rule_under(const Job *job, const char *path);
const Key *rule_key(const Job *job, const char *path);
void rule_suggest(const Job *job, const char *parent, const char *name, const char *previous);

/* sweep.c: whether a key of one value may hold a list; the checks of that, and of a KEY_SWEEP. */
bool sweep_takes_list(const Job *job, const Key *key, const char *path);
Status sweep_check_list(Job *job, const Key *key, Node *list, const char *path);
Status sweep_check_named(Job *job, Node *node, const char *path);

/* value.c: checks a key's value, and respells it canonically. */
Status value_check(Job *job, const Key *key, Node *node, const char *path);
bool value_as_flag(const char *text, bool *flag);
double value_as_number(const Node *node);
void value_as_range(const Node *node, double *range);
Status value_choices(Arena *arena, const Key *key, char **list);
