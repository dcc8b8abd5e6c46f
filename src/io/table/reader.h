/* Rows of text cells: what every reader of tables is built on. */
#pragma once

#include "io/table/list.h"
#include "io/table/number.h"
#include "io/table/table.h"

typedef struct {
    char **cells;
    size_t count;     /* without trailing empty cells; 0 after the last row */
    size_t line;      /* where the row starts */
    bool padded;      /* it had trailing empty cells */
    bool after_blank; /* an empty row stands between it and the last */
} TableRow;

typedef struct TableReader {
    const char *path;
    char delimiter;
    char decimal;        /* 0 if the file does not show it */
    size_t margin;       /* empty columns left of the table */
    size_t row_bytes;    /* what each row adds to the limit on the file's size */
    size_t kept_bytes;   /* copied so far by reader_keep */
    TableRow row;        /* the current row, valid until the next is read */
    struct Input *input; /* private */
} TableReader;

/* Learns the file's dialect, and reads its first row. A file without one is refused. */
Status reader_open(Arena *arena, const char *path, TableReader *reader);

/* Reads the next row that has content. */
Status reader_next(TableReader *reader);

/* Reads to the end, since only a whole gzip stream can be verified. */
Status reader_finish(TableReader *reader);

/* Copies the first `count` cells of the current row, with their accents composed. */
Status reader_keep(Arena *arena, TableReader *reader, size_t count, TableRow *copy);

static inline const char *row_cell(const TableRow *row, size_t column) {
    return column < row->count ? row->cells[column] : "";
}

/* Pads a row with empty cells. */
Status row_widen(Arena *arena, TableRow *row, size_t count);

Status reader_number(const TableReader *reader, const TableRow *row, size_t column, double *value);

/* Refuses a cell: the message is its place, its text and then `fault`. */
Status reader_refuse(const TableReader *reader, const TableRow *row, size_t column,
                     const char *fault);

/* Refuses the current row if it has more cells than the table, whose width `model` shows. */
Status reader_check_width(const TableReader *reader, const TableRow *model, size_t width);

/* Refuses a table that has grown past the limits on rows or numbers. */
Status reader_check_size(const TableReader *reader, size_t rows, size_t cells);

/* The delimiter that most lines of a file's beginning use. */
char dialect_delimiter(const char *text);

/* ---- Notes: the titles and footers around a table ---- */

/* Words, rather than a name or a value. */
bool note_is_prose(const char *text);

/* A name or a remark, rather than a number, whole, damaged or missing. */
bool cell_is_words(const char *text);

/* Whether a row holds no data, whole or damaged. */
bool note_is_wordy(const TableRow *row);

/* Whether a row under a header gives only units, such as "-" or "(years)", and none that would
 * rescale the numbers. If so, a notice says that it is skipped. */
bool note_skips_units(const char *path, const TableRow *row);

/* Whether the current row starts the footer of a table of `width` columns. */
bool note_starts_footer(const TableReader *reader, size_t width);

/* Reads a footer to the end of the file, and refuses it if data follow. */
Status note_skip_footer(TableReader *reader);
Status note_refuse_interruption(const TableReader *reader, size_t start);

/* Whether a heading is a usual one for a column of labels, such as "ticker". */
bool heading_names_labels(const char *heading);
bool heading_names_tickers(const char *heading); /* and not, as "name" may, longer names */
bool heading_names_remarks(const char *heading);

/* Replaces the text with its Unicode normal form C, unless it is ASCII or is not UTF-8. */
Status label_compose(Arena *arena, char **text);

/* Whether two labels are equal in Unicode normal form KC. */
bool labels_equal(const char *a, const char *b);

/* The index of the first of `choices` that is this heading, or TABLE_ABSENT. A null ends them. */
size_t heading_find(const char *heading, const char *const *choices, size_t count);
#define heading_rank(heading, choices) heading_find(heading, choices, SIZE_MAX)

/* Refuses labels that are empty, repeated or not UTF-8. They stand on `lines`, or if that is
 * null, all on `line`. */
Status labels_check(const char *path, char *const *labels, size_t count, const size_t *lines,
                    size_t line);
