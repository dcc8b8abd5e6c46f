/* What the files of this folder share. */
#pragma once

#include <hdf5.h>

#include "io/store/store.h"

typedef struct Axis {
    struct Axis *next;
    char *name, **labels;
    size_t length;
} Axis;

typedef struct Dataset {
    struct Dataset *next;
    char *name;
    hid_t id;
    Shape shape;
    bool numeric;
} Dataset;

struct Store {
    Arena arena;
    char *path;
    bool writable;
    hid_t file, access, text; /* `access` follows no link out of the file */
    Axis *axes;
    Dataset *datasets;
};

static inline void store_release(const hid_t *id) {
    if (*id >= 0) H5Idec_ref(*id);
}

/* An identifier that is closed at the end of its scope. */
#define HANDLE __attribute__((cleanup(store_release))) hid_t

/* Describes HDF5's last failure: BAD_INPUT in a file that is only read, else FAILED. */
Status store_failure(const Store *store, const char *action, const char *name);

/* For a function with `store` in scope: passes up a negative result of HDF5. */
#define CHECK(result, action, name)                                                                \
    do {                                                                                           \
        if ((result) < 0) return store_failure(store, action, name);                               \
    } while (0)

/* With `store` in scope: BAD_INPUT, with the message "FILE: /NAME ...". */
#define REFUSE(name, format, ...)                                                                  \
    FAIL(BAD_INPUT, "%s: /%s " format, store->path, name, ##__VA_ARGS__)

Status store_check_count(const Store *store, const char *name, size_t held, size_t count);

/* The dataset stays open until the store is closed. */
Status store_dataset(Store *store, const char *name, const Dataset **dataset);

/* Makes the group at the first `length` bytes of `name`, and those above it, where missing. */
Status store_make_groups(Store *store, const char *name, size_t length);

/* Reads `count` strings of fixed or variable length from a dataset or an attribute. */
Status store_read_texts(Store *store, Arena *arena, const char *name, hid_t source, size_t count,
                        char **texts);

static inline bool store_is_numeric(hid_t type) {
    H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
}
