/* A problem's numbers in an HDF5 file, so that a result stands alone. */
#pragma once

#include "io/store/store.h"
#include "portfolio/model/problem.h"

/* Declares its axes, and writes the groups market, investor, constraints and (if any) costs. */
Status problem_write(const Problem *problem, Store *store);

/* Reads back the market, the mandate and the holdings. */
Status problem_read(Arena *arena, Store *store, Problem *problem);
