#include "runtime/shard/internal.h"

#include <limits.h>
#include <stdlib.h>

#include "core/clock.h"

enum { TAG = 1 };

void queue_push(MessageQueue *queue, Message *message) {
    message->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = message;
    queue->last = message;
}

Message *queue_pop(MessageQueue *queue) {
    Message *message = queue->first;
    if (message) queue->first = message->next;
    return message;
}

/* Messages in transit are left alone: only a broken run has any, and MPI may still touch them. */
static void free_messages(void *object) {
    Mailbox *mailbox = object;
    while (mailbox->arrived.first) free(queue_pop(&mailbox->arrived));
    for (Message *message = mailbox->spare, *next; message; message = next) {
        next = message->next;
        free(message);
    }
}

Status mailbox_open(Arena *arena, size_t ranks, Mailbox *mailbox) {
    TRY(NEW(arena, mailbox->incomplete, ranks));
    return arena_defer(arena, free_messages, mailbox);
}

/* Messages are reused, since fresh pages cost more than the copying that fills them. */
Status mailbox_new(Mailbox *mailbox, MessageKind kind, size_t size, Message **made) {
    Message *message = mailbox->spare;
    if (message) mailbox->spare = message->next;
    if (!message || message->capacity < size) {
        free(message);
        size_t bytes = divide_up(sizeof(Message) + size * sizeof(double), 64) * 64;
        message = bytes <= INT_MAX ? aligned_alloc(64, bytes) : NULL;
        if (!message) return FAIL(FAILED, "out of memory for a message of %zu MB", bytes >> 20);
        message->capacity = size;
    }
    message->size = size;
    message->header = (MessageHeader){.kind = kind};
    *made = message;
    return OK;
}

void mailbox_recycle(Mailbox *mailbox, Message *message) {
    if (!message) return;
    message->next = mailbox->spare;
    mailbox->spare = message;
}

Status mailbox_send(Mailbox *mailbox, size_t peer, Message *message) {
    int bytes = (int)(sizeof(MessageHeader) + message->size * sizeof(double));
    queue_push(&mailbox->sending, message);
    return shard_check(MPI_Isend(&message->header, bytes, MPI_BYTE, (int)peer, TAG, MPI_COMM_WORLD,
                                 &message->request));
}

Status mailbox_signal(Mailbox *mailbox, size_t peer, MessageKind kind) {
    Message *message = NULL;
    if (mailbox_new(mailbox, kind, 0, &message) != OK) return shard_break();
    return mailbox_send(mailbox, peer, message);
}

static Status retire_sent(Mailbox *mailbox) {
    for (int done = 1; done && mailbox->sending.first;) {
        TRY(shard_check(MPI_Test(&mailbox->sending.first->request, &done, MPI_STATUS_IGNORE)));
        if (done) mailbox_recycle(mailbox, queue_pop(&mailbox->sending));
    }
    return OK;
}

static Status start_receiving(Mailbox *mailbox, MPI_Status *envelope) {
    int bytes = 0;
    Message *message = NULL;
    TRY(shard_check(MPI_Get_count(envelope, MPI_BYTE, &bytes)));
    size_t size = ((size_t)bytes - sizeof(MessageHeader)) / sizeof(double);
    if (mailbox_new(mailbox, MESSAGE_HALT, size, &message) != OK) return shard_break();
    message->peer = (size_t)envelope->MPI_SOURCE;
    queue_push(&mailbox->receiving, message);
    return shard_check(MPI_Irecv(&message->header, bytes, MPI_BYTE, envelope->MPI_SOURCE, TAG,
                                 MPI_COMM_WORLD, &message->request));
}

/* A probe that finds nothing is what makes Open MPI read the network, so it takes two. */
static Status probe(Mailbox *mailbox) {
    for (int misses = 0; misses < 2;) {
        int found = 0;
        MPI_Status envelope;
        TRY(shard_check(MPI_Iprobe(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &found, &envelope)));
        if (found) TRY(start_receiving(mailbox, &envelope));
        misses += !found;
    }
    return OK;
}

Status mailbox_poll(Mailbox *mailbox) {
    TRY(probe(mailbox));
    MessageQueue waiting = mailbox->receiving;
    mailbox->receiving = (MessageQueue){0};
    mailbox->round++;
    for (Message *message; (message = queue_pop(&waiting));) {
        int done = 0;
        if (mailbox->incomplete[message->peer] != mailbox->round)
            TRY(shard_check(MPI_Test(&message->request, &done, MPI_STATUS_IGNORE)));
        if (!done) mailbox->incomplete[message->peer] = mailbox->round;
        queue_push(done ? &mailbox->arrived : &mailbox->receiving, message);
    }
    return retire_sent(mailbox);
}

Status mailbox_close(Mailbox *mailbox) {
    for (double since = clock_seconds(); mailbox->sending.first; shard_idle(since))
        TRY(retire_sent(mailbox));
    return OK;
}
