/* What the files of the public API share. */
#pragma once

#include "costate/costate.h"
#include "portfolio/estimate/harvester.h"
#include "portfolio/stages/stages.h"

struct Costate {
    Arena arena; /* owns all that the rest points to */
    const Solver *solver;
    Costs costs; /* the problem's, with the holdings of the current call */
    Harvester *harvester;
    PolicyPass pass;
};

/* One state as a batch, which points into it and into `columns`. */
CostateStates states_of_one(const CostateState *state, const double *columns[MAX_FACTORS]);

/* Refuses a batch whose columns are missing, or are not the market's. */
Status states_check_columns(const Costate *costate, const CostateStates *states);

/* Copies state i, and refuses it if the problem has no such state. */
Status states_read(const Costate *costate, const CostateStates *states, size_t i, double *state);

Status check_all_finite(const char *what, const double *values, char *const *names, size_t count);

/* Puts "state ROW: " before the message of a batch's failure at its state `at`. */
CostateCode states_blame(const CostateStates *states, size_t at, Status status);

/* Until the arena is freed, this thread has the C locale and OpenBLAS has one thread, as in the
 * program. Numbers in files and the last bits of results depend on those. */
Status host_borrow(Arena *arena);
