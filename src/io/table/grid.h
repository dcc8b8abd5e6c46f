/* A table of numbers as it stands in its file, before it is known whether its first row and first
 * column are labels. Those stay text; the other cells are numbers already. */
#pragma once

#include "io/table/reader.h"

typedef struct {
    TableReader reader;
    TableRow header; /* no cells if there is none, or if it is `first` */
    TableRow first;
    size_t rows, width;
    double *values; /* rows x width, without row 0 and column 0 */
    char **leads;   /* each row's first cell */
    size_t *lines;
} Grid;

/* The file stays open in `scratch`; all else is in `arena`. */
Status grid_read(Arena *arena, Arena *scratch, const char *path, Grid *grid);
