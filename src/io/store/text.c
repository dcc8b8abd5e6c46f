/* Reading strings, which writers store at a fixed or a variable length. */
#include "io/store/internal.h"

enum { MAX_FIXED_BYTES = 1 << 28 };

static herr_t read_whole(hid_t source, hid_t type, void *buffer) {
    return H5Iget_type(source) == H5I_ATTR
               ? H5Aread(source, type, buffer)
               : H5Dread(source, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
}

static Status copy_and_free(Arena *arena, size_t count, char **texts) {
    Status status = OK;
    for (size_t i = 0; i < count; i++) {
        char *text = texts[i];
        if (status == OK) status = arena_format(arena, &texts[i], "%s", text ? text : "");
        H5free_memory(text);
    }
    return status;
}

Status store_read_texts(Store *store, Arena *arena, const char *name, hid_t source, size_t count,
                        char **texts) {
    HANDLE type = H5Iget_type(source) == H5I_ATTR ? H5Aget_type(source) : H5Dget_type(source);
    if (H5Tget_class(type) != H5T_STRING) return REFUSE(name, "does not hold text");
    if (H5Tis_variable_str(type) > 0) {
        CHECK(read_whole(source, type, texts), "read", name);
        return copy_and_free(arena, count, texts);
    }
    size_t size = H5Tget_size(type) + 1;
    if (size > MAX_FIXED_BYTES / count)
        return FAIL(BAD_INPUT, "%s: the text of /%s is too long", store->path, name);
    HANDLE terminated = H5Tcopy(type);
    CHECK(H5Tset_size(terminated, size), "read", name);
    CHECK(H5Tset_strpad(terminated, H5T_STR_NULLTERM), "read", name);
    char *block = NULL;
    TRY(NEW(arena, block, count * size));
    CHECK(read_whole(source, terminated, block), "read", name);
    for (size_t i = 0; i < count; i++) texts[i] = block + i * size;
    return OK;
}
