#include "runtime/shard/internal.h"

#include <stdlib.h>
#include <string.h>

static Status allocate(size_t bytes, void **block) {
    *block = aligned_alloc(64, (bytes / 64 + 1) * 64);
    return *block ? OK : FAIL(FAILED, "out of memory for the active items");
}

static Status new_item(Scheduler *scheduler, ActiveItem **made) {
    const Farm *farm = scheduler->runner->farm;
    void *block = scheduler->spare;
    if (scheduler->spare)
        scheduler->spare = scheduler->spare->after;
    else
        TRY(allocate(sizeof(ActiveItem) + farm->input_size * sizeof(double), &block));
    ActiveItem *item = block;
    *item = (ActiveItem){.after = scheduler->items, .pieces = {0, farm->first_pieces}};
    if (scheduler->items) scheduler->items->before = item;
    *made = scheduler->items = item;
    return OK;
}

static void retire(Scheduler *scheduler, ActiveItem *item) {
    *(item->before ? &item->before->after : &scheduler->items) = item->after;
    if (item->after) item->after->before = item->before;
    for (Message *message = item->early, *next; message; message = next) {
        next = message->next;
        mailbox_recycle(&scheduler->runner->mailbox, message);
    }
    free(item->sum);
    item->after = scheduler->spare;
    scheduler->spare = item;
}

void scheduler_free(Scheduler *scheduler) {
    while (scheduler->items) retire(scheduler, scheduler->items);
    for (ActiveItem *item = scheduler->spare, *after; item; item = after) {
        after = item->after;
        free(item);
    }
}

Status scheduler_need_sum(Scheduler *scheduler, ActiveItem *item) {
    if (item->sum) return OK;
    size_t bytes = scheduler->runner->farm->sum_size * sizeof(double);
    void *block = NULL;
    TRY(allocate(bytes, &block));
    item->sum = memset(block, 0, bytes);
    return OK;
}

void scheduler_queue(Scheduler *scheduler, ActiveItem *item) {
    if (item->queued) return;
    item->queued = true;
    item->next = NULL;
    *(scheduler->first ? &scheduler->last->next : &scheduler->first) = item;
    scheduler->last = item;
}

ActiveItem *scheduler_pop(Scheduler *scheduler) {
    ActiveItem *item = scheduler->first;
    scheduler->first = item->next;
    item->queued = false;
    item->next = NULL;
    return item;
}

Status scheduler_peek(Scheduler *scheduler, ActiveItem **item) {
    if (!scheduler->first && scheduler->fresh) {
        TRY(new_item(scheduler, item));
        TRY(scheduler->spread->take(scheduler->spread->context, &(*item)->index, (*item)->input));
        scheduler->fresh--;
        scheduler_queue(scheduler, *item);
    }
    *item = scheduler->first;
    return OK;
}

Status scheduler_finish(Scheduler *scheduler, ActiveItem *item, const double *output) {
    TRY(scheduler->spread->deliver(scheduler->spread->context, item->index, output));
    retire(scheduler, item);
    scheduler->unfinished--;
    return OK;
}

Status scheduler_open(Scheduler *scheduler) {
    const Farm *farm = scheduler->runner->farm;
    const Spread *spread = scheduler->spread;
    scheduler->fresh = spread->fresh;
    scheduler->unfinished = spread->fresh + spread->begun_count;
    for (size_t i = 0; i < spread->begun_count; i++) {
        const double *record = spread->begun + i * farm_begun_size(farm);
        ActiveItem *item = NULL;
        TRY(new_item(scheduler, &item));
        TRY(scheduler_need_sum(scheduler, item));
        item->index = (size_t)record[0];
        item->pieces = (PieceCount){(size_t)record[1], (size_t)record[2]};
        item->issued = item->pieces.merged;
        memcpy(item->input, record + BEGUN_HEAD, farm->input_size * sizeof(double));
        memcpy(item->sum, record + BEGUN_HEAD + farm->input_size, farm->sum_size * sizeof(double));
        scheduler_queue(scheduler, item);
    }
    return OK;
}

size_t scheduler_save(const Scheduler *scheduler, double *records) {
    const Farm *farm = scheduler->runner->farm;
    size_t count = 0;
    for (const ActiveItem *item = scheduler->items; item; item = item->after) {
        if (item->pieces.merged == 0) continue;
        count++;
        if (!records) continue;
        records[0] = (double)item->index;
        records[1] = (double)item->pieces.merged;
        records[2] = (double)item->pieces.wanted;
        memcpy(records + BEGUN_HEAD, item->input, farm->input_size * sizeof(double));
        memcpy(records + BEGUN_HEAD + farm->input_size, item->sum, farm->sum_size * sizeof(double));
        records += farm_begun_size(farm);
    }
    return count;
}

double scheduler_remaining(const Scheduler *scheduler) {
    double remaining = (double)scheduler->unfinished;
    for (const ActiveItem *item = scheduler->items; item; item = item->after)
        if (item->pieces.merged)
            remaining -= (double)(item->pieces.merged % FARM_ATTEMPT) /
                         (double)(item->pieces.wanted % FARM_ATTEMPT);
    return remaining;
}

bool scheduler_has_advanced(const Scheduler *scheduler) {
    return scheduler->advanced;
}
