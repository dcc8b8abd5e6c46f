#include "io/table/reader.h"

#include <csv.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 17, SAMPLE_MARKS = 200, SAMPLE_BYTES = 4 << 20 };

/* Everything that starts afresh when the file is read again. */
typedef struct {
    const char *next, *end; /* the unread part of the chunk */
    size_t lines, rows, bytes, empty_bytes;
    size_t cells, used; /* of the row being parsed */
    bool in_record, row_ended, after_return;
} ReadPosition;

typedef struct Input {
    gzFile file;
    struct csv_parser parser;
    ReadPosition at;
    char chunk[CHUNK_BYTES + 1];
    char *cells[TABLE_MAX_COLUMNS];
    char text[TABLE_MAX_LINE_BYTES + TABLE_MAX_COLUMNS];
} Input;

static void close_input(void *object) {
    Input *input = object;
    gzclose(input->file);
    csv_free(&input->parser);
}

/* The bytes of the space or no-break space that the text starts with, or 0. */
static size_t space_at(const char *text, size_t length) {
    return *text == ' ' ? 1 : *text == '\xc2' && length > 1 && text[1] == '\xa0' ? 2 : 0;
}

static void on_cell(void *text, size_t length, void *object) {
    Input *input = object;
    if (input->at.cells++ >= TABLE_MAX_COLUMNS) return;
    const char *start = text;
    for (size_t bytes = 0; length && (bytes = space_at(start, length)); length -= bytes)
        start += bytes;
    while (length && start[length - 1] == ' ') length--;
    while (length >= 2 && space_at(start + length - 2, 2) == 2) length -= 2;
    char *cell = input->cells[input->at.cells - 1] = input->text + input->at.used;
    if (length) memcpy(cell, start, length);
    cell[length] = '\0';
    input->at.used += length + 1;
}

static void on_row(int terminator, void *object) {
    (void)terminator;
    ((Input *)object)->at.row_ended = true;
}

static Status read_chunk(TableReader *reader) {
    Input *input = reader->input;
    int length = gzread(input->file, input->chunk, CHUNK_BYTES), code = Z_OK;
    gzerror(input->file, &code);
    if (code == Z_ERRNO) return FAIL(BAD_INPUT, "%s: %s", reader->path, strerror(errno));
    if (code == Z_MEM_ERROR) return FAIL(FAILED, "%s: out of memory", reader->path);
    if (code != Z_OK || length < 0)
        return FAIL(BAD_INPUT, "%s: the gzip data are truncated or damaged; copy the file again",
                    reader->path);
    if (memchr(input->chunk, 0, (size_t)length))
        return FAIL(BAD_INPUT,
                    "%s is not UTF-8 text (a workbook, or UTF-16?); save it as CSV UTF-8",
                    reader->path);
    input->chunk[length] = '\0';
    bool marked = input->at.bytes == 0 && strncmp(input->chunk, "\xef\xbb\xbf", 3) == 0;
    input->at.next = input->chunk + (marked ? 3 : 0);
    input->at.end = input->chunk + length;
    input->at.bytes += (size_t)length;
    if (input->at.bytes <= TABLE_MAX_BYTES + reader->row_bytes * input->at.rows) return OK;
    return FAIL(BAD_INPUT, "%s is larger than the limit of %d MiB", reader->path,
                TABLE_MAX_BYTES >> 20);
}

/* A whole line without a quotation mark, which is split in a fraction of libcsv's time. */
static void split_plain_line(Input *input, char delimiter, const char *text, size_t length) {
    for (const char *end = text + length; length && text <= end;) {
        const char *next = memchr(text, delimiter, (size_t)(end - text)), *stop = next ? next : end;
        const char *start = text;
        text = stop + 1;
        while (start < stop && (*start == ' ' || *start == '\t')) start++;
        while (stop > start && (stop[-1] == ' ' || stop[-1] == '\t')) stop--;
        on_cell((void *)start, (size_t)(stop - start), input);
    }
    input->at.row_ended = true;
}

/* Gives libcsv one line, or as much of it as the chunk holds. */
static Status parse_piece(TableReader *reader, const char *text, size_t length) {
    Input *input = reader->input;
    ReadPosition *at = &input->at;
    char last = text[length - 1];
    bool completes_crlf = at->after_return && length == 1 && last == '\n';
    at->after_return = last == '\r';
    if (completes_crlf) return OK;
    bool whole = !at->in_record && (last == '\r' || last == '\n');
    at->in_record = true;
    if (whole && !memchr(text, '"', length)) {
        split_plain_line(input, reader->delimiter, text, length - 1);
    } else if (csv_parse(&input->parser, text, length, on_cell, on_row, input) != length) {
        if (csv_error(&input->parser) != CSV_EPARSE) return FAIL(FAILED, "out of memory");
        return FAIL_AT(reader->path, reader->row.line, "a quotation mark is not closed");
    }
    if (last != '\r' && last != '\n') return OK;
    at->lines++;
    /* A stray quotation mark is harmless within a line, but must not swallow the next ones. */
    csv_set_opts(&input->parser, at->row_ended ? CSV_REPALL_NL : CSV_REPALL_NL | CSV_STRICT);
    return OK;
}

/* Parses one record, of `bytes` bytes: 0 at the end of the file. */
static Status parse_record(TableReader *reader, size_t *bytes) {
    ReadPosition *at = &reader->input->at;
    at->cells = at->used = *bytes = 0;
    at->in_record = at->row_ended = false;
    reader->row.line = at->lines + 1;
    while (!at->row_ended) {
        if (at->next == at->end) TRY(read_chunk(reader));
        if (at->next == at->end) break;
        size_t length = size_min(strcspn(at->next, "\r\n") + 1, (size_t)(at->end - at->next));
        if ((*bytes += length) >= TABLE_MAX_LINE_BYTES)
            return FAIL_AT(
                reader->path, reader->row.line,
                "the row is longer than the limit of %d MiB, or a quotation mark is not closed",
                TABLE_MAX_LINE_BYTES >> 20);
        TRY(parse_piece(reader, at->next, length));
        at->next += length;
    }
    at->after_return &= at->row_ended;
    if (*bytes && !at->row_ended) TRY(parse_piece(reader, "\n", 1));
    if (*bytes && !at->row_ended)
        return FAIL_AT(reader->path, reader->row.line, "a quotation mark is not closed");
    if (at->cells <= TABLE_MAX_COLUMNS) return OK;
    return FAIL_AT(reader->path, reader->row.line, "more columns than the limit of %d",
                   TABLE_MAX_COLUMNS);
}

static size_t leading_empty_cells(const TableRow *row) {
    size_t count = 0;
    while (count < row->count && !*row->cells[count]) count++;
    return count;
}

Status reader_next(TableReader *reader) {
    Input *input = reader->input;
    TableRow *row = &reader->row;
    *row = (TableRow){.cells = input->cells};
    for (;;) {
        size_t bytes = 0;
        TRY(parse_record(reader, &bytes));
        row->count = input->at.cells;
        while (row->count && !*row->cells[row->count - 1]) row->count--;
        if (row->count || !bytes) break;
        row->after_blank = true;
        if ((input->at.empty_bytes += bytes) > TABLE_MAX_EMPTY_BYTES + 4 * input->at.rows)
            return FAIL_AT(reader->path, row->line, "more empty rows than the limit of %d MiB",
                           TABLE_MAX_EMPTY_BYTES >> 20);
    }
    input->at.rows++;
    row->padded = row->count < input->at.cells;
    size_t margin = size_min(reader->margin, leading_empty_cells(row));
    row->cells += margin;
    row->count -= margin;
    return OK;
}

/* The decimal mark that most of the first numbers show, and the margin that all their rows have. */
static Status learn_from_sample(TableReader *reader) {
    size_t points = 0, commas = 0, margin = SIZE_MAX;
    const TableRow *row = &reader->row;
    while (points + commas < SAMPLE_MARKS && reader->input->at.bytes < SAMPLE_BYTES) {
        TRY(reader_next(reader));
        if (!row->count) break;
        if (row->count > 1) margin = size_min(margin, leading_empty_cells(row));
        for (size_t i = 0; i < row->count; i++) {
            char mark = number_shown_mark(row->cells[i]);
            points += mark == '.';
            commas += mark == ',';
        }
    }
    reader->margin = margin == SIZE_MAX ? 0 : margin;
    if (points + commas) reader->decimal = commas > points ? ',' : '.';
    return OK;
}

static Status open_input(Arena *arena, TableReader *reader) {
    struct stat facts;
    if (stat(reader->path, &facts) != 0)
        return FAIL(BAD_INPUT, "%s: %s", reader->path, strerror(errno));
    if (!S_ISREG(facts.st_mode)) return FAIL(BAD_INPUT, "%s is not a regular file", reader->path);
    TRY(NEW(arena, reader->input, 1));
    Input *input = reader->input;
    if (csv_init(&input->parser, CSV_REPALL_NL) != 0) return FAIL(FAILED, "libcsv did not start");
    csv_set_blk_size(&input->parser, CHUNK_BYTES);
    input->file = gzopen(reader->path, "rbe");
    if (!input->file) return FAIL(BAD_INPUT, "%s: %s", reader->path, strerror(errno));
    return arena_defer(arena, close_input, input);
}

Status reader_open(Arena *arena, const char *path, TableReader *reader) {
    *reader = (TableReader){.path = path};
    TRY(open_input(arena, reader));
    Input *input = reader->input;
    TRY(read_chunk(reader));
    reader->delimiter = dialect_delimiter(input->chunk);
    csv_set_delim(&input->parser, (unsigned char)reader->delimiter);
    TRY(learn_from_sample(reader));
    if (gzrewind(input->file) != 0) return FAIL(FAILED, "%s: cannot read it again", path);
    input->at = (ReadPosition){0};
    TRY(reader_next(reader));
    return reader->row.count ? OK : FAIL(BAD_INPUT, "%s is empty", path);
}

Status reader_finish(TableReader *reader) {
    do TRY(read_chunk(reader));
    while (reader->input->at.next != reader->input->at.end);
    return OK;
}
