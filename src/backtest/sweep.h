/* The variants as a farm, each strategy being a piece, and the result that it fills. */
#pragma once

#include "backtest/backtest.h"
#include "runtime/run/run.h"

/* Defines what the farm writes, on the axes date and asset. */
Status sweep_lay_out(const Backtest *backtest, Store *store);

/* Collective. FLAGGED if a strategy was ruined. `adjoints` is null on the closed-form route. */
Status sweep_run(Run *run, const Backtest *backtest, const double *adjoints);

/* The numbers that a variant adds to the result. */
size_t sweep_record_size(const Backtest *backtest);
