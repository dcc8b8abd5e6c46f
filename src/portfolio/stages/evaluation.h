/* The `evaluate` stage: each policy's expected utility from one state, and their differences. */
#pragma once

#include "portfolio/stages/solver.h"

/* Rank 0 only. */
Status evaluation_define(const Problem *problem, Store *store);

/* Collective. */
Status evaluation_run(const Solver *solver, Run *run);
