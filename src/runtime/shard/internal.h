/* What the files of this folder share. Other folders use shard.h, farm.h and spread.h. */
#pragma once

#include <mpi.h>

#include "core/simd/simd.h"
#include "runtime/shard/shard.h"
#include "runtime/shard/spread.h"

/* Turns MPI's result into a status. */
Status shard_check(int result);

/* Notes that the ranks can no longer agree: collectives fail, and shard_finish ends them all. */
Status shard_break(void);

/* One turn of a wait that began at `since`: it spins at first, and then sleeps ever longer. */
void shard_idle(double since);
void shard_note_wait(double since);

/* sum_simd.c: the vector loops of shard_sum. The first is infinite if any value is not finite. */
SIMD_DECLARE(float, sum_largest_magnitude, (const float *values, size_t count));

/* sum = the total over parts of (value + shift) - shift, which rounds to the last bit of shift. */
SIMD_DECLARE(void, sum_on_grid,
             (const float *vectors, size_t parts, size_t length, double shift, double *sum));

/* mailbox.c. Messages between rank 0 and the workers. Nothing here waits, except mailbox_close. */

typedef enum {
    MESSAGE_ITEMS,  /* whole items, or their outputs */
    MESSAGE_PIECES, /* a range of one item's pieces */
    MESSAGE_RECALL, /* to a worker: give back the whole items that you hold */
    MESSAGE_HALT,   /* each way, the last message of a farm */
} MessageKind;

typedef struct {
    size_t kind;
    size_t count;          /* items or pieces: asked for, or done */
    size_t merged, wanted; /* of the one item that is partly worked; a range starts at `merged` */
    size_t pieces;         /* simulated */
    double quantum;        /* the seconds that a task may take */
    double simulating, merging; /* the seconds that it took */
} MessageHeader;

typedef struct Message {
    struct Message *next;
    MPI_Request request;
    size_t peer, size, capacity; /* sizes count the doubles of `data` */
    _Alignas(64) MessageHeader header;
    double data[];
} Message;

typedef struct {
    Message *first, *last;
} MessageQueue;

void queue_push(MessageQueue *queue, Message *message);
Message *queue_pop(MessageQueue *queue);

typedef struct {
    MessageQueue sending, receiving, arrived;
    Message *spare;
    size_t round;       /* of polling */
    size_t *incomplete; /* by peer: the last round in which one of its messages was incomplete */
} Mailbox;

Status mailbox_open(Arena *arena, size_t ranks, Mailbox *mailbox);
Status mailbox_new(Mailbox *mailbox, MessageKind kind, size_t size, Message **message);
void mailbox_recycle(Mailbox *mailbox, Message *message);

/* Takes the message over. */
Status mailbox_send(Mailbox *mailbox, size_t peer, Message *message);
Status mailbox_signal(Mailbox *mailbox, size_t peer, MessageKind kind);

/* Moves whole messages to `arrived`, each peer's in the order sent. */
Status mailbox_poll(Mailbox *mailbox);

/* Waits until everything has been sent. */
Status mailbox_close(Mailbox *mailbox);

static inline bool mailbox_is_busy(const Mailbox *mailbox) {
    return mailbox->sending.first || mailbox->receiving.first;
}

/* task.c. Working one task, as any rank does.
 *
 *     task                                             reply
 *     ITEMS:  inputs, the first's sum if begun, indices    outputs, the next one's sum if begun
 *     PIECES: input, index                                 pieces
 */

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

/* task_size.c. How work is cut into tasks, from the times measured so far. None of it can change a
 * result. */

typedef struct {
    const Farm *farm;
    size_t ranks;
    double started, longest_task;
    double simulating, merging, pieces, items; /* totals that forget old tasks */
} TaskSizer;

void sizer_note(TaskSizer *sizer, const MessageHeader *report);

/* The seconds that a task may take. */
double sizer_quantum(const TaskSizer *sizer);

/* Whether so few items are left that their pieces should be shared out. */
bool sizer_should_split(const TaskSizer *sizer, size_t unfinished);

/* How many whole items make a task, when `waiting` are with no rank. */
size_t sizer_items(const TaskSizer *sizer, size_t waiting);

/* How many of an item's `available` pieces make a task. */
size_t sizer_pieces(const TaskSizer *sizer, size_t available, size_t unfinished);

/* scheduler.c, assignment.c. The items that rank 0 has begun: what goes into a task, and what comes
 * of its reply. */

typedef struct ActiveItem {
    struct ActiveItem *before, *after; /* among all the active items */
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
