/* Reading and writing datasets, whoever made them. */
#include <string.h>

#include "io/store/internal.h"

/* No file that can be read holds more; below it, sizes in bytes cannot overflow. */
#define MAX_VALUES ((size_t)1 << 48)

static Status inspect(const Store *store, Dataset *dataset) {
    HANDLE creation = H5Dget_create_plist(dataset->id);
    CHECK(creation, "read", dataset->name);
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
        return REFUSE(dataset->name, "keeps its values in another file; copy them into this one");
    HANDLE type = H5Dget_type(dataset->id);
    CHECK(type, "read", dataset->name);
    dataset->numeric = store_is_numeric(type);
    HANDLE space = H5Dget_space(dataset->id);
    hsize_t extent[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    CHECK(rank, "read", dataset->name);
    if (rank > STORE_MAX_RANK || H5Sget_simple_extent_type(space) == H5S_NULL)
        return REFUSE(dataset->name, "has no shape, or more than %d axes", STORE_MAX_RANK);
    Shape *shape = &dataset->shape;
    *shape = (Shape){.rank = (size_t)rank, .count = 1};
    double bound = 1;
    for (int i = 0; i < rank; i++) {
        shape->extent[i] = extent[i];
        shape->count *= extent[i];
        bound *= (double)size_max(extent[i], 1);
    }
    if (bound <= (double)MAX_VALUES) return OK;
    return REFUSE(dataset->name, "claims an impossible size");
}

Status store_dataset(Store *store, const char *name, const Dataset **dataset) {
    for (*dataset = store->datasets; *dataset; *dataset = (*dataset)->next)
        if (strcmp((*dataset)->name, name) == 0) return OK;
    Dataset *made = NULL;
    TRY(NEW(&store->arena, made, 1));
    TRY(arena_format(&store->arena, &made->name, "%s", name));
    HANDLE id = H5Dopen2(store->file, name, store->access);
    if (id < 0) return FAIL(BAD_INPUT, "%s has no dataset /%s", store->path, name);
    made->id = id;
    TRY(inspect(store, made));
    CHECK(H5Iinc_ref(id), "open", name);
    made->next = store->datasets;
    *dataset = store->datasets = made;
    return OK;
}

Status store_shape(Store *store, const char *name, Shape *shape) {
    const Dataset *dataset = NULL;
    TRY(store_dataset(store, name, &dataset));
    *shape = dataset->shape;
    return OK;
}

static size_t row_count(const Shape *shape) {
    return shape->rank ? shape->extent[0] : 1;
}

static Status numeric_dataset(Store *store, const char *name, const Dataset **dataset) {
    TRY(store_dataset(store, name, dataset));
    return (*dataset)->numeric ? OK : REFUSE(name, "does not hold numbers");
}

Status store_check_count(const Store *store, const char *name, size_t held, size_t count) {
    return held == count ? OK
                         : REFUSE(name, "holds %zu values where %zu are expected", held, count);
}

Status store_check_rows(Store *store, const char *name, size_t rows, size_t row_size) {
    const Dataset *dataset = NULL;
    TRY(numeric_dataset(store, name, &dataset));
    if (row_count(&dataset->shape) != rows)
        return REFUSE(name, "has %zu rows where %zu are expected", row_count(&dataset->shape),
                      rows);
    return store_check_count(store, name, dataset->shape.count, rows * row_size);
}

/* Reads into `target`, or else writes `source`. */
static Status move_rows(Store *store, const char *name, size_t first, size_t rows,
                        const double *source, double *target) {
    const Dataset *dataset = NULL;
    TRY(numeric_dataset(store, name, &dataset));
    const Shape *shape = &dataset->shape;
    if (first > row_count(shape) || rows > row_count(shape) - first)
        return REFUSE(name, "has %zu rows where %zu are expected", row_count(shape), first + rows);
    if (rows == 0 || shape->count == 0) return OK;
    const char *action = target ? "read" : "write";
    hsize_t start[STORE_MAX_RANK] = {first}, extent[STORE_MAX_RANK] = {rows};
    for (size_t i = 1; i < shape->rank; i++) extent[i] = shape->extent[i];
    HANDLE disk = H5Dget_space(dataset->id);
    HANDLE memory = H5Screate_simple((int)shape->rank, extent, NULL);
    if (shape->rank)
        CHECK(H5Sselect_hyperslab(disk, H5S_SELECT_SET, start, NULL, extent, NULL), action, name);
    CHECK(target ? H5Dread(dataset->id, H5T_NATIVE_DOUBLE, memory, disk, H5P_DEFAULT, target)
                 : H5Dwrite(dataset->id, H5T_NATIVE_DOUBLE, memory, disk, H5P_DEFAULT, source),
          action, name);
    return OK;
}

Status store_write_rows(Store *store, const char *name, size_t first, size_t rows,
                        const double *values) {
    return move_rows(store, name, first, rows, values, NULL);
}

Status store_read_rows(Store *store, const char *name, size_t first, size_t rows, double *values) {
    return move_rows(store, name, first, rows, NULL, values);
}

static Status move_all(Store *store, const char *name, size_t count, const double *source,
                       double *target) {
    const Dataset *dataset = NULL;
    TRY(numeric_dataset(store, name, &dataset));
    TRY(store_check_count(store, name, dataset->shape.count, count));
    return move_rows(store, name, 0, row_count(&dataset->shape), source, target);
}

Status store_write(Store *store, const char *name, size_t count, const double *values) {
    return move_all(store, name, count, values, NULL);
}

Status store_read(Store *store, const char *name, size_t count, double *values) {
    return move_all(store, name, count, NULL, values);
}

Status store_read_labels(Store *store, Arena *arena, const char *name, size_t count,
                         char ***labels) {
    const Dataset *dataset = NULL;
    TRY(store_dataset(store, name, &dataset));
    TRY(store_check_count(store, name, dataset->shape.count, count));
    TRY(NEW(arena, *labels, count));
    return count ? store_read_texts(store, arena, name, dataset->id, count, *labels) : OK;
}
