#include "io/table/grid.h"

#include <string.h>

/* The last note is the header if it is as wide as the rows, or lacks only the corner. Otherwise
 * it is a title, unless it stands where a row would or looks like a header of another width. */
static Status choose_header(Grid *grid, const TableRow *last, const TableRow *previous) {
    size_t width = grid->width;
    bool prose = last->count && note_is_prose(last->cells[0]);
    if (last->count == width || (last->count + 1 == width && width > 2 && !last->padded)) {
        grid->header = *last;
        return OK;
    }
    bool under_header =
        previous->cells && previous->count == width && !note_is_prose(previous->cells[0]);
    bool harmless = prose || grid->first.after_blank || (last->count == 1 && !last->padded) ||
                    heading_names_labels(grid->first.cells[0]) || !*grid->first.cells[0];
    if (!last->count || (harmless && !under_header)) return OK;
    return FAIL_AT(grid->reader.path, last->line,
                   "%zu cell(s), from \"%.60s\", but line %zu has %zu", last->count, last->cells[0],
                   grid->first.line, width);
}

/* A wordy row under a header of its own width is a row of damaged cells. */
static Status check_no_second_header(const Grid *grid, const TableRow *previous) {
    const TableRow *header = &grid->header;
    if (!header->count || header->after_blank || previous->count != header->count) return OK;
    if (note_is_prose(previous->cells[0]) ||
        (header->count == 1 && previous->line + 1 < header->line))
        return OK;
    return reader_refuse(&grid->reader, header, header->count > 1, "is not a finite number");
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
    }
    grid->width = reader->row.count;
    TRY(reader_keep(arena, reader, grid->width, &grid->first));
    TRY(choose_header(grid, &last, &previous));
    return check_no_second_header(grid, &previous);
}

static Status read_row(Arena *arena, Grid *grid, List *values, List *leads, List *lines) {
    TableReader *reader = &grid->reader;
    TRY(reader_check_width(reader, &grid->first, grid->width));
    TRY(reader_check_size(reader, grid->rows + 1, values->count + grid->width));
    double *row = list_extend(values, grid->width);
    if (!row) return FAILED;
    for (size_t column = 1; column < grid->width && grid->rows > 0; column++)
        TRY(reader_number(reader, &reader->row, column, &row[column]));
    TableRow lead;
    TRY(reader_keep(arena, reader, 1, &lead));
    TRY(list_append(leads, (const void *)lead.cells, 1));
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

Status grid_read(Arena *arena, Arena *scratch, const char *path, Grid *grid) {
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
