/* A farm as a stage: which items are left, and when to report, save and stop. */
#include <stdlib.h>
#include <string.h>

#include "core/order.h"
#include "runtime/run/internal.h"

typedef struct {
    Run *run;
    StageState *stage;
    const Farm *farm;
    const ItemSource *source;
    double *begun; /* as restored, in order of index */
    size_t begun_count;
    size_t cursor; /* the next item to consider */
} Farming;

/* An item may have been finished since the checkpoint that has it as begun. */
static Status restore_begun(Arena *arena, Farming *farming) {
    const Blob *saved = &farming->stage->begun;
    size_t size = farm_begun_size(farming->farm), bytes = size * sizeof(double);
    size_t count = saved->bytes / bytes;
    TRY(NEW(arena, farming->begun, count * size));
    if (count) qsort(saved->data, count, bytes, compare_doubles);
    for (size_t i = 0; i < count; i++) {
        const double *record = (const double *)saved->data + i * size;
        bool done = false;
        TRY(farming->source->is_done(farming->source->context, (size_t)record[0], &done));
        if (!done) memcpy(farming->begun + farming->begun_count++ * size, record, bytes);
    }
    return OK;
}

static Status take(void *context, size_t *index, double *input) {
    Farming *farming = context;
    const ItemSource *source = farming->source;
    size_t bytes = farm_begun_size(farming->farm) * sizeof(double);
    for (bool skip = true; skip;) {
        *index = farming->cursor++;
        if (*index >= source->count)
            return FAIL(FAILED, "the output changed while stage %s ran", farming->stage->name);
        double key = (double)*index;
        if (!bsearch(&key, farming->begun, farming->begun_count, bytes, compare_doubles))
            TRY(source->is_done(source->context, *index, &skip));
    }
    return source->read(source->context, *index, input);
}

static Status deliver(void *context, size_t index, const double *output) {
    const ItemSource *source = ((Farming *)context)->source;
    return source->write(source->context, index, output);
}

static Status keep(const Farming *farming, const Scheduler *scheduler) {
    Blob *begun = &farming->stage->begun;
    if (farming->source->commit) TRY(farming->source->commit(farming->source->context));
    size_t size = scheduler_save(scheduler, NULL) * farm_begun_size(farming->farm);
    TRY(blob_resize(begun, size * sizeof(double)));
    scheduler_save(scheduler, begun->data);
    return OK;
}

static Status report(const Farming *farming, const Scheduler *scheduler) {
    double items = (double)farming->source->count;
    return stage_report(farming->run, farming->stage, items - scheduler_remaining(scheduler),
                        items);
}

static Status tick(void *context, const Scheduler *scheduler) {
    const Farming *farming = context;
    Run *run = farming->run;
    if (farming->stage->first_time == 0 || stage_report_is_due(run))
        TRY(report(farming, scheduler));
    if (checkpoint_is_due(run)) {
        TRY(keep(farming, scheduler));
        TRY(checkpoint_save(run));
    }
    return scheduler_has_advanced(scheduler) && stop_is_late(run) ? STOPPED : OK;
}

/* After a failure the sums cannot be trusted, but the finished items can. */
static Status close_farm(void *context, const Scheduler *scheduler, Status ending) {
    const Farming *farming = context;
    if (ending != OK && ending != STOPPED) {
        if (farming->source->commit) farming->source->commit(farming->source->context);
        return ending;
    }
    TRY(keep(farming, scheduler));
    TRY(report(farming, scheduler));
    return ending;
}

static Status prepare(Arena *arena, Farming *farming, Spread *spread) {
    const ItemSource *source = farming->source;
    for (size_t index = 0; index < source->count; index++) {
        bool done = false;
        TRY(source->is_done(source->context, index, &done));
        spread->fresh += !done;
    }
    TRY(restore_begun(arena, farming));
    spread->begun = farming->begun;
    spread->begun_count = farming->begun_count;
    spread->fresh -= farming->begun_count;
    return OK;
}

Status farming_run(Run *run, StageState *stage, const Farm *farm, const ItemSource *source) {
    SCRATCH(scratch);
    Farming farming = {run, stage, farm, .source = source};
    Spread spread = {.longest_task = run->options.checkpoint_interval / 4,
                     .interrupted = run->options.path ? stop_is_signalled : NULL,
                     .context = &farming,
                     .take = take,
                     .deliver = deliver,
                     .tick = tick,
                     .close = close_farm};
    TRY(shard_agree(stage ? prepare(&scratch, &farming, &spread) : OK));
    return farm_spread(farm, &spread);
}
