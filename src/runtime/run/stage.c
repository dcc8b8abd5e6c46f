/* The list of stages, and what every stage does as it starts, advances and ends. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/run/internal.h"

static const double REPORT_GAP = 0.1, PUBLISH_GAP = 1; /* to the caller, and to the file */

Status blob_resize(Blob *blob, size_t bytes) {
    free(blob->data);
    blob->data = bytes ? calloc(bytes, 1) : NULL;
    blob->bytes = blob->data ? bytes : 0;
    if (blob->bytes == bytes) return OK;
    return FAIL(FAILED, "out of memory: %zu MB more were needed", bytes >> 20);
}

static StageState *find(const Run *run, const char *name) {
    StageState *stage = run->stages;
    while (stage && strcmp(stage->name, name) != 0) stage = stage->next;
    return stage;
}

Status stage_add(Run *run, const char *name, StageState **stage) {
    size_t bytes = strlen(name) + 1;
    *stage = calloc(1, sizeof(StageState) + bytes);
    if (!*stage) return FAIL(FAILED, "out of memory");
    (*stage)->name = memcpy(*stage + 1, name, bytes);
    (*stage)->next = run->stages;
    run->stages = *stage;
    return OK;
}

void run_forget(Run *run, const char *name) {
    StageState **place = &run->stages;
    while (*place && strcmp((*place)->name, name) != 0) place = &(*place)->next;
    StageState *stage = *place;
    if (!stage) return;
    *place = stage->next;
    free(stage->outcome.data);
    free(stage->begun.data);
    free(stage);
}

void stage_update_seconds(StageState *stage) {
    if (stage->since == 0) return;
    double now = clock_seconds();
    stage->seconds += now - stage->since;
    stage->since = now;
}

double run_stage_seconds(const Run *run, const char *name) {
    StageState *stage = find(run, name);
    if (stage) stage_update_seconds(stage);
    return stage ? stage->seconds : 0;
}

bool stage_report_is_due(const Run *run) {
    return clock_seconds() >= run->report_at;
}

static Status publish(Run *run, const StageState *stage) {
    double now = clock_seconds();
    double rate = (stage->done - stage->first_done) / fmax(now - stage->first_time, REPORT_GAP);
    run->publish_at = now + PUBLISH_GAP;
    TRY_WRITING(run, timing_publish(run->store, stage->name, stage->done, stage->total, rate));
    TRY_WRITING(run, store_flush(run->store));
    return OK;
}

Status stage_report(Run *run, StageState *stage, double done, double total) {
    double now = clock_seconds();
    if (stage->first_time == 0) {
        stage->first_time = run->publish_at = now;
        stage->first_done = done;
    }
    stage->total = total;
    stage->done = fmax(stage->done, done);
    run->report_at = now + REPORT_GAP;
    if (run->options.progress) run->options.progress(stage->name, stage->done, total);
    return run->store && now >= run->publish_at ? publish(run, stage) : OK;
}

/* Without an output nothing is kept, so that a name may serve again. */
static Status prepare(Run *run, const char *name, size_t bytes, StageState **found) {
    if (run->finished) return FAIL(FAILED, "stage %s was begun in a finished run", name);
    *found = find(run, name);
    if (!*found) TRY(stage_add(run, name, found));
    StageState *stage = *found;
    if (stage->entered && run->store) return FAIL(FAILED, "two stages are named %s", name);
    stage->entered = true;
    if (!run->store || stage->outcome.bytes != bytes) {
        stage->finished = false;
        stage->steps = 0;
        stage->done = stage->first_time = 0;
        TRY(blob_resize(&stage->begun, 0));
        TRY(blob_resize(&stage->outcome, bytes));
    }
    if (!stage->finished) stage->since = clock_seconds();
    return OK;
}

Status stage_enter(Run *run, const char *name, size_t bytes, StageState **stage, bool *finished) {
    bool stop = false;
    *stage = NULL;
    TRY(stop_vote(run, shard_is_root() ? prepare(run, name, bytes, stage) : OK, &(double){0},
                  &stop));
    *finished = *stage && (*stage)->finished;
    TRY(shard_share(finished, sizeof(*finished)));
    return stop && !*finished ? stage_leave(run, *stage, STOPPED) : OK;
}

static Status close_stage(Run *run, StageState *stage, Status ending) {
    stage_update_seconds(stage);
    stage->since = 0;
    stage->finished = ending == OK;
    if (stage->finished) TRY(blob_resize(&stage->begun, 0));
    if (!run->store) return blob_resize(&stage->outcome, 0);
    if (ending == STOPPED || (ending == OK && checkpoint_is_due(run))) TRY(checkpoint_save(run));
    return ending == STOPPED ? publish(run, stage) : OK;
}

Status stage_leave(Run *run, StageState *stage, Status ending) {
    run->advanced = true;
    Status closed = stage ? close_stage(run, stage, ending) : OK;
    if (ending != OK && ending != STOPPED) return ending;
    TRY(shard_agree(closed));
    return ending == STOPPED && run->options.path ? stop_conclude(run) : ending;
}
