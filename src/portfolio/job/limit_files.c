/* Limits from users' tables: group membership, and general linear limits. */
#include <string.h>

#include "portfolio/job/parts.h"

static char *cell(const TextTable *table, size_t row, size_t column) {
    return table->cells[row * table->columns + column];
}

static size_t find_column(const TextTable *table, const char *const *headings, size_t otherwise) {
    for (; *headings; headings++)
        if (table_text_column(table, *headings) != TABLE_ABSENT)
            return table_text_column(table, *headings);
    return otherwise;
}

/* Each asset's group. Rows that name no asset are skipped, and so a header is too. */
static Status read_membership(Arena *arena, const char *file, Labels assets, char **groups) {
    TextTable table;
    TRY(table_read_text(arena, file, &table));
    size_t name = find_column(&table, (const char *[]){"asset", "ticker", "symbol", NULL}, 0);
    size_t group = find_column(&table, (const char *[]){"group", "sector", NULL}, name == 0);
    if (table.columns < 2 || name == group)
        return FAIL(BAD_INPUT, "%s: expected the columns asset and group", file);
    char **names = NULL;
    size_t *row = NULL;
    TRY(NEW(arena, names, table.rows));
    TRY(NEW(arena, row, assets.count));
    for (size_t r = 0; r < table.rows; r++) names[r] = cell(&table, r, name);
    TRY_IN(table_match_labels(names, table.rows, assets.names, assets.count, "asset",
                              TABLE_ALLOW_EXTRA, row),
           "%s", file);
    for (size_t i = 0; i < assets.count; i++) {
        groups[i] = cell(&table, row[i], group);
        if (!*groups[i])
            return FAIL(BAD_INPUT, "%s:%zu: asset %s has no group", file, table.lines[row[i]],
                        assets.names[i]);
    }
    return OK;
}

typedef struct {
    size_t count;
    char **names, **of_asset;
    double *lower, *upper;
} Groups;

/* Groups are numbered as the assets first meet them. One group spelt two ways would get its limit
 * twice over, so near twins are refused. */
static Status list_groups(Arena *arena, size_t assets, Groups *groups) {
    TRY(NEW(arena, groups->names, assets));
    TRY(NEW(arena, groups->lower, assets));
    TRY(NEW(arena, groups->upper, assets));
    for (size_t i = 0; i < assets; i++) {
        size_t g = 0;
        while (g < groups->count && !table_same_heading(groups->names[g], groups->of_asset[i])) g++;
        if (g == groups->count) groups->names[groups->count++] = groups->of_asset[i];
        if (strcmp(groups->names[g], groups->of_asset[i]) != 0)
            return FAIL(BAD_INPUT, "the groups '%s' and '%s' look like one; spell them alike",
                        groups->names[g], groups->of_asset[i]);
        groups->lower[g] = -INFINITY, groups->upper[g] = INFINITY;
    }
    return OK;
}

static Status add_group(const Groups *groups, size_t g, Limits *limits) {
    LimitRow *limit = NULL;
    if (isinf(groups->lower[g]) && isinf(groups->upper[g])) return OK;
    TRY(limits_add(limits, groups->names[g], &limit));
    limit->lower = groups->lower[g], limit->upper = groups->upper[g];
    for (size_t i = 0; i < limits->assets.count; i++)
        limit->weights[i] = strcmp(groups->of_asset[i], groups->names[g]) == 0;
    return OK;
}

Status limits_add_groups(Job *job, Limits *limits) {
    const char *file = NULL, *key = NAME("%s.groups", limits->section);
    const char *file_key = NAME("%s.file", key), *min = NAME("%s.min", key),
               *max = NAME("%s.max", key);
    Groups groups = {0};
    TRY(job_file(job, file_key, &file));
    if (!job_has(job, min) && !job_has(job, max))
        return JOB_FAIL(job, key, "give max, min or both");
    TRY(NEW(limits->arena, groups.of_asset, limits->assets.count));
    JOB_TRY(job, file_key, read_membership(limits->arena, file, limits->assets, groups.of_asset));
    JOB_TRY(job, file_key, list_groups(limits->arena, limits->assets.count, &groups));
    Labels labels = {groups.names, groups.count, "group"};
    unsigned flags = JOB_OPTIONAL | JOB_ONE_FOR_ALL | JOB_BY_NAME;
    TRY(job_vector(job, min, labels, flags, groups.lower));
    TRY(job_vector(job, max, labels, flags, groups.upper));
    for (size_t g = 0; g < groups.count; g++) JOB_TRY(job, key, add_group(&groups, g, limits));
    return OK;
}

typedef struct {
    size_t name, min, max, *assets;
} Columns;

static bool is_remarks(const TextTable *table, size_t column, Labels assets) {
    if (!table_text_is_remarks(table, column)) return false;
    for (size_t i = 0; i < assets.count; i++)
        if (table_same_heading(cell(table, 0, column), assets.names[i])) return false;
    return true;
}

static Status find_limit_columns(Arena *arena, const TextTable *table, Labels assets,
                                 Columns *columns) {
    columns->name = find_column(table, (const char *[]){"name", "limit", NULL}, 0);
    columns->min = table_text_column(table, "min");
    columns->max = table_text_column(table, "max");
    if (columns->min == TABLE_ABSENT && columns->max == TABLE_ABSENT)
        return FAIL(BAD_INPUT, "expected the header name, min, max, and a column for each asset");
    char **labels = NULL;
    size_t *source = NULL, count = 0;
    TRY(NEW(arena, labels, table->columns));
    TRY(NEW(arena, source, table->columns));
    TRY(NEW(arena, columns->assets, assets.count));
    for (size_t c = 0; c < table->columns; c++)
        if (c != columns->name && c != columns->min && c != columns->max &&
            !is_remarks(table, c, assets))
            labels[count] = cell(table, 0, c), source[count++] = c;
    TRY(table_match_labels(labels, count, assets.names, assets.count, "asset", TABLE_ALLOW_MISSING,
                           columns->assets));
    for (size_t i = 0; i < assets.count; i++)
        if (columns->assets[i] != TABLE_ABSENT) columns->assets[i] = source[columns->assets[i]];
    return OK;
}

static Status read_if_given(const TextTable *table, size_t row, size_t column, double *value) {
    if (column == TABLE_ABSENT || !*cell(table, row, column)) return OK;
    return table_text_number(table, row, column, value);
}

static Status add_row(const TextTable *table, size_t row, const Columns *columns, Limits *limits) {
    LimitRow *limit = NULL;
    TRY_IN(limits_add(limits, cell(table, row, columns->name), &limit), "%s:%zu", table->path,
           table->lines[row]);
    TRY(read_if_given(table, row, columns->min, &limit->lower));
    TRY(read_if_given(table, row, columns->max, &limit->upper));
    for (size_t i = 0; i < limits->assets.count; i++)
        TRY(read_if_given(table, row, columns->assets[i], &limit->weights[i]));
    if (*limit->name && (isfinite(limit->lower) || isfinite(limit->upper))) return OK;
    return FAIL(BAD_INPUT, "%s:%zu: a limit needs a name, and min or max", table->path,
                table->lines[row]);
}

Status limits_add_file(const char *file, Limits *limits) {
    TextTable table;
    Columns columns;
    TRY(table_read_text(limits->arena, file, &table));
    TRY_IN(find_limit_columns(limits->arena, &table, limits->assets, &columns), "%s", file);
    if (table.rows < 2) return FAIL(BAD_INPUT, "%s has a header but no limits", file);
    for (size_t row = 1; row < table.rows; row++) TRY(add_row(&table, row, &columns, limits));
    return OK;
}
