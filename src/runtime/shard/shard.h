/* The ranks of a run. Without shard_start, or without a launcher, there is one rank and no MPI.
 * "Collective" means that every rank calls it, in the same order, and gets the same status. */
#pragma once

#include "core/arena.h"

/* Before shard_start: whether the launcher's first task will do the work without this one. It does
 * if the work is not collective, or if the tasks are shells, which do not start MPI. */
bool shard_is_spare(bool collective);

/* If this fails, shard_is_root is still true in just one of the launcher's processes. */
Status shard_start(void);
void shard_finish(void);
size_t shard_rank(void);
size_t shard_ranks(void);

static inline bool shard_is_root(void) {
    return shard_rank() == 0;
}

/* Collective: the status and message of the lowest rank that failed, else OK. */
Status shard_agree(Status status);

/* Collective: runs `call` on rank 0 alone. */
#define ON_ROOT(call) shard_agree(shard_is_root() ? (call) : OK)

/* Collective: copies rank 0's bytes to the others. */
Status shard_share(void *data, size_t bytes);

/* Collective: as shard_share, but the others first allocate *array. A null array stays null. */
Status shard_share_new(Arena *arena, void *array_address, size_t count, size_t size);
#define SHARE(arena, array, count)                                                                 \
    shard_share_new(arena, &(array), count, sizeof(__typeof__(*(array))))

/* This rank's share [*first, *end) of `count` parts. */
void shard_range(size_t count, size_t *first, size_t *end);

/* Collective: the sum of `parts` vectors, of which each rank gives its shard_range, one after
 * another. The bits do not depend on the ranks. Any non-finite value makes the whole sum NaN. */
Status shard_sum(const float *vectors, size_t parts, size_t length, double *sum);

/* Collective, in place: the largest of each value over the ranks, or their total. A total's last
 * bits depend on the ranks unless the sum is exact, as it is for counts. shard_total spins
 * while it waits, so it should follow another collective. */
Status shard_largest(double *values, size_t count);
Status shard_total(double *values, size_t count);

/* The seconds that this rank has spent waiting for others. */
double shard_waited(void);

/* As "Open MPI v4.1.4". */
const char *shard_library(void);
