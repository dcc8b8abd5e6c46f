/* The checkpoint file: the output's id, each stage's header, name and blobs, an empty header, and a
 * CRC of it all. Only the build that wrote it reads it, so structs are stored as they are. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "io/disk.h"
#include "runtime/run/internal.h"

typedef struct {
    size_t name_bytes, outcome_bytes, begun_bytes, steps, finished;
    double seconds;
} StageHeader;

typedef struct {
    FILE *file;
    uLong crc;
    size_t left; /* to read */
} CheckpointFile;

static bool put(CheckpointFile *checkpoint, const void *data, size_t bytes) {
    if (bytes == 0) return true;
    checkpoint->crc = crc32_z(checkpoint->crc, data, bytes);
    return fwrite(data, bytes, 1, checkpoint->file) == 1;
}

static bool put_all(CheckpointFile *checkpoint, Run *run) {
    if (!put(checkpoint, &run->id, sizeof(run->id))) return false;
    for (StageState *stage = run->stages; stage; stage = stage->next) {
        stage_update_seconds(stage);
        StageHeader header = {strlen(stage->name) + 1, stage->outcome.bytes,
                              stage->begun.bytes,      stage->steps,
                              stage->finished,         stage->seconds};
        if (!put(checkpoint, &header, sizeof(header)) ||
            !put(checkpoint, stage->name, header.name_bytes) ||
            !put(checkpoint, stage->outcome.data, header.outcome_bytes) ||
            !put(checkpoint, stage->begun.data, header.begun_bytes))
            return false;
    }
    return put(checkpoint, &(StageHeader){0}, sizeof(StageHeader)) &&
           put(checkpoint, &(uLong){checkpoint->crc}, sizeof(uLong)) &&
           fflush(checkpoint->file) == 0 && fdatasync(fileno(checkpoint->file)) == 0;
}

static Status write_file(Run *run) {
    SCRATCH(scratch);
    char *partial = NULL;
    TRY(arena_format(&scratch, &partial, "%s.partial", run->path));
    unlink(partial);
    CheckpointFile checkpoint = {.file = fopen(partial, "wbxe")};
    int number = checkpoint.file && put_all(&checkpoint, run) ? 0 : errno;
    if (checkpoint.file && fclose(checkpoint.file) != 0 && !number) number = errno;
    if (!number && rename(partial, run->checkpoint_path) != 0) number = errno;
    if (!number) return OK;
    unlink(partial);
    return disk_failure("write", run->checkpoint_path, number);
}

/* The output is synced first, since the checkpoint may say that a stream is finished. */
Status checkpoint_save(Run *run) {
    TRY_WRITING(run, store_sync(run->store));
    TRY_WRITING(run, write_file(run));
    checkpoint_schedule(run);
    return OK;
}

/* The last quarter of the interval allows for the tasks that are out when a checkpoint is made. */
void checkpoint_schedule(Run *run) {
    run->checkpoint_at = clock_seconds() + 0.75 * run->options.checkpoint_interval;
}

bool checkpoint_is_due(const Run *run) {
    return run->store && clock_seconds() >= run->checkpoint_at;
}

static bool get(CheckpointFile *checkpoint, void *data, size_t bytes) {
    if (bytes == 0) return true;
    if (bytes > checkpoint->left || fread(data, bytes, 1, checkpoint->file) != 1) return false;
    checkpoint->crc = crc32_z(checkpoint->crc, data, bytes);
    checkpoint->left -= bytes;
    return true;
}

static bool get_blob(CheckpointFile *checkpoint, Blob *blob, size_t bytes) {
    return bytes <= checkpoint->left && blob_resize(blob, bytes) == OK &&
           get(checkpoint, blob->data, bytes);
}

static bool get_stage(CheckpointFile *checkpoint, Run *run, const StageHeader *header) {
    SCRATCH(scratch);
    char *name = NULL;
    StageState *stage = NULL;
    if (header->name_bytes > checkpoint->left ||
        NEW(&scratch, name, header->name_bytes + 1) != OK ||
        !get(checkpoint, name, header->name_bytes) || stage_add(run, name, &stage) != OK)
        return false;
    stage->steps = header->steps;
    stage->finished = header->finished;
    stage->seconds = header->seconds;
    return get_blob(checkpoint, &stage->outcome, header->outcome_bytes) &&
           get_blob(checkpoint, &stage->begun, header->begun_bytes);
}

static bool get_all(CheckpointFile *checkpoint, Run *run) {
    double id = 0;
    if (!get(checkpoint, &id, sizeof(id)) || id != run->id) return false;
    for (StageHeader header; get(checkpoint, &header, sizeof(header));) {
        uLong computed = checkpoint->crc, stored = 0;
        if (header.name_bytes == 0)
            return get(checkpoint, &stored, sizeof(stored)) && stored == computed;
        if (!get_stage(checkpoint, run, &header)) break;
    }
    return false;
}

Status checkpoint_load(Run *run) {
    struct stat facts;
    if (stat(run->checkpoint_path, &facts) != 0) return OK;
    CheckpointFile checkpoint = {.file = fopen(run->checkpoint_path, "rbe"),
                                 .left = (size_t)facts.st_size};
    if (!checkpoint.file) return disk_failure("read", run->checkpoint_path, errno);
    if (!get_all(&checkpoint, run)) {
        notice("%s is damaged or belongs to another run; the work in it will be done again",
               run->checkpoint_path);
        while (run->stages) run_forget(run, run->stages->name);
    }
    fclose(checkpoint.file);
    return OK;
}
