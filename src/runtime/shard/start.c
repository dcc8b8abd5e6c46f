/* Starting and ending MPI. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "runtime/shard/internal.h"
#include "runtime/shard/launch.h"

/* Open MPI's threads and plug-ins, and the memory that it shares with each rank on the node. */
enum { MPI_BYTES = 128 << 20, NEIGHBOUR_BYTES = 5 << 20 };

static const double STRAGGLER_SECONDS = 0.2;

static int rank, ranks = 1;
static bool started, broken;

/* Open MPI aborts without PMIx, unless it was built for another interface and is told to use it. */
static bool can_join(Launch launch) {
#ifdef OPEN_MPI
    return launch.has_pmix || getenv("OMPI_MCA_pmix");
#else
    (void)launch;
    return true;
#endif
}

/* The others linger, since a launcher may kill the first task as soon as one of them exits. */
static Status give_up(Launch launch, Status status) {
    rank = (int)launch.task;
    if (rank != 0) clock_sleep(1);
    return status;
}

static Status refuse_launch(Launch launch) {
    error_set("the launcher started %ld separate copies that cannot join one MPI run. Start them "
              "with `srun --mpi=pmix`, or with the mpirun of %s",
              launch.tasks, shard_library());
    return give_up(launch, BAD_INPUT);
}

/* Refused memory as it starts, Open MPI crashes or hangs. Each of its threads would reserve a heap
 * of 64 MB, if there were room for that, and so could leave none for the rest. */
static Status make_room(Launch launch) {
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 1);
#endif
    return memory_check_room(MPI_BYTES + (size_t)launch.tasks_here * NEIGHBOUR_BYTES, "MPI");
}

/* Under srun, a rank of Open MPI 4 can be sent a message while it still waits for the others'
 * addresses, and then crashes. */
static bool can_be_overtaken(Launch launch) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    return launch.by_srun && launch.has_pmix;
#else
    (void)launch;
    return false;
#endif
}

/* On one node, Open MPI need not spend a fifth of a second looking for a network. With the wait for
 * addresses put last, no rank is overtaken; but ranks that share a node need each other's at once.
 * Those pause instead, before their first message. */
static void tune_open_mpi(Launch launch) {
    if (launch.on_one_node) setenv("OMPI_MCA_pml", "ob1", 0);
    if (can_be_overtaken(launch) && launch.one_a_node)
        setenv("OMPI_MCA_pmix_base_async_modex", "1", 0);
}

bool shard_is_spare(bool collective) {
    Launch launch = launch_read();
    return launch.task != 0 && (!collective || launch.tasks == 1);
}

Status shard_start(void) {
    Launch launch = launch_read();
    if (started || launch.tasks == 1) return OK;
    if (!can_join(launch)) return refuse_launch(launch);
    if (make_room(launch) != OK) return give_up(launch, FAILED);
    tune_open_mpi(launch);
    int granted = 0; /* Funnelled, since OpenBLAS keeps idle threads even when it uses one. */
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted) != MPI_SUCCESS)
        return FAIL(FAILED, "MPI did not start");
    started = true;
    if (can_be_overtaken(launch) && !launch.one_a_node) clock_sleep(STRAGGLER_SECONDS);
    TRY(shard_check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)));
    TRY(shard_check(MPI_Comm_rank(MPI_COMM_WORLD, &rank)));
    TRY(shard_check(MPI_Comm_size(MPI_COMM_WORLD, &ranks)));
    return ranks == 1 && launch.tasks > 1 ? refuse_launch(launch) : OK;
}

void shard_finish(void) {
    if (!started) return;
    if (broken) MPI_Abort(MPI_COMM_WORLD, FAILED);
    MPI_Finalize();
    started = false;
    ranks = 1;
}

size_t shard_rank(void) {
    return (size_t)rank;
}

size_t shard_ranks(void) {
    return (size_t)ranks;
}

Status shard_break(void) {
    broken = true;
    return FAILED;
}

Status shard_check(int result) {
    if (result == MPI_SUCCESS) return broken ? FAILED : OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, text, &length);
    return FAIL(shard_break(), "MPI failed on rank %d: %s", rank, text);
}

const char *shard_library(void) {
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    if (MPI_Get_library_version(text, &length) != MPI_SUCCESS) return "MPI";
    text[strcspn(text, ",\n")] = '\0';
    return text;
}
