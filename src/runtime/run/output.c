/* Making the output, or taking up the one that is there. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/disk.h"
#include "runtime/run/internal.h"

static Status check_path(const char *path, bool *exists) {
    struct stat facts;
    if (!*path) return FAIL(BAD_INPUT, "the output's name is empty");
    *exists = stat(path, &facts) == 0;
    if (!*exists) return errno == ENOENT ? OK : disk_failure("write", path, errno);
    if (S_ISREG(facts.st_mode)) return OK;
    return FAIL(BAD_INPUT, "the output %s is %s; name a file", path,
                S_ISDIR(facts.st_mode) ? "a directory" : "a device or pipe");
}

Status run_protect(const char *output, const char *input, const char *role) {
    static const char *const ENDINGS[] = {"", ".checkpoint", ".partial", ".lock"};
    SCRATCH(scratch);
    char *real = NULL, *name = NULL;
    struct stat read, written;
    if (stat(input, &read) != 0) return OK;
    TRY(lock_follow_links(&scratch, output, &real));
    for (size_t i = 0; i < LENGTH(ENDINGS); i++) {
        TRY(arena_format(&scratch, &name, "%s%s", real, ENDINGS[i]));
        if (stat(name, &written) != 0) continue;
        if (read.st_dev != written.st_dev || read.st_ino != written.st_ino) continue;
        return FAIL(BAD_INPUT, "%s is both %s and %s; choose another output", i ? name : output,
                    role, i ? "a working file of the output" : "the output");
    }
    return OK;
}

static Status read_ending(Run *run, const RunIdentity *identity) {
    SCRATCH(scratch);
    Store *store = NULL;
    double complete = 0, outcome = 0;
    TRY(store_open(&scratch, run->path, false, &store));
    TRY(identity_check(store, identity));
    TRY(store_get_number(store, "", "complete", &complete));
    TRY(store_get_number(store, "", "exit_status", &outcome));
    TRY(store_get_number(store, "timing", "run_id", &run->id));
    run->finished = complete == 1;
    run->outcome = outcome == FLAGGED ? FLAGGED : OK;
    return OK;
}

static Status lay_out(Run *run, const RunIdentity *identity, const char *path) {
    SCRATCH(scratch);
    Store *store = NULL;
    TRY(store_create(&scratch, path, &store));
    TRY(identity_write(store, identity));
    TRY(timing_lay_out(run, store));
    if (identity->lay_out) TRY(identity->lay_out(identity->context, store));
    return store_sync(store);
}

/* Whatever was at the path stays until the new file is whole. */
static Status create(Run *run, const RunIdentity *identity) {
    char *partial = NULL;
    TRY(arena_format(&run->arena, &partial, "%s.partial", run->path));
    unlink(partial);
    Status status = lay_out(run, identity, partial);
    if (status == OK && rename(partial, run->path) != 0)
        status = disk_failure("replace", run->path, errno);
    unlink(status == OK ? run->checkpoint_path : partial);
    return status;
}

static Status open_locked(Run *run, const RunIdentity *identity) {
    bool exists = false;
    TRY(lock_take(&run->arena, run->path));
    TRY(check_path(run->path, &exists));
    if (exists && run->options.force && access(run->path, W_OK) != 0)
        return disk_failure("replace", run->path, errno);
    if (!exists || run->options.force) return create(run, identity);
    Status status = read_ending(run, identity);
    if (status != OK)
        return FAIL(status, "%s. Use --force to replace it, or choose another output",
                    error_message());
    if (!run->finished) return checkpoint_load(run);
    unlink(run->checkpoint_path);
    return OK;
}

/* A finished output needs no lock, and so may lie in a folder that cannot be written. */
Status output_open(Run *run, const RunIdentity *identity, bool uniform) {
    bool exists = false, has_lock_file = false, held = false;
    TRY(lock_follow_links(&run->arena, run->options.path, &run->path));
    TRY(arena_format(&run->arena, &run->checkpoint_path, "%s.checkpoint", run->path));
    TRY(check_path(run->path, &exists));
    TRY(lock_probe(run->path, &has_lock_file, &held));
    bool settled = exists && !has_lock_file && !run->options.force &&
                   read_ending(run, identity) == OK && run->finished;
    if (!settled) TRY(open_locked(run, identity));
    TRY(store_open(&run->arena, run->path, !run->finished, &run->store));
    if (run->finished) return OK;
    TRY(identity_note_attempt(run->store, shard_ranks(), uniform));
    return store_flush(run->store);
}
