/* A farm as a stage: which items are left, and when to report, save and stop. */
#include <stdlib.h>
#include <string.h>

#include "runtime/run/internal.h"

typedef struct {
    Run *run;
    Stage *stage;
    const Farm *farm;
    const Ledger *ledger;
    double *begun; /* as restored, in order of index */
    size_t begun_count, begun_passed;
    size_t cursor; /* the next item to consider */
} Farming;

static int compare_indices(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* An item may have been finished since the checkpoint that has it as begun. */
static Status restore_begun(Arena *arena, Farming *farming) {
    const Blob *saved = &farming->stage->begun;
    size_t size = farm_begun_size(farming->farm), bytes = size * sizeof(double);
    size_t count = saved->bytes / bytes;
    TRY(NEW(arena, farming->begun, count * size));
    if (count) qsort(saved->data, count, bytes, compare_indices);
    for (size_t i = 0; i < count; i++) {
        const double *record = (const double *)saved->data + i * size;
        bool done = false;
        TRY(farming->ledger->is_done(farming->ledger->context, (size_t)record[0], &done));
        if (!done) memcpy(farming->begun + farming->begun_count++ * size, record, bytes);
    }
    return OK;
}

static bool pass_begun(Farming *farming, size_t index) {
    size_t next = farming->begun_passed;
    bool begun = next < farming->begun_count &&
                 farming->begun[next * farm_begun_size(farming->farm)] == (double)index;
    farming->begun_passed += begun;
    return begun;
}

static Status take(void *context, size_t *index, double *input) {
    Farming *farming = context;
    const Ledger *ledger = farming->ledger;
    for (bool skip = true; skip;) {
        *index = farming->cursor++;
        if (*index >= ledger->items)
            return FAIL(FAILED, "the output changed while stage %s ran", farming->stage->name);
        if (!pass_begun(farming, *index)) TRY(ledger->is_done(ledger->context, *index, &skip));
    }
    return ledger->read(ledger->context, *index, input);
}

static Status deliver(void *context, size_t index, const double *output) {
    const Ledger *ledger = ((Farming *)context)->ledger;
    return ledger->write(ledger->context, index, output);
}

static Status keep(const Farming *farming, const Board *board) {
    Blob *begun = &farming->stage->begun;
    if (farming->ledger->commit) TRY(farming->ledger->commit(farming->ledger->context));
    size_t size = board_save(board, NULL) * farm_begun_size(farming->farm);
    TRY(blob_resize(begun, size * sizeof(double)));
    board_save(board, begun->data);
    return OK;
}

static Status report(const Farming *farming, const Board *board) {
    double items = (double)farming->ledger->items;
    return stage_report(farming->run, farming->stage, items - board_remaining(board), items);
}

static Status tick(void *context, const Board *board) {
    const Farming *farming = context;
    Run *run = farming->run;
    if (farming->stage->first_time == 0 || stage_report_is_due(run)) TRY(report(farming, board));
    if (checkpoint_is_due(run)) {
        TRY(keep(farming, board));
        TRY(checkpoint_save(run));
    }
    return board_has_advanced(board) && stop_is_late(run) ? STOPPED : OK;
}

/* After a failure the sums cannot be trusted, but the finished items can. */
static Status close_farm(void *context, const Board *board, Status ending) {
    const Farming *farming = context;
    if (ending != OK && ending != STOPPED) {
        if (farming->ledger->commit) farming->ledger->commit(farming->ledger->context);
        return ending;
    }
    TRY(keep(farming, board));
    TRY(report(farming, board));
    return ending;
}

static Status prepare(Arena *arena, Farming *farming, Spread *spread) {
    const Ledger *ledger = farming->ledger;
    size_t done = 0;
    TRY(ledger->prepare(ledger->context, farming->stage, &done));
    TRY(restore_begun(arena, farming));
    spread->begun = farming->begun;
    spread->begun_count = farming->begun_count;
    spread->fresh = ledger->items - done - farming->begun_count;
    return OK;
}

Status farming_run(Run *run, Stage *stage, const Farm *farm, const Ledger *ledger) {
    SCRATCH(scratch);
    Farming farming = {run, stage, farm, .ledger = ledger};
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
