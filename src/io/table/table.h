/* The one reader of users' tables: CSV with commas, semicolons or tabs, plain or gzipped.
 * Messages name the file, line, column and value. Results live in the caller's arena, and
 * point to the caller's `path`. */
#pragma once

#include "core/arena.h"

/* The stated limits. Bytes are counted after decompression. */
enum {
    TABLE_MAX_BYTES = 512 << 20,
    TABLE_STREAM_ROW_BYTES = 512, /* what each row of a stream adds to that allowance */
    TABLE_MAX_LINE_BYTES = 4 << 20,
    TABLE_MAX_EMPTY_BYTES = 32 << 20, /* in rows without content */
    TABLE_MAX_COLUMNS = 32768,
    TABLE_MAX_LABEL_BYTES = 256,
    TABLE_MAX_NOTES = 100,           /* lines above a table, and again below it */
    TABLE_MAX_CELLS = 20000000,      /* numbers held in memory */
    TABLE_MAX_ROWS = 1000000,        /* of any table but a stream or a long-format history */
    TABLE_MAX_TEXT_BYTES = 64 << 20, /* text held in memory, with 8 bytes a cell */
};

/* BAD_INPUT, with the message "PATH, line N: ...". */
#define FAIL_AT(path, line, ...)                                                                   \
    (error_set(__VA_ARGS__), error_prefix("%s, line %zu", path, (size_t)(line)), BAD_INPUT)

/* Whether two headings are equal but for case, spaces and the marks _ - . # * < >. */
bool table_same_heading(const char *a, const char *b);

/* ---- Vectors and matrices of finite numbers ---- */

typedef struct {
    const char *path;
    size_t rows, columns;
    double *values;                     /* rows x columns */
    char **row_labels, **column_labels; /* each null if the file has none; never repeated */
} Table;

/* `rows` and `columns` are the sizes that the caller expects, or 0 if unknown. They serve only to
 * tell numeric labels (7203) from values: the caller still checks the shape that it gets. */
Status table_read_matrix(Arena *arena, const char *path, size_t rows, size_t columns, Table *table);

/* A column or a row in the file; always one column in `table`. `count` is a hint, as above. */
Status table_read_vector(Arena *arena, const char *path, size_t count, Table *table);

/* Puts the columns in the order of `names`, and drops their labels. Those must be all the names,
 * and without labels the count must agree. `noun` is what a name stands for, such as "asset". */
Status table_order_columns(Table *table, char *const *names, size_t count, const char *noun);

/* ---- Labels ---- */

#define TABLE_ABSENT SIZE_MAX

enum { TABLE_ALLOW_MISSING = 1, TABLE_ALLOW_EXTRA = 2 };

/* Labels are compared in Unicode normal form KC.
 * Sets position[i] to the index of names[i] among `labels`, or TABLE_ABSENT. Refuses a repeated
 * label and, unless `allow` has the flag, names that are missing and labels that are extra. The
 * message does not name the file. */
Status table_match_labels(char *const *labels, size_t label_count, char *const *names, size_t count,
                          const char *noun, int allow, size_t *position);

/* Labels for data that has none: NOUN_1, NOUN_2 and so on. */
Status table_number_labels(Arena *arena, const char *noun, size_t count, char ***names);

/* ---- Text tables, such as ticker,sector,name ---- */

typedef struct {
    const char *path;
    size_t rows, columns;
    char **cells;                     /* rows x columns, trimmed, "" if empty */
    size_t *lines;                    /* rows */
    const struct TableReader *reader; /* closed; kept for the file's dialect */
} TextTable;

/* Titles and footers are left out. A header stays, as row 0: only the caller can tell it. */
Status table_read_text(Arena *arena, const char *path, TextTable *table);

/* The column whose cell in row 0 is that heading, or TABLE_ABSENT. */
size_t table_text_column(const TextTable *table, const char *heading);
/* Whether a column under a header holds words and no number, or is headed as remarks are. */
bool table_text_is_remarks(const TextTable *table, size_t column);
Status table_text_number(const TextTable *table, size_t row, size_t column, double *value);

/* ---- Streams: named columns of finite numbers, row by row in constant memory ---- */

typedef struct TableStream TableStream;

/* The header is the first row that holds one of `headings`. The arena closes the file. */
Status table_stream_open(Arena *arena, const char *path, const char *const *headings, size_t count,
                         TableStream **stream);

/* Whether the file has headings[index]. */
bool table_stream_has(const TableStream *stream, size_t index);

/* The file's `index`th heading that was not asked for, or null. Such columns are not read. */
const char *table_stream_other(const TableStream *stream, size_t index);

/* Sets values[i] for each heading that the file has, and the row's line: 0 after the last row. */
Status table_stream_next(TableStream *stream, double *values, size_t *line);
