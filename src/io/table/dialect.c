#include <string.h>

#include "io/table/reader.h"

/* In order of precedence: a line with semicolons may hold commas as decimal marks. */
static const char DELIMITERS[] = "\t;,";

enum { KINDS = 3, SENTENCE_VOTE = 1, CELL_VOTE = 8 };

/* A tab that ends a line or follows another delimiter is padding. */
static bool is_padding(const char *line, size_t at, size_t length) {
    if (line[at] != '\t') return false;
    return (at > 0 && strchr(",;", line[at - 1])) || at + strspn(line + at, "\t ") >= length;
}

/* A mark followed by a space is more likely to be a title's punctuation. */
static void vote(const char *line, size_t length, size_t *votes) {
    size_t weights[KINDS] = {0};
    bool quoted = false;
    for (size_t at = 0; at < length; at++) {
        if (line[at] == '"') quoted = !quoted;
        const char *mark = quoted ? NULL : strchr(DELIMITERS, line[at]);
        if (!mark || is_padding(line, at, length)) continue;
        bool in_sentence = line[at + 1] == ' ' && line[at + 2] >= 'A';
        size_t *weight = &weights[mark - DELIMITERS];
        *weight = size_max(*weight, in_sentence ? SENTENCE_VOTE : CELL_VOTE);
    }
    size_t best = 0;
    for (size_t kind = 1; kind < KINDS; kind++)
        if (weights[kind] > weights[best]) best = kind;
    votes[best] += weights[best];
}

char dialect_delimiter(const char *text) {
    size_t votes[KINDS] = {0};
    for (size_t lines = 0; *text && lines < 3 * (size_t)TABLE_MAX_NOTES; lines++) {
        size_t length = strcspn(text, "\r\n");
        vote(text, length, votes);
        text += length + strspn(text + length, "\r\n");
    }
    size_t best = KINDS - 1;
    for (size_t kind = best; kind-- > 0;)
        if (votes[kind] && votes[kind] >= votes[best]) best = kind;
    return DELIMITERS[best];
}
