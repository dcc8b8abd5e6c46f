/* The backtest family: daily adjoints if there are factors, and then the sweep of variants. */
#pragma once

#include "backtest/backtest.h"
#include "runtime/driver.h"

extern const Family BACKTEST_FAMILY;
extern const Stage ADJOINTS_STAGE, SWEEP_STAGE;

/* A variant's status. */
enum { VARIANT_GOOD, VARIANT_RUINED, VARIANT_FELL_BACK };

/* Declares an axis labelled by the chosen ones of the study's dates; null chooses all. Rank
 * 0 only. */
Status study_date_axis(const Study *study, Store *store, const char *axis, const bool *chosen);

/* describe.c: writes each variant's keys and limits. Rank 0 only. */
Status study_describe(const Study *study, Store *store);

Status backtest_summarise(Session *session);
