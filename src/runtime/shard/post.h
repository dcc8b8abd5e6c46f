/* Messages between rank 0 and the workers. Nothing here waits, except post_close. */
#pragma once

#include "runtime/shard/internal.h"

typedef enum {
    PARCEL_ITEMS,  /* whole items, or their outputs */
    PARCEL_PIECES, /* a range of one item's pieces */
    PARCEL_RECALL, /* to a worker: give back the whole items that you hold */
    PARCEL_HALT,   /* each way, the last message of a farm */
} ParcelKind;

typedef struct {
    size_t kind;
    size_t count;          /* items or pieces: asked for, or done */
    size_t merged, wanted; /* of the one item that is partly worked; a range starts at `merged` */
    size_t pieces;         /* simulated */
    double quantum;        /* the seconds that a task may take */
    double simulating, merging; /* the seconds that it took */
} Label;

typedef struct Parcel {
    struct Parcel *next;
    MPI_Request request;
    size_t peer, size, capacity; /* sizes count the doubles of `data` */
    _Alignas(64) Label label;
    double data[];
} Parcel;

typedef struct {
    Parcel *first, *last;
} Parcels;

void parcels_push(Parcels *parcels, Parcel *parcel);
Parcel *parcels_pop(Parcels *parcels);

typedef struct {
    Parcels sending, receiving, arrived;
    Parcel *spare;
    size_t *held_up, round; /* by peer: the last round in which a message of its was incomplete */
} Post;

Status post_open(Arena *arena, size_t ranks, Post *post);
Status post_new(Post *post, ParcelKind kind, size_t size, Parcel **parcel);
void post_recycle(Post *post, Parcel *parcel);

/* Takes the parcel over. */
Status post_send(Post *post, size_t peer, Parcel *parcel);
Status post_signal(Post *post, size_t peer, ParcelKind kind);

/* Moves whole messages to `arrived`, each peer's in the order sent. */
Status post_poll(Post *post);

/* Waits until everything has been sent. */
Status post_close(Post *post);

static inline bool post_is_busy(const Post *post) {
    return post->sending.first || post->receiving.first;
}
