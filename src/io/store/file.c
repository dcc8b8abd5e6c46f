/* Opening, syncing and closing a file, and the wording of failures. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/disk.h"
#include "io/store/internal.h"

#if !H5_VERSION_GE(1, 10, 7)
#error "Costate needs HDF5 1.10.7 or later, for H5Pset_file_locking"
#endif

enum { CAUSE_BYTES = 256 };

static herr_t note_deepest(unsigned depth, const H5E_error2_t *error, void *cause) {
    if (depth == 0 && error->desc) snprintf(cause, CAUSE_BYTES, "%s", error->desc);
    return 0;
}

/* Writes the reason for HDF5's last failure. Returns the errno that it quotes, or 0: errno itself
 * may have been overwritten by now. */
static int last_cause(char cause[CAUSE_BYTES]) {
    static const char MARK[] = "errno = ";
    snprintf(cause, CAUSE_BYTES, "HDF5 gives no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_deepest, cause);
    const char *mark = strstr(cause, MARK);
    return mark ? (int)strtol(mark + strlen(MARK), NULL, 10) : 0;
}

Status store_failure(const Store *store, const char *action, const char *name) {
    char cause[CAUSE_BYTES];
    int number = last_cause(cause);
    return FAIL(store->writable ? FAILED : BAD_INPUT, "%s: cannot %s /%s: %s%s", store->path,
                action, name, number ? strerror(number) : cause, disk_remedy(number));
}

static herr_t refuse_link(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *context) {
    (void)parent_file, (void)parent_group, (void)file, (void)object;
    (void)flags, (void)access, (void)context;
    return -1;
}

static void close_store(void *object) {
    Store *store = object;
    for (Dataset *dataset = store->datasets; dataset; dataset = dataset->next)
        store_release(&dataset->id);
    store_release(&store->text);
    store_release(&store->access);
    store_release(&store->file);
    arena_free(&store->arena);
}

/* HDF5's own clean-up at exit crashes after a failed write. Only the first request counts. */
static void start_library(void) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static Status new_store(Arena *arena, const char *path, bool writable, Store **made) {
    start_library();
    TRY(NEW(arena, *made, 1));
    Store *store = *made;
    *store = (Store){.writable = writable, .file = -1, .access = -1, .text = -1};
    TRY(arena_defer(arena, close_store, store));
    TRY(arena_format(&store->arena, &store->path, "%s", path));
    CHECK(store->access = H5Pcreate(H5P_DATASET_ACCESS), "prepare", "");
    CHECK(H5Pset_elink_cb(store->access, refuse_link, NULL), "prepare", "");
    CHECK(store->text = H5Tcopy(H5T_C_S1), "prepare", "");
    CHECK(H5Tset_size(store->text, H5T_VARIABLE), "prepare", "");
    CHECK(H5Tset_cset(store->text, H5T_CSET_UTF8), "prepare", "");
    return OK;
}

/* The earliest format has no checksums and no "open for writing" mark, so it outlives a kill.
 * Without a sieve buffer a write goes out at once and touches only its own bytes. `facts` are those
 * of the file to open, or null to create one. */
static Status open_file(Store *store, const struct stat *facts) {
    HANDLE access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_FILE_CREATE);
    CHECK(H5Pset_fapl_sec2(access), "prepare", "");
    CHECK(H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST), "prepare", "");
    CHECK(H5Pset_file_locking(access, false, true), "prepare", "");
    CHECK(H5Pset_sieve_buf_size(access, 0), "prepare", "");
    CHECK(H5Pset_obj_track_times(creation, false), "prepare", "");
    const char *path = store->path;
    store->file = facts ? H5Fopen(path, store->writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access)
                        : H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    if (store->file >= 0) return OK;
    char cause[CAUSE_BYTES];
    int number = last_cause(cause);
    if (number) return disk_failure(facts ? "open" : "create", path, number);
    if (!facts) return FAIL(FAILED, "cannot create %s: %s", path, cause);
    if (strstr(cause, "truncated"))
        return FAIL(BAD_INPUT, "%s is truncated: it ends after %lld bytes", path,
                    (long long)facts->st_size);
    return FAIL(BAD_INPUT, "%s is not an HDF5 file, or is damaged (%s)", path, cause);
}

Status store_create(Arena *arena, const char *path, Store **made) {
    TRY(new_store(arena, path, true, made));
    return open_file(*made, NULL);
}

Status store_open(Arena *arena, const char *path, bool writable, Store **made) {
    struct stat facts;
    if (stat(path, &facts) != 0) return disk_failure("open", path, errno);
    if (!S_ISREG(facts.st_mode))
        return FAIL(BAD_INPUT, "%s is %s, not an HDF5 file", path,
                    S_ISDIR(facts.st_mode) ? "a directory" : "a device or pipe");
    TRY(new_store(arena, path, writable, made));
    return open_file(*made, &facts);
}

Status store_flush(Store *store) {
    CHECK(H5Fflush(store->file, H5F_SCOPE_LOCAL), "write", "");
    return OK;
}

static Status send_to_disk(Store *store, bool wait) {
    void *handle = NULL;
    const char *setting = getenv("COSTATE_SYNC");
    TRY(store_flush(store));
    if (setting && strcmp(setting, "off") == 0) return OK;
    CHECK(H5Fget_vfd_handle(store->file, H5P_DEFAULT, &handle), "sync", "");
    int file = *(int *)handle;
    int result = wait ? fdatasync(file) : sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return result == 0 || errno == ENOSYS ? OK : disk_failure("write", store->path, errno);
}

Status store_sync(Store *store) {
    return send_to_disk(store, true);
}

Status store_write_behind(Store *store) {
    return send_to_disk(store, false);
}

const char *store_path(const Store *store) {
    return store->path;
}

const char *store_library(void) {
    static _Thread_local char text[48];
    unsigned major = 0, minor = 0, release = 0;
    start_library();
    if (H5get_libversion(&major, &minor, &release) < 0) return "HDF5";
    snprintf(text, sizeof(text), "HDF5 %u.%u.%u", major, minor, release);
    return text;
}

bool store_has(Store *store, const char *name) {
    HANDLE object = H5Oopen(store->file, *name ? name : "/", store->access);
    return object >= 0;
}

Status store_make_groups(Store *store, const char *name, size_t length) {
    SCRATCH(scratch);
    char *path = NULL;
    TRY(arena_format(&scratch, &path, "%.*s", (int)length, name));
    if (store_has(store, path)) return OK;
    const char *slash = strrchr(path, '/');
    if (slash) TRY(store_make_groups(store, path, (size_t)(slash - path)));
    HANDLE creation = H5Pcreate(H5P_GROUP_CREATE);
    CHECK(H5Pset_obj_track_times(creation, false), "create", path);
    HANDLE group = H5Gcreate2(store->file, path, H5P_DEFAULT, creation, H5P_DEFAULT);
    CHECK(group, "create", path);
    return OK;
}
