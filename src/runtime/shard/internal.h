/* What the files that call MPI share. */
#pragma once

#include <mpi.h>

#include "runtime/shard/shard.h"

/* Turns MPI's result into a status. */
Status shard_check(int result);

/* Notes that the ranks can no longer agree: collectives fail, and shard_finish ends them all. */
Status shard_break(void);

/* One turn of a wait that began at `since`: it spins at first, and then sleeps ever longer. */
void shard_idle(double since);
void shard_note_wait(double since);

/* As shard_total, for ranks that have just met and so need not sleep. */
Status shard_total_now(double *values, size_t count);
