/* Rank 0: keeps two tasks with every worker, and works one of its own between times. */
#include "core/clock.h"
#include "runtime/shard/internal.h"

/* With more ranks, prompt answers are worth more than rank 0's own share of the work. */
enum { MOST_RANKS_WITH_WORKING_ROOT = 64, DEPTH = 2 };
static const double SERVING_GAP = 100e-6, LONGEST_IDLE = 0.02; /* seconds */

typedef struct {
    Assignment assignments[DEPTH];
    size_t count;
    bool recalled;
} WorkerSlot;

typedef struct {
    Scheduler scheduler;
    WorkerSlot *slots;
    size_t ranks, departed;
    Message *own;      /* rank 0's task */
    bool stale;        /* something came in since tasks were last dealt */
    bool inconsistent; /* a failure may have left the scheduler half changed */
} Leader;

static Status complete(Leader *leader, size_t rank, Message *reply) {
    WorkerSlot *slot = &leader->slots[rank];
    Assignment assignment = slot->assignments[0];
    slot->assignments[0] = slot->assignments[1];
    slot->count--;
    leader->stale = true;
    Status status = scheduler_complete(&leader->scheduler, assignment, reply);
    leader->inconsistent = status != OK;
    return status;
}

static Status collect(Leader *leader) {
    TaskRunner *runner = leader->scheduler.runner;
    if (leader->ranks > 1) TRY(mailbox_poll(&runner->mailbox));
    for (Message *message; (message = queue_pop(&runner->mailbox.arrived));) {
        bool departs = message->header.kind == MESSAGE_HALT;
        leader->departed += departs;
        runner->halted |= departs;
        if (departs || leader->inconsistent)
            mailbox_recycle(&runner->mailbox, message);
        else
            TRY(complete(leader, message->peer, message));
    }
    return OK;
}

/* When a rank has nothing to do, takes back the whole items that could be shared better. */
static Status recall(Leader *leader) {
    Scheduler *scheduler = &leader->scheduler;
    size_t keep = sizer_should_split(&scheduler->sizer, scheduler->unfinished) ? 0 : 1;
    for (size_t rank = 0; rank < leader->ranks; rank++) {
        WorkerSlot *slot = &leader->slots[rank];
        size_t held = 0;
        for (size_t i = 0; i < slot->count; i++) held += slot->assignments[i].whole;
        if (held <= keep || slot->recalled) continue;
        slot->recalled = true;
        if (rank == 0)
            scheduler->runner->recalled = true;
        else
            TRY(mailbox_signal(&scheduler->runner->mailbox, rank, MESSAGE_RECALL));
    }
    return OK;
}

static Status deal_to(Leader *leader, size_t rank, bool *dealt) {
    WorkerSlot *slot = &leader->slots[rank];
    Message *task = NULL;
    TRY(scheduler_assign(&leader->scheduler, &slot->assignments[slot->count], &task));
    *dealt = task != NULL;
    if (!task) return OK;
    slot->count++;
    slot->recalled = false;
    if (rank) return mailbox_send(&leader->scheduler.runner->mailbox, rank, task);
    leader->own = task;
    leader->scheduler.runner->recalled = false;
    return OK;
}

/* No rank gets a second task until each has a first. */
static Status deal(Leader *leader) {
    leader->stale = false;
    for (size_t depth = 0; depth < DEPTH; depth++) {
        size_t first = depth > 0 || leader->ranks > MOST_RANKS_WITH_WORKING_ROOT;
        for (size_t rank = first; rank < leader->ranks; rank++) {
            bool dealt = true;
            if (leader->slots[rank].count == depth) TRY(deal_to(leader, rank, &dealt));
            if (!dealt) return depth == 0 ? recall(leader) : OK;
        }
    }
    return OK;
}

static Status serve(void *context) {
    Leader *leader = context;
    TaskRunner *runner = leader->scheduler.runner;
    const Spread *spread = leader->scheduler.spread;
    TRY(collect(leader));
    if (leader->stale && !(runner->halted && leader->scheduler.advanced)) TRY(deal(leader));
    Status status = spread->tick(spread->context, &leader->scheduler);
    if (status == STOPPED || (spread->interrupted && spread->interrupted())) runner->halted = true;
    runner->poll_at = clock_seconds() + SERVING_GAP;
    return status == STOPPED ? OK : status;
}

static Status work_own_task(Leader *leader) {
    TaskRunner *runner = leader->scheduler.runner;
    Message *reply = NULL;
    Status status = runner_work(runner, leader->own, &reply);
    mailbox_recycle(&runner->mailbox, leader->own);
    leader->own = NULL;
    if (status == OK) return complete(leader, 0, reply);
    mailbox_recycle(&runner->mailbox, reply);
    return status;
}

static Status await_replies(Leader *leader) {
    TaskRunner *runner = leader->scheduler.runner;
    double since = clock_seconds();
    while (!runner->mailbox.arrived.first && clock_seconds() < since + LONGEST_IDLE) {
        shard_idle(since);
        TRY(mailbox_poll(&runner->mailbox));
    }
    shard_note_wait(since);
    return OK;
}

static Status schedule(Leader *leader) {
    Scheduler *scheduler = &leader->scheduler;
    TRY(scheduler_open(scheduler));
    while (scheduler->unfinished && !scheduler->runner->halted) {
        TRY(serve(leader));
        if (leader->own && !(scheduler->runner->halted && scheduler->advanced))
            TRY(work_own_task(leader));
        else if (scheduler->unfinished && !scheduler->runner->halted)
            TRY(await_replies(leader));
    }
    return OK;
}

/* Halts the workers, and takes in what they have done. The first failure is the one reported. */
static Status halt_workers(Leader *leader, Status status) {
    Mailbox *mailbox = &leader->scheduler.runner->mailbox;
    mailbox_recycle(mailbox, leader->own);
    leader->inconsistent |= status != OK;
    for (size_t rank = 1; rank < leader->ranks; rank++)
        TRY(mailbox_signal(mailbox, rank, MESSAGE_HALT));
    while (leader->departed + 1 < leader->ranks) {
        TRY(await_replies(leader));
        Status collected = collect(leader);
        if (status == OK) status = collected;
    }
    TRY(mailbox_close(mailbox));
    return status;
}

Status farm_lead(TaskRunner *runner, const Spread *spread, size_t ranks) {
    SCRATCH(scratch);
    TaskSizer sizer = {runner->farm, ranks, clock_seconds(), .longest_task = spread->longest_task};
    Leader leader = {.scheduler = {runner, spread, .sizer = sizer}, .ranks = ranks, .stale = true};
    runner->poll = serve;
    runner->context = &leader;
    Status status = NEW(&scratch, leader.slots, ranks);
    status = halt_workers(&leader, status == OK ? schedule(&leader) : status);
    if (status == OK && leader.scheduler.unfinished) status = FAIL(STOPPED, "stopped");
    status = spread->close(spread->context, &leader.scheduler, status);
    scheduler_free(&leader.scheduler);
    runner->context = NULL;
    return status;
}
