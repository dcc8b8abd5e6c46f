/* A backtest's run, and the parts of its result that are known at the start. */
#pragma once

#include "backtest/backtest.h"
#include "io/job/job.h"
#include "runtime/run/run.h"

/* Collective: loads the job, which is null but on rank 0, and runs or resumes it. */
Status backtest_execute(Job *job, const RunOptions *options);

/* Declares an axis labelled by the dates of every `stride`th day. Rank 0 only. */
Status backtest_date_axis(const Backtest *backtest, Store *store, const char *axis, size_t count,
                          size_t stride);
