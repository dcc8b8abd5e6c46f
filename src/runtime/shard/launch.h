/* What the environment says of how this process was started. Private to this folder. */
#pragma once

#include <stdbool.h>

typedef struct {
    long task;
    long tasks;      /* that are to work together; 0 where the launcher does not tell */
    long tasks_here; /* on this node, or under SLURM on the first; 0 if unknown */
    bool by_srun, has_pmix, on_one_node;
    bool one_a_node; /* srun started each task on a node of its own */
} Launch;

Launch launch_read(void);
