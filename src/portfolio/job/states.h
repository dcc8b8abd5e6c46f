/* The query states, streamed from a file or drawn, in memory that does not grow with them. */
#pragma once

#include "io/store/store.h"
#include "portfolio/model/states.h"

/* There are settings.states of them. */
typedef struct {
    const char *file;   /* null if they are drawn */
    StateRanges ranges; /* holds every state, those of a file too */
} StateSource;

/* Calls `visit` on each record in turn. Rank 0 only. */
typedef Status StateVisitor(void *context, const double *record);
Status states_visit(const StateSource *source, const Problem *problem, StateVisitor *visit,
                    void *context);

/* Defines and fills states/wealth, states/horizon and states/factors. */
Status states_write(const StateSource *source, const Problem *problem, Store *store);
