/* Finding the launcher, and starting and ending MPI. */
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "runtime/shard/internal.h"

static int rank, ranks = 1;
static bool started, broken;

/* What the environment says of this process. `tasks` is 0 where the launcher does not tell. */
typedef struct {
    long task, tasks;
    bool has_pmix;
} Launch;

static long variable(const char *name, long absent) {
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : absent;
}

/* A batch script has no step, SLURM's own steps have huge numbers, and `srun --pty` is a shell. */
static bool in_slurm_step(void) {
    long step = variable("SLURM_STEP_ID", -1);
    return step >= 0 && step < 0xfffffff0L && !getenv("SLURM_PTY_PORT");
}

static Launch read_launch(void) {
    bool has_pmix = getenv("PMIX_RANK") != NULL;
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (Launch){variable("OMPI_COMM_WORLD_RANK", 0), variable("OMPI_COMM_WORLD_SIZE", 1),
                        true};
    if (getenv("PMI_SIZE"))
        return (Launch){variable("PMI_RANK", 0), variable("PMI_SIZE", 1), has_pmix};
    if (in_slurm_step())
        return (Launch){variable("SLURM_PROCID", 0), variable("SLURM_STEP_NUM_TASKS", 1), has_pmix};
    return (Launch){variable("PMIX_RANK", 0), has_pmix ? 0 : 1, has_pmix};
}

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
static Status refuse_launch(Launch launch) {
    rank = (int)launch.task;
    if (rank != 0) clock_sleep(1);
    return FAIL(BAD_INPUT,
                "the launcher started %ld separate copies that cannot join one MPI run. Start them "
                "with `srun --mpi=pmix`, or with the mpirun of %s",
                launch.tasks, shard_library());
}

Status shard_start(void) {
    Launch launch = read_launch();
    if (started || launch.tasks == 1) return OK;
    if (!can_join(launch)) return refuse_launch(launch);
    /* On one node, Open MPI need not spend a fifth of a second looking for a network. */
    if (variable("OMPI_COMM_WORLD_LOCAL_SIZE", -1) == launch.tasks)
        setenv("OMPI_MCA_pml", "ob1", 0);
    int granted = 0; /* Funnelled, since OpenBLAS keeps idle threads even when it uses one. */
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted) != MPI_SUCCESS)
        return FAIL(FAILED, "MPI did not start");
    started = true;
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
