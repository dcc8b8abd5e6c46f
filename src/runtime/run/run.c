/* The start and end of a run. */
#include <unistd.h>

#include "runtime/run/internal.h"

static const double DEFAULT_INTERVAL = 60;

static void close_run(void *object) {
    Run *run = object;
    while (run->stages) run_forget(run, run->stages->name);
    arena_free(&run->arena);
}

static Status new_run(Arena *arena, const RunOptions *options, Run **made) {
    TRY(NEW(arena, *made, 1));
    Run *run = *made;
    *run = (Run){.options = *options, .opened = clock_seconds(), .waited_before = shard_waited()};
    if (!(options->checkpoint_interval > 0)) run->options.checkpoint_interval = DEFAULT_INTERVAL;
    return arena_defer(arena, close_run, run);
}

static Status take_up(Run *run, const RunIdentity *identity, bool uniform) {
    TRY_WRITING(run, output_open(run, identity, uniform));
    stop_set_deadline(run);
    checkpoint_schedule(run);
    return OK;
}

Status run_open(Arena *arena, const RunOptions *options, const RunIdentity *identity, Run **made) {
    Status status = new_run(arena, options, made);
    TRY(shard_agree(status));
    if (status != OK || !options->path) return status;
    Run *run = *made;
    double fingerprint = identity_fingerprint(), extremes[] = {fingerprint, -fingerprint};
    TRY(shard_largest(extremes, LENGTH(extremes)));
    TRY(ON_ROOT(take_up(run, identity, extremes[0] == -extremes[1])));
    TRY(shard_share(&run->finished, sizeof(run->finished)));
    return shard_share(&run->outcome, sizeof(run->outcome));
}

bool run_is_finished(const Run *run) {
    return run->finished;
}

Status run_outcome(const Run *run) {
    return run->outcome;
}

Store *run_store(Run *run) {
    return run->store;
}

/* The values reach the disk before `complete` does, and that before the checkpoint is removed. */
static Status mark_complete(Run *run, Status outcome) {
    TRY(store_set_integer(run->store, "", "exit_status", outcome));
    TRY(store_sync(run->store));
    TRY(store_set_integer(run->store, "", "complete", 1));
    if (access(run->checkpoint_path, F_OK) != 0) return store_flush(run->store);
    TRY(store_sync(run->store));
    unlink(run->checkpoint_path);
    return OK;
}

Status run_finish(Run *run, Status outcome) {
    if (run->finished) return OK;
    TRY(shard_share(&outcome, sizeof(outcome)));
    if (run->options.path) {
        TRY(timing_record(run));
        TRY(ON_ROOT(mark_complete(run, outcome)));
    }
    run->finished = true;
    run->outcome = outcome;
    return OK;
}
