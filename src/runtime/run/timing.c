/* The attributes of /timing: all that differs from one run of a job to the next. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "runtime/run/internal.h"

enum { MOST_SLOTS = 4096, KINDS = 3 }; /* an attribute holds 64 kB at most */
static const char GROUP[] = "timing";
static const char *const KEYS[KINDS] = {"compute_seconds", "wait_seconds", "write_seconds"};

Status timing_publish(Store *store, const char *stage, double done, double total, double rate) {
    TRY(store_set_short_text(store, GROUP, "stage", stage));
    TRY(store_set_number(store, GROUP, "done", done));
    TRY(store_set_number(store, GROUP, "total", total));
    TRY(store_set_number(store, GROUP, "rate", rate));
    return store_set_integer(store, GROUP, "updated", time(NULL));
}

Status timing_lay_out(Run *run, Store *store) {
    SCRATCH(scratch);
    size_t slots = size_min(shard_ranks(), MOST_SLOTS);
    double *zeros = NULL;
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof(bits)) != 0)
        return FAIL(FAILED, "the system gave no random bytes: %s", strerror(errno));
    run->id = (double)(bits >> 12);
    TRY(store_set_number(store, GROUP, "run_id", run->id));
    TRY(NEW(&scratch, zeros, slots));
    for (size_t kind = 0; kind < KINDS; kind++)
        TRY(store_set_numbers(store, GROUP, KEYS[kind], slots, zeros));
    return timing_publish(store, "", 0, 0, 0);
}

static Status add_attempt(Store *store, const char *key, const double *seconds, size_t ranks) {
    SCRATCH(scratch);
    size_t slots = 0;
    double *totals = NULL;
    TRY(store_count_numbers(store, GROUP, key, &slots));
    TRY(NEW(&scratch, totals, slots));
    TRY(store_get_numbers(store, GROUP, key, slots, totals));
    for (size_t rank = 0; slots && rank < ranks; rank++) totals[rank % slots] += seconds[rank];
    return store_set_numbers(store, GROUP, key, slots, totals);
}

Status timing_record(Run *run) {
    SCRATCH(scratch);
    size_t ranks = shard_ranks();
    double now = clock_seconds(), waiting = shard_waited() - run->waited_before, *all = NULL;
    double own[KINDS] = {fmax(0, now - run->opened - waiting - run->writing), waiting,
                         run->writing};
    run->opened = now;
    run->waited_before += waiting;
    run->writing = 0;
    TRY(shard_agree(NEW(&scratch, all, KINDS * ranks)));
    for (size_t kind = 0; all && kind < KINDS; kind++) all[kind * ranks + shard_rank()] = own[kind];
    TRY(shard_total(all, KINDS * ranks));
    for (size_t kind = 0; kind < KINDS; kind++)
        TRY(ON_ROOT(add_attempt(run->store, KEYS[kind], all + kind * ranks, ranks)));
    return ON_ROOT(store_flush(run->store));
}

Status run_inspect(Arena *arena, Store *store, RunState *state) {
    double complete = 0;
    bool has_lock_file = false;
    TRY(lock_probe(store_path(store), &has_lock_file, &state->running));
    TRY(store_get_number(store, "", "complete", &complete));
    state->complete = complete == 1;
    TRY(store_get_text(store, arena, GROUP, "stage", &state->stage));
    TRY(store_get_number(store, GROUP, "done", &state->done));
    TRY(store_get_number(store, GROUP, "total", &state->total));
    TRY(store_get_number(store, GROUP, "rate", &state->rate));
    return store_get_number(store, GROUP, "updated", &state->updated);
}
