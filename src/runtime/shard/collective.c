/* Collectives that sleep through a long wait, where MPI's own would spin. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "runtime/shard/internal.h"

enum { CHUNK_BYTES = 1 << 30 }; /* MPI counts are ints */
static const double SPIN_SECONDS = 300e-6, LONGEST_SLEEP = 1e-3;

static double waited;

double shard_waited(void) {
    return waited;
}

void shard_note_wait(double since) {
    waited += clock_seconds() - since;
}

/* A sleep lengthens a wait by a thirty-second of itself at most. */
void shard_idle(double since) {
    double so_far = clock_seconds() - since;
    if (so_far > SPIN_SECONDS) clock_sleep(fmin(so_far / 32, LONGEST_SLEEP));
}

static Status await(int result, MPI_Request *request) {
    TRY(shard_check(result));
    double since = clock_seconds();
    for (int done = 0;; shard_idle(since)) {
        TRY(shard_check(MPI_Test(request, &done, MPI_STATUS_IGNORE)));
        if (done) break;
    }
    shard_note_wait(since);
    return OK;
}

static Status broadcast(char *data, size_t bytes, size_t from) {
    for (size_t at = 0; at < bytes && shard_ranks() > 1; at += CHUNK_BYTES) {
        MPI_Request request;
        int count = (int)size_min(bytes - at, CHUNK_BYTES);
        TRY(await(MPI_Ibcast(data + at, count, MPI_BYTE, (int)from, MPI_COMM_WORLD, &request),
                  &request));
    }
    return OK;
}

static Status reduce(double *values, size_t count, MPI_Op how, bool may_sleep) {
    const size_t chunk = CHUNK_BYTES / sizeof(double);
    for (size_t at = 0; at < count && shard_ranks() > 1; at += chunk) {
        MPI_Request request;
        int length = (int)size_min(count - at, chunk);
        TRY(may_sleep ? await(MPI_Iallreduce(MPI_IN_PLACE, values + at, length, MPI_DOUBLE, how,
                                             MPI_COMM_WORLD, &request),
                              &request)
                      : shard_check(MPI_Allreduce(MPI_IN_PLACE, values + at, length, MPI_DOUBLE,
                                                  how, MPI_COMM_WORLD)));
    }
    return OK;
}

Status shard_largest(double *values, size_t count) {
    return reduce(values, count, MPI_MAX, true);
}

Status shard_total(double *values, size_t count) {
    return reduce(values, count, MPI_SUM, false);
}

Status shard_share(void *data, size_t bytes) {
    return broadcast(data, bytes, 0);
}

Status shard_agree(Status status) {
    if (shard_ranks() == 1) return status;
    double precedence = status == OK ? 0 : (double)(shard_ranks() - shard_rank());
    TRY(shard_largest(&precedence, 1));
    if (precedence == 0) return OK;
    struct {
        Status status;
        char message[ERROR_CAPACITY];
    } failure = {status, ""};
    snprintf(failure.message, sizeof(failure.message), "%s", error_message());
    TRY(broadcast((char *)&failure, sizeof(failure), shard_ranks() - (size_t)precedence));
    return FAIL(failure.status, "%s", failure.message);
}

Status shard_share_new(Arena *arena, void *array_address, size_t count, size_t size) {
    void *array = NULL;
    memcpy(&array, array_address, sizeof(array));
    bool present = array != NULL;
    TRY(shard_share(&present, sizeof(present)));
    if (!shard_is_root()) array = present ? arena_allocate(arena, count, size) : NULL;
    memcpy(array_address, &array, sizeof(array));
    if (!present) return OK;
    TRY(shard_agree(array ? OK : FAILED));
    return shard_share(array, count * size);
}

void shard_range(size_t count, size_t *first, size_t *end) {
    size_t each = count / shard_ranks(), extra = count % shard_ranks(), rank = shard_rank();
    *first = rank * each + size_min(rank, extra);
    *end = *first + each + (rank < extra);
}
