/* One writer to an output. The lock is the kernel's, on a file beside the output, so a file that a
 * killed process left behind blocks no later run. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/disk.h"
#include "runtime/run/internal.h"

enum { MOST_LINKS = 40 };

typedef struct {
    char *path;
    int file;
} Lock;

/* Unlike realpath, this follows a link to a file that is yet to be made. */
Status lock_follow_links(Arena *arena, const char *path, char **real) {
    TRY(arena_format(arena, real, "%s", path));
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(*real, target, sizeof(target));
        if (length <= 0) return OK;
        const char *link = *real, *slash = strrchr(link, '/');
        int folder = slash && target[0] != '/' ? (int)(slash + 1 - link) : 0;
        TRY(arena_format(arena, real, "%.*s%.*s", folder, link, (int)length, target));
    }
    return disk_failure("write", path, ELOOP);
}

static void release(void *object) {
    const Lock *lock = object;
    unlink(lock->path);
    close(lock->file);
}

static Status refuse(const Lock *lock, const char *path, int number) {
    bool held = number == EAGAIN || number == EACCES;
    if (!held) unlink(lock->path);
    close(lock->file);
    if (held)
        return FAIL(BAD_INPUT,
                    "%s is being written by another process. Wait for it, stop it, or choose "
                    "another output",
                    path);
    return FAIL(BAD_INPUT,
                "cannot lock %s: %s. Write to a file system that has locks, or set "
                "COSTATE_LOCK=off and make sure that only one run writes this output",
                path, strerror(number));
}

/* The last holder may have removed the file between our opening and our locking it. */
static bool is_current(const Lock *lock) {
    struct stat ours, named;
    return fstat(lock->file, &ours) == 0 && stat(lock->path, &named) == 0 &&
           ours.st_ino == named.st_ino;
}

static bool is_off(void) {
    const char *setting = getenv("COSTATE_LOCK");
    return setting && strcmp(setting, "off") == 0;
}

Status lock_take(Arena *arena, const char *path) {
    Lock *lock = NULL;
    TRY(NEW(arena, lock, 1));
    TRY(arena_format(arena, &lock->path, "%s.lock", path));
    for (;; close(lock->file)) {
        struct flock whole = {.l_type = F_WRLCK};
        lock->file = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (lock->file < 0) return disk_failure("write", path, errno);
        if (fcntl(lock->file, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || !is_off()))
            return refuse(lock, path, errno);
        if (is_current(lock)) return arena_defer(arena, release, lock);
    }
}

Status lock_probe(const char *path, bool *present, bool *held) {
    SCRATCH(scratch);
    char *name = NULL;
    TRY(lock_follow_links(&scratch, path, &name));
    TRY(arena_format(&scratch, &name, "%s.lock", name));
    struct flock whole = {.l_type = F_WRLCK};
    int file = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *present = file >= 0;
    *held = *present && fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    if (*present) close(file);
    return OK;
}
