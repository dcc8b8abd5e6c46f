/* Labels, which match as text, and headings, which match loosely. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "io/table/reader.h"

/* Compatibility forms, such as a full-width letter or a no-break space, become the plain ones, and
 * invisible characters go. */
static const unsigned PLAIN = UTF8PROC_COMPAT | UTF8PROC_IGNORE;

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80) text++;
    return !*text;
}

/* Text that is not UTF-8 stays as it is: labels_check refuses it. */
static Status normalise(Arena *arena, unsigned options, const char *text, const char **result) {
    utf8proc_uint8_t *mapped = NULL;
    *result = text;
    if (is_ascii(text)) return OK;
    utf8proc_ssize_t length =
        utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped,
                     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options);
    if (length == UTF8PROC_ERROR_NOMEM) return FAIL(FAILED, "out of memory");
    if (length < 0) return OK;
    TRY(arena_defer(arena, free, mapped));
    *result = (const char *)mapped;
    return OK;
}

Status label_compose(Arena *arena, char **text) {
    return normalise(arena, 0, *text, (const char **)text);
}

bool labels_equal(const char *a, const char *b) {
    SCRATCH(scratch);
    return normalise(&scratch, PLAIN, a, &a) == OK && normalise(&scratch, PLAIN, b, &b) == OK &&
           strcmp(a, b) == 0;
}

bool table_same_heading(const char *a, const char *b) {
    static const char IGNORED[] = " _-.#*<>";
    SCRATCH(scratch);
    if (normalise(&scratch, PLAIN | UTF8PROC_CASEFOLD, a, &a) != OK ||
        normalise(&scratch, PLAIN | UTF8PROC_CASEFOLD, b, &b) != OK)
        return false;
    for (;; a++, b++) {
        a += strspn(a, IGNORED);
        b += strspn(b, IGNORED);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (!*a) return true;
    }
}

size_t heading_find(const char *heading, const char *const *choices, size_t count) {
    for (size_t i = 0; i < count && choices[i]; i++)
        if (table_same_heading(heading, choices[i])) return i;
    return TABLE_ABSENT;
}

bool heading_names_labels(const char *heading) {
    static const char *const USUAL[] = {"asset",    "assets", "ticker", "symbol", "name",
                                        "label",    "id",     "code",   "permno", "stock",
                                        "security", "factor", NULL};
    return heading_rank(heading, USUAL) != TABLE_ABSENT;
}

bool heading_names_tickers(const char *heading) {
    static const char *const USUAL[] = {"asset", "ticker", "symbol", NULL};
    return heading_rank(heading, USUAL) != TABLE_ABSENT;
}

bool heading_names_remarks(const char *heading) {
    static const char *const USUAL[] = {"note",    "notes",    "remark", "remarks",
                                        "comment", "comments", NULL};
    return heading_rank(heading, USUAL) != TABLE_ABSENT;
}

typedef struct {
    const char *text;
    size_t index;
} IndexedLabel;

static int compare_text(const void *a, const void *b) {
    return strcmp(((const IndexedLabel *)a)->text, ((const IndexedLabel *)b)->text);
}

static int compare_caseless(const void *a, const void *b) {
    return strcasecmp(((const IndexedLabel *)a)->text, ((const IndexedLabel *)b)->text);
}

static int compare_entries(const void *a, const void *b) {
    const IndexedLabel *left = a, *right = b;
    int order = compare_text(a, b);
    return order ? order : (left->index > right->index) - (left->index < right->index);
}

/* Sorts the labels. `repeat` is the second of two equal entries, or null. */
static Status sort_labels(Arena *arena, char *const *labels, size_t count, IndexedLabel **sorted,
                          const IndexedLabel **repeat) {
    TRY(NEW(arena, *sorted, count));
    for (size_t i = 0; i < count; i++) {
        (*sorted)[i].index = i;
        TRY(normalise(arena, PLAIN, labels[i], &(*sorted)[i].text));
    }
    qsort(*sorted, count, sizeof(IndexedLabel), compare_entries);
    *repeat = NULL;
    for (size_t i = 1; i < count && !*repeat; i++)
        if (compare_text(*sorted + i - 1, *sorted + i) == 0) *repeat = *sorted + i;
    return OK;
}

static bool is_short_utf8(const char *text) {
    return strlen(text) <= TABLE_MAX_LABEL_BYTES &&
           utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

Status labels_check(const char *path, char *const *labels, size_t count, const size_t *lines,
                    size_t line) {
    SCRATCH(scratch);
    size_t good = 0;
    while (good < count && *labels[good] && is_short_utf8(labels[good])) good++;
    if (good < count && lines) line = lines[good];
    if (good < count && !*labels[good]) return FAIL_AT(path, line, "a label is empty");
    if (good < count)
        return FAIL_AT(path, line,
                       "a label is not UTF-8 text of at most %d bytes; save the file as CSV UTF-8",
                       TABLE_MAX_LABEL_BYTES);
    IndexedLabel *sorted = NULL;
    const IndexedLabel *repeat = NULL;
    TRY(sort_labels(&scratch, labels, count, &sorted, &repeat));
    if (!repeat) return OK;
    if (!lines) return FAIL_AT(path, line, "the label \"%s\" is repeated", repeat->text);
    return FAIL_AT(path, lines[repeat->index], "the label \"%s\" is repeated from line %zu",
                   repeat->text, lines[repeat[-1].index]);
}

enum { NAMES_SHOWN = 5 };

typedef struct {
    char text[NAMES_SHOWN * 48 + 8];
    size_t count;
} NameList;

static void list_name(NameList *list, const char *name) {
    size_t used = strlen(list->text), room = sizeof(list->text) - used;
    if (list->count < NAMES_SHOWN)
        snprintf(list->text + used, room, "%s\"%.40s\"", used ? ", " : "", name);
    if (list->count++ == NAMES_SHOWN) snprintf(list->text + used, room, ", ...");
}

static Status refuse_mismatch(const NameList *missing, const NameList *extra, const char *noun) {
    if (missing->count && extra->count)
        return FAIL(BAD_INPUT, "%s labels disagree: %zu missing (%s) and %zu unknown (%s)", noun,
                    missing->count, missing->text, extra->count, extra->text);
    const NameList *list = missing->count ? missing : extra;
    if (!list->count) return OK;
    return FAIL(BAD_INPUT, "%s labels disagree: %zu %s (%s)", noun, list->count,
                missing->count ? "missing" : "unknown", list->text);
}

/* Gives each name that is still missing the one free label that differs from it only in letter
 * case. With `shared`, several names may have the same. */
static Status match_other_case(char *const *labels, size_t label_count, char *const *names,
                               size_t count, bool shared, bool *used, size_t *position) {
    SCRATCH(scratch);
    IndexedLabel *free_labels = NULL;
    size_t free_count = 0;
    TRY(NEW(&scratch, free_labels, label_count));
    for (size_t i = 0; i < label_count; i++) {
        if (used[i]) continue;
        free_labels[free_count].index = i;
        TRY(normalise(&scratch, PLAIN | UTF8PROC_CASEFOLD, labels[i],
                      &free_labels[free_count++].text));
    }
    qsort(free_labels, free_count, sizeof(IndexedLabel), compare_caseless);
    for (size_t i = 0; i < count; i++) {
        IndexedLabel key = {0};
        if (position[i] != TABLE_ABSENT) continue;
        TRY(normalise(&scratch, PLAIN | UTF8PROC_CASEFOLD, names[i], &key.text));
        const IndexedLabel *found =
            bsearch(&key, free_labels, free_count, sizeof(IndexedLabel), compare_caseless);
        if (!found || (used[found->index] && !shared)) continue;
        if (found > free_labels && !compare_caseless(found, found - 1)) continue;
        if (found + 1 < free_labels + free_count && !compare_caseless(found, found + 1)) continue;
        used[position[i] = found->index] = true;
    }
    return OK;
}

Status table_match_labels(char *const *labels, size_t label_count, char *const *names, size_t count,
                          const char *noun, int allow, size_t *position) {
    SCRATCH(scratch);
    IndexedLabel *sorted = NULL;
    const IndexedLabel *repeat = NULL;
    bool *used = NULL;
    TRY(NEW(&scratch, used, label_count));
    TRY(sort_labels(&scratch, labels, label_count, &sorted, &repeat));
    if (repeat) return FAIL(BAD_INPUT, "the %s \"%.60s\" is repeated", noun, repeat->text);
    NameList missing = {0}, extra = {0};
    size_t matched = 0;
    for (size_t i = 0; i < count; i++) {
        IndexedLabel key = {0};
        TRY(normalise(&scratch, PLAIN, names[i], &key.text));
        const IndexedLabel *found =
            bsearch(&key, sorted, label_count, sizeof(IndexedLabel), compare_text);
        position[i] = found ? found->index : TABLE_ABSENT;
        if (found) used[found->index] = true;
        matched += found != NULL;
    }
    /* Case can tell securities apart, so it is overlooked only where the lists would otherwise
     * disagree, or share no name at all. */
    bool lax = allow == (TABLE_ALLOW_MISSING | TABLE_ALLOW_EXTRA);
    if (matched < count &&
        (!matched || (!lax && label_count == count) || !(allow & TABLE_ALLOW_EXTRA)))
        TRY(match_other_case(labels, label_count, names, count, lax, used, position));
    for (size_t i = 0; i < count && !(allow & TABLE_ALLOW_MISSING); i++)
        if (position[i] == TABLE_ABSENT) list_name(&missing, names[i]);
    for (size_t i = 0; i < label_count; i++)
        if (!used[i] && !(allow & TABLE_ALLOW_EXTRA)) list_name(&extra, labels[i]);
    return refuse_mismatch(&missing, &extra, noun);
}

Status table_number_labels(Arena *arena, const char *noun, size_t count, char ***names) {
    TRY(NEW(arena, *names, count));
    for (size_t i = 0; i < count; i++)
        TRY(arena_format(arena, &(*names)[i], "%s_%zu", noun, i + 1));
    return OK;
}
