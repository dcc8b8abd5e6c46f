#include "runtime/shard/task.h"

#include <string.h>

#include "core/clock.h"

Status hand_open(Arena *arena, size_t ranks, Hand *hand) {
    TRY(NEW(arena, hand->piece, hand->farm->piece_size));
    TRY(NEW(arena, hand->sum, hand->farm->sum_size));
    TRY(NEW(arena, hand->output, hand->farm->output_size));
    return post_open(arena, ranks, &hand->post);
}

/* Adds the time since *mark to *total, and moves the mark. */
static void lap(double *mark, double *total) {
    double now = clock_seconds();
    *total += now - *mark;
    *mark = now;
}

static Status attend_if_due(Hand *hand, double *mark) {
    if (*mark < hand->attend_at) return OK;
    TRY(hand->attend(hand->context));
    *mark = clock_seconds();
    return OK;
}

static Status simulate(Hand *hand, FarmItem item, size_t number, double *piece, double *mark,
                       Label *report) {
    TRY(hand->farm->simulate(hand->farm->context, item, number, piece));
    lap(mark, &report->simulating);
    report->pieces++;
    return OK;
}

static Status work_pieces(Hand *hand, Parcel *task, Parcel *reply) {
    FarmItem item = {(size_t)task_indices(task)[0], task->data};
    Label *report = &reply->label;
    size_t size = stride(hand->farm->piece_size);
    double mark = clock_seconds();
    report->merged = task->label.merged;
    do {
        if (report->count) TRY(attend_if_due(hand, &mark));
        double *piece = reply->data + report->count * size;
        TRY(simulate(hand, item, report->merged + report->count++, piece, &mark, report));
    } while (report->count < task->label.count && !hand->halted);
    reply->size = report->count * size;
    return OK;
}

/* One piece of the next unfinished item, or all of it in a map. */
static Status step_item(Hand *hand, Parcel *task, Parcel *reply, Tally *tally, double *mark) {
    const Farm *farm = hand->farm;
    Label *report = &reply->label;
    size_t i = report->count;
    FarmItem item = {(size_t)task_indices(task)[i], task->data + i * stride(farm->input_size)};
    if (tally->merged == 0) memset(hand->sum, 0, farm->sum_size * sizeof(double));
    if (tally->wanted) TRY(simulate(hand, item, tally->merged, hand->piece, mark, report));
    TRY(farm_absorb(farm, item, hand->piece, tally, hand->sum,
                    reply->data + i * stride(farm->output_size)));
    lap(mark, &report->merging);
    if (tally->merged < tally->wanted) return OK;
    report->count++;
    *tally = (Tally){0, farm->first_pieces};
    return OK;
}

static Status work_items(Hand *hand, Parcel *task, Parcel *reply) {
    const Farm *farm = hand->farm;
    size_t count = task->label.count, sum_bytes = farm->sum_size * sizeof(double);
    Tally tally = {task->label.merged, task->label.wanted};
    if (tally.merged) memcpy(hand->sum, task->data + count * stride(farm->input_size), sum_bytes);
    double mark = clock_seconds(), deadline = mark + task->label.quantum;
    do {
        TRY(step_item(hand, task, reply, &tally, &mark));
        if (reply->label.count < count) TRY(attend_if_due(hand, &mark));
    } while (reply->label.count < count && mark < deadline && !hand->recalled && !hand->halted);
    reply->label.merged = tally.merged;
    reply->label.wanted = tally.wanted;
    reply->size = reply->label.count * stride(farm->output_size);
    if (tally.merged == 0) return OK;
    memcpy(reply->data + reply->size, hand->sum, sum_bytes);
    reply->size += farm->sum_size;
    return OK;
}

Status hand_work(Hand *hand, Parcel *task, Parcel **reply) {
    const Farm *farm = hand->farm;
    size_t count = task->label.count;
    if (task->label.kind == PARCEL_PIECES) {
        TRY(post_new(&hand->post, PARCEL_PIECES, count * stride(farm->piece_size), reply));
        return work_pieces(hand, task, *reply);
    }
    size_t size = count * stride(farm->output_size) + farm->sum_size;
    TRY(post_new(&hand->post, PARCEL_ITEMS, size, reply));
    return work_items(hand, task, *reply);
}
