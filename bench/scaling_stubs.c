/* A simulated sleep or probe costs the simulator tens of microseconds, and a large run makes tens
 * of millions. So a rank's sleeps are added up and played just before it next touches the network,
 * and it probes only when a message has been sent to it. */
#include <simgrid/actor.h>
#include <simgrid/engine.h>

#include "core/clock.h"
#include "runtime/run/internal.h"
#include "runtime/shard/internal.h"
#include "scaling.h"

/* A look at the network is this long, and may be this far out of date. */
static const double LOOK_SECONDS = 1e-6, STALEST_LOOK = 100e-6;

WriteCost scaling_write_cost;
static double unplayed;
static long *unread; /* by rank; one array for all, since SMPI's ranks share an address space */

Status scaling_start(Arena *arena) {
    TRY(NEW(arena, unread, shard_is_root() ? shard_ranks() : 0));
    return shard_check(MPI_Bcast(&unread, sizeof(unread), MPI_BYTE, 0, MPI_COMM_WORLD));
}

double clock_seconds(void) {
    return simgrid_get_clock() + unplayed;
}

void clock_sleep(double seconds) {
    unplayed += seconds;
}

static void catch_up(void) {
    if (unplayed > 0) sg_actor_sleep_for(unplayed);
    unplayed = 0;
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
              MPI_Request *request) {
    catch_up();
    unread[peer]++;
    return PMPI_Isend(data, count, type, peer, tag, ranks, request);
}

int MPI_Iprobe(int peer, int tag, MPI_Comm ranks, int *found, MPI_Status *envelope) {
    clock_sleep(LOOK_SECONDS);
    if (unplayed > STALEST_LOOK) catch_up();
    *found = 0;
    if (!unread[shard_rank()]) return MPI_SUCCESS;
    catch_up();
    int result = PMPI_Iprobe(peer, tag, ranks, found, envelope);
    unread[shard_rank()] -= *found;
    return result;
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *envelope) {
    clock_sleep(LOOK_SECONDS);
    catch_up();
    *done = *request == MPI_REQUEST_NULL; /* SMPI would leave the flag as it is */
    return *done ? MPI_SUCCESS : PMPI_Test(request, done, envelope);
}

/* SMPI plays this as a message between every two ranks. Its blocking reduction takes log(ranks)
 * rounds, as both do in a real MPI. */
int MPI_Iallreduce(const void *source, void *target, int count, MPI_Datatype type, MPI_Op how,
                   MPI_Comm ranks, MPI_Request *request) {
    catch_up();
    *request = MPI_REQUEST_NULL;
    return PMPI_Allreduce(source, target, count, type, how, ranks);
}

int MPI_Allreduce(const void *source, void *target, int count, MPI_Datatype type, MPI_Op how,
                  MPI_Comm ranks) {
    catch_up();
    return PMPI_Allreduce(source, target, count, type, how, ranks);
}

Status store_sync(Store *store) {
    (void)store;
    return OK;
}

Status store_write_behind(Store *store) {
    return store_sync(store);
}

Status store_write_rows(Store *store, const char *name, size_t first, size_t rows,
                        const double *values) {
    (void)store, (void)name, (void)first, (void)values;
    clock_sleep(scaling_write_cost.call + scaling_write_cost.row * (double)rows);
    return OK;
}
