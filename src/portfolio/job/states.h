/* The query states, streamed from a file or drawn, in memory that does not grow with them. */
#pragma once

#include "core/random/random.h"
#include "io/store/store.h"
#include "portfolio/model/problem.h"

enum { MAX_STATE_SIZE = STATE_FACTORS + MAX_FACTORS };

/* The least and greatest of each part of a state record. */
typedef struct {
    size_t size;
    double range[MAX_STATE_SIZE][2];
} StateRanges;

/* There are settings.states of them. */
typedef struct {
    const char *file;   /* null if they are drawn */
    StateRanges ranges; /* holds every state, those of a file too */
} StateSource;

/* Wealth 0.3 to 3, horizon 0.01 T to T, and factors within two spreads of their long-run means. */
StateRanges states_default_ranges(const Problem *problem);

/* Record number `index` of a stream, uniform in the ranges. */
void states_draw(RandomStream stream, uint64_t index, const StateRanges *ranges, double *record);

/* Calls `visit` on each record in turn. Rank 0 only. */
typedef Status StateVisitor(void *context, const double *record);
Status states_visit(const StateSource *source, const Problem *problem, StateVisitor *visit,
                    void *context);

/* Defines and fills states/wealth, states/horizon and states/factors. */
Status states_write(const StateSource *source, const Problem *problem, Store *store);
