/* Vectors and matrices: decides whether a grid's first row and column are labels. */
#include <math.h>
#include <string.h>

#include "io/table/grid.h"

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
    return !*cell || heading_names_labels(cell);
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
        TRY(reader_number(&grid->reader, &grid->first, column, &grid->values[column]));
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
static Status check_no_total(const Table *table) {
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
    return FAIL_AT(table->path, table->lines[last],
                   "\"%s\" is the sum of the rows above; remove that row", label);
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
    *table = (Table){.rows = grid.rows - headed,
                     .columns = grid.width - labelled,
                     .values = grid.values,
                     .row_labels = labelled ? grid.leads + headed : NULL,
                     .lines = grid.lines + headed};
    char *name = NULL;
    TRY(arena_format(arena, &name, "%s", path));
    table->path = name;
    if (labelled) TRY(labels_check(path, table->row_labels, table->rows, table->lines, 0));
    if (labelled) TRY(check_no_total(table));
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
    size_t line = table->lines[0];
    table->rows = table->columns;
    table->columns = 1;
    table->row_labels = table->column_labels;
    table->column_labels = NULL;
    TRY(NEW(arena, table->lines, table->rows));
    for (size_t i = 0; i < table->rows; i++) table->lines[i] = line;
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
