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

/* Until the arena is freed, this thread has the C locale and OpenBLAS has one thread, as in the
 * program. Numbers in files and the last bits of results depend on those. */
Status host_borrow(Arena *arena);
