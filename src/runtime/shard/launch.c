/* A launcher's variables outlive their meaning: shells, nested steps and batch jobs inherit them.
 * A task can join MPI only once, and a second try makes SLURM kill its whole step. */
#include "runtime/shard/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static long variable(const char *name, long absent) {
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : absent;
}

/* A batch script has no step, and SLURM's own steps have huge numbers. */
static bool in_slurm_step(void) {
    long step = variable("SLURM_STEP_ID", -1);
    return step >= 0 && step < 0xfffffff0L;
}

/* SLURM names its PMIx server after the job and step, which tells an inherited one. */
static bool has_pmix(void) {
    static const char SLURMS[] = "slurm.pmix.";
    const char *name = getenv("PMIX_NAMESPACE");
    if (!getenv("PMIX_RANK")) return false;
    if (!name || strncmp(name, SLURMS, strlen(SLURMS)) != 0) return true;
    char ours[64];
    snprintf(ours, sizeof(ours), "%s%ld.%ld", SLURMS, variable("SLURM_JOB_ID", -1),
             variable("SLURM_STEP_ID", -1));
    return strcmp(name, ours) == 0;
}

/* Whether this is a command in the shell of `srun --pty`, and not that step's task itself. A step
 * that the shell starts inherits SLURM_PTY_PORT too, but its tasks read from a pipe. */
static bool in_slurm_shell(void) {
    long task = variable("SLURM_TASK_PID", 0);
    if (!getenv("SLURM_PTY_PORT") || task == getpid()) return false;
    if (getenv("MPI_LOCALNRANKS")) return false; /* from the mpiexec of MPICH and its kin */
    char input[64];
    struct stat facts;
    snprintf(input, sizeof(input), "/proc/%ld/fd/0", task);
    if (stat(input, &facts) == 0) return S_ISCHR(facts.st_mode);
    return isatty(STDIN_FILENO) || isatty(STDERR_FILENO); /* a container hides the task */
}

Launch launch_read(void) {
    Launch launch = {.tasks = 1, .has_pmix = has_pmix()};
    if (getenv("OMPI_COMM_WORLD_SIZE")) {
        launch.task = variable("OMPI_COMM_WORLD_RANK", 0);
        launch.tasks = variable("OMPI_COMM_WORLD_SIZE", 1);
        launch.has_pmix = true;
        launch.tasks_here = variable("OMPI_COMM_WORLD_LOCAL_SIZE", 0);
        launch.on_one_node = launch.tasks_here == launch.tasks;
    } else if (in_slurm_shell()) {
        launch.task = variable("SLURM_PROCID", 0);
    } else if (getenv("PMI_SIZE")) {
        launch.task = variable("PMI_RANK", 0);
        launch.tasks = variable("PMI_SIZE", 1);
    } else if (in_slurm_step()) {
        launch.task = variable("SLURM_PROCID", 0);
        launch.tasks = variable("SLURM_STEP_NUM_TASKS", 1);
        launch.tasks_here = variable("SLURM_STEP_TASKS_PER_NODE", 0);
        launch.by_srun = true;
        launch.one_a_node = launch.tasks == variable("SLURM_STEP_NUM_NODES", 0);
    } else if (launch.has_pmix) {
        launch.task = variable("PMIX_RANK", 0);
        launch.tasks = 0;
    }
    return launch;
}
