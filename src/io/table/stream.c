#include "io/table/reader.h"

struct TableStream {
    TableReader reader;
    TableRow header;
    size_t count;
    size_t *columns; /* of each heading, or TABLE_ABSENT */
    bool *wanted;    /* for each column */
};

static Status find_header(TableReader *reader, const char *const *headings, size_t count) {
    const TableRow *row = &reader->row;
    for (size_t notes = 0; row->count && notes <= TABLE_MAX_NOTES; notes++) {
        for (size_t column = 0; column < row->count; column++)
            if (heading_find(row->cells[column], headings, count) != TABLE_ABSENT) return OK;
        if (number_is_valid(row->cells[0])) break;
        TRY(reader_next(reader));
    }
    return FAIL(BAD_INPUT, "%s: no header above line %zu names a column such as \"%s\"",
                reader->path, row->line, headings[0]);
}

static Status map_columns(TableStream *stream, const char *const *headings) {
    const TableRow *header = &stream->header;
    for (size_t i = 0; i < stream->count; i++) stream->columns[i] = TABLE_ABSENT;
    for (size_t column = 0; column < header->count; column++) {
        size_t index = heading_find(header->cells[column], headings, stream->count);
        if (index == TABLE_ABSENT) continue;
        if (table_stream_has(stream, index))
            return reader_refuse(&stream->reader, header, column, "repeats an earlier heading");
        stream->columns[index] = column;
        stream->wanted[column] = true;
    }
    return OK;
}

Status table_stream_open(Arena *arena, const char *path, const char *const *headings, size_t count,
                         TableStream **stream) {
    TRY(NEW(arena, *stream, 1));
    TableStream *self = *stream;
    TableReader *reader = &self->reader;
    TRY(reader_open(arena, path, reader));
    reader->row_bytes = TABLE_STREAM_ROW_BYTES;
    TRY(find_header(reader, headings, count));
    TRY(reader_keep(arena, reader, reader->row.count, &self->header));
    self->count = count;
    TRY(NEW(arena, self->columns, count));
    TRY(NEW(arena, self->wanted, self->header.count));
    return map_columns(self, headings);
}

bool table_stream_has(const TableStream *stream, size_t index) {
    return stream->columns[index] != TABLE_ABSENT;
}

const char *table_stream_other(const TableStream *stream, size_t index) {
    for (size_t column = 0; column < stream->header.count; column++) {
        const char *heading = stream->header.cells[column];
        if (!stream->wanted[column] && *heading && index-- == 0) return heading;
    }
    return NULL;
}

static Status read_values(const TableStream *stream, double *values) {
    const TableReader *reader = &stream->reader;
    TRY(reader_check_width(reader, &stream->header, stream->header.count));
    for (size_t i = 0; i < stream->count; i++)
        if (table_stream_has(stream, i))
            TRY(reader_number(reader, &reader->row, stream->columns[i], &values[i]));
    return OK;
}

Status table_stream_next(TableStream *stream, double *values, size_t *line) {
    TableReader *reader = &stream->reader;
    *line = 0;
    TRY(reader_next(reader));
    if (reader->row.line == stream->header.line + 1 && note_skips_units(reader->path, &reader->row))
        TRY(reader_next(reader));
    if (!reader->row.count) return OK;
    Status status = read_values(stream, values);
    if (status != OK && note_starts_footer(reader, stream->header.count))
        return note_skip_footer(reader);
    *line = reader->row.line;
    return status;
}
