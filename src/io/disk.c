#include "io/disk.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

const char *disk_remedy(int number) {
    bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return full ? ". Free some space or raise the quota, and run the same command again" : "";
}

Status disk_failure(const char *action, const char *path, int number) {
    bool mendable = number == ENOENT || number == EACCES || number == EPERM || number == EROFS ||
                    number == ENOTDIR || number == EISDIR || number == ENAMETOOLONG ||
                    number == ELOOP;
    return FAIL(mendable ? BAD_INPUT : FAILED, "cannot %s %s: %s%s", action, path, strerror(number),
                disk_remedy(number));
}
