/* Checking one key's value, and respelling it so that equal values have equal text. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/job/internal.h"

typedef struct {
    Job *job;
    const Key *key;
    const char *path;
} KeySite;

#define REFUSE(site, node, ...) NODE_FAIL((site)->job, node, (site)->path, __VA_ARGS__)

bool value_as_flag(const char *text, bool *flag) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0) return *flag = i % 2, true;
    return false;
}

double value_as_number(const Node *node) {
    return node->is_formula ? 0 : strtod(node->text, NULL);
}

void value_as_range(const Node *node, double *range) {
    range[0] = strtod((node->first ? node->first : node)->text, NULL);
    range[1] = strtod((node->last ? node->last : node)->text, NULL);
}

/* Decimal numbers, and YAML's and C's words for NaN and infinity, which both give NaN. */
static bool as_number(const char *text, double *value) {
    const char *word = text + strspn(text, "+-.");
    *value = NAN;
    if (strcasecmp(word, "nan") == 0 || strcasecmp(word, "inf") == 0) return true;
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && !text[strspn(text, "0123456789+-.eE")];
}

static Status expect_scalar(const KeySite *site, const Node *node, const char *what) {
    if (node->kind != NODE_SCALAR)
        return REFUSE(site, node, "expected %s, not a %s", what,
                      node->kind == NODE_LIST ? "list" : "mapping; check the indentation");
    return *node->text ? OK : REFUSE(site, node, "expected %s, but there is no value", what);
}

static Status check_bounds(const KeySite *site, const Node *node, double value) {
    const Key *key = site->key;
    bool above = key->flags & KEY_ABOVE_LOW;
    if (!isfinite(value)) return REFUSE(site, node, "'%.40s' is not a finite number", node->text);
    if (key->low == 0 && key->high == 0) return OK;
    if (above ? value <= key->low : value < key->low)
        return REFUSE(site, node, "must be %s %.15g, not %.40s", above ? "above" : "at least",
                      key->low, node->text);
    if (value <= key->high) return OK;
    return REFUSE(site, node, "must be at most %.15g, not %.40s", key->high, node->text);
}

/* The shortest text that gives the value back. YAML 1.1 readers need a point before an exponent. */
static Status spell_number(const KeySite *site, Node *node, double value) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value == 0 ? 0 : value);
        if (strtod(text, NULL) == value) break;
    }
    node->spelling = SPELT_PLAIN;
    size_t head = strcspn(text, ".e");
    if (text[head] != 'e' && strcmp(text, node->text) == 0) return OK;
    return arena_format(site->job->arena, &node->text, "%.*s%s%s", (int)head, text,
                        text[head] == 'e' ? ".0" : "", text + head);
}

static Status check_number(const KeySite *site, Node *node) {
    double value = 0;
    TRY(expect_scalar(site, node, "a number"));
    if (!as_number(node->text, &value))
        return REFUSE(site, node, "'%.40s' is not a number%s", node->text,
                      strpbrk(node->text, "%,") ? "; write fractions with a point, as in 0.05"
                                                : "");
    TRY(check_bounds(site, node, value));
    return spell_number(site, node, value);
}

static Status check_count(const KeySite *site, Node *node) {
    double value = 0;
    TRY(expect_scalar(site, node, "a whole number"));
    if (!as_number(node->text, &value) || value != floor(value))
        return REFUSE(site, node, "'%.40s' is not a whole number", node->text);
    TRY(check_bounds(site, node, value));
    if (site->key->flags & KEY_EVEN && fmod(value, 2) != 0)
        return REFUSE(site, node, "must be even, as paths come in mirrored pairs, not %.0f", value);
    return spell_number(site, node, value);
}

/* Digits are read exactly; 1e6 and the like only while a double is exact. */
static Status check_seed(const KeySite *site, Node *node) {
    TRY(expect_scalar(site, node, "a whole number"));
    errno = 0;
    uint64_t seed = strtoull(node->text, NULL, 10);
    double value = 0;
    if (errno || node->text[strspn(node->text, "0123456789")]) {
        if (!as_number(node->text, &value) || value != floor(value) || value < 0 || value >= 0x1p53)
            return REFUSE(site, node, "'%.40s' is not a whole number from 0 to %" PRIu64,
                          node->text, UINT64_MAX);
        seed = (uint64_t)value;
    }
    node->spelling = SPELT_PLAIN;
    return arena_format(site->job->arena, &node->text, "%" PRIu64, seed);
}

static Status check_flag(const KeySite *site, Node *node) {
    bool flag = false;
    TRY(expect_scalar(site, node, "true or false"));
    if (!value_as_flag(node->text, &flag))
        return REFUSE(site, node, "expected true or false, not '%.40s'", node->text);
    node->text = flag ? "true" : "false", node->spelling = SPELT_PLAIN;
    return OK;
}

Status value_choices(Arena *arena, const Key *key, char **list) {
    *list = "";
    for (const char *const *choice = key->choices; *choice; choice++)
        TRY(arena_format(arena, list, "%s%s%s", *list, **list ? ", " : "", *choice));
    return OK;
}

static Status check_choice(const KeySite *site, Node *node) {
    TRY(expect_scalar(site, node, "a word"));
    node->spelling = SPELT_PLAIN;
    for (const char *const *choice = site->key->choices; *choice; choice++)
        if (strcasecmp(*choice, node->text) == 0)
            return arena_format(site->job->arena, &node->text, "%s", *choice);
    char *list = NULL;
    TRY(value_choices(site->job->arena, site->key, &list));
    return REFUSE(site, node, "'%.40s' is not one of %s", node->text, list);
}

static Status check_text(const KeySite *site, Node *node) {
    node->spelling = SPELT_TEXT;
    return expect_scalar(site, node, "text");
}

/* Makes the name absolute. The file may be missing, since a result's job may outlive its inputs. */
static Status check_file(const KeySite *site, Node *node) {
    TRY(expect_scalar(site, node, "a file name"));
    Job *job = site->job;
    char *beside = node->text, found[PATH_MAX];
    if (*beside != '/') TRY(arena_format(job->arena, &beside, "%s/%s", job->folder, node->text));
    node->spelling = SPELT_TEXT;
    bool exists = realpath(beside, found) || (node->set && realpath(node->text, found));
    TRY(arena_format(job->arena, &node->text, "%s", exists ? found : beside));
    node->names_file = true;
    return job_list_file(job, site->path, node->text);
}

typedef Status Check(const KeySite *site, Node *node);

static Status check_each(const KeySite *site, Node *node, Check *check) {
    for (Node *item = node->first; item; item = item->next) TRY(check(site, item));
    return OK;
}

/* One value stands for a list of one. */
static Status check_list(const KeySite *site, Node *node, Check *check) {
    if (node->kind == NODE_MAPPING) return REFUSE(site, node, "expected a list, as in [a, b]");
    if (node->kind == NODE_SCALAR) {
        Node *item = NULL;
        TRY(NEW(site->job->arena, item, 1));
        *item = (Node){.text = node->text, .line = node->line, .set = node->set};
        node->kind = NODE_LIST;
        node_append(node, item);
    }
    if (node->count > site->key->capacity)
        return REFUSE(site, node, "%zu values are more than the limit of %zu", node->count,
                      site->key->capacity);
    return check_each(site, node, check);
}

static Status check_range(const KeySite *site, Node *node) {
    if (node->kind == NODE_SCALAR) return check_number(site, node);
    if (node->kind != NODE_LIST || node->count != 2)
        return REFUSE(site, node, "expected [low, high] or one number");
    TRY(check_each(site, node, check_number));
    double range[2];
    value_as_range(node, range);
    if (range[0] <= range[1]) return OK;
    return REFUSE(site, node, "the range [%g, %g] runs backwards", range[0], range[1]);
}

/* A number, however badly written. */
static bool looks_numeric(const char *text) {
    double value = 0;
    return as_number(text, &value) || !text[strspn(text, "0123456789.,%- ")];
}

/* Inside YAML's braces and brackets a comma ends the value, and the rest becomes the next item. */
static Status check_formula(const KeySite *site, Node *node) {
    TRY(expect_scalar(site, node, "a number or a formula"));
    if (looks_numeric(node->text)) return check_number(site, node);
    int open = 0;
    for (const char *c = node->text; *c; c++) open += (*c == '(') - (*c == ')');
    if (open > 0 && node->next && node->next->line == node->line)
        return REFUSE(site, node,
                      "column %zu: the formula '%.60s' is cut by a comma, which ends a value "
                      "inside { } or [ ]; put the whole formula in quotes",
                      strlen(node->text) + 1, node->text);
    node->spelling = SPELT_TEXT;
    node->is_formula = true;
    return OK;
}

static Status check_formulas(const KeySite *site, Node *node) {
    return node->kind == NODE_SCALAR ? check_formula(site, node)
                                     : check_each(site, node, check_formula);
}

static Status check_definition(const KeySite *site, Node *node) {
    if (node->kind != NODE_MAPPING) return check_formula(site, node);
    for (Node *item = node->first; item; item = item->next) {
        char path[JOB_MAX_PATH];
        node_join(path, site->path, item->name);
        KeySite inner = {site->job, site->key, path};
        bool file = strcmp(item->name, "file") == 0;
        if (!file && strcmp(item->name, "column") != 0)
            return REFUSE(&inner, item, "unknown key; a table has the keys file and column");
        TRY(file ? check_file(&inner, item) : check_text(&inner, item));
    }
    return OK;
}

static Status check_row(const KeySite *site, Node *node) {
    if (node->kind != NODE_SCALAR) return check_each(site, node, check_number);
    return site->key->flags & KEY_OR_FORMULA ? check_formula(site, node) : check_number(site, node);
}

static Status check_data(const KeySite *site, Node *node) {
    if (node->kind != NODE_SCALAR) return check_each(site, node, check_row);
    TRY(expect_scalar(site, node, "numbers or a file name"));
    return looks_numeric(node->text) ? check_number(site, node) : check_file(site, node);
}

Status value_check(Job *job, const Key *key, Node *node, const char *path) {
    static Check *const checks[] = {[KEY_FLAG] = check_flag,
                                    [KEY_NUMBER] = check_number,
                                    [KEY_COUNT] = check_count,
                                    [KEY_SEED] = check_seed,
                                    [KEY_CHOICE] = check_choice,
                                    [KEY_RANGE] = check_range,
                                    [KEY_TEXT] = check_text,
                                    [KEY_FILE] = check_file,
                                    [KEY_DATA] = check_data,
                                    [KEY_FORMULAS] = check_formulas,
                                    [KEY_DEFINITION] = check_definition};
    KeySite site = {job, key, path};
    if (key->type == KEY_SWITCH) return OK; /* as a default; the keys under it are checked singly */
    if (key->type == KEY_NUMBER && key->flags & KEY_OR_FORMULA) return check_formula(&site, node);
    if (key->type == KEY_COUNTS) return check_list(&site, node, check_count);
    if (key->type == KEY_NAMES) return check_list(&site, node, check_text);
    return checks[key->type](&site, node);
}
