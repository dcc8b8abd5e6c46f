/* Working one task, as any rank does.
 *
 *     task                                             reply
 *     ITEMS:  inputs, the first's sum if begun, indices    outputs, the next one's sum if begun
 *     PIECES: input, index                                 pieces
 */
#pragma once

#include "runtime/shard/mailbox.h"
#include "runtime/shard/spread.h"

/* Every record starts on a cache line, so that no kernel sees an alignment that ranks decide. */
static inline size_t stride(size_t size) {
    return divide_up(size, 8) * 8;
}

/* Indices are doubles at the end of a task. */
static inline double *task_indices(Message *task) {
    return task->data + task->size - (task->header.kind == MESSAGE_ITEMS ? task->header.count : 1);
}

typedef struct {
    size_t merged, wanted;
} PieceCount;

/* Merges the next piece, unless the farm is a map, and concludes if that is due. The item is then
 * finished, and `output` filled, unless pieces->wanted > pieces->merged. */
Status farm_absorb(const Farm *farm, FarmItem item, const double *piece, PieceCount *pieces,
                   double *sum, double *output);

typedef struct TaskRunner {
    const Farm *farm;
    Mailbox mailbox;
    double *piece, *sum, *output;
    /* Between pieces, once the time `poll_at` has come, the rank polls for messages. */
    Status (*poll)(void *context);
    void *context;
    double poll_at;
    bool recalled, halted; /* the first cuts whole items short; the second cuts ranges too */
} TaskRunner;

Status runner_open(Arena *arena, size_t ranks, TaskRunner *runner);

/* Works at least one piece or map item. The caller recycles both messages, even on failure. */
Status runner_work(TaskRunner *runner, Message *task, Message **reply);

/* The two sides of farm_spread. */
Status farm_lead(TaskRunner *runner, const Spread *spread, size_t ranks);
Status farm_follow(TaskRunner *runner, const Spread *spread);
