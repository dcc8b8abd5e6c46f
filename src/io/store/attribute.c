/* Attributes of groups and datasets. */
#include <stdio.h>
#include <string.h>

#include "io/store/internal.h"

typedef struct {
    hid_t owner, id;
    size_t count;
    char name[256]; /* for messages */
} Attribute;

static void close_attribute(const Attribute *attribute) {
    store_release(&attribute->id);
    store_release(&attribute->owner);
}

#define ATTRIBUTE(name) __attribute__((cleanup(close_attribute))) Attribute name = {-1, -1, 0, ""}

static bool find(Store *store, const char *object, const char *key, Attribute *attribute) {
    snprintf(attribute->name, sizeof(attribute->name), "%s (attribute %s)", object, key);
    attribute->owner = H5Oopen(store->file, *object ? object : "/", store->access);
    if (attribute->owner < 0 || H5Aexists(attribute->owner, key) <= 0) return false;
    attribute->id = H5Aopen(attribute->owner, key, H5P_DEFAULT);
    HANDLE space = H5Aget_space(attribute->id);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    attribute->count = (size_t)count;
    return count >= 0;
}

static Status require(Store *store, const char *object, const char *key, Attribute *attribute) {
    if (find(store, object, key, attribute)) return OK;
    return REFUSE(object, "has no attribute %s", key);
}

/* A null `length` makes a scalar. */
static Status set(Store *store, const char *object, const char *key, hid_t type,
                  const hsize_t *length, const void *values) {
    ATTRIBUTE(attribute);
    TRY(store_make_groups(store, object, strlen(object)));
    if (find(store, object, key, &attribute)) {
        TRY(store_check_count(store, attribute.name, attribute.count, length ? *length : 1));
    } else {
        HANDLE space = H5Screate_simple(length != NULL, length, NULL);
        attribute.id = H5Acreate2(attribute.owner, key, type, space, H5P_DEFAULT, H5P_DEFAULT);
        CHECK(attribute.id, "create", attribute.name);
    }
    if (!length || *length) CHECK(H5Awrite(attribute.id, type, values), "write", attribute.name);
    return OK;
}

Status store_set_text(Store *store, const char *object, const char *key, const char *text) {
    return set(store, object, key, store->text, NULL, &text);
}

Status store_set_short_text(Store *store, const char *object, const char *key, const char *text) {
    char padded[256] = "";
    snprintf(padded, sizeof(padded), "%s", text);
    HANDLE type = H5Tcopy(H5T_C_S1);
    CHECK(H5Tset_size(type, sizeof(padded)), "write", object);
    return set(store, object, key, type, NULL, padded);
}

Status store_set_integer(Store *store, const char *object, const char *key, int64_t value) {
    return set(store, object, key, H5T_NATIVE_INT64, NULL, &value);
}

Status store_set_number(Store *store, const char *object, const char *key, double value) {
    return set(store, object, key, H5T_NATIVE_DOUBLE, NULL, &value);
}

Status store_set_numbers(Store *store, const char *object, const char *key, size_t count,
                         const double *values) {
    hsize_t length = count;
    return set(store, object, key, H5T_NATIVE_DOUBLE, &length, values);
}

Status store_get_text(Store *store, Arena *arena, const char *object, const char *key,
                      char **text) {
    ATTRIBUTE(attribute);
    TRY(require(store, object, key, &attribute));
    TRY(store_check_count(store, attribute.name, attribute.count, 1));
    return store_read_texts(store, arena, attribute.name, attribute.id, 1, text);
}

Status store_get_numbers(Store *store, const char *object, const char *key, size_t count,
                         double *values) {
    ATTRIBUTE(attribute);
    TRY(require(store, object, key, &attribute));
    HANDLE type = H5Aget_type(attribute.id);
    if (!store_is_numeric(type)) return REFUSE(attribute.name, "does not hold numbers");
    TRY(store_check_count(store, attribute.name, attribute.count, count));
    if (count) CHECK(H5Aread(attribute.id, H5T_NATIVE_DOUBLE, values), "read", attribute.name);
    return OK;
}

Status store_get_number(Store *store, const char *object, const char *key, double *value) {
    return store_get_numbers(store, object, key, 1, value);
}

Status store_count_numbers(Store *store, const char *object, const char *key, size_t *count) {
    ATTRIBUTE(attribute);
    TRY(require(store, object, key, &attribute));
    *count = attribute.count;
    return OK;
}

bool store_has_attribute(Store *store, const char *object, const char *key) {
    ATTRIBUTE(attribute);
    return find(store, object, key, &attribute);
}
