#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "io/table/table.h"

Status table_checksum(const char *path, TableChecksum *checksum) {
    FILE *file = fopen(path, "rbe");
    if (!file) return FAIL(BAD_INPUT, "%s: %s", path, strerror(errno));
    *checksum = (TableChecksum){0};
    unsigned char chunk[1 << 16];
    while (!feof(file) && !ferror(file)) {
        size_t length = fread(chunk, 1, sizeof(chunk), file);
        checksum->crc32 = (uint32_t)crc32_z(checksum->crc32, chunk, length);
        checksum->bytes += length;
    }
    Status status = ferror(file) ? FAIL(BAD_INPUT, "%s: %s", path, strerror(errno)) : OK;
    fclose(file);
    return status;
}
