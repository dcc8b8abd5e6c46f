#pragma once

/* What a job will cost, roughly. */
typedef struct {
    double core_seconds; /* under a tolerance, a typical figure */
    double rank_bytes, file_bytes;
} CostEstimate;
