#include "runtime/shard/internal.h"

#include <string.h>

#include "core/clock.h"

Status runner_open(Arena *arena, size_t ranks, TaskRunner *runner) {
    TRY(NEW(arena, runner->piece, runner->farm->piece_size));
    TRY(NEW(arena, runner->sum, runner->farm->sum_size));
    TRY(NEW(arena, runner->output, runner->farm->output_size));
    return mailbox_open(arena, ranks, &runner->mailbox);
}

/* Adds the time since *mark to *total, and moves the mark. */
static void lap(double *mark, double *total) {
    double now = clock_seconds();
    *total += now - *mark;
    *mark = now;
}

static Status poll_if_due(TaskRunner *runner, double *mark) {
    if (*mark < runner->poll_at) return OK;
    TRY(runner->poll(runner->context));
    *mark = clock_seconds();
    return OK;
}

static Status simulate(TaskRunner *runner, FarmItem item, size_t number, double *piece,
                       double *mark, MessageHeader *report) {
    TRY(runner->farm->simulate(runner->farm->context, item, number, piece));
    lap(mark, &report->simulating);
    report->pieces++;
    return OK;
}

static Status work_pieces(TaskRunner *runner, Message *task, Message *reply) {
    FarmItem item = {(size_t)task_indices(task)[0], task->data};
    MessageHeader *report = &reply->header;
    size_t size = stride(runner->farm->piece_size);
    double mark = clock_seconds();
    report->merged = task->header.merged;
    do {
        if (report->count) TRY(poll_if_due(runner, &mark));
        double *piece = reply->data + report->count * size;
        TRY(simulate(runner, item, report->merged + report->count++, piece, &mark, report));
    } while (report->count < task->header.count && !runner->halted);
    reply->size = report->count * size;
    return OK;
}

/* One piece of the next unfinished item, or all of it in a map. */
static Status step_item(TaskRunner *runner, Message *task, Message *reply, PieceCount *pieces,
                        double *mark) {
    const Farm *farm = runner->farm;
    MessageHeader *report = &reply->header;
    size_t i = report->count;
    FarmItem item = {(size_t)task_indices(task)[i], task->data + i * stride(farm->input_size)};
    if (pieces->merged == 0) memset(runner->sum, 0, farm->sum_size * sizeof(double));
    if (pieces->wanted) TRY(simulate(runner, item, pieces->merged, runner->piece, mark, report));
    TRY(farm_absorb(farm, item, runner->piece, pieces, runner->sum,
                    reply->data + i * stride(farm->output_size)));
    lap(mark, &report->merging);
    if (pieces->merged < pieces->wanted) return OK;
    report->count++;
    *pieces = (PieceCount){0, farm->first_pieces};
    return OK;
}

static Status work_items(TaskRunner *runner, Message *task, Message *reply) {
    const Farm *farm = runner->farm;
    size_t count = task->header.count, sum_bytes = farm->sum_size * sizeof(double);
    PieceCount pieces = {task->header.merged, task->header.wanted};
    if (pieces.merged)
        memcpy(runner->sum, task->data + count * stride(farm->input_size), sum_bytes);
    double mark = clock_seconds(), deadline = mark + task->header.quantum;
    do {
        TRY(step_item(runner, task, reply, &pieces, &mark));
        if (reply->header.count < count) TRY(poll_if_due(runner, &mark));
    } while (reply->header.count < count && mark < deadline && !runner->recalled &&
             !runner->halted);
    reply->header.merged = pieces.merged;
    reply->header.wanted = pieces.wanted;
    reply->size = reply->header.count * stride(farm->output_size);
    if (pieces.merged == 0) return OK;
    memcpy(reply->data + reply->size, runner->sum, sum_bytes);
    reply->size += farm->sum_size;
    return OK;
}

Status runner_work(TaskRunner *runner, Message *task, Message **reply) {
    const Farm *farm = runner->farm;
    size_t count = task->header.count;
    if (task->header.kind == MESSAGE_PIECES) {
        TRY(mailbox_new(&runner->mailbox, MESSAGE_PIECES, count * stride(farm->piece_size), reply));
        return work_pieces(runner, task, *reply);
    }
    size_t size = count * stride(farm->output_size) + farm->sum_size;
    TRY(mailbox_new(&runner->mailbox, MESSAGE_ITEMS, size, reply));
    return work_items(runner, task, *reply);
}
