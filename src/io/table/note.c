/* Tells titles and footers from rows. In doubt a line is a row, so that damage gets a message. */
#include <string.h>

#include "core/name.h"
#include "io/table/reader.h"

static size_t count_words(const char *text) {
    size_t words = 0;
    for (const char *at = text; *at; at++)
        words += (at == text || at[-1] == ' ') && (unsigned char)*at >= 'A';
    return words;
}

bool note_is_prose(const char *text) {
    if (number_is_missing(text)) return false;
    if (strncmp(text, "# ", 2) == 0 || strncmp(text, "sep=", 4) == 0) return true;
    if (count_words(text) >= 3) return true;
    if (count_words(text) == 0) return strspn(text, "-=*_`") >= 3;
    return strchr(text, ':') || (strchr(text, ' ') && !number_has_fraction(text));
}

static bool is_error_value(const char *text) {
    static const char *const ERRORS[] = {"inf",    "infinity", "ref!",  "value!",
                                         "div/0!", "num!",     "name?", NULL};
    return heading_rank(text, ERRORS) != TABLE_ABSENT;
}

bool cell_is_words(const char *text) {
    if (number_is_missing(text) || number_is_valid(text) || is_error_value(text)) return false;
    return (unsigned char)*text >= 'A'
               ? !number_has_fraction(text) || note_is_prose(text)
               : *text != '#' && count_words(text) && !number_has_fraction(text);
}

/* A sentence may be split at its commas, and so may have a bare year for a cell. */
bool note_is_wordy(const TableRow *row) {
    bool sentence = note_is_prose(row->cells[0]), words = false;
    for (size_t i = 0; i < row->count; i++) {
        const char *cell = row->cells[i];
        if (sentence && number_is_digits(cell) && strlen(cell) == 4) continue;
        if (number_is_valid(cell) || is_error_value(cell)) return false;
        if (number_is_damaged(cell) && !note_is_prose(cell)) return false;
        if (row->count == 1 && number_has_fraction(cell) && !note_is_prose(cell)) return false;
        words |= !number_is_missing(cell) && (i > 0 || row->count == 1);
    }
    return words;
}

bool note_skips_units(const char *path, const TableRow *row) {
    static const char *const UNITS[] = {"",     "unit", "units", "years", "fraction", "per year",
                                        "p.a.", "$",    "usd",   "eur",   "gbp",      NULL};
    for (size_t i = 0; i < row->count; i++) {
        const char *cell = row->cells[i] + strspn(row->cells[i], "([");
        if (heading_rank(NAME("%.*s", (int)strcspn(cell, ")]:"), cell), UNITS) == TABLE_ABSENT)
            return false;
    }
    if (row->count < 2) return false;
    notice("%s, line %zu is a row of units, and is skipped", path, row->line);
    return true;
}

bool note_starts_footer(const TableReader *reader, size_t width) {
    const TableRow *row = &reader->row;
    if (!note_is_prose(row->cells[0]) || !note_is_wordy(row)) return false;
    return row->after_blank || row->count < width || width == 1 || strchr(row->cells[0], ':');
}

Status note_refuse_interruption(const TableReader *reader, size_t start) {
    return FAIL_AT(reader->path, start,
                   "text interrupts the table, which goes on at line %zu; mend or remove that line",
                   reader->row.line);
}

Status note_skip_footer(TableReader *reader) {
    size_t start = reader->row.line;
    for (size_t notes = 0; reader->row.count; notes++) {
        if (notes == TABLE_MAX_NOTES || !note_is_wordy(&reader->row))
            return note_refuse_interruption(reader, start);
        TRY(reader_next(reader));
    }
    return OK;
}
