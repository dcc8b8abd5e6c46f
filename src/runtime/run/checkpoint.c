/* The checkpoint file: the output's id, each stage's entry, name and blobs, an empty entry, and a
 * CRC of it all. Only the build that wrote it reads it, so structs are stored as they are. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/clock.h"
#include "io/store/disk.h"
#include "runtime/run/internal.h"

typedef struct {
    size_t name_bytes, outcome_bytes, begun_bytes, steps, finished;
    double seconds;
} Entry;

typedef struct {
    FILE *file;
    uLong crc;
    size_t left; /* to read */
} Tape;

static bool put(Tape *tape, const void *data, size_t bytes) {
    if (bytes == 0) return true;
    tape->crc = crc32_z(tape->crc, data, bytes);
    return fwrite(data, bytes, 1, tape->file) == 1;
}

static bool put_all(Tape *tape, Run *run) {
    if (!put(tape, &run->id, sizeof(run->id))) return false;
    for (Stage *stage = run->stages; stage; stage = stage->next) {
        stage_update_seconds(stage);
        Entry entry = {strlen(stage->name) + 1, stage->outcome.bytes,
                       stage->begun.bytes,      stage->steps,
                       stage->finished,         stage->seconds};
        if (!put(tape, &entry, sizeof(entry)) || !put(tape, stage->name, entry.name_bytes) ||
            !put(tape, stage->outcome.data, entry.outcome_bytes) ||
            !put(tape, stage->begun.data, entry.begun_bytes))
            return false;
    }
    return put(tape, &(Entry){0}, sizeof(Entry)) && put(tape, &(uLong){tape->crc}, sizeof(uLong)) &&
           fflush(tape->file) == 0 && fdatasync(fileno(tape->file)) == 0;
}

static Status write_file(Run *run) {
    SCRATCH(scratch);
    char *partial = NULL;
    TRY(arena_format(&scratch, &partial, "%s.partial", run->path));
    unlink(partial);
    Tape tape = {.file = fopen(partial, "wbxe")};
    int number = tape.file && put_all(&tape, run) ? 0 : errno;
    if (tape.file && fclose(tape.file) != 0 && !number) number = errno;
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

static bool get(Tape *tape, void *data, size_t bytes) {
    if (bytes == 0) return true;
    if (bytes > tape->left || fread(data, bytes, 1, tape->file) != 1) return false;
    tape->crc = crc32_z(tape->crc, data, bytes);
    tape->left -= bytes;
    return true;
}

static bool get_blob(Tape *tape, Blob *blob, size_t bytes) {
    return bytes <= tape->left && blob_resize(blob, bytes) == OK && get(tape, blob->data, bytes);
}

static bool get_stage(Tape *tape, Run *run, const Entry *entry) {
    SCRATCH(scratch);
    char *name = NULL;
    Stage *stage = NULL;
    if (entry->name_bytes > tape->left || NEW(&scratch, name, entry->name_bytes + 1) != OK ||
        !get(tape, name, entry->name_bytes) || stage_add(run, name, &stage) != OK)
        return false;
    stage->steps = entry->steps;
    stage->finished = entry->finished;
    stage->seconds = entry->seconds;
    return get_blob(tape, &stage->outcome, entry->outcome_bytes) &&
           get_blob(tape, &stage->begun, entry->begun_bytes);
}

static bool get_all(Tape *tape, Run *run) {
    double id = 0;
    if (!get(tape, &id, sizeof(id)) || id != run->id) return false;
    for (Entry entry; get(tape, &entry, sizeof(entry));) {
        uLong computed = tape->crc, stored = 0;
        if (entry.name_bytes == 0) return get(tape, &stored, sizeof(stored)) && stored == computed;
        if (!get_stage(tape, run, &entry)) break;
    }
    return false;
}

Status checkpoint_load(Run *run) {
    struct stat facts;
    if (stat(run->checkpoint_path, &facts) != 0) return OK;
    Tape tape = {.file = fopen(run->checkpoint_path, "rbe"), .left = (size_t)facts.st_size};
    if (!tape.file) return disk_failure("read", run->checkpoint_path, errno);
    if (!get_all(&tape, run)) {
        notice("%s is damaged or belongs to another run; the work in it will be done again",
               run->checkpoint_path);
        while (run->stages) run_forget(run, run->stages->name);
    }
    fclose(tape.file);
    return OK;
}
