/* What a job will cost, and how many ranks can share it. */
#pragma once

#include <stddef.h>
#include <stdio.h>

enum { MOST_STAGE_COSTS = 16 };

typedef struct {
    const char *name;
    double core_seconds;   /* under a tolerance, a typical figure */
    double serial_seconds; /* what is left on any number of ranks */
} StageCost;

typedef struct {
    double rank_bytes, file_bytes;
    size_t count;
    StageCost stages[MOST_STAGE_COSTS];
} CostEstimate;

/* Adds work that at most `ranks` can share to the stage of that name, a lasting string. */
void cost_add(CostEstimate *cost, const char *stage, double core_seconds, double ranks);

/* Adds a job that runs after the others. */
void cost_append(CostEstimate *cost, const CostEstimate *other);

/* As comments of YAML, which slurm/submit reads. */
void cost_print(const CostEstimate *cost, FILE *out);
