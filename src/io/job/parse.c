/* YAML text to nodes, from libyaml's events, so that the limits hold while it is being read. */
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "io/job/internal.h"

typedef struct {
    char *name;
    const Node *node;
} Anchor;

typedef struct {
    const Job *job;
    const char *text, *set;
    size_t length;
    yaml_parser_t yaml;
    yaml_event_t event;
    size_t nodes, bytes, anchor_count;
    /* An unclosed quote ends at the next one. These are the first line of the last quoted text that
     * took several, and the line after its last. */
    size_t quote_start, quote_end;
    Anchor anchors[JOB_MAX_ANCHORS];
} Parser;

/* The anchor or the tag of a scalar, a mapping or a list. */
#define PROPERTY(event, name)                                                                      \
    ((event)->type == YAML_SCALAR_EVENT          ? (event)->data.scalar.name                       \
     : (event)->type == YAML_MAPPING_START_EVENT ? (event)->data.mapping_start.name                \
                                                 : (event)->data.sequence_start.name)

static Node at_line(const Parser *parser, size_t index) {
    return (Node){.line = parser->set ? 0 : index + 1, .set = parser->set};
}

static Status blame_event(const Parser *parser, const char *path) {
    Node here = at_line(parser, parser->event.start_mark.line);
    node_blame(parser->job, &here, path);
    return BAD_INPUT;
}

#define REFUSE(parser, path, ...) (error_set(__VA_ARGS__), blame_event(parser, path))

static const char *find_line(const Parser *parser, size_t index) {
    const char *line = parser->text;
    for (size_t i = 0; i < index && *line; i++) {
        line = strchrnul(line, '\n');
        line += *line != 0;
    }
    return line;
}

/* libyaml marks where it gave up, and where the thing that it was reading began. In a block the
 * first is the mistake. A quote, a bracket or a key with no colon is wrong where it began. */
static size_t faulty_line(const Parser *parser) {
    const yaml_parser_t *yaml = &parser->yaml;
    const char *context = yaml->context ? yaml->context : "";
    bool unended = strstr(context, "flow sequence") || strstr(context, "flow mapping") ||
                   strstr(context, "quoted scalar") || strstr(context, "simple key");
    if (unended) return yaml->context_mark.line;
    return parser->quote_end == yaml->problem_mark.line + 1 ? parser->quote_start
                                                            : yaml->problem_mark.line;
}

static Status syntax_error(const Parser *parser) {
    size_t index = faulty_line(parser), noticed = parser->yaml.problem_mark.line;
    const char *line = find_line(parser, index);
    Node here = at_line(parser, index);
    size_t indent = strspn(line, " \t");
    if (memchr(line, '\t', indent))
        return NODE_FAIL(parser->job, &here, "",
                         "YAML does not allow a tab here; indent with spaces");
    for (size_t i = index ? index - 1 : 0; i <= index; i++) {
        const char *near = find_line(parser, i);
        if (!memmem(near, strcspn(near, "#\n"), "\u00a0", 2)) continue;
        here = at_line(parser, i);
        return NODE_FAIL(parser->job, &here, "",
                         "this line has a no-break space, as pasted text may; type a plain one");
    }
    char advice[100] = "check the indentation, brackets and quotes here and just above";
    if (noticed != index && !parser->set)
        snprintf(advice, sizeof(advice),
                 "check the quotes, brackets, commas and colons from here to line %zu",
                 noticed + (*find_line(parser, noticed) != 0));
    int shown = (int)size_min(strcspn(line + indent, "\r\n"), 60);
    return NODE_FAIL(parser->job, &here, "", "not valid YAML at '%.*s' (%s); %s", shown,
                     line + indent, parser->yaml.problem, advice);
}

static Status advance(Parser *parser) {
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event)) return OK;
    if (parser->yaml.error == YAML_MEMORY_ERROR) return FAIL(FAILED, "out of memory");
    if (parser->yaml.error != YAML_READER_ERROR) return syntax_error(parser);
    size_t index = 0, end = size_min(parser->yaml.problem_offset, parser->length);
    for (size_t i = 0; i < end; i++) index += parser->text[i] == '\n';
    Node here = at_line(parser, index);
    return NODE_FAIL(parser->job, &here, "", "%s; a job is YAML text, saved as UTF-8",
                     parser->yaml.problem);
}

static Status spend(Parser *parser, size_t bytes, size_t depth, const char *path) {
    parser->bytes += bytes;
    if (depth > JOB_MAX_DEPTH)
        return REFUSE(parser, path, "nested more than %d deep", JOB_MAX_DEPTH);
    if (++parser->nodes <= JOB_MAX_NODES && parser->bytes <= JOB_MAX_BYTES) return OK;
    return REFUSE(parser, path,
                  "the job holds more than %d values or %d MB, aliases included; put "
                  "large tables in CSV files",
                  JOB_MAX_NODES, JOB_MAX_BYTES >> 20);
}

static Status copy_value(Parser *parser, const Node *from, size_t depth, const char *path,
                         Node *to) {
    size_t bytes = (from->text ? strlen(from->text) : 0) + (from->name ? strlen(from->name) : 0);
    TRY(spend(parser, bytes, depth, path));
    to->kind = from->kind, to->spelling = from->spelling, to->text = from->text;
    for (const Node *child = from->first; child; child = child->next) {
        Node *copy = NULL;
        TRY(NEW(parser->job->arena, copy, 1));
        *copy = (Node){.name = child->name, .line = to->line, .set = to->set};
        TRY(copy_value(parser, child, depth + 1, path, copy));
        node_append(to, copy);
    }
    return OK;
}

static Status read_alias(Parser *parser, size_t depth, const char *path, Node *node) {
    const char *name = (const char *)parser->event.data.alias.anchor;
    for (size_t i = parser->anchor_count; i-- > 0;)
        if (strcmp(parser->anchors[i].name, name) == 0)
            return copy_value(parser, parser->anchors[i].node, depth, path, node);
    return REFUSE(parser, path, "the alias *%.60s has no finished anchor above it", name);
}

static bool is_quoted(const yaml_event_t *scalar) {
    return scalar->data.scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE ||
           scalar->data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* A tag's short name, as "str" for !!str; "" for none. Refuses those that would change a value's
 * meaning in a way that a job does not know, such as !include. */
static Status read_tag(const Parser *parser, const char *path, const char **name) {
    static const char STANDARD[] = "tag:yaml.org,2002:";
    static const struct {
        yaml_event_type_t on;
        const char *name;
    } KNOWN[] = {
        {YAML_SCALAR_EVENT, "str"},         {YAML_SCALAR_EVENT, "int"},
        {YAML_SCALAR_EVENT, "float"},       {YAML_SCALAR_EVENT, "bool"},
        {YAML_SCALAR_EVENT, "null"},        {YAML_SCALAR_EVENT, "timestamp"},
        {YAML_SCALAR_EVENT, "merge"},       {YAML_MAPPING_START_EVENT, "map"},
        {YAML_SEQUENCE_START_EVENT, "seq"}, {YAML_SEQUENCE_START_EVENT, "python/tuple"},
    };
    const yaml_event_t *event = &parser->event;
    const char *tag = (const char *)PROPERTY(event, tag);
    *name = tag && event->type == YAML_SCALAR_EVENT ? "str" : "";
    if (!tag || strcmp(tag, "!") == 0) return OK;
    bool standard = strncmp(tag, STANDARD, strlen(STANDARD)) == 0;
    tag += standard ? strlen(STANDARD) : 0;
    for (size_t i = 0; standard && i < LENGTH(KNOWN); i++) {
        *name = KNOWN[i].name;
        if (KNOWN[i].on == event->type && strcmp(tag, *name) == 0) return OK;
    }
    return REFUSE(parser, path, "the tag %s%.80s means nothing here; write the plain value",
                  standard ? "!!" : "", tag);
}

static Status read_text(Parser *parser, const char *path, char **text) {
    const char *value = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    if (parser->event.end_mark.line > parser->event.start_mark.line && is_quoted(&parser->event)) {
        parser->quote_start = parser->event.start_mark.line;
        parser->quote_end = parser->event.end_mark.line + 1;
    }
    if (strlen(value) != length) return REFUSE(parser, path, "text may not hold a NUL character");
    TRY(NEW(parser->job->arena, *text, length + 1));
    memcpy(*text, value, length + 1);
    return OK;
}

static Status read_scalar(Parser *parser, const char *path, const char *tag, Node *node) {
    bool plain = parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->spelling = (*tag ? strcmp(tag, "str") != 0 : plain) ? SPELT_PLAIN : SPELT_TEXT;
    TRY(read_text(parser, path, &node->text));
    if (strcmp(tag, "null") == 0) node->text = "null";
    return OK;
}

static Status refuse_repeats(const Parser *parser, const Node *mapping, const char *parent) {
    SCRATCH(scratch);
    Node **sorted = NULL;
    TRY(node_children_by_name(&scratch, mapping, &sorted));
    for (size_t i = 1; i < mapping->count; i++) {
        if (strcmp(sorted[i - 1]->name, sorted[i]->name) != 0) continue;
        char path[JOB_MAX_PATH];
        node_join(path, parent, sorted[i]->name);
        if (parser->set) return NODE_FAIL(parser->job, sorted[i], path, "this key is repeated");
        return NODE_FAIL(parser->job, sorted[i], path,
                         "this key is repeated; keep this or the one on line %zu",
                         sorted[i - 1]->line);
    }
    return OK;
}

static Status read_value(Parser *parser, size_t depth, const char *path, Node *node);

static Status read_child(Parser *parser, size_t depth, const char *parent, Node *owner,
                         const Node **merge) {
    Node *child = NULL;
    TRY(NEW(parser->job->arena, child, 1));
    *child = at_line(parser, parser->event.start_mark.line);
    if (owner->kind == NODE_MAPPING) {
        if (parser->event.type != YAML_SCALAR_EVENT)
            return REFUSE(parser, parent, "a key must be a plain name");
        const char *tag = "";
        Node key = {0};
        TRY(read_tag(parser, parent, &tag));
        TRY(read_scalar(parser, parent, tag, &key));
        child->name = key.text;
        if (key.spelling == SPELT_PLAIN && strcmp(key.text, "<<") == 0) *merge = child;
        TRY(advance(parser));
    }
    char path[JOB_MAX_PATH];
    node_join(path, parent, child->name ? child->name : "");
    node_append(owner, child);
    return read_value(parser, depth, path, child);
}

static Status read_children(Parser *parser, size_t depth, const char *path, Node *node) {
    bool mapping = parser->event.type == YAML_MAPPING_START_EVENT;
    const Node *merge = NULL;
    node->kind = mapping ? NODE_MAPPING : NODE_LIST;
    TRY(advance(parser));
    while (parser->event.type != (mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        TRY(read_child(parser, depth + 1, path, node, &merge));
        TRY(advance(parser));
    }
    if (mapping) TRY(refuse_repeats(parser, node, path));
    return merge ? node_merge(parser->job, node, merge, path) : OK;
}

static Status read_value(Parser *parser, size_t depth, const char *path, Node *node) {
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT) return read_alias(parser, depth, path, node);
    bool scalar = event->type == YAML_SCALAR_EVENT;
    TRY(spend(parser, scalar ? event->data.scalar.length : 0, depth, path));
    char *anchor = NULL;
    const char *tag = "", *given = (const char *)PROPERTY(event, anchor);
    if (given) TRY(arena_format(parser->job->arena, &anchor, "%s", given));
    TRY(read_tag(parser, path, &tag));
    TRY(scalar ? read_scalar(parser, path, tag, node) : read_children(parser, depth, path, node));
    if (!anchor) return OK;
    if (parser->anchor_count == JOB_MAX_ANCHORS)
        return REFUSE(parser, path, "more than %d anchors", JOB_MAX_ANCHORS);
    parser->anchors[parser->anchor_count++] = (Anchor){anchor, node};
    return OK;
}

/* Text with no document leaves the node as it is. */
static Status read_stream(Parser *parser, Node *node) {
    for (bool seen = false; parser->event.type != YAML_STREAM_END_EVENT;) {
        TRY(advance(parser));
        if (parser->event.type != YAML_DOCUMENT_START_EVENT) continue;
        if (seen) return REFUSE(parser, "", "a second YAML document starts here; a job is one");
        seen = true;
        TRY(advance(parser));
        TRY(read_value(parser, 0, "", node));
    }
    return OK;
}

Status node_parse(const Job *job, const char *text, size_t length, const char *set, Node *node) {
    Parser parser = {.job = job, .text = text, .length = length, .set = set};
    if (!yaml_parser_initialize(&parser.yaml)) return FAIL(FAILED, "out of memory");
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text, length);
    Status status = read_stream(&parser, node);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return status;
}
