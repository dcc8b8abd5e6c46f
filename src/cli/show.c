#include <stdio.h>

#include "cli/cli.h"
#include "runtime/run/outcome.h"
#include "runtime/shard/shard.h"

static void print_progress(const char *path, const RunState *state) {
    printf("%s is unfinished: %s.\n", path,
           state->running ? "it is running" : "it has stopped, and the same command resumes it");
    if (!*state->stage || !(state->total > 0)) return;
    printf("Stage %s: %.0f of %.0f (%.0f%%)", state->stage, state->done, state->total,
           100 * state->done / state->total);
    if (state->running && state->rate > 0)
        printf(", about %s left", words_duration((state->total - state->done) / state->rate).text);
    printf("\n");
}

Status show_output(const char *path) {
    SCRATCH(arena);
    Store *store = NULL;
    RunState state;
    TRY(store_open(&arena, path, false, &store));
    TRY(run_check_format(store));
    TRY(run_inspect(&arena, store, &state));
    if (!state.complete) {
        print_progress(path, &state);
        return OK;
    }
    const Family *const *family = FAMILIES;
    while (family[1] && !store_has(store, (*family)->section)) family++;
    return (*family)->summarise(store);
}

Status show_ending(const Arguments *arguments, Status status) {
    progress_clear();
    if ((status == OK || status == FLAGGED) && !arguments->quiet)
        TRY(ON_ROOT(show_output(arguments->run.path)));
    return status;
}

Status command_show(const Arguments *arguments) {
    return ON_ROOT(show_output(arguments->input));
}
