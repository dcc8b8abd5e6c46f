/* A worker: answers each task in turn until rank 0 halts it. If it fails or is interrupted, it
 * says HALT first, and ignores whatever comes before rank 0's. */
#include <math.h>

#include "core/clock.h"
#include "runtime/shard/task.h"

static const double SHORTEST_GAP = 50e-6;

typedef struct {
    Hand *hand;
    const Spread *spread;
    Parcels tasks;
    double quantum;
    bool working, dismissed;
} Worker;

/* The task in progress is cut short, and whole items that wait behind it go back untouched. */
static void recall(Worker *worker) {
    Parcel *waiting = worker->tasks.first;
    if (worker->working) {
        worker->hand->recalled = true;
    } else if (waiting) {
        waiting->label.quantum = 0;
        waiting = waiting->next;
    }
    if (waiting && waiting->label.kind == PARCEL_ITEMS) waiting->label.count = 0;
}

static Status attend(void *context) {
    Worker *worker = context;
    Hand *hand = worker->hand;
    TRY(post_poll(&hand->post));
    for (Parcel *parcel; (parcel = parcels_pop(&hand->post.arrived));) {
        size_t kind = parcel->label.kind;
        if (kind == PARCEL_RECALL) recall(worker);
        if (kind == PARCEL_HALT) worker->dismissed = hand->halted = true;
        if (kind == PARCEL_ITEMS || kind == PARCEL_PIECES)
            parcels_push(&worker->tasks, parcel);
        else
            post_recycle(&hand->post, parcel);
    }
    if (worker->spread->interrupted && worker->spread->interrupted()) hand->halted = true;
    double gap = post_is_busy(&hand->post) ? 0 : worker->quantum / 32;
    hand->attend_at = clock_seconds() + fmax(gap, SHORTEST_GAP);
    return OK;
}

static Status answer(Worker *worker, Parcel *task) {
    Hand *hand = worker->hand;
    Parcel *reply = NULL;
    worker->quantum = task->label.quantum;
    worker->working = true;
    hand->recalled = false;
    Status status = task->label.count ? hand_work(hand, task, &reply)
                                      : post_new(&hand->post, PARCEL_ITEMS, 0, &reply);
    worker->working = false;
    post_recycle(&hand->post, task);
    if (status == OK) return post_send(&hand->post, 0, reply);
    post_recycle(&hand->post, reply);
    return status;
}

static Status await_task(Worker *worker) {
    TRY(attend(worker));
    double since = clock_seconds();
    while (!worker->tasks.first && !worker->hand->halted) {
        shard_idle(since);
        TRY(attend(worker));
    }
    shard_note_wait(since);
    return OK;
}

static Status work(Worker *worker) {
    for (;;) {
        TRY(await_task(worker));
        if (worker->hand->halted) return OK;
        TRY(answer(worker, parcels_pop(&worker->tasks)));
    }
}

static Status leave(Worker *worker) {
    Post *post = &worker->hand->post;
    double since = clock_seconds();
    TRY(post_signal(post, 0, PARCEL_HALT));
    for (; !worker->dismissed; shard_idle(since)) TRY(attend(worker));
    while (worker->tasks.first) post_recycle(post, parcels_pop(&worker->tasks));
    TRY(post_close(post));
    shard_note_wait(since);
    return OK;
}

Status farm_follow(Hand *hand, const Spread *spread) {
    Worker worker = {.hand = hand, .spread = spread};
    hand->attend = attend;
    hand->context = &worker;
    Status status = work(&worker), left = leave(&worker);
    hand->context = NULL;
    return status == OK ? left : status;
}
