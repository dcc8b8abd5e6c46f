/* Vectors and matrices: reads a grid, then decides if its first row and column are labels. */
#include <math.h>
#include <string.h>

#include "io/table/reader.h"

/* A table of numbers as it stands in its file, before it is known whether its first row and first
 * column are labels. Those stay text; the other cells are numbers already. */
typedef struct {
    TableReader reader;
    TableRow header; /* no cells if there is none, or if it is `first` */
    TableRow first;
    size_t rows, width;
    double *values; /* rows x width, without row 0 and column 0 */
    char **leads;   /* each row's first cell */
    size_t *lines;
    size_t *columns; /* width: the file's column of each, which passes over names and remarks */
    TableRow model;  /* the first row, as wide as any may be */
} Grid;

/* The last note is the header if it is as wide as the rows, or lacks only the corner. Otherwise
 * it is a title, unless it stands where a row would or looks like a header of another width. */
static Status choose_header(Grid *grid, const TableRow *last, const TableRow *previous) {
    size_t width = grid->width;
    if (!last->cells) return OK;
    bool prose = note_is_prose(last->cells[0]);
    if (last->count == width || (last->count + 1 == width && width > 2 && !last->padded)) {
        grid->header = *last;
        return OK;
    }
    if (last->padded && last->count + 1 == width && previous->cells && previous->count >= width &&
        !prose && !note_is_prose(previous->cells[0]))
        return reader_number(&grid->reader, last, last->count, &(double){0});
    bool under_header =
        previous->cells && previous->count == width && !note_is_prose(previous->cells[0]);
    bool harmless = prose || grid->first.after_blank || (last->count == 1 && !last->padded) ||
                    heading_names_labels(grid->first.cells[0]) || !*grid->first.cells[0];
    if (!last->count || (harmless && !under_header)) return OK;
    return FAIL_AT(grid->reader.path, last->line,
                   "%zu cell(s), from \"%.60s\", but line %zu has %zu", last->count, last->cells[0],
                   grid->first.line, width);
}

/* A wordy row under a header of its own width is a row of damaged cells, unless it starts as a
 * header does. */
static Status check_no_second_header(const Grid *grid, const TableRow *last,
                                     const TableRow *previous) {
    size_t width = grid->model.count, count = last->count;
    if (!count || last->after_blank || previous->count != count || count + 1 < width) return OK;
    if (note_is_prose(previous->cells[0]) || (count == 1 && previous->line + 1 < last->line))
        return OK;
    if (count > 1 && heading_names_labels(last->cells[0]) &&
        !heading_names_labels(previous->cells[0]))
        return OK;
    if (count != width && (width <= 2 || last->padded || count > width + 1)) return OK;
    size_t column = count - 1;
    for (size_t c = column; c > 0; c--)
        if (number_is_valid(row_cell(&grid->model, c))) column = c;
    return reader_refuse(
        &grid->reader, last, column,
        "is not a finite number; mend it, or remove the line if it is a second header");
}

/* Under a header, a column that starts with words holds names or remarks, and so do dates and one
 * that only the header reaches. Of those, a column of tickers or else the first gives
 * the labels. */
static Status pass_over_text(Arena *arena, Grid *grid, TableRow *last) {
    const TableRow *row = &grid->model;
    bool remarks = last->cells && last->count == row->count + 1 &&
                   heading_names_remarks(last->cells[row->count]);
    bool headed = last->cells && (last->count == row->count || remarks);
    size_t lead = 0;
    if (remarks) TRY(row_widen(arena, &grid->model, last->count));
    TRY(NEW(arena, grid->columns, row->count));
    for (size_t c = row->count; headed && c-- > 0;)
        if (heading_names_tickers(last->cells[c]) && !number_has_fraction(row->cells[c])) lead = c;
    grid->columns[grid->width++] = lead;
    for (size_t c = 0; c < row->count; c++) {
        bool text =
            headed && (cell_is_words(row->cells[c]) || heading_names_remarks(last->cells[c]) ||
                       table_same_heading(last->cells[c], "date") ||
                       (!*row->cells[c] && heading_names_labels(last->cells[c])));
        if (c != lead && !text) grid->columns[grid->width++] = c;
    }
    if (grid->width == 1 && row->count > 1)
        for (grid->width = 0; grid->width < row->count; grid->width++)
            grid->columns[grid->width] = grid->width;
    grid->first = *row;
    TRY(row_widen(arena, &grid->first, grid->width));
    for (size_t c = 0; c < grid->width; c++) grid->first.cells[c] = row->cells[grid->columns[c]];
    if (!headed) return OK;
    char **headings = last->cells;
    TRY(row_widen(arena, last, grid->width));
    for (size_t c = 0; c < grid->width; c++) last->cells[c] = headings[grid->columns[c]];
    return OK;
}

/* A quantity in a column that was passed over shows that its first cell was a damaged number. */
static Status check_text_columns(const Grid *grid) {
    const TableRow *row = &grid->reader.row;
    for (size_t c = 0, next = 1; grid->width < grid->model.count && c < row->count; c++) {
        bool kept = next < grid->width && grid->columns[next] == c;
        next += kept;
        if (!kept && c != grid->columns[0] && number_is_valid(row->cells[c]) &&
            !number_is_digits(row->cells[c]))
            return reader_refuse(&grid->reader, &grid->model, c, "is not a finite number");
    }
    return OK;
}

static Status read_head(Arena *arena, Grid *grid) {
    TableReader *reader = &grid->reader;
    TableRow last = {0}, previous = {0};
    for (size_t notes = 0; !reader->row.count || note_is_wordy(&reader->row); notes++) {
        if (!reader->row.count || notes > TABLE_MAX_NOTES)
            return FAIL(BAD_INPUT,
                        "%s has no row of numbers up to line %zu, which starts \"%.60s\"; "
                        "separate cells by commas, semicolons or tabs",
                        reader->path, last.line, row_cell(&last, 0));
        previous = last;
        TRY(reader_keep(arena, reader, reader->row.count, &last));
        TRY(reader_next(reader));
        if (note_skips_units(reader->path, &reader->row)) TRY(reader_next(reader));
    }
    TRY(reader_keep(arena, reader, reader->row.count, &grid->model));
    TRY(check_no_second_header(grid, &last, &previous));
    TRY(pass_over_text(arena, grid, &last));
    return choose_header(grid, &last, &previous);
}

static Status read_row(Arena *arena, Grid *grid, List *values, List *leads, List *lines) {
    TableReader *reader = &grid->reader;
    TRY(reader_check_width(reader, &grid->model, grid->model.count));
    TRY(check_text_columns(grid));
    TRY(reader_check_size(reader, grid->rows + 1, values->count + grid->width));
    double *row = list_extend(values, grid->width);
    if (!row) return FAILED;
    for (size_t column = 1; column < grid->width && grid->rows > 0; column++)
        TRY(reader_number(reader, &reader->row, grid->columns[column], &row[column]));
    TableRow lead;
    TRY(reader_keep(arena, reader, grid->columns[0] + 1, &lead));
    TRY(list_append(leads, (const void *)&lead.cells[grid->columns[0]], 1));
    grid->rows++;
    return list_append(lines, &lead.line, 1);
}

/* Where labels hold spaces, a label that has lost its numbers would pass for a footer. */
static bool at_footer(const Grid *grid, const List *leads) {
    const TableRow *row = &grid->reader.row;
    if (!grid->rows || !note_starts_footer(&grid->reader, grid->width)) return false;
    const char *above = ((char **)leads->items)[grid->rows - 1];
    return row->after_blank || strchr(row->cells[0], ':') || !strchr(above, ' ');
}

/* The file stays open in `scratch`; all else is in `arena`. */
static Status grid_read(Arena *arena, Arena *scratch, const char *path, Grid *grid) {
    *grid = (Grid){0};
    List *values = NULL, *leads = NULL, *lines = NULL;
    TRY(list_create(arena, sizeof(double), &values));
    TRY(list_create(arena, sizeof(char *), &leads));
    TRY(list_create(arena, sizeof(size_t), &lines));
    TRY(reader_open(scratch, path, &grid->reader));
    TRY(read_head(arena, grid));
    do {
        TRY(read_row(arena, grid, values, leads, lines));
        TRY(reader_next(&grid->reader));
    } while (grid->reader.row.count && !at_footer(grid, leads));
    grid->values = values->items;
    grid->leads = (char **)leads->items;
    grid->lines = lines->items;
    return note_skip_footer(&grid->reader);
}

typedef struct {
    size_t rows, columns; /* expected, or 0 */
    bool vector;
} ExpectedShape;

/* What a run of cells is made of. Codes are whole numbers, which may be labels or values. */
typedef struct {
    size_t words, codes, quantities, gaps;
    bool zero_led; /* such as 0700 */
} CellCounts;

static CellCounts count_cells(char *const *cells, size_t count) {
    CellCounts counts = {0};
    for (size_t i = 0; i < count; i++) {
        const char *cell = cells[i];
        if (number_is_digits(cell)) {
            counts.codes++;
            counts.zero_led |= cell[0] == '0' && cell[1];
        } else if (number_is_valid(cell) || number_is_damaged(cell)) {
            counts.quantities++;
        } else if (number_is_missing(cell)) {
            counts.gaps++;
        } else {
            counts.words++;
        }
    }
    return counts;
}

static bool is_corner(const char *cell) {
    return !*cell || heading_names_labels(cell) || table_same_heading(cell, "date");
}

/* Whether the first row, which holds numbers, names the columns all the same. */
static bool first_row_is_header(const Grid *grid, ExpectedShape shape) {
    char *const *cells = grid->first.cells;
    if (grid->rows < 2 || (grid->header.count && !note_is_prose(grid->header.cells[0])))
        return false;
    CellCounts counts = count_cells(cells + 1, grid->width - 1);
    if (counts.quantities || count_cells(cells, 1).quantities) return false;
    if (is_corner(cells[0]) && grid->width > 1) return true;
    if (shape.vector)
        return grid->rows == 2 && grid->width > 1 &&
               (grid->width > 2 || count_cells(grid->leads + 1, 1).quantities);
    if (shape.rows && grid->rows != shape.rows + 1) return false;
    if (shape.rows || counts.zero_led) return true;
    if (number_is_digits(cells[0])) return grid->rows == grid->width + 1 && strlen(cells[0]) > 1;
    for (size_t i = 1; i < grid->rows && grid->width > 1; i++)
        if (strcmp(grid->leads[i], cells[1]) == 0) return true;
    return counts.words > 0 && grid->rows == grid->width + 1;
}

static bool first_column_is_labels(const Grid *grid, size_t skipped, ExpectedShape shape) {
    size_t rows = grid->rows - skipped, width = grid->width;
    const TableRow *header = &grid->header;
    if (width == 1) return false;
    if (header->count && (header->count < width || is_corner(header->cells[0]))) return true;
    CellCounts counts = count_cells(grid->leads + skipped, rows);
    if (counts.quantities) return counts.words > counts.quantities;
    if (counts.words || counts.zero_led) return true;
    if (shape.vector) return width == 2 && (rows > 1 || shape.rows == 1);
    return width == (shape.columns ? shape.columns : rows) + 1;
}

/* 0,05 on each line is a column with decimal commas, not a label and a whole number. */
static Status check_not_decimal_commas(const Grid *grid, ExpectedShape shape) {
    const TableRow *first = &grid->first;
    const TableReader *reader = &grid->reader;
    if (reader->delimiter != ',' || reader->decimal || grid->width != 2 || grid->header.count)
        return OK;
    if (!shape.vector && shape.columns != 1) return OK;
    if (grid->rows == 1 && shape.rows == 2) return OK;
    if (!number_is_valid(first->cells[0]) || !number_is_digits(first->cells[1])) return OK;
    return FAIL_AT(reader->path, first->line,
                   "\"%.30s,%.30s\" may be two cells or one number with a decimal comma; write "
                   "decimal points, or give each column a heading",
                   first->cells[0], first->cells[1]);
}

/* Reads the cells that were left as text, and closes the gaps that labels leave. */
static Status gather_values(Grid *grid, size_t skipped_rows, size_t skipped_columns) {
    size_t width = grid->width, columns = width - skipped_columns;
    for (size_t column = 1; column < width && !skipped_rows; column++)
        TRY(reader_number(&grid->reader, &grid->model, grid->columns[column],
                          &grid->values[column]));
    for (size_t i = skipped_rows; i < grid->rows; i++) {
        double *row = grid->values + i * width;
        TableRow lead = {.cells = &grid->leads[i], .count = 1, .line = grid->lines[i]};
        if (!skipped_columns) TRY(reader_number(&grid->reader, &lead, 0, row));
        memmove(grid->values + (i - skipped_rows) * columns, row + skipped_columns,
                columns * sizeof(double));
    }
    return OK;
}

/* A spreadsheet's row of sums would pass for one more asset. */
static Status check_no_total(const Table *table, size_t last_line) {
    size_t last = table->rows - 1;
    const char *label = table->row_labels[last];
    if (last == 0 || !table_same_heading(label, "total")) return OK;
    for (size_t j = 0; j < table->columns; j++) {
        double sum = 0, size = 0;
        for (size_t i = 0; i < last; i++) {
            sum += table->values[i * table->columns + j];
            size += fabs(table->values[i * table->columns + j]);
        }
        if (fabs(table->values[last * table->columns + j] - sum) > 0.01 * size) return OK;
    }
    return FAIL_AT(table->path, last_line, "\"%s\" is the sum of the rows above; remove that row",
                   label);
}

static Status read_table(Arena *arena, const char *path, ExpectedShape shape, Table *table) {
    SCRATCH(scratch);
    Grid grid;
    TRY(grid_read(arena, &scratch, path, &grid));
    TRY(check_not_decimal_commas(&grid, shape));
    size_t headed = first_row_is_header(&grid, shape);
    if (headed) grid.header = grid.first;
    size_t labelled = first_column_is_labels(&grid, headed, shape);
    TRY(gather_values(&grid, headed, labelled));
    *table = (Table){.path = path,
                     .rows = grid.rows - headed,
                     .columns = grid.width - labelled,
                     .values = grid.values,
                     .row_labels = labelled ? grid.leads + headed : NULL};
    if (labelled) TRY(labels_check(path, table->row_labels, table->rows, grid.lines + headed, 0));
    if (labelled) TRY(check_no_total(table, grid.lines[grid.rows - 1]));
    if (!grid.header.count || (shape.vector && table->columns == 1)) return OK;
    table->column_labels = grid.header.cells + (grid.header.count - table->columns);
    return labels_check(path, table->column_labels, table->columns, NULL, grid.header.line);
}

Status table_read_matrix(Arena *arena, const char *path, size_t rows, size_t columns,
                         Table *table) {
    return read_table(arena, path, (ExpectedShape){rows, columns, false}, table);
}

Status table_read_vector(Arena *arena, const char *path, size_t count, Table *table) {
    TRY(read_table(arena, path, (ExpectedShape){count, 1, true}, table));
    if (table->columns == 1) return OK;
    if (table->rows > 1)
        return FAIL(BAD_INPUT,
                    "%s has %zu rows and %zu columns of numbers, but must have one "
                    "column or one row",
                    path, table->rows, table->columns);
    table->rows = table->columns;
    table->columns = 1;
    table->row_labels = table->column_labels;
    table->column_labels = NULL;
    return OK;
}

Status table_order_columns(Table *table, char *const *names, size_t count, const char *noun) {
    SCRATCH(scratch);
    size_t *position = NULL;
    double *old = NULL;
    TRY(NEW(&scratch, position, count));
    TRY(NEW(&scratch, old, count));
    if (table->column_labels)
        TRY_IN(table_match_labels(table->column_labels, table->columns, names, count, noun, 0,
                                  position),
               "%s", table->path);
    if (table->columns != count)
        return FAIL(BAD_INPUT, "%s has %zu columns of numbers, but needs %zu: one for each %s",
                    table->path, table->columns, count, noun);
    for (size_t i = 0; table->column_labels && i < table->rows; i++) {
        memcpy(old, table->values + i * count, count * sizeof(double));
        for (size_t j = 0; j < count; j++) table->values[i * count + j] = old[position[j]];
    }
    table->column_labels = NULL;
    return OK;
}
