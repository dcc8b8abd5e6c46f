/* New datasets and their axes, laid out as netCDF-4 does, which is what xarray reads. */
#include <hdf5_hl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/store/internal.h"

Status store_axis(Store *store, const char *axis, size_t length, char *const *labels) {
    Axis *made = NULL;
    TRY(NEW(&store->arena, made, 1));
    TRY(arena_format(&store->arena, &made->name, "%s", axis));
    if (labels) TRY(NEW(&store->arena, made->labels, length));
    for (size_t i = 0; labels && i < length; i++)
        TRY(arena_format(&store->arena, &made->labels[i], "%s", labels[i]));
    made->length = length;
    made->next = store->axes;
    store->axes = made;
    return OK;
}

typedef struct {
    int rank;
    const Axis *axis[STORE_MAX_RANK];
    hsize_t extent[STORE_MAX_RANK];
} Axes;

static const Axis *find_axis(const Store *store, const char *name, size_t length) {
    for (const Axis *axis = store->axes; axis; axis = axis->next)
        if (strlen(axis->name) == length && memcmp(axis->name, name, length) == 0) return axis;
    return NULL;
}

static Status parse_axes(const Store *store, const char *name, const char *list, Axes *axes) {
    for (const char *at = list; *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        const Axis *axis = find_axis(store, at, length);
        bool usable = axis && axes->rank < STORE_MAX_RANK;
        for (int i = 0; i < axes->rank; i++) usable = usable && axes->axis[i] != axis;
        if (!usable)
            return FAIL(FAILED, "%s: an axis of /%s (%s) is undeclared, repeated or one too many",
                        store->path, name, list);
        axes->axis[axes->rank] = axis;
        axes->extent[axes->rank++] = axis->length;
        at += length;
    }
    return OK;
}

/* With a fill value, the space is written now, so that a full disk shows before any work. */
static Status create(Store *store, const char *name, hid_t type, const Axes *axes,
                     const double *fill) {
    HANDLE space = H5Screate_simple(axes->rank, axes->extent, NULL);
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_obj_track_times(creation, false), "create", name);
    if (fill) {
        CHECK(H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, fill), "create", name);
        CHECK(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY), "create", name);
        CHECK(H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC), "create", name);
    }
    HANDLE id = H5Dcreate2(store->file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    CHECK(id, "create", name);
    return OK;
}

static Status create_scale(Store *store, const char *name, const Axis *axis) {
    Axes axes = {.rank = 1, .extent = {axis->length}};
    const Dataset *scale = NULL;
    TRY(create(store, name, axis->labels ? store->text : H5T_IEEE_F32BE, &axes, NULL));
    TRY(store_dataset(store, name, &scale));
    char bare[96];
    snprintf(bare, sizeof(bare), "This is a netCDF dimension but not a netCDF variable.%10zu",
             axis->length);
    CHECK(H5DSset_scale(scale->id, axis->labels ? axis->name : bare), "create", name);
    if (axis->labels && axis->length)
        CHECK(H5Dwrite(scale->id, store->text, H5S_ALL, H5S_ALL, H5P_DEFAULT, axis->labels),
              "write", name);
    return OK;
}

/* The scale lies beside the dataset. A dataset named as its one axis is itself the scale. */
static Status attach(Store *store, const Dataset *dataset, const Axis *axis, int position) {
    SCRATCH(scratch);
    const char *slash = strrchr(dataset->name, '/');
    int prefix = slash ? (int)(slash + 1 - dataset->name) : 0;
    char *name = NULL;
    TRY(arena_format(&scratch, &name, "%.*s%s", prefix, dataset->name, axis->name));
    if (strcmp(name, dataset->name) == 0 && dataset->shape.rank == 1) {
        CHECK(H5DSset_scale(dataset->id, axis->name), "create", name);
        return OK;
    }
    const Dataset *scale = NULL;
    if (!store_has(store, name)) TRY(create_scale(store, name, axis));
    TRY(store_dataset(store, name, &scale));
    if (scale->shape.rank != 1 || scale->shape.count != axis->length)
        return FAIL(FAILED, "%s: /%s needs an axis of %zu, but /%s holds %zu", store->path,
                    dataset->name, axis->length, name, scale->shape.count);
    CHECK(H5DSattach_scale(dataset->id, scale->id, (unsigned)position), "create", dataset->name);
    return OK;
}

Status store_define(Store *store, const char *name, StoreType type, const char *axes) {
    const hid_t types[] = {H5T_IEEE_F64LE, H5T_IEEE_F32LE, H5T_STD_I32LE, H5T_STD_I64LE};
    double fill = type == STORE_FLOAT64 || type == STORE_FLOAT32 ? NAN : -1;
    const char *slash = strrchr(name, '/');
    Axes parsed = {0};
    const Dataset *dataset = NULL;
    TRY(parse_axes(store, name, axes, &parsed));
    if (slash) TRY(store_make_groups(store, name, (size_t)(slash - name)));
    TRY(create(store, name, types[type], &parsed, &fill));
    TRY(store_dataset(store, name, &dataset));
    for (int i = 0; i < parsed.rank; i++) TRY(attach(store, dataset, parsed.axis[i], i));
    return OK;
}

Status store_put(Store *store, const char *name, const char *axes, const double *values) {
    Shape shape;
    TRY(store_define(store, name, STORE_FLOAT64, axes));
    TRY(store_shape(store, name, &shape));
    return store_write(store, name, shape.count, values);
}
