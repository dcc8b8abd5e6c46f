/* HDF5 files that xarray opens: contiguous datasets with a named dimension on every axis.
 * Names are paths without a leading slash; missing groups are made. "" is the root group. */
#pragma once

#include "core/arena.h"

typedef struct Store Store;

typedef enum { STORE_FLOAT64, STORE_FLOAT32, STORE_INT32, STORE_INT64 } StoreType;

enum { STORE_MAX_RANK = 4 };

typedef struct {
    size_t rank, extent[STORE_MAX_RANK], count;
} Shape;

/* The arena closes the store. A writer calls store_sync first, to learn of any failure. */
Status store_create(Arena *arena, const char *path, Store **store);
Status store_open(Arena *arena, const char *path, bool writable, Store **store);
Status store_sync(Store *store);
/* Hands everything to the system: safe against a kill, though not against a loss of power. */
Status store_flush(Store *store);
/* Starts moving what was written to the disk, so that a later sync has little to wait for. */
Status store_write_behind(Store *store);
const char *store_path(const Store *store);
const char *store_library(void); /* as "HDF5 1.10.8" */

/* Declares an axis for later datasets, or declares it anew. With labels (copied; may be null),
 * each group that uses the axis gets them as a text dataset of the axis's name. */
Status store_axis(Store *store, const char *axis, size_t length, char *const *labels);

/* Reserves a dataset, filled with NaN or -1. `axes` is as "state,asset"; lengths may be 0. */
Status store_define(Store *store, const char *name, StoreType type, const char *axes);

/* Rows along the first axis, converted from and to double. Row counts may be 0. The file decides
 * how long a row is, so check a file that comes from outside with store_check_rows first. */
Status store_check_rows(Store *store, const char *name, size_t rows, size_t row_size);
Status store_write_rows(Store *store, const char *name, size_t first, size_t rows,
                        const double *values);
Status store_read_rows(Store *store, const char *name, size_t first, size_t rows, double *values);

/* Whole datasets. store_put defines a float64 one and writes it. Reading and writing fail, with
 * BAD_INPUT, unless the dataset is numeric and holds exactly `count` values. */
Status store_put(Store *store, const char *name, const char *axes, const double *values);
Status store_write(Store *store, const char *name, size_t count, const double *values);
Status store_read(Store *store, const char *name, size_t count, double *values);
Status store_read_labels(Store *store, Arena *arena, const char *name, size_t count,
                         char ***labels);
Status store_shape(Store *store, const char *name, Shape *shape);
bool store_has(Store *store, const char *name);

/* Attributes of a group or dataset. Setting a numeric one that exists overwrites it in place,
 * which is safe against a kill; anything that adds to a file is not. */
Status store_set_text(Store *store, const char *object, const char *key, const char *text);
/* Text of a fixed size, cut to fit, which is overwritten in place as a number is. */
Status store_set_short_text(Store *store, const char *object, const char *key, const char *text);
Status store_set_integer(Store *store, const char *object, const char *key, int64_t value);
Status store_set_number(Store *store, const char *object, const char *key, double value);
Status store_set_numbers(Store *store, const char *object, const char *key, size_t count,
                         const double *values);
Status store_get_text(Store *store, Arena *arena, const char *object, const char *key, char **text);
Status store_get_number(Store *store, const char *object, const char *key, double *value);
Status store_get_numbers(Store *store, const char *object, const char *key, size_t count,
                         double *values);
Status store_count_numbers(Store *store, const char *object, const char *key, size_t *count);
bool store_has_attribute(Store *store, const char *object, const char *key);
