/* Chooses a dated file's value columns by their headings. Where there are several fields for a name
 * (open, close, volume), the adjusted close wins. */
#include <stdlib.h>
#include <string.h>

#include "core/name.h"
#include "core/order.h"
#include "history/sheet.h"

/* In order of precedence. */
static const char *const PRICE_FIELDS[] = {"adj close",
                                           "adjusted close",
                                           "adjusted",
                                           "close adj",
                                           "adj close price",
                                           "adjusted closing price",
                                           "adj price",
                                           "adjusted price",
                                           "close",
                                           "close price",
                                           "closing price",
                                           "close/last",
                                           "px last",
                                           "last",
                                           "last price",
                                           "price",
                                           "prc",
                                           "nav",
                                           NULL};
static const char *const RETURN_FIELDS[] = {"ret", "return", "returns", NULL};
static const char *const OTHER_FIELDS[] = {
    "open",       "high",         "low",           "volume",   "vol",       "dividends",
    "change %",   "stock splits", "capital gains", "adj open", "adj high",  "adj low",
    "adj volume", "px open",      "px high",       "px low",   "px volume", "market cap",
    "open price", "high price",   "low price",     NULL};

/* A row of more headings than this is not one name's fields. */
enum { MOST_FIELDS = 40 };

typedef struct {
    char *name;
    const char *field;
} Heading;

typedef struct {
    Arena *arena;
    const TableReader *reader; /* at the first dated row */
    const SheetRequest *request;
    SheetLayout *layout;
    const TableRow *names, *fields; /* of the header; either may be null */
    Heading *headings;
} ColumnChoice;

/* Without regard to a number or a unit, as in "4. close" and "Close (USD)". */
static size_t field_rank(const char *text, const char *const *fields) {
    if (*text >= '1' && *text <= '9' && strncmp(text + 1, ". ", 2) == 0) text += strlen("1. ");
    return heading_rank(NAME("%.*s", (int)strcspn(text, "(["), text), fields);
}

static bool is_value_field(const ColumnChoice *choice, const char *text) {
    const char *stated = choice->request->layout.field;
    return (stated && table_same_heading(text, stated)) ||
           field_rank(text, PRICE_FIELDS) != TABLE_ABSENT ||
           field_rank(text, RETURN_FIELDS) != TABLE_ABSENT;
}

static bool is_field(const ColumnChoice *choice, const char *text) {
    return is_value_field(choice, text) || field_rank(text, OTHER_FIELDS) != TABLE_ABSENT;
}

static bool holds_dates(const ColumnChoice *choice, size_t column) {
    const SheetLayout *layout = choice->layout;
    return column == layout->date_column || column == layout->month_column ||
           column == layout->day_column || cell_is_date(row_cell(&choice->reader->row, column));
}

/* LOW and OPEN are tickers too, so a row of fields must have a price or a return. */
static bool is_field_row(const ColumnChoice *choice, const TableRow *row) {
    const char *stated = choice->request->layout.field;
    size_t fields = 0, values = 0, filled = 0;
    if (stated && row_find(row, stated) != TABLE_ABSENT) return true;
    if (choice->request->kind == SERIES_PREDICTORS) return false;
    for (size_t column = 0; column < row->count; column++) {
        if (holds_dates(choice, column) || !*row->cells[column]) continue;
        filled += !cell_is_words(row_cell(&choice->reader->row, column));
        fields += is_field(choice, row->cells[column]);
        values += is_value_field(choice, row->cells[column]);
    }
    return values && (2 * fields > filled || (fields >= 4 && filled <= MOST_FIELDS));
}

static Status count_distinct(const ColumnChoice *choice, const TableRow *row, size_t *distinct) {
    SCRATCH(scratch);
    char **cells = NULL;
    size_t count = 0;
    TRY(NEW(&scratch, cells, row->count));
    for (size_t column = 0; column < row->count; column++)
        if (*row->cells[column] && !holds_dates(choice, column))
            cells[count++] = row->cells[column];
    qsort((void *)cells, count, sizeof(char *), compare_strings);
    *distinct = 0;
    for (size_t i = 0; i < count; i++) *distinct += !i || strcmp(cells[i - 1], cells[i]) != 0;
    return OK;
}

/* The names are in the row with the most distinct cells. Of equals, the one that calls itself
 * tickers wins, then the one that names the dates, and then the first of labelled rows or the last
 * of unlabelled ones. */
static Status choose_rows(ColumnChoice *choice, const HeaderRows *block) {
    const TableRow *last = &block->rows[block->count - 1];
    choice->layout->header = *last;
    size_t best = 0, candidates = 0, stated = choice->request->layout.header_line;
    for (const TableRow *row = block->rows; row <= last; row++) {
        const char *corner = row_cell(row, choice->layout->date_column);
        bool labelled = *corner && corner[strlen(corner) - 1] == ':' && row->count == last->count;
        if (row < last && row->line != stated && !labelled && note_is_prose(row->cells[0]))
            continue;
        if (is_field_row(choice, row)) {
            choice->fields = row;
            continue;
        }
        size_t score = 0;
        TRY(count_distinct(choice, row, &score));
        bool tickers = heading_names_tickers(NAME("%.*s", (int)strcspn(corner, ":"), corner));
        score = row->line == stated ? SIZE_MAX
                                    : 4 * score + (tickers                       ? 3
                                                   : heading_names_dates(corner) ? 2
                                                                                 : 1);
        if (score > best || (score == best && !*corner)) best = score, choice->names = row;
        candidates++;
    }
    if (choice->names && candidates > 1 && !stated)
        notice("%s: of several header rows, line %zu is taken for the names; `header_line` "
               "chooses another",
               choice->reader->path, choice->names->line);
    if (choice->names) choice->layout->header = *choice->names;
    if (choice->fields) choice->layout->header = *choice->fields;
    return OK;
}

/* A merged cell leaves the rest of its span empty. */
static char *spanning_cell(const TableRow *row, size_t column, size_t least) {
    column = size_min(column, row->count - 1);
    while (column > least && !*row->cells[column]) column--;
    return row->cells[column];
}

/* AAPL.Adjusted or Adj Close_AAPL; the longest field wins. */
static Status split_heading(const ColumnChoice *choice, const char *text, Heading *heading) {
    for (const char *at = strpbrk(text, "._ :"); at; at = strpbrk(at + 1, "._ :")) {
        if (at - text > TABLE_MAX_LABEL_BYTES) break;
        char *left = NULL, *right = NULL;
        TRY(arena_format(choice->arena, &left, "%.*s", (int)(at - text), text));
        TRY(arena_format(choice->arena, &right, "%.*s", TABLE_MAX_LABEL_BYTES, at + 1));
        if (is_field(choice, left)) *heading = (Heading){right, left};
        if (!is_field(choice, right)) continue;
        *heading = (Heading){left, right};
        break;
    }
    return OK;
}

/* Headings are split only if all can be, and some field is a price or a return. */
static Status split_headings(ColumnChoice *choice) {
    const TableRow *header = &choice->layout->header;
    Heading *split = NULL;
    bool valued = false;
    TRY(NEW(choice->arena, split, header->count));
    for (size_t column = 0; column < header->count; column++) {
        if (holds_dates(choice, column) || !*header->cells[column]) continue;
        TRY(split_heading(choice, header->cells[column], &split[column]));
        if (!split[column].field) return OK;
        valued |= is_value_field(choice, split[column].field);
    }
    if (valued) choice->headings = split;
    return OK;
}

static size_t find_name_column(const ColumnChoice *choice) {
    const TableRow *header = &choice->layout->header;
    size_t named = TABLE_ABSENT, fields = 0;
    for (size_t column = 0; column < header->count; column++) {
        const char *heading = header->cells[column], *cell = row_cell(&choice->reader->row, column);
        fields += is_field(choice, heading) || table_same_heading(heading, "value");
        if (holds_dates(choice, column)) continue;
        if (table_same_heading(heading, "ticker") || table_same_heading(heading, "symbol"))
            return column;
        if (named == TABLE_ABSENT && heading_names_labels(heading)) named = column;
        if (header->count == 3 && named == column && cell_is_words(cell)) return column;
    }
    return fields && header->count <= 2 * (size_t)MOST_FIELDS ? named : TABLE_ABSENT;
}

/* Terminals export each name's values beside a column of dates of its own, headed as the first. */
static Status find_own_dates(ColumnChoice *choice) {
    SheetLayout *layout = choice->layout;
    const TableRow *header = &layout->header;
    const char *first = row_cell(header, layout->date_column);
    size_t *dates = NULL, current = layout->date_column;
    TRY(NEW(choice->arena, dates, header->count));
    for (size_t column = 0; column < header->count; column++) {
        if (column > current + 1 && column + 1 < header->count && holds_dates(choice, column) &&
            strncmp(header->cells[column], first, strlen(first)) == 0)
            current = column;
        dates[column] = current;
    }
    if (current != layout->date_column) layout->own_dates = dates;
    return OK;
}

/* Whether `assets` names the header's own cells, and so chooses columns outright. */
static bool is_chosen_outright(const ColumnChoice *choice) {
    const SheetRequest *request = choice->request;
    if (!request->names || request->layout.name_column) return false;
    for (size_t i = 0; i < request->name_count; i++) {
        size_t matches = 0;
        for (size_t column = 0; column < choice->layout->header.count; column++)
            matches += strcmp(choice->layout->header.cells[column], request->names[i]) == 0;
        if (matches != 1) return false;
    }
    return true;
}

static Status describe(ColumnChoice *choice) {
    SheetLayout *layout = choice->layout;
    const TableRow *header = &layout->header;
    const char *stated = choice->request->layout.name_column;
    for (size_t column = 0; column < header->count; column++)
        choice->headings[column].name = header->cells[column];
    if (is_chosen_outright(choice)) return OK;
    bool predictors = choice->request->kind == SERIES_PREDICTORS;
    if (stated && (layout->name_column = row_find(header, stated)) == TABLE_ABSENT)
        return FAIL_AT(choice->reader->path, header->line, "no heading is `name_column`, \"%s\"",
                       stated);
    if (!stated && !predictors) layout->name_column = find_name_column(choice);
    bool is_long = layout->name_column != TABLE_ABSENT;
    if (!is_long && !choice->fields) return predictors ? OK : split_headings(choice);
    for (size_t column = 0; column < header->count; column++) {
        size_t least = layout->own_dates ? layout->own_dates[column] : 1;
        char *name =
            choice->names && !is_long ? spanning_cell(choice->names, column, least) : layout->stem;
        choice->headings[column] =
            (Heading){name, is_long || layout->own_dates ? header->cells[column]
                                                         : spanning_cell(header, column, 1)};
    }
    return OK;
}

/* Lower is better. A long table's "value", or any column of numbers, needs no known field. */
static size_t rank_column(const ColumnChoice *choice, size_t column) {
    const char *field = choice->headings[column].field, *stated = choice->request->layout.field;
    if (stated) return field && table_same_heading(field, stated) ? 0 : TABLE_ABSENT;
    if (!field) return 0;
    SeriesKind kind = choice->request->kind;
    size_t rank = field_rank(field, kind == SERIES_PRICES ? PRICE_FIELDS : RETURN_FIELDS);
    if (rank != TABLE_ABSENT || choice->layout->name_column == TABLE_ABSENT) return rank;
    if (table_same_heading(field, "value")) return LENGTH(PRICE_FIELDS);
    bool unknown =
        !is_field(choice, field) && !cell_is_words(row_cell(&choice->reader->row, column));
    return unknown && !choice->fields ? LENGTH(PRICE_FIELDS) + 1 : TABLE_ABSENT;
}

static bool is_ignored(const ColumnChoice *choice, size_t column, bool *used) {
    const LayoutSettings *stated = &choice->request->layout;
    const char *name = choice->headings[column].name;
    bool ignored = false;
    for (size_t i = 0; i < stated->ignored_count; i++)
        if ((name && labels_equal(stated->ignored[i], name)) ||
            labels_equal(stated->ignored[i], choice->layout->header.cells[column]))
            ignored = used[i] = true;
    return ignored;
}

static Status list_columns(ColumnChoice *choice) {
    SheetLayout *layout = choice->layout;
    const LayoutSettings *stated = &choice->request->layout;
    const TableRow *row = &choice->reader->row;
    bool *used = NULL;
    TRY(NEW(choice->arena, used, stated->ignored_count));
    for (size_t column = 0, best = TABLE_ABSENT; column < layout->header.count; column++) {
        char *name = choice->headings[column].name;
        bool unnamed = !name || !*name;
        if (is_ignored(choice, column, used) || holds_dates(choice, column) ||
            column == layout->name_column)
            continue;
        if (unnamed && (column == 0 || !number_is_valid(row_cell(row, column)))) continue;
        if (unnamed) return reader_refuse(choice->reader, row, column, "is under no heading");
        size_t rank = rank_column(choice, column);
        if (rank < best) best = rank, layout->count = 0;
        if (rank != best || rank == TABLE_ABSENT) continue;
        layout->columns[layout->count] = column;
        layout->names[layout->count++] = name;
        layout->by_field = choice->headings[column].field != NULL;
    }
    for (size_t i = 0; i < stated->ignored_count && layout->name_column == TABLE_ABSENT; i++)
        if (!used[i])
            return FAIL_AT(choice->reader->path, layout->header.line,
                           "no heading is \"%.60s\", which `ignore` lists", stated->ignored[i]);
    return OK;
}

static Status check_columns(const ColumnChoice *choice) {
    const SheetLayout *layout = choice->layout;
    const char *path = choice->reader->path, *field = choice->request->layout.field;
    size_t line = layout->header.line;
    if (!layout->count && field)
        return FAIL_AT(path, line, "no heading is the `field` \"%s\"", field);
    if (!layout->count)
        return FAIL_AT(path, line, "no column holds %s; or name the column's `field`",
                       choice->request->kind == SERIES_PRICES
                           ? "prices, under a heading such as \"Adj Close\""
                           : "returns; give a file of prices as `prices`");
    if (layout->name_column != TABLE_ABSENT && layout->count > 1)
        return FAIL_AT(path, line,
                       "each row holds one name with several values, such as \"%s\" and \"%s\"; "
                       "choose one with `field`",
                       layout->header.cells[layout->columns[0]],
                       layout->header.cells[layout->columns[1]]);
    if (labels_check(path, layout->names, layout->count, NULL, line) == OK) return OK;
    if (!strstr(error_message(), "repeated")) return BAD_INPUT;
    return FAIL(
        BAD_INPUT,
        "%s; each name needs one column, so mend the header, or set `header_line` or `field`",
        error_message());
}

/* A file with one name's fields gives that name by its own. */
static Status name_by_file(Arena *arena, const char *path, char **stem) {
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    const char *ending = strcasestr(base, ".csv");
    return arena_format(arena, stem, "%.*s", (int)(ending ? (size_t)(ending - base) : strlen(base)),
                        base);
}

Status layout_choose_columns(Arena *arena, const TableReader *reader, const SheetRequest *request,
                             const HeaderRows *block, SheetLayout *layout) {
    ColumnChoice choice = {.arena = arena, .reader = reader, .request = request, .layout = layout};
    TRY(name_by_file(arena, reader->path, &layout->stem));
    TRY(choose_rows(&choice, block));
    /* The last of the merged cells above the names ends before they do. */
    if (choice.fields && choice.names && choice.names->count > layout->header.count)
        TRY(row_widen(arena, &layout->header, choice.names->count));
    TRY(NEW(arena, choice.headings, layout->header.count));
    TRY(NEW(arena, layout->columns, layout->header.count));
    TRY(NEW(arena, layout->names, layout->header.count));
    TRY(find_own_dates(&choice));
    TRY(describe(&choice));
    TRY(list_columns(&choice));
    return check_columns(&choice);
}
