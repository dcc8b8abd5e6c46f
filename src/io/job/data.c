#include "io/job/data.h"

#include <stdlib.h>
#include <string.h>

#include "io/job/internal.h"

static Status list_names(Job *job, const Node *node, char ***names) {
    TRY(NEW(job->arena, *names, node->count));
    size_t i = 0;
    for (const Node *item = node->first; item; item = item->next)
        (*names)[i++] = node->kind == NODE_MAPPING ? item->name : item->text;
    return OK;
}

Status job_names(Job *job, const char *path, char ***names, size_t *count) {
    const Node *node = node_find(&job->root, path);
    *names = NULL, *count = 0;
    if (!node) return OK;
    TRY(list_names(job, node, names));
    *count = node->count;
    JOB_TRY(job, path,
            table_match_labels(*names, *count, NULL, 0, "name", TABLE_ALLOW_EXTRA, NULL));
    return OK;
}

Status job_default_names(Job *job, const char *path, char *const *names, size_t count) {
    if (job_has(job, path)) return OK;
    Node *list = NULL, *items = NULL;
    TRY(job_place(job, path, NULL, &list));
    TRY(NEW(job->arena, items, count));
    list->kind = NODE_LIST;
    for (size_t i = 0; i < count; i++) {
        items[i] = (Node){.spelling = SPELT_TEXT, .text = names[i]};
        node_append(list, &items[i]);
    }
    return OK;
}

Status job_default_numbers(Job *job, const char *path, const double *values, size_t rows,
                           size_t columns) {
    SCRATCH(scratch);
    char *text = "";
    for (size_t i = 0; i < rows * columns; i++) {
        bool opens = columns > 1 && i % columns == 0,
             closes = columns > 1 && (i + 1) % columns == 0;
        TRY(arena_format(&scratch, &text, "%s%s%.17g%s,", text, opens ? "[" : "", values[i],
                         closes ? "]" : ""));
    }
    return job_default(job, path, "[%s]", text);
}

static size_t width_of(const Node *row) {
    return row->kind == NODE_SCALAR ? 1 : row->count;
}

static Status read_row(Job *job, const Node *row, const Table *table, double *values) {
    if (row->kind == NODE_SCALAR) return *values = value_as_number(row), OK;
    SCRATCH(scratch);
    size_t *column = NULL, j = 0;
    if (table->column_labels) {
        char **names = NULL;
        TRY(list_names(job, row, &names));
        TRY(NEW(&scratch, column, row->count));
        TRY(table_match_labels(table->column_labels, row->count, names, row->count, "column", 0,
                               column));
    }
    for (const Node *item = row->first; item; item = item->next, j++)
        values[column ? column[j] : j] = strtod(item->text, NULL);
    return OK;
}

static Status read_inline(Job *job, const char *path, const Node *node, Table *table) {
    const Node *first = node->kind == NODE_SCALAR ? node : node->first, *row = first;
    *table = (Table){.rows = width_of(node), .columns = first ? width_of(first) : 1};
    for (size_t i = 0; row && i < table->rows; i++, row = row->next)
        if (row->kind != first->kind || width_of(row) != table->columns)
            return NODE_FAIL(job, row, path,
                             "row %zu is not shaped like the first, which has %zu values", i + 1,
                             table->columns);
    if (node->kind == NODE_MAPPING) TRY(list_names(job, node, &table->row_labels));
    if (first && first->kind == NODE_MAPPING) TRY(list_names(job, first, &table->column_labels));
    TRY(NEW(job->arena, table->values, table->rows * table->columns));
    row = first;
    for (size_t i = 0; row && i < table->rows; i++, row = row->next)
        JOB_TRY(job, path, read_row(job, row, table, table->values + i * table->columns));
    return OK;
}

/* Reads inline data, or else sets *file. */
static Status locate(Job *job, const char *path, Table *table, const char **file) {
    *table = (Table){0};
    const Node *node = node_find(&job->root, path);
    if (!node) return JOB_FAIL(job, path, "this key is required: %s", rule_key(job, path)->help);
    if (node->spelling == SPELT_TEXT) return job_file(job, path, file);
    return read_inline(job, path, node, table);
}

Status job_raw_vector(Job *job, const char *path, size_t count, Table *table) {
    const char *file = NULL;
    TRY(locate(job, path, table, &file));
    if (file) JOB_TRY(job, path, table_read_vector(job->arena, file, count, table));
    return table->columns == 1 ? OK
                               : JOB_FAIL(job, path, "expected a list of numbers, not of rows");
}

Status job_raw_matrix(Job *job, const char *path, size_t rows, size_t columns, Table *table) {
    const char *file = NULL;
    TRY(locate(job, path, table, &file));
    if (file) JOB_TRY(job, path, table_read_matrix(job->arena, file, rows, columns, table));
    if (!file && rows == 1 && columns > 1 && table->rows == columns && table->columns == 1)
        *table = (Table){.rows = 1,
                         .columns = columns,
                         .values = table->values,
                         .column_labels = table->row_labels};
    return OK;
}

/* Where each name stands along one side of a table. */
static Status match(const Table *table, char *const *given, size_t count, const char *side,
                    Labels labels, int allow, size_t *position) {
    Status status = OK;
    if (given)
        status = table_match_labels(given, count, labels.names, labels.count, labels.noun, allow,
                                    position);
    else if (count != labels.count)
        status = FAIL(BAD_INPUT, "the number of %s is %zu, but the number of %ss is %zu", side,
                      count, labels.noun, labels.count);
    for (size_t i = 0; !given && i < labels.count; i++) position[i] = i;
    if (status != OK && table->path) error_prefix("%s", table->path);
    return status;
}

static Status arrange(const Table *table, Labels rows, Labels columns, int allow, double *values) {
    SCRATCH(scratch);
    size_t *row = NULL, *column = NULL;
    TRY(NEW(&scratch, row, rows.count));
    TRY(NEW(&scratch, column, columns.count));
    bool square = rows.names == columns.names && table->rows == table->columns;
    char **down = table->row_labels, **across = table->column_labels;
    if (square && !down) down = across;
    if (square && !across) across = down;
    if (columns.count == 1 && table->columns == 1) across = NULL; /* a title, not a name */
    TRY(match(table, down, table->rows, columns.names ? "rows" : "values", rows, allow, row));
    TRY(match(table, across, table->columns, "columns", columns, 0, column));
    for (size_t i = 0; i < rows.count; i++)
        for (size_t j = 0; j < columns.count && row[i] != TABLE_ABSENT; j++)
            values[i * columns.count + j] = table->values[row[i] * table->columns + column[j]];
    return OK;
}

Status job_arrange(Job *job, const char *path, const Table *table, Labels rows, Labels columns,
                   double *values) {
    JOB_TRY(job, path, arrange(table, rows, columns, 0, values));
    return OK;
}

Status job_matrix(Job *job, const char *path, Labels rows, Labels columns, double *values) {
    Table table;
    TRY(job_raw_matrix(job, path, rows.count, columns.count, &table));
    return job_arrange(job, path, &table, rows, columns, values);
}

Status job_vector(Job *job, const char *path, Labels labels, unsigned flags, double *values) {
    const Node *node = node_find(&job->root, path);
    if (!node && flags & JOB_OPTIONAL) return OK;
    Table table;
    TRY(job_raw_vector(job, path, labels.count, &table));
    if (flags & JOB_ONE_FOR_ALL && node && node->kind == NODE_SCALAR && !table.path) {
        for (size_t i = 0; i < labels.count; i++) values[i] = table.values[0];
        return OK;
    }
    if (flags & JOB_BY_NAME && !table.row_labels)
        return JOB_FAIL(job, path, "give one number, or a mapping of %s names to numbers",
                        labels.noun);
    int allow = flags & (table.path ? JOB_SPARSE_FILE : JOB_OPTIONAL) ? TABLE_ALLOW_MISSING : 0;
    JOB_TRY(job, path, arrange(&table, labels, JOB_ONE_COLUMN, allow, values));
    return OK;
}

Status job_ranges(Job *job, const char *path, Labels labels, double (*ranges)[2]) {
    const Node *node = node_find(&job->root, path);
    bool one_range = labels.count == 1 && node->kind == NODE_LIST && node->count == 2 &&
                     node->first->kind == NODE_SCALAR && node->last->kind == NODE_SCALAR;
    bool single = one_range || node->kind == NODE_SCALAR;
    Table table = {.rows = single ? 1 : node->count, .columns = 2};
    TRY(NEW(job->arena, table.values, 2 * table.rows));
    if (node->kind == NODE_MAPPING) TRY(list_names(job, node, &table.row_labels));
    const Node *row = single ? node : node->first;
    for (double *range = table.values; range < table.values + 2 * table.rows; range += 2) {
        if (row->spelling == SPELT_TEXT ||
            (row->kind != NODE_SCALAR && (row->kind != NODE_LIST || row->count != 2)))
            return NODE_FAIL(job, row, path, "expected [low, high] or one number for each %s",
                             labels.noun);
        value_as_range(row, range);
        if (range[0] > range[1]) return NODE_FAIL(job, row, path, "a range runs backwards");
        row = row->next;
    }
    static char *const ends[] = {"low", "high"};
    return job_arrange(job, path, &table, labels, (Labels){ends, 2, "end"}, (double *)ranges);
}

const char *job_text(const Job *job, const char *path) {
    const Node *node = node_find(&job->root, path);
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

bool job_has_formula(const Job *job, const char *path) {
    const Node *node = node_find(&job->root, path);
    for (const Node *item = node ? node->first : NULL; item; item = item->next)
        if (item->is_formula) return true;
    return node && node->is_formula;
}

Status job_formulas(Job *job, const char *path, Labels labels, const char **texts) {
    SCRATCH(scratch);
    const Node *node = node_find(&job->root, path);
    bool numbers = rule_key(job, path)->type == KEY_FORMULAS;
    for (size_t i = 0; i < labels.count; i++) texts[i] = numbers ? job_text(job, path) : NULL;
    if (!node || node->kind == NODE_SCALAR || !(numbers || job_has_formula(job, path))) return OK;
    char **names = NULL;
    const char **given = NULL;
    size_t *position = NULL, count = 0;
    TRY(NEW(&scratch, given, node->count));
    TRY(NEW(&scratch, position, labels.count));
    for (const Node *item = node->first; item; item = item->next)
        given[count++] = numbers || item->is_formula ? item->text : NULL;
    if (node->kind == NODE_MAPPING) TRY(list_names(job, node, &names));
    JOB_TRY(job, path,
            match(&(Table){0}, names, count, "values", labels, TABLE_ALLOW_MISSING, position));
    for (size_t i = 0; i < labels.count; i++)
        if (position[i] != TABLE_ABSENT) texts[i] = given[position[i]];
    return OK;
}
