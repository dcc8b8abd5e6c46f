/* Spreading a farm's items over the ranks. The caller supplies the items and keeps the results. */
#pragma once

#include "runtime/shard/farm.h"

/* Rank 0's knowledge of the items that have been begun. */
typedef struct Scheduler Scheduler;

typedef struct {
    double longest_task;       /* seconds; 0 for the default */
    bool (*interrupted)(void); /* asked on every rank; may be null */

    /* The rest is read on rank 0 only. */
    size_t fresh;        /* how many items `take` has to give */
    const double *begun; /* records that scheduler_save made, of further items */
    size_t begun_count;
    void *context;
    Status (*take)(void *context, size_t *index, double *input);
    Status (*deliver)(void *context, size_t index, const double *output);
    /* Called often. STOPPED ends the farm in good order. */
    Status (*tick)(void *context, const Scheduler *scheduler);
    /* Called once when the ranks have halted, however the farm ended. */
    Status (*close)(void *context, const Scheduler *scheduler, Status ending);
} Spread;

/* Collective. STOPPED if items are left because of `tick` or `interrupted`. */
Status farm_spread(const Farm *farm, const Spread *spread);

/* The record of a partly worked item: index, pieces merged, pieces wanted, input, sum. */
enum { BEGUN_HEAD = 3 };

static inline size_t farm_begun_size(const Farm *farm) {
    return BEGUN_HEAD + farm->input_size + farm->sum_size;
}

/* Returns the number of partly worked items, and writes their records unless that is null. */
size_t scheduler_save(const Scheduler *scheduler, double *records);

/* The items still to do, less the worked fractions of those begun. */
double scheduler_remaining(const Scheduler *scheduler);

/* Whether any piece has been merged or any item finished. */
bool scheduler_has_advanced(const Scheduler *scheduler);
