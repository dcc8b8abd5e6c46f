#include "core/memory.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    MARGIN_BYTES = 8 << 20,
    CHECKED_EVERY = 1 << 20,
};

/* The lower of the two caps that count memory when it is reserved, and not when it is touched. */
static rlim_t lowest_cap(char *option) {
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    *option = data.rlim_cur < space.rlim_cur ? 'd' : 'v';
    return *option == 'd' ? data.rlim_cur : space.rlim_cur;
}

Status memory_refuse(double bytes, const char *user) {
    char option = 0;
    rlim_t cap = lowest_cap(&option);
    error_set("out of memory: %s needs %.0f MB more", user, ceil(bytes / 1e6));
    if (cap == RLIM_INFINITY) return FAILED;
    return FAIL(FAILED, "%s, and `ulimit -%c` caps this process at %.0f MB; raise the cap",
                error_message(), option, (double)cap / 1e6);
}

Status memory_check_room(size_t bytes, const char *user) {
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return memory_refuse((double)bytes, user);
    munmap(room, bytes);
    return OK;
}

Status memory_check_margin(size_t bytes) {
    static _Thread_local size_t unchecked;
    char option = 0;
    unchecked += bytes;
    if (unchecked < CHECKED_EVERY) return OK;
    unchecked = 0;
    return lowest_cap(&option) == RLIM_INFINITY ? OK : memory_check_room(MARGIN_BYTES, "the job");
}
