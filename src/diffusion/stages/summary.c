#include <math.h>

#include "core/name.h"
#include "diffusion/stages/stages.h"

enum { SHOWN_ROWS = 12 };

Status summary_add_text(FILE *out, Store *store, const char *group, Caption entry) {
    SCRATCH(scratch);
    char *text = NULL;
    TRY(store_get_text(store, &scratch, group, entry.name, &text));
    fprintf(out, "%-26s %s\n", entry.heading, text);
    return OK;
}

Status summary_add_figures(FILE *out, Store *store, const char *group, const Caption *entries,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = NAN;
        if (!store_has_attribute(store, group, entries[i].name)) continue;
        TRY(store_get_number(store, group, entries[i].name, &value));
        if (!isnan(value))
            fprintf(out, value == floor(value) ? "%-26s %.15g\n" : "%-26s %.6g\n",
                    entries[i].heading, value);
    }
    return OK;
}

/* The first rows of datasets side by side; of a matrix, its first column. `rows` may name their
 * labels. */
Status summary_add_table(FILE *out, Store *store, Caption rows, const Caption *columns,
                         size_t count) {
    Shape first, shape;
    double row[MAX_DIMENSION];
    SCRATCH(scratch);
    char **names = NULL;
    TRY(store_shape(store, columns->name, &first));
    if (rows.name) TRY(store_read_labels(store, &scratch, rows.name, first.count, &names));
    fprintf(out, "\n%10s", rows.heading);
    for (size_t c = 0; c < count; c++) fprintf(out, " %15s", columns[c].heading);
    for (size_t i = 0; i < size_min(first.count, SHOWN_ROWS); i++) {
        fprintf(out, "\n%10s", names ? names[i] : NAME("%zu", i + 1));
        for (size_t c = 0; c < count; c++) {
            TRY(store_shape(store, columns[c].name, &shape));
            size_t width = size_min(shape.count / first.count, MAX_DIMENSION);
            TRY(store_check_rows(store, columns[c].name, first.count, size_max(width, 1)));
            TRY(store_read_rows(store, columns[c].name, i, 1, row));
            fprintf(out, " %15.6g", row[0]);
        }
    }
    if (first.count > SHOWN_ROWS) fprintf(out, "\nand %zu more", first.count - SHOWN_ROWS);
    fprintf(out, "\n");
    return OK;
}
