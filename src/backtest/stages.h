/* The backtest family: daily adjoints if there are factors, and then the sweep of variants. */
#pragma once

#include "backtest/backtest.h"
#include "runtime/driver.h"

extern const Family BACKTEST_FAMILY;
extern const Stage ADJOINTS_STAGE, SWEEP_STAGE;

/* Declares an axis labelled by the dates of every `stride`th day. Rank 0 only. */
Status backtest_date_axis(const Backtest *backtest, Store *store, const char *axis, size_t count,
                          size_t stride);

Status backtest_summarise(Session *session);
