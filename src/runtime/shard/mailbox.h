/* Messages between rank 0 and the workers. Nothing here waits, except mailbox_close. */
#pragma once

#include "runtime/shard/internal.h"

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
    size_t *incomplete,
        round; /* by peer: the last round in which a message of its was incomplete */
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
