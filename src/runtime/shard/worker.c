/* A worker: answers each task in turn until rank 0 halts it. If it fails or is interrupted, it
 * says HALT first, and ignores whatever comes before rank 0's. */
#include <math.h>

#include "core/clock.h"
#include "runtime/shard/internal.h"

static const double SHORTEST_GAP = 50e-6;

typedef struct {
    TaskRunner *runner;
    const Spread *spread;
    MessageQueue tasks;
    double quantum;
    bool working, dismissed;
} Worker;

/* The task in progress is cut short, and whole items that wait behind it go back untouched. */
static void recall(Worker *worker) {
    Message *waiting = worker->tasks.first;
    if (worker->working) {
        worker->runner->recalled = true;
    } else if (waiting) {
        waiting->header.quantum = 0;
        waiting = waiting->next;
    }
    if (waiting && waiting->header.kind == MESSAGE_ITEMS) waiting->header.count = 0;
}

static Status poll(void *context) {
    Worker *worker = context;
    TaskRunner *runner = worker->runner;
    TRY(mailbox_poll(&runner->mailbox));
    for (Message *message; (message = queue_pop(&runner->mailbox.arrived));) {
        size_t kind = message->header.kind;
        if (kind == MESSAGE_RECALL) recall(worker);
        if (kind == MESSAGE_HALT) worker->dismissed = runner->halted = true;
        if (kind == MESSAGE_ITEMS || kind == MESSAGE_PIECES)
            queue_push(&worker->tasks, message);
        else
            mailbox_recycle(&runner->mailbox, message);
    }
    if (worker->spread->interrupted && worker->spread->interrupted()) runner->halted = true;
    double gap = mailbox_is_busy(&runner->mailbox) ? 0 : worker->quantum / 32;
    runner->poll_at = clock_seconds() + fmax(gap, SHORTEST_GAP);
    return OK;
}

static Status answer(Worker *worker, Message *task) {
    TaskRunner *runner = worker->runner;
    Message *reply = NULL;
    worker->quantum = task->header.quantum;
    worker->working = true;
    runner->recalled = false;
    Status status = task->header.count ? runner_work(runner, task, &reply)
                                       : mailbox_new(&runner->mailbox, MESSAGE_ITEMS, 0, &reply);
    worker->working = false;
    mailbox_recycle(&runner->mailbox, task);
    if (status == OK) return mailbox_send(&runner->mailbox, 0, reply);
    mailbox_recycle(&runner->mailbox, reply);
    return status;
}

static Status await_task(Worker *worker) {
    TRY(poll(worker));
    double since = clock_seconds();
    while (!worker->tasks.first && !worker->runner->halted) {
        shard_idle(since);
        TRY(poll(worker));
    }
    shard_note_wait(since);
    return OK;
}

static Status work(Worker *worker) {
    for (;;) {
        TRY(await_task(worker));
        if (worker->runner->halted) return OK;
        TRY(answer(worker, queue_pop(&worker->tasks)));
    }
}

static Status leave(Worker *worker) {
    Mailbox *mailbox = &worker->runner->mailbox;
    double since = clock_seconds();
    TRY(mailbox_signal(mailbox, 0, MESSAGE_HALT));
    for (; !worker->dismissed; shard_idle(since)) TRY(poll(worker));
    while (worker->tasks.first) mailbox_recycle(mailbox, queue_pop(&worker->tasks));
    TRY(mailbox_close(mailbox));
    shard_note_wait(since);
    return OK;
}

Status farm_follow(TaskRunner *runner, const Spread *spread) {
    Worker worker = {.runner = runner, .spread = spread};
    runner->poll = poll;
    runner->context = &worker;
    Status status = work(&worker), left = leave(&worker);
    runner->context = NULL;
    return status == OK ? left : status;
}
