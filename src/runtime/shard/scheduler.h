/* The items that rank 0 has in hand: what goes into a task, and what comes of its reply. */
#pragma once

#include "runtime/shard/task_size.h"

typedef struct ActiveItem {
    struct ActiveItem *before, *after; /* among all the items in hand */
    struct ActiveItem *next;           /* in the queue, or in a task */
    size_t index, issued;              /* pieces from pieces.merged to `issued` are out in ranges */
    PieceCount pieces;
    bool queued;
    double *sum;    /* null until it is needed */
    Message *early; /* ranges that came before their turn, in order */
    _Alignas(64) double input[];
} ActiveItem;

struct Scheduler {
    TaskRunner *runner;
    const Spread *spread;
    TaskSizer sizer;
    ActiveItem *items, *spare;
    ActiveItem *first, *last; /* the queue of items with pieces to hand out */
    size_t fresh, unfinished, assigned;
    size_t ranges; /* out, or waiting for their turn */
    bool advanced;
};

/* Rank 0's note of a task: a chain of whole items, or the item of a range. */
typedef struct {
    ActiveItem *items;
    size_t whole; /* how many; 0 for a range */
} Assignment;

Status scheduler_open(Scheduler *scheduler);
void scheduler_free(Scheduler *scheduler);

/* The next item with pieces to hand out, which stays in the queue; null if there is none. */
Status scheduler_peek(Scheduler *scheduler, ActiveItem **item);
ActiveItem *scheduler_pop(Scheduler *scheduler);
void scheduler_queue(Scheduler *scheduler, ActiveItem *item);
Status scheduler_need_sum(Scheduler *scheduler, ActiveItem *item);
Status scheduler_finish(Scheduler *scheduler, ActiveItem *item, const double *output);

/* Leaves *task null if there is nothing to hand out just now. */
Status scheduler_assign(Scheduler *scheduler, Assignment *assignment, Message **task);

/* Takes the reply over. */
Status scheduler_complete(Scheduler *scheduler, Assignment assignment, Message *reply);
