/* Working one task, as any rank does.
 *
 *     task                                             reply
 *     ITEMS:  inputs, the first's sum if begun, indices    outputs, the next one's sum if begun
 *     PIECES: input, index                                 pieces
 */
#pragma once

#include "runtime/shard/post.h"
#include "runtime/shard/spread.h"

/* Every record starts on a cache line, so that no kernel sees an alignment that ranks decide. */
static inline size_t stride(size_t size) {
    return divide_up(size, 8) * 8;
}

/* Indices are doubles at the end of a task. */
static inline double *task_indices(Parcel *task) {
    return task->data + task->size - (task->label.kind == PARCEL_ITEMS ? task->label.count : 1);
}

typedef struct {
    size_t merged, wanted;
} Tally;

/* Merges the next piece, unless the farm is a map, and concludes if that is due. The item is then
 * finished, and `output` filled, unless tally->wanted > tally->merged. */
Status farm_absorb(const Farm *farm, FarmItem item, const double *piece, Tally *tally, double *sum,
                   double *output);

typedef struct Hand {
    const Farm *farm;
    Post post;
    double *piece, *sum, *output;
    /* Between pieces, once the time `attend_at` has come, the rank attends to its messages. */
    Status (*attend)(void *context);
    void *context;
    double attend_at;
    bool recalled, halted; /* the first cuts whole items short; the second cuts ranges too */
} Hand;

Status hand_open(Arena *arena, size_t ranks, Hand *hand);

/* Works at least one piece or map item. The caller recycles both parcels, even on failure. */
Status hand_work(Hand *hand, Parcel *task, Parcel **reply);

/* The two sides of farm_spread. */
Status farm_lead(Hand *hand, const Spread *spread, size_t ranks);
Status farm_follow(Hand *hand, const Spread *spread);
