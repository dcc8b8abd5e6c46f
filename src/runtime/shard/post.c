#include "runtime/shard/post.h"

#include <limits.h>
#include <stdlib.h>

#include "core/clock.h"

enum { TAG = 1 };

void parcels_push(Parcels *parcels, Parcel *parcel) {
    parcel->next = NULL;
    *(parcels->first ? &parcels->last->next : &parcels->first) = parcel;
    parcels->last = parcel;
}

Parcel *parcels_pop(Parcels *parcels) {
    Parcel *parcel = parcels->first;
    if (parcel) parcels->first = parcel->next;
    return parcel;
}

/* Parcels in transit are left alone: only a broken run has any, and MPI may still touch them. */
static void free_parcels(void *object) {
    Post *post = object;
    while (post->arrived.first) post_recycle(post, parcels_pop(&post->arrived));
    for (Parcel *parcel = post->spare, *next; parcel; parcel = next) {
        next = parcel->next;
        free(parcel);
    }
}

Status post_open(Arena *arena, size_t ranks, Post *post) {
    TRY(NEW(arena, post->held_up, ranks));
    return arena_defer(arena, free_parcels, post);
}

/* Parcels are reused, since fresh pages cost more than the copying that fills them. */
Status post_new(Post *post, ParcelKind kind, size_t size, Parcel **made) {
    Parcel *parcel = post->spare;
    if (parcel) post->spare = parcel->next;
    if (!parcel || parcel->capacity < size) {
        free(parcel);
        size_t bytes = divide_up(sizeof(Parcel) + size * sizeof(double), 64) * 64;
        parcel = bytes <= INT_MAX ? aligned_alloc(64, bytes) : NULL;
        if (!parcel) return FAIL(FAILED, "out of memory for a message of %zu MB", bytes >> 20);
        parcel->capacity = size;
    }
    parcel->size = size;
    parcel->label = (Label){.kind = kind};
    *made = parcel;
    return OK;
}

void post_recycle(Post *post, Parcel *parcel) {
    if (!parcel) return;
    parcel->next = post->spare;
    post->spare = parcel;
}

Status post_send(Post *post, size_t peer, Parcel *parcel) {
    int bytes = (int)(sizeof(Label) + parcel->size * sizeof(double));
    parcels_push(&post->sending, parcel);
    return shard_check(MPI_Isend(&parcel->label, bytes, MPI_BYTE, (int)peer, TAG, MPI_COMM_WORLD,
                                 &parcel->request));
}

Status post_signal(Post *post, size_t peer, ParcelKind kind) {
    Parcel *parcel = NULL;
    if (post_new(post, kind, 0, &parcel) != OK) return shard_break();
    return post_send(post, peer, parcel);
}

static Status retire_sent(Post *post) {
    for (int done = 1; done && post->sending.first;) {
        TRY(shard_check(MPI_Test(&post->sending.first->request, &done, MPI_STATUS_IGNORE)));
        if (done) post_recycle(post, parcels_pop(&post->sending));
    }
    return OK;
}

static Status start_receiving(Post *post, MPI_Status *envelope) {
    int bytes = 0;
    Parcel *parcel = NULL;
    TRY(shard_check(MPI_Get_count(envelope, MPI_BYTE, &bytes)));
    size_t size = ((size_t)bytes - sizeof(Label)) / sizeof(double);
    if (post_new(post, PARCEL_HALT, size, &parcel) != OK) return shard_break();
    parcel->peer = (size_t)envelope->MPI_SOURCE;
    parcels_push(&post->receiving, parcel);
    return shard_check(MPI_Irecv(&parcel->label, bytes, MPI_BYTE, envelope->MPI_SOURCE, TAG,
                                 MPI_COMM_WORLD, &parcel->request));
}

/* A probe that finds nothing is what makes Open MPI read the network, so it takes two. */
static Status probe(Post *post) {
    for (int misses = 0; misses < 2;) {
        int found = 0;
        MPI_Status envelope;
        TRY(shard_check(MPI_Iprobe(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &found, &envelope)));
        if (found) TRY(start_receiving(post, &envelope));
        misses += !found;
    }
    return OK;
}

Status post_poll(Post *post) {
    TRY(probe(post));
    Parcels waiting = post->receiving;
    post->receiving = (Parcels){0};
    post->round++;
    for (Parcel *parcel; (parcel = parcels_pop(&waiting));) {
        int done = 0;
        if (post->held_up[parcel->peer] != post->round)
            TRY(shard_check(MPI_Test(&parcel->request, &done, MPI_STATUS_IGNORE)));
        if (!done) post->held_up[parcel->peer] = post->round;
        parcels_push(done ? &post->arrived : &post->receiving, parcel);
    }
    return retire_sent(post);
}

Status post_close(Post *post) {
    for (double since = clock_seconds(); post->sending.first; shard_idle(since))
        TRY(retire_sent(post));
    return OK;
}
