/* YAML text to nodes, from libyaml's events, so that the limits hold while it is being read. */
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
    Anchor anchors[JOB_MAX_ANCHORS];
} Parser;

static Node at_line(const Parser *parser, size_t index) {
    return (Node){.line = parser->set ? 0 : index + 1, .set = parser->set};
}

static Status blame_event(const Parser *parser, const char *path) {
    Node here = at_line(parser, parser->event.start_mark.line);
    node_blame(parser->job, &here, path);
    return BAD_INPUT;
}

#define REFUSE(parser, path, ...) (error_set(__VA_ARGS__), blame_event(parser, path))

static Status syntax_error(const Parser *parser) {
    const yaml_parser_t *yaml = &parser->yaml;
    const char *line = parser->text;
    for (size_t i = 0; i < yaml->problem_mark.line && *line; i++) {
        line = strchrnul(line, '\n');
        line += *line != 0;
    }
    Node here = at_line(parser, yaml->problem_mark.line);
    size_t indent = strspn(line, " \t");
    if (memchr(line, '\t', indent))
        return NODE_FAIL(parser->job, &here, "",
                         "YAML does not allow a tab here; indent with spaces");
    int shown = (int)size_min(strcspn(line + indent, "\r\n"), 60);
    return NODE_FAIL(parser->job, &here, "",
                     "not valid YAML at '%.*s' (%s); check the indentation, brackets and quotes "
                     "here and just above",
                     shown, line + indent, yaml->problem);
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

static Status read_text(Parser *parser, const char *path, char **text) {
    const char *value = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    if (strlen(value) != length) return REFUSE(parser, path, "text may not hold a NUL character");
    TRY(NEW(parser->job->arena, *text, length + 1));
    memcpy(*text, value, length + 1);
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

static Status read_child(Parser *parser, size_t depth, const char *parent, Node *owner) {
    Node *child = NULL;
    TRY(NEW(parser->job->arena, child, 1));
    *child = at_line(parser, parser->event.start_mark.line);
    if (owner->kind == NODE_MAPPING) {
        if (parser->event.type != YAML_SCALAR_EVENT)
            return REFUSE(parser, parent, "a key must be a plain name");
        TRY(read_text(parser, parent, &child->name));
        TRY(advance(parser));
    }
    char path[JOB_MAX_PATH];
    node_join(path, parent, child->name ? child->name : "");
    node_append(owner, child);
    return read_value(parser, depth, path, child);
}

static Status read_children(Parser *parser, size_t depth, const char *path, Node *node) {
    bool mapping = parser->event.type == YAML_MAPPING_START_EVENT;
    node->kind = mapping ? NODE_MAPPING : NODE_LIST;
    TRY(advance(parser));
    while (parser->event.type != (mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        TRY(read_child(parser, depth + 1, path, node));
        TRY(advance(parser));
    }
    return mapping ? refuse_repeats(parser, node, path) : OK;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event) {
    if (event->type == YAML_SCALAR_EVENT) return event->data.scalar.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                   : event->data.sequence_start.anchor;
}

static Status read_value(Parser *parser, size_t depth, const char *path, Node *node) {
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT) return read_alias(parser, depth, path, node);
    bool scalar = event->type == YAML_SCALAR_EVENT;
    TRY(spend(parser, scalar ? event->data.scalar.length : 0, depth, path));
    char *anchor = NULL;
    if (anchor_of(event)) TRY(arena_format(parser->job->arena, &anchor, "%s", anchor_of(event)));
    if (scalar && event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) node->spelling = SPELT_TEXT;
    TRY(scalar ? read_text(parser, path, &node->text) : read_children(parser, depth, path, node));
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
