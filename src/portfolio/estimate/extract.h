/* A harvest from memory to memory, which keeps only a few numbers of each state's record. */
#pragma once

#include "portfolio/estimate/harvester.h"

typedef struct {
    size_t size;
    void (*take)(void *context, const Harvester *harvester, const double *record, double *kept);
    void *context;
} Extract;

/* Collective. `states` are read on rank 0, and every rank gets `size` numbers for each. */
Status harvest_extract(Run *run, const char *stage, const HarvestOrder *order, Extract extract,
                       size_t count, const double *states, double *kept);
