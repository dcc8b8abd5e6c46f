/* Making tasks from the scheduler's items, and taking in their replies. */
#include <string.h>

#include "core/clock.h"
#include "runtime/shard/internal.h"

enum { RANGES_A_RANK = 4 }; /* bounds the pieces that wait for their turn */

static Status assign_range(Scheduler *scheduler, Assignment *assignment, Message **task) {
    size_t input_size = scheduler->runner->farm->input_size;
    ActiveItem *item = NULL;
    if (scheduler->ranges >= RANGES_A_RANK * scheduler->sizer.ranks) return OK;
    TRY(scheduler_peek(scheduler, &item));
    if (!item) return OK;
    TRY(scheduler_need_sum(scheduler, item));
    TRY(mailbox_new(&scheduler->runner->mailbox, MESSAGE_PIECES, input_size + 1, task));
    MessageHeader *header = &(*task)->header;
    header->merged = item->issued;
    header->count =
        sizer_pieces(&scheduler->sizer, item->pieces.wanted - item->issued, scheduler->unfinished);
    memcpy((*task)->data, item->input, input_size * sizeof(double));
    task_indices(*task)[0] = (double)item->index;
    item->issued += header->count;
    if (item->issued == item->pieces.wanted) scheduler_pop(scheduler);
    scheduler->ranges++;
    *assignment = (Assignment){item, 0};
    return OK;
}

/* A begun item travels alone. One with ranges out is queued again when they come in. */
static Status choose_items(Scheduler *scheduler, Assignment *assignment) {
    size_t limit = sizer_items(&scheduler->sizer, scheduler->unfinished - scheduler->assigned);
    *assignment = (Assignment){0};
    for (ActiveItem **end = &assignment->items, *item = NULL; assignment->whole < limit;) {
        TRY(scheduler_peek(scheduler, &item));
        if (!item || (item->issued && assignment->whole)) break;
        scheduler_pop(scheduler);
        if (item->issued > item->pieces.merged) continue;
        *end = item;
        end = &item->next;
        assignment->whole++;
        if (item->issued) break;
    }
    scheduler->assigned += assignment->whole;
    return OK;
}

static Status assign_items(Scheduler *scheduler, Assignment *assignment, Message **task) {
    const Farm *farm = scheduler->runner->farm;
    TRY(choose_items(scheduler, assignment));
    if (!assignment->items) return OK;
    PieceCount pieces = assignment->items->pieces;
    size_t inputs = assignment->whole * stride(farm->input_size),
           sum = pieces.merged ? farm->sum_size : 0;
    TRY(mailbox_new(&scheduler->runner->mailbox, MESSAGE_ITEMS, inputs + sum + assignment->whole,
                    task));
    (*task)->header = (MessageHeader){MESSAGE_ITEMS, assignment->whole, .merged = pieces.merged,
                                      .wanted = pieces.wanted};
    double *input = (*task)->data, *index = task_indices(*task);
    for (ActiveItem *item = assignment->items; item;
         item = item->next, input += stride(farm->input_size)) {
        memcpy(input, item->input, farm->input_size * sizeof(double));
        *index++ = (double)item->index;
    }
    if (sum) memcpy(input, assignment->items->sum, sum * sizeof(double));
    return OK;
}

Status scheduler_assign(Scheduler *scheduler, Assignment *assignment, Message **task) {
    *task = NULL;
    if (!scheduler->first && !scheduler->fresh) return OK;
    bool split = sizer_should_split(&scheduler->sizer, scheduler->unfinished);
    TRY(split ? assign_range(scheduler, assignment, task)
              : assign_items(scheduler, assignment, task));
    if (*task) (*task)->header.quantum = sizer_quantum(&scheduler->sizer);
    return OK;
}

static Status complete_items(Scheduler *scheduler, Assignment assignment, const Message *reply) {
    const Farm *farm = scheduler->runner->farm;
    const double *data = reply->data;
    scheduler->assigned -= assignment.whole;
    scheduler->advanced |= reply->header.count || reply->header.merged;
    size_t i = 0;
    for (ActiveItem *item = assignment.items, *next; item; item = next, i++) {
        next = item->next;
        if (i < reply->header.count) {
            TRY(scheduler_finish(scheduler, item, data));
            data += stride(farm->output_size);
            continue;
        }
        if (i == reply->header.count && reply->header.merged) {
            TRY(scheduler_need_sum(scheduler, item));
            memcpy(item->sum, data, farm->sum_size * sizeof(double));
            item->pieces = (PieceCount){reply->header.merged, reply->header.wanted};
            item->issued = item->pieces.merged;
        }
        scheduler_queue(scheduler, item);
    }
    return OK;
}

static Status merge_range(Scheduler *scheduler, ActiveItem *item, const Message *range) {
    const Farm *farm = scheduler->runner->farm;
    double started = clock_seconds();
    for (size_t i = 0; i < range->header.count; i++)
        TRY(farm_absorb(farm, (FarmItem){item->index, item->input},
                        range->data + i * stride(farm->piece_size), &item->pieces, item->sum,
                        scheduler->runner->output));
    scheduler->sizer.merging += clock_seconds() - started;
    scheduler->advanced = true;
    return OK;
}

static Status complete_range(Scheduler *scheduler, ActiveItem *item, Message *reply) {
    Message **place = &item->early;
    while (*place && (*place)->header.merged < reply->header.merged) place = &(*place)->next;
    reply->next = *place;
    *place = reply;
    while (item->early && item->early->header.merged == item->pieces.merged) {
        Message *range = item->early;
        TRY(merge_range(scheduler, item, range));
        item->early = range->next;
        mailbox_recycle(&scheduler->runner->mailbox, range);
        scheduler->ranges--;
    }
    if (item->pieces.merged >= item->pieces.wanted)
        return scheduler_finish(scheduler, item, scheduler->runner->output);
    item->issued = size_max(item->issued, item->pieces.merged);
    if (item->issued < item->pieces.wanted) scheduler_queue(scheduler, item);
    return OK;
}

Status scheduler_complete(Scheduler *scheduler, Assignment assignment, Message *reply) {
    sizer_note(&scheduler->sizer, &reply->header);
    if (!assignment.whole) return complete_range(scheduler, assignment.items, reply);
    Status status = complete_items(scheduler, assignment, reply);
    mailbox_recycle(&scheduler->runner->mailbox, reply);
    return status;
}
